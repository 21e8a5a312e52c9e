"""Speckle and disconnected components, which view agreement does not measure."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Indices, Labels
from sam3d.common.label_ops import find_root
from sam3d.common.parallel import kernel
from sam3d.scoring.sizes import instance_sizes, small_ids


@dataclass(frozen=True)
class Fragmentation:
    """Two measures of how broken up a labelling is. Lower is smoother; 0 if nothing is labelled."""

    boundary_share: float
    """Of the pairs of neighbours that are both labelled, the share whose labels differ."""
    pieces_per_instance: float
    """Connected components per instance; 1 at best."""


def fragmentation(pairs: Indices, labels: Labels) -> Fragmentation:
    """Measure (N,) `labels` on the graph whose edges are the E×2 `pairs`."""
    if pairs.max(initial=-1) >= len(labels):
        raise ValueError("The labels are not those of the points that were paired.")
    labelled, differing, joins = _count_pairs(pairs, small_ids(labels))
    sizes = instance_sizes(labels)
    components = int(sizes.sum()) - joins
    return Fragmentation(differing / max(labelled, 1), components / max(len(sizes), 1))


@kernel
def _count_pairs(pairs: Indices, labels: Labels) -> tuple[int, int, int]:
    """Counts labelled pairs, those that differ, and those that unite two components."""
    parents = np.arange(len(labels), dtype=np.int32)
    labelled = differing = joins = 0
    for row in range(len(pairs)):
        a, b = pairs[row, 0], pairs[row, 1]
        if labels[a] < 0 or labels[b] < 0:
            continue
        labelled += 1
        if labels[a] != labels[b]:
            differing += 1
            continue
        a, b = find_root(parents, a), find_root(parents, b)
        if a != b:
            parents[max(a, b)] = min(a, b)
            joins += 1
    return labelled, differing, joins
