"""RTAB-Map's export: folders of colour, depth and calibration, and a file of poses.

Its window names the folders rgb, depth and calib. rtabmap-export puts the map's name before each.
"""

import glob
import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.progress import silent
from sam3d.scans.calibration.camera_files import camera_from_keys, numbers_of, read_yaml
from sam3d.scans.calibration.cameras import Calibration
from sam3d.scans.calibration.poses import StoredPose, to_camera_to_world
from sam3d.scans.calibration.trajectory import (
    LocatedPose,
    Trajectory,
    checked_pose,
    read_trajectory,
)
from sam3d.scans.errors import Unusable
from sam3d.scans.frames import FrameMaker
from sam3d.scans.images.files import COLOR_SUFFIXES, DEPTH_SUFFIXES
from sam3d.scans.listing import Listing, files_in, pair_images, with_confidence
from sam3d.scans.model import Frame
from sam3d.scans.names import Folder
from sam3d.scans.options import ScanOptions
from sam3d.scans.pairing import match_files
from sam3d.scans.text import TextRow, read_rows

_POSE_SUFFIXES = (".txt", ".g2o")
_OPTICAL_AXES = to_camera_to_world(np.eye(4), "ros")
"""The motion capture and KITTI formats multiply every pose by this, even a camera's."""
_SAMPLED_PAIRS, _PAIR_SPAN = 12, 2
_CLEARLY_BETTER = 0.05
_OTHER_POSES = ("scan_poses", "landmark_poses", "gps_poses", "gt_poses")


def matches(folder: Folder) -> bool:
    prefixes = _prefixes(folder)
    return len(prefixes) == 1 and (bool(prefixes[0]) or not folder.folder("pose", "poses"))


def read(folder: Folder) -> Listing:
    prefix = glob.escape(_prefixes(folder)[0])
    entries = pair_images(
        files_in(folder.folder(f"{prefix}rgb"), COLOR_SUFFIXES),
        files_in(folder.folder(f"{prefix}depth"), DEPTH_SUFFIXES),
    )
    names = [entry.name for entry in entries]
    calibrations = files_in(folder.folder(f"{prefix}calib"), (".yaml",))
    own = match_files(names, calibrations)
    first = next(iter(own.values() or calibrations.values()))
    entries = [replace(entry, camera=_Calibration(own.get(entry.name, first))) for entry in entries]
    entries = with_confidence(entries, folder.folder(f"{prefix}confidence"))
    path = _pose_file(folder, prefix)
    if path is None:
        missing = Unusable("camera_poses.txt is missing. Name the poses with --poses.")
        return Listing("rtabmap", [replace(entry, pose=missing) for entry in entries], None)
    trajectory = _read_g2o(path) if path.suffix.lower() == ".g2o" else read_trajectory(path)
    poses = trajectory.of_frames(names)
    entries = [replace(entry, pose=pose) for entry, pose in zip(entries, poses, strict=True)]

    # No format says whose poses it holds, and some turn their axes, so the depth decides.
    mount = None if "camera" in path.name.lower() else _camera_to_robot(first)
    mounts = [np.eye(4)] if mount is None else [mount, np.eye(4)]
    choices = [*mounts, *(_OPTICAL_AXES.T @ mount for mount in mounts)]
    best = _best_fitting(Listing("rtabmap", entries, None), choices, path)
    return Listing(
        "rtabmap",
        [replace(entry, pose=_moved(entry.pose, choices[best])) for entry in entries],
        None,
        # The formats that turn the camera's axes also turn the world's, away from the mesh.
        mesh=None if best else folder.file(f"{prefix}mesh.ply", f"{prefix}cloud.ply"),
    )


def _prefixes(folder: Folder) -> list[str]:
    prefixes = {path.name.lower().removesuffix("calib"): path for path in folder.folders("*calib")}
    return [
        prefix
        for prefix, path in prefixes.items()
        if all(folder.folder(glob.escape(prefix) + kind) for kind in ("rgb", "depth"))
        and Folder(path).file("[0-9]*.yaml")
    ]


@dataclass(frozen=True)
class _Calibration:
    """A frame's camera, read only if the frame is used."""

    path: Path

    def __call__(self) -> Calibration:
        content = read_yaml(self.path)
        # RTAB-Map keeps rectified images, whose camera is the projection matrix if there is one.
        # A file with no local_transform is some other program's.
        if "local_transform" in content and (rectified := content.get("projection_matrix")):
            content |= {"camera_matrix": rectified, "distortion_coefficients": None}
            content.pop("distortion_model", None)
        return camera_from_keys(content, self.path)


def _pose_file(folder: Folder, prefix: str) -> Path | None:
    """The camera's poses if they were exported, else the robot's."""
    stems = (f"{prefix}camera_poses", "*camera*pose*", f"{prefix}poses", "*pose*", "*traj*")
    files = folder.files(*(stem + suffix for stem in stems for suffix in _POSE_SUFFIXES))
    return next((file for file in files if not file.stem.lower().endswith(_OTHER_POSES)), None)


def _best_fitting(listing: Listing, choices: list[Array], path: Path) -> int:
    """The camera-to-pose transform with which frames' depth agrees; 0 unless another is clear."""
    # The check opens scans, and so imports this module.
    from sam3d.scans.calibration.reprojection import DepthReading, DepthSample

    maker = FrameMaker(path, listing, ScanOptions())
    posed = [entry for entry in listing.entries if not isinstance(entry.pose, Unusable)]
    pairs: list[tuple[Frame, Frame]] = []
    for start in range(0, len(posed), len(posed) // _SAMPLED_PAIRS + 1):
        made = maker.make(posed[start : start + _PAIR_SPAN + 1 : _PAIR_SPAN], {}, silent)
        frames = [frame for frame in made if isinstance(frame, Frame)]
        pairs += itertools.pairwise(frames)
    if not pairs:
        return 0
    sample = DepthSample(pairs)
    poses = sample.as_read.camera_to_world
    scores = [sample.fit(DepthReading(poses @ choice)).score for choice in choices]
    return int(np.argmax(scores)) if max(scores) > scores[0] + _CLEARLY_BETTER else 0


def _moved(pose: StoredPose, transform: Array) -> StoredPose:
    try:
        return list((checked_pose(pose) @ transform).ravel().tolist())
    except Unusable as fault:
        return fault


def _camera_to_robot(calibration: Path) -> Array | None:
    if not (value := read_yaml(calibration).get("local_transform")):
        return None
    try:
        return checked_pose(np.reshape(numbers_of(value), 12).tolist())
    except (ValueError, TypeError, KeyError, Unusable) as error:
        raise Sam3dError(f"{calibration} has no 3×4 pose as its local_transform.") from error


def _read_g2o(path: Path) -> Trajectory:
    """The graph's vertices, each an id and tx ty tz qx qy qz qw."""
    vertices = (row for row in read_rows(path) if row.fields[0] == "VERTEX_SE3:QUAT")
    rows = [TextRow.of(row.line, row.fields[1:]) for row in vertices if len(row.fields) > 1]
    if not rows:
        raise Sam3dError(f"{path} holds no VERTEX_SE3:QUAT poses. Export them again, in 3D.")
    poses: list[StoredPose] = [
        LocatedPose(row.numbers[1:], f"{path}, line {row.line}")
        if len(row.numbers) == 8
        else Unusable(row.problem(path, 8))
        for row in rows
    ]
    return Trajectory(path, poses, [row.number(0) for row in rows])
