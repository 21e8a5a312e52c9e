"""Superpoints: the over-segmentation's segments, with things cut out of walls and floors.

The views' votes are counted once, on small patches whose borders run where the masks' borders do.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Flags, Indices, Labels, Points
from sam3d.common.label_ops import find_root, flatten_forest
from sam3d.common.parallel import batched_map, kernel, parallel_map
from sam3d.pins import CannotLink
from sam3d.progress import Progress, counted
from sam3d.refinement import constants
from sam3d.refinement.affinity import SHARED, VIEWS, FrameCounts, MaskHistograms, summing
from sam3d.refinement.groups import BEND, COLOR_STEP, LENGTH, Groups, sum_pairs
from sam3d.refinement.planes import room_planes
from sam3d.refinement.region_growing import grow_regions, united
from sam3d.refinement.visibility import Views, Visibility
from sam3d.surface.overseg import neighbour_pairs
from sam3d.surface.scene import Scene

_TASK = "Gathering the views' votes"
_UNSEEN = -2  # in place of a label, for a vertex that the frame does not see
_CUT_STAGES = 5


@dataclass(frozen=True, eq=False)
class Patches:
    """The segments in small pieces, with all that the frames say about each."""

    scene: Scene
    labels: Labels
    """(V,) each vertex's patch."""
    segments: Labels
    """(P,) each patch's segment."""
    groups: Groups
    """Their histograms are by nested mask, if the source has those."""
    flat: MaskHistograms
    """Their histograms by 2D mask."""

    @property
    def nbytes(self) -> int:
        return self.labels.nbytes + sum(each.nbytes for each in {self.flat, self.groups.histograms})


def gather_votes(views: Views, scene: Scene, segments: Labels, progress: Progress) -> Patches:
    """Two passes over the frames: one places the patches' borders, one counts their masks."""
    masks, step = views.masks, counted(progress, _TASK, 2 * len(views.masks.frames))

    def sight(frame: int) -> Visibility:
        step()
        return views.visibility(frame)

    edges, frames = neighbour_pairs(scene.graph.edges), list(range(len(masks.frames)))
    labels, patch_segments = _patches(segments, edges, sight, frames)
    count = len(patch_segments)

    def count_masks(frame: int) -> list[FrameCounts]:
        found = sight(frame)
        rows, slots = np.unique(labels[found.vertices], return_inverse=True)
        shape = masks.starts[frame + 1] - masks.starts[frame] + 1, len(rows)
        places = (found.masks + 1) * len(rows) + slots  # the first row is for unlabelled
        flat = np.bincount(places, found.weights, np.prod(shape)).reshape(shape)
        nested = [views.count_nested(frame, found, slots)] if masks.source.has_nested_masks else []
        return [FrameCounts.of(rows, flat.sum(axis=0), table) for table in (flat[1:], *nested)]

    kinds = zip(*parallel_map(count_masks, frames), strict=True)
    histograms = [MaskHistograms.of(kind, count) for kind in kinds]
    sizes, colors = np.bincount(labels).astype(np.float64), scene.surface.colors
    colors = np.full((count, 3), np.nan) if colors is None else summing(labels, count) @ colors
    planes = room_planes(scene, segments)[patch_segments]
    on_planes = (summing(planes, planes.max(initial=0) + 1) * sizes).T.tocsr()
    pairs, borders = sum_pairs(labels[edges], np.ones(len(edges)))
    along = np.outer(borders, np.arange(3) == LENGTH)
    groups = Groups(scene.spacing_m**2, sizes, colors, on_planes, histograms[-1], pairs, along)
    along[:, COLOR_STEP] = borders * groups.color_steps(*pairs.T)
    return Patches(scene, labels, patch_segments, groups, histograms[0])


def cut_segments(patches: Patches, apart: Array) -> Labels:
    """Each patch's superpoint. Pieces that are cut out are numbered after what remains.

    Only segments in planes are cut, and those that an `apart` pin runs through.
    """
    groups, segments, count = patches.groups, patches.segments, len(patches.segments)
    within = apart[segments[apart[:, 0]] == segments[apart[:, 1]]]
    may_cut = (groups.planes >= 0) | np.isin(segments, segments[within])
    a, b = groups.pairs.T
    inner = groups.with_pairs(may_cut[a] & (segments[a] == segments[b]))
    inner = inner.grouped(np.where(may_cut, np.arange(count), -1), count)
    stages = np.linspace(1, constants.CUT_AFFINITY, _CUT_STAGES + 1)[1:]
    joins, _ = grow_regions(inner, _shared_masks, stages, CannotLink((), within.tolist()))
    pieces = united(count, joins.a, joins.b)

    by_size = np.argsort(np.bincount(pieces, groups.sizes, count), kind="stable")
    largest = np.zeros(segments.max(initial=-1) + 1, np.int64)
    largest[segments[by_size]] = by_size

    def things(pieces: Labels) -> Flags:
        asked = np.setdiff1d(pieces[may_cut], largest)
        pairs = np.c_[asked, largest[segments[asked]]]
        cut = groups.grouped(pieces, count).bridged(pairs)
        found = cut.stands_out(cut.rows(pairs))[1]
        return np.isin(pieces, [*asked[found], *pieces[within].ravel()])

    # SAM leaves a busy poster in bits, so neighbouring bits get a second chance together.
    is_bit = ~things(pieces) & (pieces != largest[segments])
    pieces = _connected(pieces[inner.pairs[is_bit[inner.pairs].all(axis=1)]], count)[pieces]
    ids = np.where(things(pieces), len(largest) + pieces, segments)
    return np.unique(ids, return_inverse=True)[1].astype(np.int32)


