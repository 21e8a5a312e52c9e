"""nerfstudio's transforms.json, with a depth image a frame."""

from collections import ChainMap
from pathlib import Path
from typing import Any

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.camera_files import camera_from_keys
from sam3d.scans.calibration.trajectory import pose_from_json
from sam3d.scans.errors import NEEDS, UnknownLayout
from sam3d.scans.images.files import COLOR_SUFFIXES, ImageFile
from sam3d.scans.listing import Entry, Listing
from sam3d.scans.names import Folder, natural
from sam3d.scans.text import read_json

_CAMERA_KEYS = ("fl_x", "fl_y", "cx", "cy", "w", "h", "k1", "k2", "k3", "k4", "p1", "p2")


def matches(folder: Folder) -> bool:
    return folder.file("transforms.json") is not None


def read(folder: Folder) -> Listing:
    return read_file(folder.files("transforms.json")[0])


def read_file(path: Path) -> Listing:
    content = read_json(path)
    frames = content.get("frames")
    if not (isinstance(frames, list) and frames and all(isinstance(f, dict) for f in frames)):
        raise Sam3dError(f"{path} has no list of frames. Check that it is nerfstudio's.")
    frames = sorted(frames, key=lambda frame: natural(str(frame.get("file_path"))))
    entries = [_entry(frame, content, path) for frame in frames]
    if not any(entry.depth for entry in entries):
        raise UnknownLayout(f"{path} has no depth images: no frame has a depth_file_path. {NEEDS}")
    shared = camera_from_keys(content, path) if "fl_x" in content and "cx" in content else None
    # Instant-NGP's capture apps write metres a unit.
    unit = content.get("integer_depth_scale")
    scale = 1 / unit if isinstance(unit, float) and 1e-9 < unit < 1e3 else 1000
    return Listing("nerfstudio", entries, shared, None, scale, "opengl")


def _entry(frame: dict[str, Any], shared: dict[str, Any], path: Path) -> Entry:
    color = _image(frame.get("file_path"), path.parent)
    depth = _image(frame.get("depth_file_path") or frame.get("depth_path"), path.parent)
    own = any(key in frame for key in _CAMERA_KEYS)
    camera = camera_from_keys(ChainMap(frame, shared), path) if own else None
    pose = pose_from_json(frame.get("transform_matrix"), path)
    return Entry(color.path.stem if color else "frame", color, depth, pose, camera)


def _image(value: object, folder: Path) -> ImageFile | None:
    if not isinstance(value, str) or not value:
        return None
    relative = value.replace("\\", "/")
    if Path(relative).suffix.lower() not in (*COLOR_SUFFIXES, ".npy", ".exr"):
        relative += ".png"
    return ImageFile(folder / relative)
