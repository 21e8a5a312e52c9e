"""The ground truth of ScanNet's instance benchmarks: class × 1000 + instance for each vertex."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Labels
from sam3d.scans.truth.classes import BENCHMARK_CLASSES, LabelMap

CLASS_STEP = 1000
_MOST_INSTANCES = 300
"""More than any ScanNet scene has. Plain ids that pass 1000 also end in higher numbers."""
_LAST_NYU40_ID = 40
_LAST_FINE_ID = 1357
_FINE_VOID = (0, 1, 3)
"""Unannotated, wall and floor, by ScanNet200's ids."""


@dataclass(frozen=True)
class ScoredIds:
    """The ids of a benchmark file that are scored, and how they were chosen."""

    names: dict[int, str]
    """The class of each scored id."""
    benchmark: str
    void: str
    unknown: tuple[str, ...] = ()
    """The wanted classes that the vocabulary lacks."""


def is_benchmark_truth(ids: Labels) -> bool:
    """Whether the distinct `ids`, shape (N,), have the benchmark's form. No file there has -1."""
    classes, instances = np.divmod(ids, CLASS_STEP)
    has_form = ids.min() >= 0 and instances.max() < _MOST_INSTANCES
    return bool(has_form and 1 < classes.max() <= _LAST_FINE_ID)


def scored_ids(ids: Labels, wanted: Collection[str] | None, label_map: LabelMap) -> ScoredIds:
    """Of the distinct `ids`, shape (N,). A class over 40 shows that they are ScanNet200's."""
    present = set((ids // CLASS_STEP).tolist())
    is_nyu40 = max(present) <= _LAST_NYU40_ID
    vocabulary = label_map.nyu40 if is_nyu40 else label_map.fine
    if wanted is not None:
        kept = {vocabulary.ids[name] for name in wanted if name in vocabulary.ids}
        void = f"all but {len(kept)} classes"
    elif is_nyu40:
        kept, void = set(BENCHMARK_CLASSES), "walls, floors and all else outside its 18 classes"
    else:
        kept, void = present - set(_FINE_VOID), "walls and floors"
    names = {n: vocabulary.name(n) or f"class {n}" for n in kept & present}
    return ScoredIds(
        {n: names[n // CLASS_STEP] for n in ids.tolist() if n // CLASS_STEP in names},
        "ScanNet" if is_nyu40 else "ScanNet200",
        void,
        tuple(name for name in wanted or () if name not in vocabulary.ids),
    )
