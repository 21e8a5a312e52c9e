"""Reading and writing 2D masks as a folder of label images, one per frame."""

import hashlib
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from sam3d.common.arrays import UNLABELLED, Labels
from sam3d.common.storage import atomic_path
from sam3d.errors import Sam3dError
from sam3d.masks.source import MaskSource
from sam3d.progress import Progress, silent
from sam3d.scans.corrections import turned
from sam3d.scans.images.files import ImageFile
from sam3d.scans.images.label_images import (
    MINUS_ONE,
    list_label_images,
    read_label_image,
    unlabelled_value,
)
from sam3d.scans.model import Frame
from sam3d.scans.options import ScanOptions

_NO_OPTIONS = ScanOptions()


class MaskFolder(MaskSource):
    """Masks from a folder of label images, one per frame.

    Where 0 is unlabelled, the value n is label n − 1. Where another value is, such as the 65535
    that the SAM3D authors' code writes for -1, every other value is its own label.
    """

    def __init__(self, folder: Path | str, options: ScanOptions = _NO_OPTIONS) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._offset, self._turn = options.mask_offset or 0, options.mask_turn
        self._files = list_label_images(self.folder, self._offset)
        if options.mask_unlabelled is None:
            self.unlabelled, self._had_choice = unlabelled_value(list(self._files.by_stem.values()))
        else:
            self.unlabelled, self._had_choice = options.mask_unlabelled % (MINUS_ONE + 1), False

    @classmethod
    def open(cls, options: ScanOptions, precision: str | None = None) -> Self:
        assert options.masks
        return cls(options.masks, options)

    @property
    def key(self) -> Hashable:
        return self.folder, self._offset, self._turn, self.unlabelled

    @property
    def note(self) -> str:
        """What was decided about the unlabelled value, if the images left a choice."""
        if not self._had_choice:
            return ""
        zero = ", and 0 is a mask" if self.unlabelled else ""
        return (
            f"In the masks, {self.unlabelled} is taken as unlabelled, since it fills the gaps "
            f"between the other values{zero}. To change that, give --mask-unlabelled."
        )

    @property
    def origin(self) -> str:
        return f"{self.folder}; {self.unlabelled} is unlabelled"

    def read(self, frame: Frame) -> Labels:
        stored = turned(read_label_image(self._path(frame)), self._turn)
        labels: Labels = np.subtract(stored, 0 if self.unlabelled else 1, dtype=np.int32)
        if stored.dtype == np.uint16:
            labels[stored == MINUS_ONE] = UNLABELLED
        if self.unlabelled not in (0, MINUS_ONE):
            labels[labels == self.unlabelled] = UNLABELLED
        return labels

    def describe(self) -> dict[str, str]:
        return {"source": "folder", "folder": str(self.folder), "unlabelled": str(self.unlabelled)}

    def fingerprint(self, frames: Sequence[Frame]) -> str:
        """Changes when these frames' masks do, and not when the folder is moved or copied."""
        digest = hashlib.sha256(f"{self.unlabelled} {self._turn}".encode())
        for frame in frames:
            digest.update(hashlib.sha256(ImageFile(self._path(frame)).content()).digest())
        return digest.hexdigest()

    def _path(self, frame: Frame) -> Path:
        path = self._files.find(frame.name)
        if path is None:
            raise Sam3dError(
                f"{self.folder} has no masks for frame {frame.name}. Add {frame.name}.png, or "
                "open the scan with these masks, so that only their frames are used."
            )
        return path


def write_masks(
    source: MaskSource,
    frames: Sequence[Frame],
    folder: Path,
    progress: Progress = silent,
) -> None:
    """Compute what is missing, then write `<frame name>.png`: 16-bit, with 0 for unlabelled."""
    source.compute(frames, progress)
    for done, frame in enumerate(frames):
        progress("Writing masks", done, len(frames))
        labels = source.read(frame)
        if labels.max() >= np.iinfo(np.uint16).max:
            raise Sam3dError(
                f"Frame {frame.name} has mask ids beyond 16 bits. Number its masks from 1."
            )
        with atomic_path(folder / f"{frame.name}.png") as scratch:
            Image.fromarray((labels + 1).astype(np.uint16)).save(scratch)
    progress("Writing masks", len(frames), len(frames))
