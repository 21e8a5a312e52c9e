"""Stored images, and their decoding."""

import io
import logging
import struct
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Protocol

import numpy as np
from PIL import Image

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.errors import Unusable
from sam3d.scans.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, require_within

Size = tuple[int, int]
"""Width, height."""

COLOR_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".ppm", ".pgm")
DEPTH_SUFFIXES = (".npy", ".tif", ".tiff", ".exr", ".png", ".pgm", ".jpg", ".jpeg")

_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "PPM")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG = b"\xff\xd8"
_EXR = b"v/1\x01"
_ENDINGS = {"PNG": b"IEND\xaeB`\x82", "JPEG": b"\xff\xd9"}
_DAMAGE = (
    *(OSError, ValueError, OverflowError, SyntaxError, EOFError, KeyError),
    *(struct.error, zlib.error, zipfile.BadZipFile),
)
_stdout_lock = threading.Lock()


class StoredImage(Protocol):
    """One image, wherever it is stored. Its methods raise `Unusable` if it cannot be read."""

    def identity(self) -> str:
        """Text that changes whenever the image may have."""

    def size(self) -> Size:
        """Checks that the image is whole, if possible without decoding it."""

    def values(self) -> Array:
        """HW or HWC, at the stored bit depth; a palette image gives its indices."""

    def colors(self) -> Array:
        """HW3 uint8 RGB."""


@dataclass(frozen=True)
class ImageFile:
    """An encoded image: a whole file, or `length` bytes from `offset` within one."""

    path: Path
    offset: int = 0
    length: int = -1

    def __str__(self) -> str:
        return f"{self.path} at byte {self.offset}" if self.offset else str(self.path)

    def identity(self) -> str:
        return f"{file_identity(self.path)}|{self.offset}"

    def content(self) -> bytes:
        with reading(self), self.path.open("rb") as file:
            length = self.path.stat().st_size if self.length < 0 else self.length
            require_within(length, MAX_IMAGE_BYTES, "bytes", self, "Scale the images down.")
            file.seek(self.offset)
            return file.read(length)

    def size(self) -> Size:
        content = self.content()
        if not content.startswith(_TIFF):
            with reading(self):
                image = self._open(content)
            if content.rstrip(b"\0").endswith(_ENDINGS.get(image.format or "", ())):
                return image.size
        height, width = self.colors().shape[:2]
        return width, height

    def values(self) -> Array:
        with reading(self):
            if self.path.suffix.lower() == ".npy":
                return self._array()
            content = self.content()
            if content.startswith(_TIFF):
                return self._tiff(content)
            if content.startswith(_EXR):
                return self._exr(content)
            image = self._open(content)
            values = np.asarray(image)
            # Pillow narrows 16-bit images of several channels to 8 bits.
            return _with_opencv(content) if values.ndim == 3 else values

    def colors(self) -> Array:
        content = self.content()
        with reading(self):
            if content.startswith(_TIFF):
                return _as_rgb(self._tiff(content))
            image = self._open(content)
            if image.mode.startswith("I"):
                return _as_rgb(np.asarray(image))
            rgb = np.array(image if image.mode == "RGB" else image.convert("RGBA").convert("RGB"))
            # Pillow keeps the high bytes, which are all 0 where 8-bit values were stored in 16.
            return rgb if rgb.any() else _as_rgb(_with_opencv(content))

    def reduced(self, least: Size) -> Array:
        """`colors`. A JPEG is decoded, which is quicker, at the smallest size from `least` up."""
        if (content := self.content()).startswith(_JPEG):
            with reading(self):
                image = self._open(content)
                if image.mode == "RGB":
                    image.draft("RGB", least)
                    return np.asarray(image)
        return self.colors()

    def _open(self, content: bytes) -> Image.Image:
        try:
            image = Image.open(io.BytesIO(content), formats=_FORMATS)
        except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise Sam3dError(
                f"{self} is over the limit of {MAX_IMAGE_PIXELS:,} pixels. Scale the images down."
            ) from error
        require_size(image.size, self)
        return image

    def _tiff(self, content: bytes) -> Array:
        """Decoded by OpenCV: Pillow lacks 64-bit floats, and tifffile alone lacks LZW."""
        import tifffile

        logging.getLogger("tifffile").setLevel(logging.CRITICAL)
        try:
            with tifffile.TiffFile(io.BytesIO(content)) as file:
                size = int(file.pages.first.imagewidth), int(file.pages.first.imagelength)
        except (IndexError, TypeError) as error:
            raise ValueError("a damaged header") from error
        require_size(size, self)
        return _with_opencv(content)

    def _exr(self, content: bytes) -> Array:
        """The channel that holds depth, as float32."""
        import OpenEXR

        try:
            header = OpenEXR.File(io.BytesIO(content), header_only=True).header()
            (left, top), (right, bottom) = (corner.tolist() for corner in header["dataWindow"])
            require_size((right - left + 1, bottom - top + 1), self)
            # OpenEXR prints a warning for a damaged file, which would spoil --json.
            with _stdout_lock, redirect_stdout(io.StringIO()):
                file = OpenEXR.File(io.BytesIO(content), separate_channels=True)
            planes = {name.lower(): channel.pixels for name, channel in file.channels().items()}
        except (RuntimeError, IndexError) as error:
            raise ValueError(str(error)) from error
        named = [name for name in planes if name == "z" or "depth" in name]
        names = named[:1] or [name for name in planes if name != "a" and planes[name].any()]
        return np.dstack([planes[name] for name in names or planes]).astype(np.float32)

    def _array(self) -> Array:
        mapped = map_array(self.path)
        if mapped.ndim == 3 and 1 in (mapped.shape[0], mapped.shape[2]):
            mapped = mapped[0] if mapped.shape[0] == 1 else mapped[..., 0]
        if mapped.ndim != 2 or mapped.dtype.kind not in "buif" or not mapped.size:
            raise Unusable(f"{self} is not an image. Save one number per pixel, height × width.")
        require_size((mapped.shape[1], mapped.shape[0]), self)
        return np.array(mapped, dtype=mapped.dtype.newbyteorder("="), order="C")


