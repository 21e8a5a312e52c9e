"""Speckle and loose pieces, which view agreement cannot see."""

from dataclasses import dataclass

import numpy as np

from sam3d.arrays import Indices, Labels, Points
from sam3d.parallel import kernel
from sam3d.scoring.sizes import instance_sizes, small_ids

CLOUD_NEIGHBOURS = 8


@dataclass(frozen=True)
class Fragmentation:
    """Lower is smoother. Both are 0 where nothing is labelled."""

    boundary_share: float
    """Of the pairs of neighbours that are both labelled, the share whose labels differ."""
    pieces_per_instance: float
    """Connected pieces over instances; 1 at best."""


def neighbour_pairs(points: Points, faces: Indices | None = None) -> Indices:
    """Each pair of neighbours once, M×2: a mesh's edges, or a cloud's 8 nearest to each point."""
    if faces is not None and len(faces):
        first, second = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    elif len(points) > 1:
        from scipy.spatial import cKDTree

        count = min(CLOUD_NEIGHBOURS + 1, len(points))
        second = cKDTree(points).query(points, count, workers=-1)[1].ravel()
        first = np.arange(len(points), dtype=np.int32).repeat(count)
    else:
        return np.empty((0, 2), np.int32)
    keys = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    keys = np.sort(keys[first != second])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)


def fragmentation(pairs: Indices, labels: Labels) -> Fragmentation:
    """Of one labelling of the points that `neighbour_pairs` was given."""
    if pairs.max(initial=-1) >= len(labels):
        raise ValueError("The labels are not those of the points that were paired.")
    labelled, differing, joins = _walk_pairs(pairs, small_ids(labels))
    sizes = instance_sizes(labels)
    pieces = int(sizes.sum()) - joins
    return Fragmentation(differing / max(labelled, 1), pieces / max(len(sizes), 1))


@kernel
def _walk_pairs(pairs: Indices, labels: Labels) -> tuple[int, int, int]:
    """Counts labelled pairs, those that differ, and those that unite two pieces."""
    parents = np.arange(len(labels))
    labelled = differing = joins = 0
    for row in range(len(pairs)):
        a, b = pairs[row, 0], pairs[row, 1]
        if labels[a] < 0 or labels[b] < 0:
            continue
        labelled += 1
        if labels[a] != labels[b]:
            differing += 1
            continue
        while parents[a] != a:
            parents[a] = a = parents[parents[a]]
        while parents[b] != b:
            parents[b] = b = parents[parents[b]]
        if a != b:
            parents[max(a, b)] = min(a, b)
            joins += 1
    return labelled, differing, joins