def superpoint_groups(patches: Patches, ids: Labels) -> Groups:
    """The superpoints, with their bends, and with neighbours across gaps and along planes.

    What was cut out of a plane has no neighbour off it. So errors in the poses, which spill a
    chair's masks onto the floor, cannot fray the chair.
    """
    scene, count = patches.scene, int(ids.max(initial=-1)) + 1
    groups, labels = patches.groups.grouped(ids, count), ids[patches.labels]
    sums, sizes = summing(labels, count), groups.sizes[:, None]
    centres, normals = sums @ scene.surface.points / sizes, sums @ scene.inward_normals / sizes
    a, b = groups.pairs.T
    steps = centres[b] - centres[a]
    turns = ((normals[b] - normals[a]) * steps).sum(axis=1) / np.linalg.norm(steps, axis=1).clip(
        1e-9
    )

    planes, is_large = groups.planes, groups.sizes * groups.vertex_m2 > constants.PART_M2
    large = np.flatnonzero((planes >= 0) & is_large)
    coplanar = large[np.argwhere(planes[large, None] == planes[large])]
    near = _near_pairs(scene.surface.points, labels)
    groups.along[:, BEND] = turns * groups.borders
    groups = groups.bridged(np.r_[near, coplanar])

    segments = np.zeros(count, np.int32)
    segments[ids] = patches.segments
    is_cut = (planes >= 0) & ~np.isin(np.arange(count), np.unique(segments, return_index=True)[1])
    a, b = groups.pairs.T
    return groups.with_pairs((planes[a] == planes[b]) | ~(is_cut[a] | is_cut[b]))


def _shared_masks(groups: Groups, polls: Array) -> tuple[Array, Flags]:
    """No mask outlines two patches, so only shared masks vote. In doubt, a segment is one thing."""
    doubt = constants.PRIOR_VIEWS / (polls[:, VIEWS] + constants.PRIOR_VIEWS)
    return (1 - doubt) * polls[:, SHARED] + doubt / 2, np.zeros(len(polls), np.bool_)


def _connected(pairs: Array, count: int) -> Labels:
    """For each of `count` ids, the first of those that `pairs` connect it with."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(pairs)), pairs.T), (count, count))
    components = csgraph.connected_components(links, directed=False)[1]
    return np.asarray(np.unique(components, return_index=True)[1][components], np.int32)


def _near_pairs(points: Points, superpoints: Labels) -> Array:
    from scipy.spatial import KDTree

    cells = np.c_[np.floor(points * (2.5 / constants.GAP_M)), superpoints]
    order = np.lexsort(cells.T)
    samples = order[np.diff(cells[order], axis=0, prepend=np.nan).any(axis=1)]
    near = KDTree(points[samples]).query_pairs(constants.GAP_M, output_type="ndarray")
    return np.asarray(superpoints[samples][near])


def _patches(
    segments: Labels, edges: Indices, sight: Callable[[int], Visibility], frames: list[int]
) -> tuple[Labels, Labels]:
    """Each vertex's patch and each patch's segment. `edges` are sorted by their first vertex."""
    edges = edges[segments[edges[:, 0]] == segments[edges[:, 1]]]
    starts = np.searchsorted(edges[:, 0], np.arange(len(segments) + 1))
    seen, cut = np.zeros((2, len(edges)), np.int32)
    scratch = np.full(len(segments), _UNSEEN, np.int32)
    for found in batched_map(sight, frames):
        _count_cuts(found.vertices, found.masks, edges, starts, scratch, seen, cut)
    # Scrambled ties keep patches compact where no view cuts at all.
    ties = np.arange(len(edges)) * 0.6180339887498949 % 1
    least_cut_first = edges[np.argsort((cut + 0.25) / (seen + 1) + ties * 0.1, kind="stable")]
    leaders = _grow_patches(len(segments), least_cut_first, constants.PATCH_VERTICES)
    leaders, patches = np.unique(leaders, return_inverse=True)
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
def _grow_patches(count: int, edges: Indices, least: int) -> Indices:
    parents, sizes = np.arange(count, dtype=np.int32), np.ones(count, np.int32)
    for edge in range(len(edges)):
        a, b = find_root(parents, edges[edge, 0]), find_root(parents, edges[edge, 1])
        if a != b and min(sizes[a], sizes[b]) < least:
            parents[max(a, b)] = min(a, b)
            sizes[min(a, b)] += sizes[max(a, b)]
    flatten_forest(parents)
    return parents
