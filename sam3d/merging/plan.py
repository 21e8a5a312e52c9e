"""The geometric plan: all that the merge tree needs and that does not depend on δ or on joins."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Colors, Labels, Normals, Points
from sam3d.common.capacity import free_memory, require_memory
from sam3d.common.memo import lazy
from sam3d.common.parallel import parallel_map
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.grid import Cloud, Grid, pool_union, pool_values
from sam3d.merging.groups import Correspondences, LevelGroups, NodeGroups, group_level
from sam3d.merging.lifting import lift_frame
from sam3d.merging.matching import match_points
from sam3d.merging.shape import Site, TreeShape
from sam3d.merging.tree_reduce import levels_of, reduce_tree
from sam3d.progress import Progress, counted
from sam3d.scans.model import Frame

_LEAF_BYTES, _LEVEL_BYTES = 26, 9  # per point, with one set of labels
_MERGE_BYTES = 100  # per point, while two clouds are matched and pooled
_SMALL_MERGE_POINTS = 1_000_000


@dataclass(frozen=True)
class PlanConfig:
    """The settings that a plan depends on, beside the scan and its masks."""

    voxel_size: float
    match_radius_voxels: float
    max_depth_m: float | None
    ignored_frames: frozenset[int] = frozenset()
    ignored_masks: frozenset[int] = frozenset()

    def ignored_labels(self, masks: MaskSet, frame: int) -> list[int]:
        """A frame's ignored masks, as its `label_map` numbers them."""
        first, end = masks.starts[frame : frame + 2].tolist()
        return [mask - first for mask in self.ignored_masks if first <= mask < end]


@dataclass(frozen=True, eq=False)
class Leaf:
    """One frame's pooled cloud."""

    frame: Frame
    grid: Grid
    max_depth_m: float | None
    offsets: Array
    """Shape (N, 3). float32 positions relative to the grid's origin."""
    weights: Array
    """Shape (N,). Each point's number of pixels."""
    labels: Labels
    """Shape (N,). Each point's 2D mask id."""

    @lazy
    def appearance(self) -> tuple[Colors, Array]:
        """Colours, and normals times 127. No label depends on them, so they wait until asked."""
        if not len(self.labels):
            return np.empty((0, 3), np.uint8), np.empty((0, 3), np.int8)
        lifted = lift_frame(self.frame, self.grid, self.max_depth_m)
        return lifted.colors().round().astype(np.uint8), (lifted.normals() * 127).astype(np.int8)


@dataclass(frozen=True, eq=False)
class NodeGeometry:
    """A node's cloud without its labels: the frames and mask ids under it, and its points.

    Only the leaves and the root store points. The other nodes pool theirs again when asked.
    """

    grid: Grid
    frames: range
    masks: range
    size: int
    children: tuple["NodeGeometry", ...] = ()
    leaf: Leaf | None = None
    correspondences: Correspondences | None = None
    cloud: Cloud | None = None
    """Stored for the root only."""

    def points(self) -> Points:
        if self.cloud:
            return self.cloud.points.copy()
        return self._pooled(lambda leaf: leaf.offsets)[0] + self.grid.origin

    def colors(self) -> Colors:
        return self._pooled(lambda leaf: leaf.appearance[0])[0].round().astype(np.uint8)

    def normals(self) -> Normals:
        normals = self._pooled(lambda leaf: leaf.appearance[1])[0].astype(np.float32)
        normals /= np.maximum(np.sqrt(np.einsum("ij,ij->i", normals, normals)), 1e-6)[:, None]
        return normals

    def _pooled(self, values: Callable[[Leaf], Array]) -> tuple[Points, Array]:
        if self.leaf:
            return values(self.leaf).astype(np.float64), self.leaf.weights
        sides = parallel_map(lambda child: child._pooled(values), self.children)
        return (
            pool_values(self.correspondences.contents, *sides[0], *sides[1])
            if self.correspondences
            else sides[0]
        )


@dataclass(frozen=True, eq=False)
class Plan:
    """The geometry of every node of the merge tree, by level. It does not depend on δ."""

    config: PlanConfig
    masks: MaskSet
    grid: Grid
    levels: tuple[tuple[NodeGeometry, ...], ...]

    @property
    def shape(self) -> TreeShape:
        return TreeShape(len(self.levels[0]))

    @property
    def root_cloud(self) -> Cloud:
        cloud = self.levels[-1][0].cloud
        assert cloud
        return cloud

    @lazy
    def nbytes(self) -> int:
        sizes = [sum(geometry.size for geometry in level) for level in self.levels]
        return _LEAF_BYTES * sizes[0] + _LEVEL_BYTES * sum(sizes) + 36 * sizes[-1]

    @lazy
    def groups(self) -> tuple[LevelGroups, ...]:
        """For each level above the frames, its points' groups if no mask is dropped."""
        leaves = ((one.leaf, one.masks) for one in self.levels[0])
        below = [NodeGroups(leaf.labels, ids.start, len(ids)) for leaf, ids in leaves if leaf]
        made: list[LevelGroups] = []
        for level in self.levels[1:]:
            nodes = made[-1].nodes if made else below
            made.append(group_level(nodes, [geometry.correspondences for geometry in level]))
        return tuple(made)

    @lazy
    def mask_sizes(self) -> Array:
        """Shape (M,). How many voxels each 2D mask labels in its own frame."""
        labels = np.concatenate(
            [geometry.leaf.labels for geometry in self.levels[0] if geometry.leaf]
        )
        return np.bincount(labels + 1, minlength=len(self.masks) + 1)[1:]


