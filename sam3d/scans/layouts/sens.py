"""ScanNet's raw .sens, version 4. It is indexed once, and each image is then found by seeking."""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.calibration.cameras import camera_from_numbers
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import ImageFile, Size, StoredImage, reading, require_size
from sam3d.scans.limits import (
    MAX_IMAGE_BYTES,
    MAX_LISTED_FRAMES,
    MAX_SENSOR_NAME_BYTES,
    require_within,
)
from sam3d.scans.listing import Entry, Listing

_START = struct.Struct("<IQ")
_CAMERAS = struct.Struct("<64f")
_FORMAT = struct.Struct("<2i4IfQ")
_FRAME = struct.Struct("<16f4Q")
_RAW, _ZLIB = 0, 1
_COLOR_COMPRESSIONS = (_RAW, 1, 2)
_DAMAGED = "It is probably damaged; download it again."


@dataclass(frozen=True)
class _Pixels:
    """Bare pixels, perhaps deflated: 8-bit RGB, or with `is_depth` 16-bit values."""

    stored: ImageFile
    image_size: Size
    is_depth: bool = False
    deflated: bool = False

    def __str__(self) -> str:
        return str(self.stored)

    def identity(self) -> str:
        return self.stored.identity()

    def size(self) -> Size:
        width, height = self.image_size
        if not self.deflated and self.stored.length != width * height * (2 if self.is_depth else 3):
            raise Unusable(f"{self} is truncated or damaged.")
        return self.image_size

    def values(self) -> Array:
        width, height = self.size()
        content = self.stored.content()
        with reading(self):
            if not self.is_depth:
                return np.frombuffer(content, np.uint8).reshape(height, width, 3)
            if self.deflated:
                content = zlib.decompressobj().decompress(content, width * height * 2 + 1)
            return np.frombuffer(content, "<u2").reshape(height, width)

    def colors(self) -> Array:
        return self.values().copy()


def read_file(path: Path) -> Listing:
    try:
        with path.open("rb", buffering=0) as file:
            return _index(file, path)
    except OSError as error:
        raise Sam3dError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except struct.error as error:
        raise Sam3dError(f"{path} ends within its header. Download it again.") from error


def _index(file: BinaryIO, path: Path) -> Listing:
    version, name_length = _START.unpack(file.read(_START.size))
    if version != 4:
        raise Sam3dError(f"{path} is not a .sens file of version 4, the only one that is read.")
    require_within(name_length, MAX_SENSOR_NAME_BYTES, "bytes of sensor name", path, _DAMAGED)
    file.seek(name_length, 1)
    matrices = _CAMERAS.unpack(file.read(_CAMERAS.size))
    color_kind, depth_kind, *sides, depth_scale, count = _FORMAT.unpack(file.read(_FORMAT.size))
    color_size, depth_size = (sides[0], sides[1]), (sides[2], sides[3])
    if color_kind not in _COLOR_COMPRESSIONS or depth_kind not in (_RAW, _ZLIB):
        raise Sam3dError(
            f"{path} uses a compression that is not read (colour {color_kind}, depth {depth_kind}; "
            "depth 2 is OCCI). Export its frames with ScanNet's SensReader, and open that folder."
        )
    require_size(color_size, path)
    require_size(depth_size, path)
    require_within(count, MAX_LISTED_FRAMES, "frames", path, _DAMAGED)
    if not 0 < depth_scale < 1e9:
        raise Sam3dError(f"{path} gives {depth_scale:g} depth units a metre. {_DAMAGED}")
    color_camera = camera_from_numbers(matrices[:16], path, color_size)
    depth_camera = camera_from_numbers(matrices[32:48], path, depth_size)

    entries: list[Entry] = []
    end = path.stat().st_size
    while len(entries) < count and len(head := file.read(_FRAME.size)) == _FRAME.size:
        *pose, _, _, color_bytes, depth_bytes = _FRAME.unpack(head)
        where = f"Frame {len(entries)} of {path}"
        require_within(max(color_bytes, depth_bytes), MAX_IMAGE_BYTES, "bytes", where, _DAMAGED)
        start = file.tell()
        if file.seek(color_bytes + depth_bytes, 1) > end:
            break
        encoded = ImageFile(path, start, color_bytes)
        color: StoredImage = _Pixels(encoded, color_size) if color_kind == _RAW else encoded
        stored = ImageFile(path, start + color_bytes, depth_bytes)
        depth = _Pixels(stored, depth_size, is_depth=True, deflated=depth_kind == _ZLIB)
        entries.append(Entry(str(len(entries)), color, depth, pose))
    notes = []
    if len(entries) < count:
        notes.append(f"{path.name} is cut short: it has {len(entries)} of its {count} frames.")
    return Listing("sens", entries, depth_camera, color_camera, depth_scale, notes=tuple(notes))
