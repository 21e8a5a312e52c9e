"""Instances as a file holds them: one id per vertex, or masks that may overlap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import UNLABELLED, Indices, Labels
from sam3d.errors import Sam3dError
from sam3d.scans.limits import MAX_VERTICES, require_within
from sam3d.scans.text import below_headings, read_rows


@dataclass(frozen=True, eq=False)
class Predictions:
    """The instances in a file of labels."""

    labels: Labels
    """(V,) one id per vertex, or -1. Of masks that overlap, the surest wins, then the smallest."""
    confidence: Mapping[int, float] | None = None
    """By id, if the file has them."""
    overlapping: Mapping[int, Indices] | None = None
    """By id, each mask's vertices, if some masks overlap."""
    note: str = ""
    """What was assumed in reading the file, to be quoted with any score."""

    @classmethod
    def of_masks(
        cls,
        masks: Sequence[Indices],
        vertex_count: int,
        path: Path,
        confidence: Any = None,
        ids: Sequence[int] | None = None,
    ) -> "Predictions":
        """From each mask's vertices. Without distinct `ids` for them, masks count from 0."""
        require_within(vertex_count, MAX_VERTICES, "vertices", path, "Simplify the mesh.")
        if ids is None or not len(masks) == len(ids) == len(set(ids)):
            ids = range(len(masks))
        scores = [1.0] * len(masks) if confidence is None else _scores(confidence, masks, path)
        labels = np.full(vertex_count, UNLABELLED, np.int32)
        for row in sorted(range(len(masks)), key=lambda row: (scores[row], -len(masks[row]))):
            labels[masks[row]] = ids[row]
        overlaps = sum(map(len, masks)) > np.count_nonzero(labels >= 0)
        return cls(
            labels,
            None if confidence is None else dict(zip(ids, scores, strict=True)),
            dict(zip(ids, masks, strict=True)) if overlaps else None,
        )


def checked_ids(values: Any, path: Path) -> Labels:
    """(V,) from any list or single column of whole numbers. Negative ids become -1."""
    not_ids = Sam3dError(f"{path} does not hold ids. Give one 32-bit whole number per vertex.")
    try:
        ids = np.asarray(values)
    except ValueError as error:
        raise not_ids from error
    if ids.dtype.kind not in "uif" or not ids.size or ids.size not in ids.shape:
        raise not_ids
    require_within(ids.size, MAX_VERTICES, "ids", path, "Simplify the mesh.")
    ids = ids.ravel()
    with np.errstate(invalid="ignore"):
        labels: Labels = ids.astype(np.int32)
    if ids.dtype != np.uint32 and (labels != ids).any():
        raise not_ids
    return np.maximum(labels, UNLABELLED)


def read_text_ids(path: Path) -> Labels:
    rows = below_headings(read_rows(path))
    for row in rows:
        if not row.numbers:
            raise Sam3dError(f"{row.problem(path)} Give one id per line.")
        if len(row.numbers) > 1 and len(rows) > 1:
            raise Sam3dError(f"{path}, line {row.line}, has several numbers. Give one id per line.")
    return checked_ids([number for row in rows for number in row.numbers], path)


def _scores(confidence: Any, masks: Sequence[Indices], path: Path) -> list[float]:
    problem = Sam3dError(f"{path} has {len(masks):,} masks, but not one confidence for each.")
    try:
        scores = np.asarray(confidence, np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise problem from error
    if len(scores) != len(masks) or not np.isfinite(scores).all():
        raise problem
    return list(scores.tolist())
