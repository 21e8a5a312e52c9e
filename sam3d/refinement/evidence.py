"""All that the frames say about the surface, gathered once on small patches."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sam3d.arrays import Array, Indices, Labels
from sam3d.parallel import kernel, parallel_map
from sam3d.progress import Progress, counted
from sam3d.refinement.sightings import Sightings, Views
from sam3d.refinement.tallies import Tallies
from sam3d.refinement.wholes import NestedSource, frame_wholes
from sam3d.surface.overseg import SurfaceGraph, find_root, neighbour_pairs

_TASK = "Gathering the views' votes"
_BATCH_FRAMES = 32
_PATCH_VERTICES = 6  # the least; most patches end up three times as large
_Sight = Callable[[int], Sightings]


@dataclass(frozen=True, eq=False)
class Parts:
    """A partition of the vertices, with what the views say of each part."""

    sizes: Array
    normals: Array
    """The sum of each part's vertex normals: as long as its size if it is flat."""
    tallies: Tallies
    pairs: Array
    """Neighbouring parts, N×2 with the smaller id first."""
    borders: Array
    """How many of the surface's edges run between each pair; 0 across a gap."""

    def larger_first(self, pairs: Array) -> Array:
        sizes = self.sizes[pairs]
        return np.where(sizes[:, :1] >= sizes[:, 1:], pairs, pairs[:, ::-1]).astype(np.int64)

    def grouped(self, groups: Labels, count: int) -> "Parts":
        sizes = np.bincount(groups, self.sizes, count).astype(np.int64)
        pairs = sum_pairs(groups[self.pairs], self.borders)
        return Parts(
            sizes,
            _sum_rows(self.normals, groups, count),
            self.tallies.grouped(groups, count),
            *pairs,
        )


@dataclass(frozen=True, eq=False)
class Evidence:
    """No patch crosses a segment's border."""

    views: Views
    patches: Labels
    """One a vertex."""
    segments: Labels
    """One a patch."""
    parts: Parts
    """The patches. Their tallies are by whole, if `is_nested`."""
    flat: Tallies
    """The patches' tallies by 2D mask."""
    is_nested: bool
    spacing_m: float
    """The typical length of an edge."""

    @property
    def nbytes(self) -> int:
        return self.patches.nbytes + self.flat.nbytes * (1 + self.is_nested)


def gather(
    views: Views, segments: Labels, graph: SurfaceGraph, use_wholes: bool, progress: Progress
) -> Evidence:
    """Two passes over the frames: one places the patches' borders, one counts their masks."""
    masks, step = views.masks, counted(progress, _TASK, 2 * len(views.frames))

    def sight(frame: int) -> Sightings:
        step()
        return views.sightings(frame)

    edges = neighbour_pairs(graph.edges)
    inner = edges[segments[edges[:, 0]] == segments[edges[:, 1]]]
    order = _least_cut_first(inner, len(segments), sight, views.frames)
    leaders, slots = np.unique(_grow_patches(len(segments), inner[order]), return_inverse=True)
    patches = slots.astype(np.int32)
    tallies = flat = _tally(patches, len(leaders), masks.starts, sight, views.frames)
    if use_wholes and isinstance(source := masks.source, NestedSource):
        ignored = views.layout.ignored_masks

        def wholes(frame: int) -> Labels:
            progress("Nesting the masks", frame, len(masks.frames))
            return frame_wholes(source, masks, frame, ignored)

        tallies = flat.pooled(np.concatenate(parallel_map(wholes, range(len(masks.frames)))))
    normals = _sum_rows(graph.normals, patches, len(leaders))
    pairs = sum_pairs(patches[edges], np.ones(len(edges)))
    parts = Parts(np.bincount(patches), normals, tallies, *pairs)
    ends = views.points[edges[:: len(edges) // 10_000 + 1]]
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    spacing_m = float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
    return Evidence(views, patches, segments[leaders], parts, flat, tallies is not flat, spacing_m)


def _least_cut_first(edges: Indices, count: int, sight: _Sight, frames: list[int]) -> Array:
    """The edges' order, by the share of their views in which a mask's border crosses them."""
    starts = np.searchsorted(edges[:, 0], np.arange(count + 1))
    seen, cut = np.zeros((2, len(edges)), np.int32)
    scratch = np.full(count, -1, np.int32)
    for first in range(0, len(frames), _BATCH_FRAMES):
        for found in parallel_map(sight, frames[first : first + _BATCH_FRAMES]):
            _count_cuts(found.vertices, found.masks, edges, starts, scratch, seen, cut)
    # Scrambled ties keep patches compact where no view cuts at all.
    ties = np.arange(len(edges)) * 0.6180339887498949 % 1
    return np.argsort((cut + 0.25) / (seen + 1) + ties * 0.1, kind="stable")


def _tally(patches: Labels, count: int, starts: Array, sight: _Sight, frames: list[int]) -> Tallies:
    from scipy.sparse import csr_array

    firsts = starts + np.arange(len(starts))

    def tally(frame: int) -> tuple[Array, Array, Array]:
        found = sight(frame)
        keys = patches[found.vertices].astype(np.int64) << 32 | found.masks + firsts[frame]
        keys, slots = np.unique(keys, return_inverse=True)
        counts = np.bincount(slots, found.weights).astype(np.float32)
        return counts, (keys >> 32).astype(np.int32), keys.astype(np.int32)

    nothing = np.empty(0, np.float32), np.empty(0, np.int32), np.empty(0, np.int32)
    counts, rows, columns = map(
        np.concatenate, zip(nothing, *parallel_map(tally, frames), strict=True)
    )
    table = csr_array((counts, (rows, columns)), (count, firsts[-1]), np.float32)
    table.eliminate_zeros()
    return Tallies(
        table, firsts, np.arange(len(firsts) - 1, dtype=np.int32).repeat(np.diff(firsts))
    )


def _sum_rows(rows: Array, groups: Labels, count: int) -> Array:
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T])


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
def _grow_patches(count: int, edges: Indices) -> Indices:
    parents, sizes = np.arange(count, dtype=np.int32), np.ones(count, np.int32)
    for edge in range(len(edges)):
        a, b = find_root(parents, edges[edge, 0]), find_root(parents, edges[edge, 1])
        if a != b and min(sizes[a], sizes[b]) < _PATCH_VERTICES:
            parents[max(a, b)] = min(a, b)
            sizes[min(a, b)] += sizes[max(a, b)]
    for vertex in range(count):
        parents[vertex] = parents[parents[vertex]]
    return parents
