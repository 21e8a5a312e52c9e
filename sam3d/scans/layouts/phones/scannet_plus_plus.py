"""ScanNet++'s iPhone recordings: as downloaded (a video and depth.bin), or extracted."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.calibration.camera_files import stored_camera
from sam3d.scans.calibration.poses import StoredPose
from sam3d.scans.calibration.trajectory import LocatedPose, pose_from_json
from sam3d.scans.errors import NEEDS, Unusable
from sam3d.scans.images.files import (
    COLOR_SUFFIXES,
    DEPTH_SUFFIXES,
    ImageFile,
    Size,
    StoredImage,
    reading,
)
from sam3d.scans.images.packed import BarePixels, DeflatedFrame, inflate, starts_deflated
from sam3d.scans.images.video import video_frames
from sam3d.scans.limits import MAX_LISTED_FRAMES, require_within
from sam3d.scans.listing import Entry, Listing, files_in
from sam3d.scans.names import Folder, natural
from sam3d.scans.text import read_json

_POSES = "pose_intrinsic_imu.json"
_DEPTH_SIZE = (256, 192)
_LARGEST_DEPTH_BYTES = 1920 * 1440 * 2


def matches(folder: Folder) -> bool:
    return _iphone(folder).file(_POSES) is not None


def read(folder: Folder) -> Listing:
    iphone = _iphone(folder)
    path = iphone.files(_POSES)[0]
    records = {name: row for name, row in read_json(path).items() if isinstance(row, dict)}
    photos = _extracted(iphone, "rgb", COLOR_SUFFIXES)
    if not photos and (video := iphone.file("rgb.mkv", "rgb.mp4")):
        photos = {_name(i): frame for i, frame in enumerate(video_frames(video))}
    depths = _extracted(iphone, "depth", DEPTH_SUFFIXES)
    if photos and not depths and (packed := iphone.file("depth.bin")):
        if starts_deflated(packed, _DEPTH_SIZE):
            depths = {_name(i): DeflatedFrame(packed, i, _DEPTH_SIZE) for i in range(len(records))}
        else:
            depths = _packed_depths(packed, next(iter(photos.values())).size())
    if not (photos and depths):
        lacking = "depth.bin" if photos else "rgb.mkv"
        raise Sam3dError(f"{iphone.path} has no {lacking}. {NEEDS} Download that file too.")
    key = "aligned_pose" if any("aligned_pose" in row for row in records.values()) else "pose"
    absent = Unusable(f"{path} has no pose for it.")
    # People often extract only every tenth photo, and all of the depth.
    entries = [
        Entry(
            name,
            photos[name],
            depths.get(name),
            _pose(records[name].get(key), f"{path}, {name}") if name in records else absent,
            stored_camera({"K": records.get(name, {}).get("intrinsic")}, f"{path}, {name},"),
        )
        for name in sorted(photos, key=natural)
    ]
    mesh = iphone.path.parent / "scans" / "mesh_aligned_0.05.ply"
    is_aligned = key == "aligned_pose" and mesh.is_file()
    return Listing("scannet++", entries, None, mesh=mesh if is_aligned else None)


def _iphone(folder: Folder) -> Folder:
    inner = folder.folder("iphone")
    return Folder(inner) if inner else folder


def _name(index: int) -> str:
    return f"frame_{index:06}"


def _extracted(iphone: Folder, name: str, suffixes: tuple[str, ...]) -> Mapping[str, StoredImage]:
    files = files_in(iphone.folder(name), suffixes)
    return {s.lower(): ImageFile(p) for s, p in files.items() if s.lower().startswith("frame_")}


def _pose(value: Any, source: str) -> StoredPose:
    """Aligning to the laser scan also scales, which must not reach the rotation."""
    pose = pose_from_json(value, source, sizes=(16,))
    if not isinstance(pose, list) or not np.isfinite(pose).all():
        return pose
    matrix = np.reshape(pose, (4, 4))
    matrix[:3, :3] /= math.hypot(*matrix[:3, :3].flat) / math.sqrt(3) or 1
    return LocatedPose(matrix.ravel().tolist(), source)


def _packed_depths(path: Path, shape: Size) -> Mapping[str, StoredImage]:
    """Each frame is its length in four bytes, and then its compressed pixels."""
    depths: dict[str, StoredImage] = {}
    with reading(path), path.open("rb", buffering=0) as file:
        end = path.stat().st_size
        while length := int.from_bytes(file.read(4), "little"):
            start = file.tell()
            if file.seek(length, 1) > end:
                break
            depths[_name(len(depths))] = BarePixels(ImageFile(path, start, length), _unpack, shape)
            require_within(len(depths), MAX_LISTED_FRAMES, "frames", path, "Download it again.")
    if not depths:
        raise Sam3dError(f"{path} is truncated or damaged. Download it again.")
    return depths


def _unpack(content: bytes) -> Array:
    """Millimetres in an LZ4 block, or else deflated float metres."""
    import lz4.block

    try:
        return np.frombuffer(lz4.block.decompress(content, _LARGEST_DEPTH_BYTES), "<u2")
    except lz4.block.LZ4BlockError:
        return np.frombuffer(inflate(content), "<f4")
