"""SAM's candidates before NMS, on disk: a folder per image, and in it a file per run of SAM.

A file is named for the thresholds that it was computed with, and serves any tighter ones. So runs
that share the cache never replace each other's work with less.
"""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Colors
from sam3d.common.storage import atomic_path
from sam3d.errors import Sam3dError
from sam3d.masks.candidates import Candidates
from sam3d.params import SamThresholds

_HEAD = np.dtype([("shape", "<i4", 2), ("predicted_iou", "<f8"), ("stability", "<f8")])
_ROW = np.dtype(
    [("predicted_iou", "<f4"), ("stability", "<f4"), ("box_xyxy", "<i4", 4), ("end", "<i8")]
)
_DAMAGE = (OSError, EOFError, LookupError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


def image_key(image: Colors) -> str:
    digest = hashlib.sha256(repr(image.shape).encode())
    digest.update(np.ascontiguousarray(image).data)
    return digest.hexdigest()[:32]


@dataclass(frozen=True)
class CandidateCache:
    """The disk cache of SAM's candidate masks, for one model at one precision."""

    folder: Path

    def load(self, key: str, thresholds: SamThresholds) -> Candidates | None:
        """An undamaged entry that holds every mask which passes `thresholds`, and perhaps more."""
        for path in sorted((self.folder / key).glob("[!.]*.zip"), reverse=True):
            try:
                if (candidates := _read(path, thresholds)) is not None:
                    return candidates
            except _DAMAGE:
                continue
        return None

    def store(self, key: str, thresholds: SamThresholds, candidates: Candidates) -> None:
        head = np.array((candidates.shape, thresholds.predicted_iou, thresholds.stability), _HEAD)
        rows = np.empty(len(candidates), _ROW)
        rows["predicted_iou"], rows["stability"] = candidates.predicted_iou, candidates.stability
        rows["box_xyxy"] = candidates.boxes_xyxy
        rows["end"] = np.cumsum([len(mask) for mask in candidates.packed])
        path = self.folder / key / f"{thresholds.predicted_iou}-{thresholds.stability}.zip"
        try:
            with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
                archive.writestr("head", head.tobytes())
                archive.writestr("rows", rows.tobytes())
                archive.writestr("masks", b"".join(candidates.packed))
        except Sam3dError as error:
            raise Sam3dError(
                f"{error} SAM3D_CACHE sets the cache's folder. Finished frames are kept."
            ) from error


def _read(path: Path, thresholds: SamThresholds) -> Candidates | None:
    """The archive's checksums make any damage an error."""
    with zipfile.ZipFile(path) as archive:
        head = np.frombuffer(archive.read("head"), _HEAD)[0]
        if head["predicted_iou"] > thresholds.predicted_iou:
            return None
        if head["stability"] > thresholds.stability:
            return None
        rows = np.frombuffer(archive.read("rows"), _ROW)
        masks = archive.read("masks")
    return Candidates(
        tuple(head["shape"].tolist()),
        rows["predicted_iou"].copy(),
        rows["stability"].copy(),
        rows["box_xyxy"].copy(),
        [masks[start:end] for start, end in pairwise([0, *rows["end"].tolist()])],
    )
