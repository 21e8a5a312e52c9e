"""COLMAP's sparse model, as text or binary: its cameras, and its images' poses."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.camera_files import lens_from_numbers, unknown_lens
from sam3d.scans.calibration.cameras import Calibration, StoredCalibration, camera_from_numbers
from sam3d.scans.calibration.poses import StoredPose
from sam3d.scans.calibration.trajectory import LocatedPose
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import COLOR_SUFFIXES, Size, reading
from sam3d.scans.limits import MAX_LISTED_FRAMES, require_within
from sam3d.scans.names import Folder
from sam3d.scans.text import TextRow, below_headings, read_rows, read_text, split_fields

_MODELS = {
    0: ("SIMPLE_PINHOLE", 1, 0),
    1: ("PINHOLE", 2, 0),
    2: ("SIMPLE_RADIAL", 1, 1),
    3: ("RADIAL", 1, 2),
    4: ("OPENCV", 2, 4),
    5: ("OPENCV_FISHEYE", 2, 4),
    6: ("FULL_OPENCV", 2, 8),
    8: ("SIMPLE_RADIAL_FISHEYE", 1, 1),
    9: ("RADIAL_FISHEYE", 1, 2),
}
"""By COLMAP's id: the name, and the numbers of focal lengths and of distortion coefficients."""
_IDS = {name: model for model, (name, _, _) in _MODELS.items()}
_POINT_BYTES = 24
_LONGEST_NAME = 4096


@dataclass(frozen=True)
class RegisteredImage:
    """An image of a COLMAP model: its relative path, world-to-camera pose and camera."""

    name: str
    pose: StoredPose
    camera: StoredCalibration


def holds_model(folder: Folder) -> bool:
    return bool(
        folder.file("cameras.bin", "cameras.txt") and folder.file("images.bin", "images.txt")
    )


def read_model(folder: Folder) -> list[RegisteredImage]:
    """As in COLMAP, a binary file comes before a text file."""
    path = folder.files("cameras.bin", "cameras.txt")[0]
    cameras = dict(_binary_cameras(path) if _is_binary(path) else _text_cameras(path))
    absent = Unusable(f"{path} lacks its camera.")
    path = folder.files("images.bin", "images.txt")[0]
    images = _binary_images(path) if _is_binary(path) else _text_images(path)
    return [RegisteredImage(name, pose, cameras.get(key, absent)) for name, pose, key in images]


def _is_binary(path: Path) -> bool:
    return path.suffix.lower() == ".bin"


def _camera(model: int, size: Size, values: Sequence[float], source: object) -> Calibration:
    name, focals, coefficients = _MODELS[model]
    if len(values) != focals + 2 + coefficients:
        raise Sam3dError(f"{source} has {len(values)} parameters, which a {name} camera has not.")
    # COLMAP puts the first pixel's centre at 0.5.
    cx, cy = values[focals] - 0.5, values[focals + 1] - 0.5
    camera = camera_from_numbers([values[0], values[focals - 1], cx, cy], source, size)
    return replace(camera, lens=lens_from_numbers(values[focals + 2 :], source, "FISHEYE" in name))


def _pose(values: Sequence[float], source: str) -> LocatedPose:
    """COLMAP writes qw qx qy qz tx ty tz."""
    return LocatedPose([*values[4:7], *values[1:4], values[0]], source)


def _text_cameras(path: Path) -> Iterator[tuple[float, Calibration]]:
    for row in below_headings(read_rows(path)):
        source = f"{path}, line {row.line},"
        numbers = TextRow.of(row.line, [row.fields[0], *row.fields[2:]]).numbers
        if len(numbers) < 3 or not all(map(float.is_integer, numbers[:3])):
            raise Sam3dError(f"{source} is not CAMERA_ID MODEL WIDTH HEIGHT and numbers. Fix it.")
        if row.fields[1].upper() not in _IDS:
            raise unknown_lens(row.fields[1][:40], source)
        size = int(numbers[1]), int(numbers[2])
        yield numbers[0], _camera(_IDS[row.fields[1].upper()], size, numbers[3:], source)


def _text_images(path: Path) -> Iterator[tuple[str, StoredPose, float]]:
    """An image's line ends in its file's name. The line of its points, if any, ends in a number."""
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), start=1):
        if line.startswith("#") or not line.rstrip("\"',;")[-5:].lower().endswith(COLOR_SUFFIXES):
            continue
        fields = split_fields(line)
        row = TextRow.of(number, fields[:9])
        if len(fields) > 9 and row.numbers:
            name = fields[9] if len(fields) == 10 else line.split(maxsplit=9)[-1]
            yield name, _pose(row.numbers[1:8], f"{path}, line {number}"), row.numbers[8]
        else:
            short = TextRow.of(number, fields[:-1])
            yield fields[-1], Unusable(short.problem(path, 9)), 0


def _unpack(form: str, file: BinaryIO) -> tuple[Any, ...]:
    return struct.unpack(form, file.read(struct.calcsize(form)))


def _count(file: BinaryIO, path: Path) -> int:
    count: int = _unpack("<Q", file)[0]
    require_within(count, MAX_LISTED_FRAMES, "entries", path, "It is probably damaged.")
    return count


def _binary_cameras(path: Path) -> Iterator[tuple[float, Calibration]]:
    with reading(path), path.open("rb") as file:
        for _ in range(_count(file, path)):
            key, model, width, height = _unpack("<IiQQ", file)
            if model not in _MODELS:
                raise unknown_lens(f"number {model}", path)
            _, focals, coefficients = _MODELS[model]
            values = _unpack(f"<{focals + 2 + coefficients}d", file)
            yield key, _camera(model, (width, height), values, path)


def _binary_images(path: Path) -> Iterator[tuple[str, StoredPose, float]]:
    with reading(path), path.open("rb") as file:
        for _ in range(_count(file, path)):
            key, *values, camera = _unpack("<I7dI", file)
            start = file.tell()
            name, _ = file.read(_LONGEST_NAME).split(b"\0", 1)
            file.seek(start + len(name) + 1)
            file.seek(_unpack("<Q", file)[0] * _POINT_BYTES, 1)
            yield name.decode(errors="replace"), _pose(values, f"{path}, image {key}"), camera
