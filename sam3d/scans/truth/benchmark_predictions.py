"""Predictions in ScanNet's benchmark format: a list of mask files, with classes and confidences."""

import re
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Flags, Indices
from sam3d.errors import Sam3dError
from sam3d.scans.text import read_lines, read_text
from sam3d.scans.truth.predictions import Predictions, read_text_ids

_LINE = re.compile(
    r"(.+?\.txt)\s+[-+.\d]+\s+([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)", re.IGNORECASE
)
_NUMBERED = re.compile(r"_(\d{1,9})$")


def lists_masks(path: Path) -> bool:
    return ".txt" in next(read_lines(path), (0, ""))[1].lower()


def read_benchmark_predictions(path: Path) -> Predictions:
    """A mask's id is the number that ends its file's name. Classes are not read."""
    files, confidence = [], []
    for number, line in read_lines(path):
        if not (fields := _LINE.fullmatch(line)):
            raise Sam3dError(
                f"{path}, line {number}, is not in ScanNet's format: a mask's .txt file, a class "
                "and a confidence, with spaces between them."
            )
        name = Path(fields[1].replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts:
            raise Sam3dError(f"{path}, line {number}: a mask must lie within this file's folder.")
        files.append(path.parent / name)
        confidence.append(float(fields[2]))
    masks, count = list[Indices](), 0
    for file in files:
        flags = _read_mask(file)
        if masks and len(flags) != count:
            raise Sam3dError(
                f"{file} is for {len(flags):,} vertices, but {files[0].name} for {count:,}. "
                "Export them again."
            )
        masks.append(np.flatnonzero(flags).astype(np.int32))
        count = len(flags)
    ids = [int(found[1]) for file in files if (found := _NUMBERED.search(file.stem))]
    return Predictions.of_masks(masks, count, path, confidence, ids)


def _read_mask(path: Path) -> Flags:
    """A scene has hundreds of these, so the usual form, a digit per line, is not parsed."""
    text = np.frombuffer(read_text(path).encode(), np.uint8)
    digits = text[::2] - ord("0")
    if len(digits) and digits.max() <= 1 and (text[1::2] == ord("\n")).all():
        return digits.astype(np.bool_)
    return read_text_ids(path) > 0
