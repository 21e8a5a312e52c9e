"""All that the frames say about the surface, gathered once on small patches."""

from dataclasses import dataclass

import numpy as np

from sam3d.arrays import Array, Indices, Labels
from sam3d.parallel import kernel, parallel_map
from sam3d.progress import Progress, counted
from sam3d.refinement.sightings import Sightings, Views
from sam3d.refinement.tallies import Tallies
from sam3d.scoring.fragmentation import neighbour_pairs
from sam3d.surface.overseg import find_root

_TASK = "Gathering the views' votes"
_BATCH_FRAMES = 32


@dataclass(frozen=True, eq=False)
class Parts:
    """A partition of the vertices, with what the views say of each part."""

    sizes: Array
    tallies: Tallies
    pairs: Array
    """Neighbouring parts, N×2 with the smaller id first."""
    borders: Array
    """How many of the surface's edges run between each pair."""

    def grouped(self, groups: Labels, count: int) -> "Parts":
        sizes = np.bincount(groups, self.sizes, count).astype(np.int64)
        pairs = sum_pairs(groups[self.pairs], self.borders)
        return Parts(sizes, self.tallies.grouped(groups, count), *pairs)


@dataclass(frozen=True, eq=False)
class Evidence:
    """No patch crosses a segment's border."""

    views: Views
    patches: Labels
    """One a vertex."""
    segments: Labels
    """One a patch."""
    parts: Parts

    @property
    def nbytes(self) -> int:
        return self.patches.nbytes + self.parts.tallies.nbytes


def gather(views: Views, segments: Labels, edges: Indices, progress: Progress) -> Evidence:
    """Two passes over the frames: one places the patches' borders, one counts their masks."""
    from scipy.sparse import csr_array

    step = counted(progress, _TASK, 2 * len(views.frames))
    edges = neighbour_pairs(edges)
    inner = edges[segments[edges[:, 0]] == segments[edges[:, 1]]]
    starts = np.searchsorted(inner[:, 0], np.arange(len(segments) + 1))

    def sight(frame: int) -> Sightings:
        step()
        return views.sightings(frame)

    seen, cut = np.zeros((2, len(inner)), np.int32)
    scratch = np.full(len(segments), -1, np.int32)
    for first in range(0, len(views.frames), _BATCH_FRAMES):
        for found in parallel_map(sight, views.frames[first : first + _BATCH_FRAMES]):
            _count_cuts(found.vertices, found.masks, inner, starts, scratch, seen, cut)
    # Scrambled ties keep patches compact where no view cuts at all.
    ties = np.arange(len(inner)) * 0.6180339887498949 % 1
    order = np.argsort((cut + 0.25) / (seen + 1) + ties * 0.1, kind="stable")
    roots = _grow_patches(len(segments), inner[order], views.ideas.patch)
    leaders, patches = np.unique(roots, return_inverse=True)
    patches = patches.astype(np.int32)

    firsts = views.masks.starts + np.arange(len(views.masks.starts))

    def tally(frame: int) -> tuple[Array, Array, Array]:
        found = sight(frame)
        keys = patches[found.vertices].astype(np.int64) << 32 | found.masks + firsts[frame]
        keys, slots = np.unique(keys, return_inverse=True)
        counts = np.bincount(slots, found.weights).astype(np.float32)
        return counts, (keys >> 32).astype(np.int32), keys.astype(np.int32)

    nothing = np.empty(0, np.float32), np.empty(0, np.int32), np.empty(0, np.int32)
    counts, rows, columns = map(
        np.concatenate, zip(nothing, *parallel_map(tally, views.frames), strict=True)
    )
    table = csr_array((counts, (rows, columns)), (len(leaders), firsts[-1]), np.float32)
    table.eliminate_zeros()
    frames = np.repeat(np.arange(len(firsts) - 1, dtype=np.int32), np.diff(firsts))
    tallies = Tallies(table, firsts, frames, views.ideas)
    parts = Parts(np.bincount(patches), tallies, *sum_pairs(patches[edges], np.ones(len(edges))))
    return Evidence(views, patches, segments[leaders], parts)


def sum_pairs(pairs: Array, amounts: Array) -> tuple[Array, Array]:
    """Each unordered pair of different ids once, and the sum of its amounts."""
    differ = pairs[:, 0] != pairs[:, 1]
    a, b = pairs[differ].T
    keys = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
    keys, slots = np.unique(keys, return_inverse=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), np.bincount(slots, amounts[differ])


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
            if other >= 0:
                seen[edge] += 1
                cut[edge] += other != scratch[vertex]
    scratch[vertices] = -1


@kernel
def _grow_patches(count: int, edges: Indices, min_size: int) -> Indices:
    parents, sizes = np.arange(count, dtype=np.int32), np.ones(count, np.int32)
    for edge in range(len(edges)):
        a, b = find_root(parents, edges[edge, 0]), find_root(parents, edges[edge, 1])
        if a != b and min(sizes[a], sizes[b]) < min_size:
            parents[max(a, b)] = min(a, b)
            sizes[min(a, b)] += sizes[max(a, b)]
    for vertex in range(count):
        parents[vertex] = parents[parents[vertex]]
    return parents
