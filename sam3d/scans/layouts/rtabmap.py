"""RTAB-Map's export: folders of colour, depth and calibration, and a file of poses.

Its window names the folders rgb, depth and calib. rtabmap-export puts the map's name before each.
"""

import glob
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sam3d.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.camera_files import camera_from_keys, numbers_of, read_yaml
from sam3d.scans.cameras import Camera
from sam3d.scans.faults import Unusable
from sam3d.scans.listing import Listing, files_in, pair_images, with_confidence
from sam3d.scans.names import Folder
from sam3d.scans.pairing import match_files
from sam3d.scans.pictures import COLOR_SUFFIXES, DEPTH_SUFFIXES
from sam3d.scans.poses import StoredPose
from sam3d.scans.text import Row, read_rows
from sam3d.scans.trajectory import LocatedPose, Trajectory, checked_pose, read_trajectory

_POSE_SUFFIXES = (".txt", ".g2o")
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
    entries = [
        replace(entry, pose=pose, camera=_Calibration(own.get(entry.name, first)))
        for entry, pose in zip(entries, _poses(folder, prefix, names, first), strict=True)
    ]
    return Listing(
        "rtabmap",
        with_confidence(entries, folder.folder(f"{prefix}confidence")),
        None,
        mesh=folder.file(f"{prefix}mesh.ply", f"{prefix}cloud.ply"),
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

    def __call__(self) -> Camera:
        content = read_yaml(self.path)
        # RTAB-Map keeps rectified images, whose camera is the projection matrix if there is one.
        # A file with no local_transform is some other program's.
        if "local_transform" in content and (rectified := content.get("projection_matrix")):
            content |= {"camera_matrix": rectified, "distortion_coefficients": None}
            content.pop("distortion_model", None)
        return camera_from_keys(content, self.path)


def _poses(folder: Folder, prefix: str, names: list[str], calibration: Path) -> list[StoredPose]:
    """The camera's poses if they were exported, else the robot's moved to its camera."""
    stems = (f"{prefix}camera_poses", "*camera*pose*", f"{prefix}poses", "*pose*", "*traj*")
    files = folder.files(*(stem + suffix for stem in stems for suffix in _POSE_SUFFIXES))
    path = next((file for file in files if not file.stem.lower().endswith(_OTHER_POSES)), None)
    if path is None:
        return [Unusable("camera_poses.txt is missing. Name the poses with --poses.")] * len(names)
    trajectory = _read_g2o(path) if path.suffix.lower() == ".g2o" else read_trajectory(path)
    poses = trajectory.of_frames(names)
    mount = None if "camera" in path.name.lower() else _camera_to_robot(calibration)
    if mount is None:
        return poses
    matrices = list(map(_matrix, poses))
    known = [matrix for matrix in matrices if not isinstance(matrix, Unusable)]
    if not known or _is_already_a_camera(np.array(known), mount):
        return poses
    return [m if isinstance(m, Unusable) else (m @ mount).ravel().tolist() for m in matrices]


def _is_already_a_camera(poses: Array, mount: Array) -> bool:
    """Whether, in RTAB-Map's world with z up, the images are upright only without the mount.

    The window saves either kind of pose as poses.txt, and the motion capture format has a
    camera's axes even for the robot.
    """
    as_written, mounted = (-float(p[:, 2, 1].mean()) for p in (poses, poses @ mount))
    return as_written > max(mounted, 0.7)


def _matrix(pose: StoredPose) -> Array | Unusable:
    try:
        return checked_pose(pose)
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
    rows = [Row.of(row.line, row.fields[1:]) for row in vertices if len(row.fields) > 1]
    poses: list[StoredPose] = [
        LocatedPose(row.numbers[1:], f"{path}, line {row.line}")
        if len(row.numbers) == 8
        else Unusable(row.complaint(path, 8))
        for row in rows
    ]
    return Trajectory(path, poses, [row.number(0) for row in rows])
