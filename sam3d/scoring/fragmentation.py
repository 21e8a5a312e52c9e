"""Speckle and loose pieces, which view agreement cannot see."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Indices, Labels
from sam3d.common.parallel import kernel
from sam3d.scoring.sizes import instance_sizes, small_ids
from sam3d.surface.overseg import find_root


@dataclass(frozen=True)
class Fragmentation:
    """Lower is smoother. Both are 0 where nothing is labelled."""

    boundary_share: float
    """Of the pairs of neighbours that are both labelled, the share whose labels differ."""
    pieces_per_instance: float
    """Connected pieces over instances; 1 at best."""


def fragmentation(pairs: Indices, labels: Labels) -> Fragmentation:
    """Of one labelling of the points that `pairs` index."""
    if pairs.max(initial=-1) >= len(labels):
        raise ValueError("The labels are not those of the points that were paired.")
    labelled, differing, joins = _walk_pairs(pairs, small_ids(labels))
    sizes = instance_sizes(labels)
    pieces = int(sizes.sum()) - joins
    return Fragmentation(differing / max(labelled, 1), pieces / max(len(sizes), 1))


@kernel
def _walk_pairs(pairs: Indices, labels: Labels) -> tuple[int, int, int]:
    """Counts labelled pairs, those that differ, and those that unite two pieces."""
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
