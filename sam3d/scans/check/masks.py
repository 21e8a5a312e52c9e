"""Whether imported masks fit the photos: their borders should lie on the photos' edges."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

import cv2
import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.parallel import parallel_map
from sam3d.errors import Sam3dError
from sam3d.scans.check.fault import Fault, spell_turn
from sam3d.scans.check.photos import Photos
from sam3d.scans.corrections import turned
from sam3d.scans.images.label_images import (
    frame_number,
    list_label_images,
    read_label_image,
    renumbered,
)
from sam3d.scans.model import Frame
from sam3d.scans.names import FrameFiles
from sam3d.scans.options import ScanOptions, Turn

_SOUND = 1.5
"""The least edge strength that a fix must reach."""
_MISREAD = 1.15
_CLEARLY_HIGHER = 2.0
"""A reading's edge strength above 1, over the present one's."""
_LEAST_BORDER = 300
"""Pixels of border, at the photos' small size, that show another reading to be better."""
_AMPLE_BORDER = 1000
"""Pixels of border per frame that show masks to be wrong with no better reading to go by."""
_CONTROL_SHIFT = 0.03
_NEIGHBOURS = 3
_SAME_SHAPE = 0.03


class MaskSample:
    """Some frames' photo edges, and the folder of label images to lay on them."""

    def __init__(self, frames: Sequence[Frame], photos: Photos, options: ScanOptions) -> None:
        assert options.masks
        self.frames, self.options, self.size = frames, options, photos.size
        self._files = list_label_images(options.masks, options.mask_offset or 0)
        self._edges = [_edges(grey) for grey in photos.greys(frames)]

    def images(self, turn: Turn | None, offset: int = 0) -> list[Array | None]:
        """Each frame's ids, HW, from the file that is numbered `offset` later. None if absent."""
        names = [renumbered(frame.name, offset) if offset else frame.name for frame in self.frames]
        return _read(self._files, names, turn)

    def edge_strength(self, images: Sequence[Array | None]) -> tuple[float, int]:
        """The photos' gradient on the masks' borders over that beside them, and their length.

        Comparing with the same borders moved a little allows for any texture and any margin.
        """
        on = beside = 0.0
        length = 0
        for image, (edges, controls) in zip(images, self._edges, strict=True):
            if image is not None:
                borders = borders_of(image, self.size) & (controls >= 0)
                on, beside = on + edges[borders].sum(), beside + controls[borders].sum()
                length += int(borders.sum())
        return (float(on / beside), length) if beside > length / 2 else (1.0, 0)


def find_mask_fault(sample: MaskSample, names: Sequence[str]) -> Fault | None:
    """Tries turned masks, padded ones, and those of neighbouring frames, which `names` lists."""
    images = sample.images(sample.options.mask_turn)
    present, length = sample.edge_strength(images)

    def fault(cause: str, fix: dict[str, Any]) -> Fault:
        cause += (
            f" As read, the photos' edges are {present:.1f} times as strong on the masks' borders "
            "as beside them, where sound masks reach 2."
        )
        lengths = [0 if i is None else borders_of(i, sample.size).sum() for i in images]
        return Fault("masks", cause, (sample.frames[int(np.argmax(lengths))],), fix)

    better = []
    for cause, fix, others in _other_readings(sample, images, names):
        strength, other_length = sample.edge_strength(others)
        is_higher = strength >= _SOUND and strength - 1 > _CLEARLY_HIGHER * (present - 1)
        if is_higher and other_length >= max(_LEAST_BORDER, length / 2):
            better.append((strength, cause, fix))
    if better:
        return fault(*max(better, key=lambda item: item[0])[1:])
    if present < _MISREAD and length >= _AMPLE_BORDER * len(images):
        cause = "The masks do not fit the photos: they may be of other frames, or cropped."
        return fault(cause, {})
    return None


def label_images(frames: Sequence[Frame], options: ScanOptions) -> list[Array | None]:
    """Each frame's ids, HW, as the options say to read them. None where it has none."""
    assert options.masks
    files = list_label_images(options.masks, options.mask_offset or 0)
    return _read(files, [frame.name for frame in frames], options.mask_turn)


def _read(files: FrameFiles, names: Sequence[str | None], turn: Turn | None) -> list[Array | None]:
    def read(name: str | None) -> Array | None:
        path = files.find(name) if name else None
        try:
            return turned(read_label_image(path), turn) if path else None
        except Sam3dError:
            return None

    return parallel_map(read, names)


def _other_readings(
    sample: MaskSample, images: Sequence[Array | None], names: Sequence[str]
) -> Iterator[tuple[str, dict[str, Any], Sequence[Array | None]]]:
    for turn in get_args(Turn):
        cause = f"The masks are {spell_turn(turn)} against the photos."
        yield cause, {"mask_turn": turn}, sample.images(turn)
    for offset in _offsets(names):
        fix = {"mask_offset": (sample.options.mask_offset or 0) + offset}
        cause = "The masks are named after other frames than their own."
        yield cause, fix, sample.images(sample.options.mask_turn, offset)
    shape = next((image.shape for image in images if image is not None), None)
    aspect = sample.size[0] / sample.size[1]
    if shape and abs(shape[1] / shape[0] / aspect - 1) > _SAME_SHAPE:
        cause = (
            f"The masks are {shape[1]}×{shape[0]}, which is the photos' view with padding added. "
            "Crop them to the photos' shape."
        )
        for place in (0, 0.5, 1):
            yield cause, {}, [i if i is None else _cropped(i, aspect, place) for i in images]


def _offsets(names: Sequence[str]) -> list[int]:
    """Small differences in number, and those between neighbouring frames' names."""
    numbers = [number for name in names if (number := frame_number(name)) is not None]
    step = int(np.median(np.abs(np.diff(numbers)))) if len(numbers) > 1 else 1
    sizes = {n * unit for n in range(1, _NEIGHBOURS + 1) for unit in (1, step)}
    return [sign * size for size in sorted(sizes) if 0 < size <= 100 for sign in (1, -1)]


def _cropped(image: Array, aspect: float, place: float) -> Array:
    height, width = image.shape
    rows, columns = min(height, round(width / aspect)), min(width, round(height * aspect))
    top, left = round((height - rows) * place), round((width - columns) * place)
    return image[top : top + max(rows, 1), left : left + max(columns, 1)]


def borders_of(image: Array, size: tuple[int, int]) -> Array:
    """Flags of the pixels at which the ids change, in an image of `size` (width, height)."""
    ids = cv2.resize(np.ascontiguousarray(image), size, interpolation=cv2.INTER_NEAREST_EXACT)
    square = np.ones((2, 2), np.uint8)
    borders: Array = cv2.dilate(ids, square) != cv2.erode(ids, square)
    return borders


def _edges(grey: Array) -> tuple[Array, Array]:
    """The gradient's size, and its mean a little way off to four sides; that is -1 at the rim."""
    slopes = [cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)]
    edges = cv2.blur(np.hypot(*slopes), (2, 2))
    shift = max(round(_CONTROL_SHIFT * max(grey.shape)), 1)
    moved = [np.roll(edges, (y, x), (0, 1)) for y in (-shift, shift) for x in (-shift, shift)]
    controls = np.full_like(edges, -1)
    inner = slice(2 * shift, -2 * shift)
    controls[inner, inner] = np.mean(moved, axis=0)[inner, inner]
    return edges, controls