def scan_grid(frames: tuple[Frame, ...], voxel_size: float) -> Grid:
    """The world-anchored grid, with its cells packed about the cameras' median."""
    camera_centres = np.array([frame.camera_to_world[:3, 3] for frame in frames])
    return Grid.around(np.median(camera_centres, axis=0), voxel_size)


def make_plan(masks: MaskSet, config: PlanConfig, progress: Progress) -> Plan:
    """Step 2 and the geometric half of step 3: lift the frames, then match and pool siblings."""
    frames, shape = masks.frames, TreeShape(len(masks.frames))
    grid = scan_grid(frames, config.voxel_size)
    _check_memory(frames, grid, config)
    step = counted(progress, "Lifting and matching frames", len(frames))

    def leaf(index: int) -> tuple[NodeGeometry, Cloud]:
        ids = range(masks.starts[index], masks.starts[index + 1])
        cloud, labels = _labelled_cloud(masks, index, grid, config)
        offsets = (cloud.points - grid.origin).astype(np.float32)
        made = Leaf(frames[index], grid, config.max_depth_m, offsets, cloud.weights, labels)
        step()
        return NodeGeometry(grid, range(index, index + 1), ids, len(labels), leaf=made), cloud

    def parent(site: Site, below: list[tuple[NodeGeometry, Cloud]]) -> tuple[NodeGeometry, Cloud]:
        (first, left), (last, right) = below[0], below[-1]
        cloud, correspondences = left, None
        if len(below) == 2:
            # Views that overlap little make clouds that the first estimate cannot foresee.
            if (points := len(left.cells) + len(right.cells)) > _SMALL_MERGE_POINTS:
                _require_memory(points * _MERGE_BYTES, len(frames), config)
            to_right, to_left = parallel_map(
                lambda pair: match_points(pair[0], pair[1], grid, config.match_radius_voxels),
                [(left, right), (right, left)],
            )
            cloud, contents = pool_union(left, right)
            correspondences = Correspondences(to_right, to_left, contents)
        spanned = shape.frames(site)
        ids = range(first.masks.start, last.masks.stop)
        children = tuple(geometry for geometry, _ in below)
        return NodeGeometry(
            grid, spanned, ids, len(cloud.cells), children, correspondences=correspondences
        ), cloud

    root, cloud = reduce_tree(shape, leaf, parent)
    return Plan(config, masks, grid, levels_of(replace(root, cloud=cloud)))


def _labelled_cloud(
    masks: MaskSet, index: int, grid: Grid, config: PlanConfig
) -> tuple[Cloud, Labels]:
    if index in config.ignored_frames:  # an empty leaf, so that the other frames pair as before
        nothing = np.empty(0, np.int32)
        return Cloud(np.empty(0, np.int64), np.empty((0, 3)), nothing), nothing
    lifted = lift_frame(masks.frames[index], grid, config.max_depth_m)
    pixel_labels = masks.label_map(index)
    if ignored := config.ignored_labels(masks, index):
        pixel_labels[np.isin(pixel_labels, ignored)] = UNLABELLED
    labels = lifted.vote(pixel_labels)
    labels[labels != UNLABELLED] += int(masks.starts[index])
    return lifted.cloud, labels


def _check_memory(frames: tuple[Frame, ...], grid: Grid, config: PlanConfig) -> None:
    """Refuse a plan that, judging from a few frames, would not fit."""
    height = max(TreeShape(len(frames)).root.level, 1)
    point_bytes = _LEAF_BYTES + _LEVEL_BYTES * 0.7 * height
    pixels = sum(f.depth_intrinsics.width * f.depth_intrinsics.height for f in frames)
    if point_bytes * pixels < free_memory():
        return
    sample = frames[:: max(len(frames) // 8, 1)]
    sizes = parallel_map(lambda f: len(lift_frame(f, grid, config.max_depth_m).cloud.cells), sample)
    _require_memory(float(np.mean(sizes)) * len(frames) * point_bytes, len(frames), config)


def _require_memory(needed_bytes: float, frame_count: int, config: PlanConfig) -> None:
    require_memory(
        needed_bytes,
        f"Merging {frame_count:,} frames at a voxel size of {config.voxel_size:g} m",
        "Use a larger voxel size or fewer frames, or leave far depth out with --max-depth.",
    )
