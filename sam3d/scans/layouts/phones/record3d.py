"""Record3D: its .r3d archive, zipped or not, and its EXR + JPG export."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.camera_files import camera_from_keys, stored_camera
from sam3d.scans.calibration.cameras import Calibration, StoredCalibration
from sam3d.scans.calibration.poses import StoredPose
from sam3d.scans.calibration.trajectory import LocatedPose, pose_from_json
from sam3d.scans.errors import NEEDS
from sam3d.scans.images.files import COLOR_SUFFIXES, ImageFile, Size, StoredImage
from sam3d.scans.images.packed import (
    BarePixels,
    ZippedFile,
    lzfse_bytes,
    lzfse_floats,
    open_archive,
)
from sam3d.scans.listing import Entry, Listing
from sam3d.scans.names import Folder
from sam3d.scans.text import parse_json, read_json

_METADATA = ("metadata", "metadata.json")

_Files = Mapping[str, ImageFile]
"""By the path within the recording, in lower case, such as rgbd/0.jpg."""


def matches(folder: Folder) -> bool:
    if not folder.file(*_METADATA):
        return False
    depth = folder.folder("depth")
    exported = folder.folder("rgb") and depth and Folder(depth).file("*.exr")
    return bool(folder.folder("rgbd") or (exported and not folder.files("*pose*", "*traj*")))


def read(folder: Folder) -> Listing:
    files = {
        f"{inner.name}/{path.name}".lower(): ImageFile(path)
        for inner in folder.folders("rgbd", "rgb", "depth")
        for path in Folder(inner).files("*")
    }
    path = folder.files(*_METADATA)[0]
    return _listing(read_json(path), path, files)


def read_file(path: Path) -> Listing:
    members = map(PurePosixPath, open_archive(path).namelist())
    files = {
        (name.name if name.name in _METADATA else f"{name.parent.name}/{name.name}").lower(): (
            ZippedFile(path, member=str(name))
        )
        for name in members
    }
    metadata = next((files[name] for name in _METADATA if name in files), None)
    if metadata is None:
        raise Sam3dError(f"{path} has no metadata. Export it from Record3D again.")
    text = metadata.content().decode("utf-8-sig", errors="replace")
    return _listing(parse_json(text, metadata), metadata, files)


def _listing(metadata: dict[str, Any], source: object, files: _Files) -> Listing:
    poses = metadata.get("poses")
    if not (isinstance(poses, list) and poses):
        raise Sam3dError(f"{source} has no camera poses. {NEEDS} Record with the LiDAR camera.")
    camera = camera_from_keys(metadata, source)
    shape = _depth_shape(metadata, camera)
    cameras = metadata.get("perFrameIntrinsicCoeffs")
    cameras = cameras if isinstance(cameras, list) else []

    def picture(stem: str, folder: str, suffixes: tuple[str, ...]) -> StoredImage | None:
        names = (f"{inner}/{stem}{suffix}" for inner in ("rgbd", folder) for suffix in suffixes)
        return next((files[name] for name in names if name in files), None)

    entries = []
    stems = {PurePosixPath(name).stem for name in files}
    for stem in sorted(filter(str.isdecimal, stems), key=int):
        number = int(stem)
        depth, confidence = files.get(f"rgbd/{stem}.depth"), files.get(f"rgbd/{stem}.conf")
        entries.append(
            Entry(
                stem,
                picture(stem, "rgb", COLOR_SUFFIXES),
                BarePixels(depth, lzfse_floats, shape)
                if depth
                else picture(stem, "depth", (".exr",)),
                _pose(poses[number] if number < len(poses) else None, f"{source}, pose {number}"),
                _camera(cameras[number], metadata, source) if number < len(cameras) else None,
                BarePixels(confidence, lzfse_bytes, shape) if confidence else None,
            )
        )
    return Listing("record3d", entries, camera, pose_convention="opengl")


def _depth_shape(metadata: dict[str, Any], camera: Calibration) -> Size:
    """Older recordings state only the photos' size, which has the same proportions."""
    width, height = metadata.get("dw"), metadata.get("dh")
    if isinstance(width, int) and isinstance(height, int) and min(width, height) > 0:
        return width, height
    return camera.size or (3, 4)


def _pose(value: object, source: str) -> StoredPose:
    """Record3D writes qx qy qz qw tx ty tz."""
    pose = pose_from_json(value, source, sizes=(7,))
    return LocatedPose([*pose[4:], *pose[:4]], source) if isinstance(pose, list) else pose


def _camera(value: object, metadata: dict[str, Any], source: object) -> StoredCalibration:
    return stored_camera({"K": value, "w": metadata.get("w"), "h": metadata.get("h")}, source)
