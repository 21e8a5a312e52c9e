"""Instances in arrays: ids, a matrix of masks, or the dicts in which methods save those."""

import csv
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import Array, Indices
from sam3d.errors import Sam3dError
from sam3d.scans.limits import MAX_VERTICES
from sam3d.scans.text import read_text
from sam3d.scans.truth.predictions import Predictions, checked_ids

_INSTANCE_KEYS = ("ins", "pred_masks", "masks", "instance", "instance_gt", "labels")
_CONFIDENCE_KEYS = ("conf", "pred_scores", "pred_score", "scores")


def from_arrays(content: Any, path: Path, vertex_count: int | None) -> Predictions:
    """A matrix is V×N or N×V: the side of `vertex_count`, or else the longer, is the vertices'."""
    confidence = None
    if isinstance(content, Mapping):
        confidence = next((content[key] for key in _CONFIDENCE_KEYS if key in content), None)
        content = next((content[key] for key in _INSTANCE_KEYS if key in content), None)
        if content is None:
            raise Sam3dError(
                f"{path} has no entry with instances. Name it one of {', '.join(_INSTANCE_KEYS)}."
            )
    if isinstance(content, list) and content and isinstance(content[0], Mapping):
        masks, count = _run_length_masks(content, path)
    elif (matrix := _matrix(content)) is not None:
        count = vertex_count if vertex_count and vertex_count in matrix.shape else max(matrix.shape)
        masks = [_mask(row, path) for row in (matrix if matrix.shape[1] == count else matrix.T)]
        if masks and not any(map(len, masks)):
            raise Sam3dError(f"{path} holds only empty masks. Give masks, or one id per vertex.")
    else:
        return Predictions(checked_ids(content, path))
    return Predictions.of_masks(masks, count, path, confidence, _listed_ids(path))


def _matrix(content: Any) -> Array | None:
    """A single row or column holds ids, unless it is of flags or bytes up to 1."""
    try:
        array = np.asarray(content)
    except ValueError:
        return None
    if array.ndim != 2 or array.dtype.kind not in "biuf" or max(array.shape) > MAX_VERTICES:
        return None
    is_mask = array.itemsize == 1 and array.min(initial=0) >= 0 and array.max(initial=0) <= 1
    return array if is_mask or 1 not in array.shape else None


def _mask(row: Array, path: Path) -> Indices:
    row = np.ascontiguousarray(row)
    if not ((row >= 0) & (row <= 1)).all():
        raise Sam3dError(
            f"{path} holds a matrix with values outside 0 to 1. Give one id per vertex, or one "
            "mask of 0 and 1 per instance."
        )
    return np.flatnonzero(row > 0.5).astype(np.int32)


def _run_length_masks(encoded: list[Any], path: Path) -> tuple[list[Indices], int]:
    """Open3DIS's and ISBNet's masks: `counts` has each run's start, from 1, and its length."""
    damaged = Sam3dError(f"{path} has damaged masks: each needs a length, and counts within it.")
    masks = []
    try:
        (count,) = {int(mask["length"]) for mask in encoded}
        for mask in encoded:
            counts = mask["counts"].split() if isinstance(mask["counts"], str) else mask["counts"]
            starts, lengths = np.array(counts, np.int64).reshape(-1, 2).T
            ends = starts + lengths - 1
            if (starts <= np.r_[0, ends][:-1]).any() or ends.max(initial=0) > min(
                count, MAX_VERTICES
            ):
                raise damaged
            masks.append((ends - lengths.cumsum()).repeat(lengths) + np.arange(lengths.sum()))
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise damaged from error
    return masks, count


def _listed_ids(path: Path) -> list[int] | None:
    """The ids in the table that our exports write beside a matrix."""
    table = path.with_name(f"{path.stem.removesuffix('_masks')}.csv")
    with suppress(Sam3dError, LookupError, TypeError, ValueError, csv.Error):
        ids = [int(row["instance"]) for row in csv.DictReader(read_text(table).splitlines())]
        return list(checked_ids(ids, table).tolist()) if min(ids) >= 0 else None
    return None
