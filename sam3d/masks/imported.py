"""2D masks that were made elsewhere: one label image a frame."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sam3d.arrays import UNLABELLED, Labels
from sam3d.errors import Sam3dError
from sam3d.parallel import parallel_map
from sam3d.params import SamThresholds
from sam3d.progress import Progress
from sam3d.scans.label_images import MINUS_ONE, list_label_images, read_label_image
from sam3d.scans.model import Frame
from sam3d.scans.pictures import ImageFile

_SAMPLED_FILES = 128


class MaskFolder:
    """A `MaskSource` that reads label images, and so takes no notice of SAM's thresholds.

    0 is unlabelled, and the value n is label n − 1. But in a folder that uses 65535, as the SAM3D
    authors' code does for -1, that is unlabelled and every other value is its own label.
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._files = list_label_images(self.folder)
        self.zero_is_a_mask = _uses_minus_one(list(self._files.by_stem.values()))

    def missing(self, frames: Sequence[Frame], thresholds: SamThresholds) -> list[Frame]:
        return []

    def prepare(
        self, frames: Sequence[Frame], thresholds: SamThresholds, progress: Progress
    ) -> None:
        """There is nothing to compute."""

    def read(self, frame: Frame, thresholds: SamThresholds | None = None) -> Labels:
        stored = read_label_image(self._path(frame))
        labels: Labels = np.subtract(stored, 0 if self.zero_is_a_mask else 1, dtype=np.int32)
        if stored.dtype == np.uint16:
            labels[stored == MINUS_ONE] = UNLABELLED
        return labels

    def describe(self) -> dict[str, str]:
        unlabelled = MINUS_ONE if self.zero_is_a_mask else 0
        return {"source": "folder", "folder": str(self.folder), "unlabelled": str(unlabelled)}

    def fingerprint(self, frames: Sequence[Frame]) -> str:
        """Changes when these frames' masks do, and not when the folder is moved or copied."""
        digest = hashlib.sha256(bytes([self.zero_is_a_mask]))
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


def _uses_minus_one(paths: list[Path]) -> bool:
    """Judged on files spread over the whole folder, so that the choice of frames has no say."""

    def judge(path: Path) -> bool | Sam3dError:
        try:
            return bool(read_label_image(path).max() == MINUS_ONE)
        except Sam3dError as error:
            return error

    verdicts = parallel_map(judge, paths[:: -(-len(paths) // _SAMPLED_FILES)])
    errors = [verdict for verdict in verdicts if isinstance(verdict, Sam3dError)]
    if len(errors) == len(verdicts):
        raise errors[0]
    return True in verdicts
