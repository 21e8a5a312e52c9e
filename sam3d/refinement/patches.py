"""Patches: small pieces of the segments, whose borders run where the masks' borders do."""

from collections.abc import Callable

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels
from sam3d.common.label_ops import find_root, flatten_forest
from sam3d.common.parallel import kernel, parallel_map
from sam3d.refinement.visibility import Visibility

_BATCH_FRAMES = 32
_UNSEEN = -2  # in place of a label, for a vertex that the frame does not see
_PATCH_VERTICES = 6  # the least; most patches end up three times as large


def cut_patches(
    segments: Labels, edges: Indices, sight: Callable[[int], Visibility], frames: list[int]
) -> tuple[Labels, Labels]:
    """Each vertex's patch and each patch's segment. `edges` are sorted by their first vertex."""
    edges = edges[segments[edges[:, 0]] == segments[edges[:, 1]]]
    starts = np.searchsorted(edges[:, 0], np.arange(len(segments) + 1))
    seen, cut = np.zeros((2, len(edges)), np.int32)
    scratch = np.full(len(segments), _UNSEEN, np.int32)
    for first in range(0, len(frames), _BATCH_FRAMES):
        for found in parallel_map(sight, frames[first : first + _BATCH_FRAMES]):
            _count_cuts(found.vertices, found.masks, edges, starts, scratch, seen, cut)
    # Scrambled ties keep patches compact where no view cuts at all.
    ties = np.arange(len(edges)) * 0.6180339887498949 % 1
    least_cut_first = edges[np.argsort((cut + 0.25) / (seen + 1) + ties * 0.1, kind="stable")]
    leaders, patches = np.unique(_grow_patches(len(segments), least_cut_first), return_inverse=True)
    return patches.astype(np.int32), segments[leaders]


@kernel
def _count_cuts(
    vertices: Indices,
    masks: Labels,
    edges: Indices,
    starts: Array,
    scratch: Labels,
    seen: Array,
    cut: Array,
) -> None:
    scratch[vertices] = masks
    for vertex in vertices:
        for edge in range(starts[vertex], starts[vertex + 1]):
            other = scratch[edges[edge, 1]]
            if other != _UNSEEN:
                seen[edge] += 1
                cut[edge] += other != scratch[vertex]
    scratch[vertices] = _UNSEEN


@kernel
def _grow_patches(count: int, edges: Indices) -> Indices:
    parents, sizes = np.arange(count, dtype=np.int32), np.ones(count, np.int32)
    for edge in range(len(edges)):
        a, b = find_root(parents, edges[edge, 0]), find_root(parents, edges[edge, 1])
        if a != b and min(sizes[a], sizes[b]) < _PATCH_VERTICES:
            parents[max(a, b)] = min(a, b)
            sizes[min(a, b)] += sizes[max(a, b)]
    flatten_forest(parents)
    return parents
