"""ARKitScenes, raw or 3dod: images named by time, and a .traj of world-to-camera poses."""

import math
from dataclasses import replace

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.poses import StoredPose
from sam3d.scans.calibration.trajectory import LocatedPose, read_trajectory
from sam3d.scans.errors import NEEDS, Unusable
from sam3d.scans.images.files import COLOR_SUFFIXES, DEPTH_SUFFIXES
from sam3d.scans.listing import Listing, files_in, pair_images, with_confidence
from sam3d.scans.names import Folder
from sam3d.scans.pairing import match_files, mutual_nearest, stamp_in

_PHOTOS = ("lowres_wide", "vga_wide", "wide")
_DEPTHS = ("lowres_depth", "highres_depth")


def matches(folder: Folder) -> bool:
    frames = _frames(folder)
    return bool(frames.folder(*_PHOTOS) and frames.folder(*_DEPTHS))


def read(folder: Folder) -> Listing:
    frames = _frames(folder)
    photos, depth = frames.folders(*_PHOTOS)[0], frames.folders(*_DEPTHS)[0]
    entries = pair_images(files_in(photos, COLOR_SUFFIXES), files_in(depth, DEPTH_SUFFIXES))
    path = frames.file("lowres_wide.traj", "*.traj")
    if path is None:
        raise Sam3dError(f"{frames.path} has no lowres_wide.traj. {NEEDS} Download that file too.")
    trajectory = read_trajectory(path, pose_width=6)
    # Images come at up to 60 Hz and poses at 10 Hz, so the frames are those that have a pose.
    stamps = trajectory.filled_stamps()
    lines = mutual_nearest([stamp_in(entry.name) for entry in entries], stamps)
    posed = [replace(entries[i], pose=_pose(trajectory.at(line))) for i, line in lines.items()]
    if entries and not posed:
        raise Sam3dError(f"{path} has no pose at any image's time. Check that it is this scan's.")
    pincams = files_in(frames.folder(f"{photos.name.lower()}_intrinsics"), (".pincam",))
    cameras = match_files((entry.name for entry in posed), pincams)
    posed = [replace(entry, camera=cameras.get(entry.name)) for entry in posed]
    if depth.name.lower() == "lowres_depth":
        posed = with_confidence(posed, frames.folder("confidence"))
    scene = Folder(frames.path.parent) if frames.path.name.endswith("_frames") else folder
    note = f"{len(posed)} of the {len(entries)} images have a pose in {path.name}; those are used."
    return Listing(
        "arkitscenes",
        posed,
        None,
        pose_convention="world-to-camera",
        mesh=scene.file("*_3dod_mesh.ply"),
        notes=(note,) if len(posed) < len(entries) else (),
    )


def _frames(folder: Folder) -> Folder:
    inner = folder.folders("[0-9]*_frames")
    return Folder(inner[0]) if len(inner) == 1 else folder


def _pose(stored: StoredPose) -> StoredPose:
    """From a rotation vector and a translation."""
    if not isinstance(stored, LocatedPose):
        return stored
    angle = math.hypot(*stored[:3])
    if not math.isfinite(angle):
        return Unusable(f"{stored.source}: The pose was lost: it holds inf or NaN.")
    axis = [value * math.sin(angle / 2) / (angle or 1) for value in stored[:3]]
    return LocatedPose([*stored[3:], *axis, math.cos(angle / 2)], stored.source)