@dataclass(frozen=True)
class ColorReader:
    """A frame's `read_color`: decodes H×W×3 uint8 RGB.

    `identity` is that of its image when the scan was opened.
    """

    stored: StoredImage
    identity: str

    def __call__(self) -> Array:
        colors = self.stored.colors()
        require_unchanged(self.identity, self.stored)
        return colors


def reduced_colors(read_color: Callable[[], Array], least: Size) -> Array:
    """A frame's photo, at a reduced size of at least `least` if that saves time."""
    if not (isinstance(read_color, ColorReader) and isinstance(read_color.stored, ImageFile)):
        return read_color()
    colors = read_color.stored.reduced(least)
    require_unchanged(read_color.identity, read_color.stored)
    return colors


def joint_identity(*images: StoredImage | None) -> str:
    return "|".join(stored.identity() for stored in images if stored)


def require_unchanged(identity: str, *images: StoredImage | None) -> None:
    """Refuse images whose files have changed since their `joint_identity` was taken."""
    if joint_identity(*images) != identity:
        raise Unusable(f"{images[0]} has changed since the scan was opened. Open the scan again.")


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Turn whatever a decoder raises for a bad file into `Unusable`."""
    try:
        yield
    except FileNotFoundError as error:
        raise Unusable(f"{what} is missing.") from error
    except PermissionError as error:
        raise Unusable(f"{what} cannot be read: permission denied.") from error
    except _DAMAGE as error:
        raise Unusable(f"{what} is truncated or damaged.") from error


def map_array(path: Path) -> Array:
    """A .npy file, mapped so that its shape is known before it is read. It is never unpickled."""
    try:
        mapped: Array = np.lib.format.open_memmap(path, mode="r")
    except (EOFError, SyntaxError, TokenError, TypeError, OverflowError) as error:
        raise ValueError("a damaged header") from error
    return mapped


def file_identity(path: Path) -> str:
    with reading(path):
        status = path.stat()
    return f"{path}|{status.st_size}|{status.st_mtime_ns}"


def require_size(size: Size, where: object) -> None:
    require_within(size[0] * size[1], MAX_IMAGE_PIXELS, "pixels", where, "Scale the images down.")


def single_channel(values: Array) -> Array | None:
    """The image as HW, if it is grey in however many channels."""
    if values.ndim == 2:
        return values
    grey = values.shape[2] < 3 or (values[..., 1:3] == values[..., :1]).all()
    return np.ascontiguousarray(values[..., 0]) if grey else None


def _with_opencv(content: bytes) -> Array:
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        values = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise ValueError(str(error)) from error
    if values is None:
        raise ValueError("not decodable")
    return values[..., 2::-1] if values.ndim == 3 else values


def _as_rgb(values: Array) -> Array:
    if values.dtype.kind == "f":
        values = np.nan_to_num(values * 255 if np.nanmax(values) <= 1 else values).round()
    elif values.max() > 255:
        values = values >> 8
    values = values.clip(0, 255).astype(np.uint8)
    return np.dstack([values] * 3) if values.ndim == 2 else np.ascontiguousarray(values)
