"""Images that are stored in a zip archive, or as bare compressed pixels."""

import math
import os
import threading
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sam3d.common.arrays import Array
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import ImageFile, Size, file_identity, reading, require_size
from sam3d.scans.limits import MAX_IMAGE_BYTES, require_within

_CHECKPOINT_FRAMES = 32
_DEFLATE_OVERHEAD_BYTES = 65536

Unpacker = Callable[[bytes], Array]
"""From stored bytes to a flat array of pixels. It raises ValueError if they are damaged."""


@dataclass(frozen=True)
class ZippedFile(ImageFile):
    """An encoded image that is the file `member` of the zip archive at `path`."""

    member: str = ""

    def __str__(self) -> str:
        return f"{self.member} in {self.path}"

    def identity(self) -> str:
        return f"{file_identity(self.path)}|{self.member}"

    def content(self) -> bytes:
        with reading(self):
            archive = open_archive(self.path)
            length = archive.getinfo(self.member).file_size
            require_within(length, MAX_IMAGE_BYTES, "bytes", self, "Scale the images down.")
            return archive.read(self.member)


def open_archive(path: Path) -> zipfile.ZipFile:
    """Shared and left open, since reading an index of thousands of files takes a while."""
    with reading(path):
        return _archive(path, file_identity(path), os.getpid())


@lru_cache(maxsize=2)
def _archive(path: Path, identity: str, process: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


@dataclass(frozen=True)
class BarePixels:
    """An image stored as one value per pixel, with no header.

    Its width and height follow from the aspect of `shape`, the size of any image of the same view.
    """

    stored: ImageFile
    unpack: Unpacker
    shape: Size

    def __str__(self) -> str:
        return str(self.stored)

    def identity(self) -> str:
        return self.stored.identity()

    def size(self) -> Size:
        height, width = self.values().shape
        return width, height

    def values(self) -> Array:
        with reading(self):
            pixels = self.unpack(self.stored.content())
            width = round(math.sqrt(len(pixels) * self.shape[0] / self.shape[1]))
            image = pixels.reshape(-1, width)
        require_size((width, len(image)), self)
        return image

    def colors(self) -> Array:
        raise Unusable(f"{self} is no colour image.")


@dataclass(frozen=True)
class DeflatedFrame:
    """One of many float32 images of `frame_size` that were deflated together, with no header."""

    path: Path
    index: int
    frame_size: Size

    def __str__(self) -> str:
        return f"Frame {self.index} of {self.path}"

    def identity(self) -> str:
        return f"{file_identity(self.path)}|{self.index}"

    def size(self) -> Size:
        return self.frame_size

    def values(self) -> Array:
        width, height = self.frame_size
        with reading(self), self.path.open("rb") as file:
            stream = _stream(file_identity(self.path), 4 * width * height)
            return np.frombuffer(stream.frame(file, self.index), "<f4").reshape(height, width)

    def colors(self) -> Array:
        raise Unusable(f"{self} is no colour image.")


def starts_deflated(path: Path, frame_size: Size) -> bool:
    with suppress(Unusable):
        return bool(DeflatedFrame(path, 0, frame_size).values().size)
    return False


class _Stream:
    """Random access to a deflate stream, by saving the decompressor's state every few frames."""

    def __init__(self, frame_bytes: int) -> None:
        self._frame_bytes = frame_bytes
        self._checkpoints = [(0, zlib.decompressobj(-zlib.MAX_WBITS))]
        self._lock = threading.Lock()

    def frame(self, file: BinaryIO, index: int) -> bytes:
        with self._lock:
            first = min(index // _CHECKPOINT_FRAMES, len(self._checkpoints) - 1)
            offset, state = self._checkpoints[first]
            state = state.copy()
            for number in range(first * _CHECKPOINT_FRAMES, index + 1):
                if number == len(self._checkpoints) * _CHECKPOINT_FRAMES:
                    self._checkpoints.append((offset, state.copy()))
                file.seek(offset)
                packed = file.read(self._frame_bytes + _DEFLATE_OVERHEAD_BYTES)
                frame = state.decompress(packed, self._frame_bytes)
                offset += len(packed) - len(state.unconsumed_tail)
            return frame


@lru_cache(maxsize=2)
def _stream(identity: str, frame_bytes: int) -> _Stream:
    return _Stream(frame_bytes)


def inflate(content: bytes) -> bytes:
    """A deflate stream with no header."""
    stream = zlib.decompressobj(-zlib.MAX_WBITS)
    unpacked = stream.decompress(content, MAX_IMAGE_BYTES)
    if not stream.eof:
        raise ValueError("cut short")
    return unpacked


def lzfse_floats(content: bytes) -> Array:
    return lzfse_bytes(content).view("<f4")


def lzfse_bytes(content: bytes) -> Array:
    import lzfse

    if not content.endswith(b"bvx$"):
        raise ValueError("cut short")
    try:
        return np.frombuffer(lzfse.decompress(content), np.uint8)
    except (lzfse.error, MemoryError) as error:
        raise ValueError(str(error)) from error
