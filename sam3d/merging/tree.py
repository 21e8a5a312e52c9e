"""Step 4: bottom-up merging. Only labels are computed here; the plan holds the geometry."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sam3d.common.arrays import Array, Colors, Labels, Normals, Points
from sam3d.common.label_ops import drop_small
from sam3d.common.memo import lazy
from sam3d.errors import Sam3dError
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.bidirectional import Merge
from sam3d.merging.decisions import Decisions
from sam3d.merging.groups import LevelGroups, NodeGroups, group_level
from sam3d.merging.joins import Constraints, Criterion, decide_joins
from sam3d.merging.overlaps import Sides
from sam3d.merging.plan import NodeGeometry, Plan
from sam3d.merging.ratios import Pairs
from sam3d.merging.shape import Site, TreeShape

__all__ = ["MergeTree", "Node", "Site", "TreeShape", "merge_bottom_up"]


@dataclass(frozen=True, eq=False)
class _Level:
    """What the merges of one level decided. Its nodes take their parts of it when asked."""

    plan: Plan
    level: int
    criterion: Criterion
    constraints: Constraints
    mask_to_label: Labels
    """Shape (M,), for all the scan's 2D masks."""
    group_labels: Labels
    groups: LevelGroups | None = None
    """None for the frames."""
    passes: tuple[Decisions, ...] = ()

    @lazy
    def by_node(self) -> tuple[Decisions, list[int]]:
        """The rows by node and then by pass, and where each node's start."""
        rows = Decisions.stacked(self.passes)
        nodes = _node_of(self.plan, self.level, rows.source)
        counts = np.bincount(nodes, minlength=len(self.plan.levels[self.level]))
        return rows.take(np.argsort(nodes, kind="stable")), [0, *counts.cumsum().tolist()]


@dataclass(eq=False)
class Node:
    """A labelled cloud in the merge tree.

    It is a frame (no children), a merge (two), or an odd one out that moved up unchanged (one).
    """

    level: int
    index: int
    geometry: NodeGeometry
    children: tuple["Node", ...]
    _level: _Level

    @lazy
    def labels(self) -> Labels:
        """Shape (N,), one per point."""
        if self.geometry.leaf:
            return self.geometry.leaf.labels
        assert self._level.groups
        return self._level.groups.point_labels(self.index, self._level.group_labels)

    @property
    def mask_to_label(self) -> Labels:
        """For each 2D mask in `geometry.masks`, the label that it has here."""
        return self._level.mask_to_label[self.geometry.masks.start : self.geometry.masks.stop]

    @lazy
    def decisions(self) -> Decisions:
        rows, starts = self._level.by_node
        return rows.take(slice(starts[self.index], starts[self.index + 1]))

    @lazy
    def merge(self) -> Merge | None:
        if not (matched := self.geometry.correspondences):
            return None
        (left, right), ids = self.children, self.geometry.masks
        before = left._level.mask_to_label[ids.start : ids.stop]
        return Merge(
            self.site,
            lambda: Sides(left.labels, right.labels),
            matched.left_matches,
            matched.right_matches,
            ids.start,
            before,
            self._level.criterion,
            self._level.constraints.at(ids.start, before),
        )

    @property
    def site(self) -> Site:
        return Site(self.level, self.index)

    @property
    def frames(self) -> range:
        """Positions in the scan's frames."""
        return self.geometry.frames

    @lazy
    def points(self) -> Points:
        return self.geometry.points()

    @lazy
    def colors(self) -> Colors:
        return self.geometry.colors()

    @lazy
    def normals(self) -> Normals:
        return self.geometry.normals()


@dataclass(frozen=True, eq=False)
class MergeTree:
    """The result of bottom-up merging: every node's labels and decisions, by level."""

    plan: Plan
    criterion: Criterion
    constraints: Constraints
    levels: tuple[tuple[Node, ...], ...]
    """Level 0 holds the frames."""

    @property
    def root(self) -> Node:
        return self.levels[-1][0]

    @property
    def masks(self) -> MaskSet:
        return self.plan.masks

    @property
    def shape(self) -> TreeShape:
        return self.plan.shape

    def node(self, level: int, position: int) -> Node:
        """A node that a user named."""
        if 0 <= level < len(self.levels) and 0 <= position < len(self.levels[level]):
            return self.levels[level][position]
        counts = ", ".join(str(len(nodes)) for nodes in self.levels)
        raise Sam3dError(
            f"The merge tree has no node {level},{position}. Its levels have {counts} nodes; "
            "both numbers count from 0."
        )

    def span(self, node: Node, between: str = " to ") -> str:
        """A node's frames, in words."""
        first, last = (self.masks.frames[node.frames[end]].name for end in (0, -1))
        return f"frame {first}" if first == last else f"frames {first}{between}{last}"

    @property
    def merges(self) -> list[Node]:
        """The nodes with two children, from the bottom up."""
        return [node for level in self.levels for node in level if len(node.children) == 2]

    @property
    def decisions(self) -> Decisions:
        """The rows of every merge, by level and then by pass."""
        return Decisions.stacked(rows for level in self.levels for rows in level[0]._level.passes)


def merge_bottom_up(plan: Plan, criterion: Criterion, constraints: Constraints) -> MergeTree:
    """Merge neighbouring frames in pairs, then neighbouring pairs, up to one root."""
    ids = np.arange(len(plan.masks), dtype=np.int32)
    record = _Level(plan, 0, criterion, constraints, ids, ids)
    levels = [tuple(Node(0, index, one, (), record) for index, one in enumerate(plan.levels[0]))]
    for level, geometries in enumerate(plan.levels[1:], 1):
        below = levels[-1]
        record = _merge_level(below, record)
        levels.append(
            tuple(
                Node(level, index, geometry, below[2 * index : 2 * index + 2], record)
                for index, geometry in enumerate(geometries)
            )
        )
    return MergeTree(plan, criterion, constraints, tuple(levels))


def _merge_level(nodes: tuple[Node, ...], below: _Level) -> _Level:
    """All the merges of a level, given the nodes and the record of the level below."""
    plan, level, criterion = below.plan, below.level + 1, below.criterion
    if criterion.drop_left_under or criterion.drop_right_under:
        groups, group_labels = _after_dropping(plan, level, nodes, criterion), below.mask_to_label
    else:
        groups, group_labels = plan.groups[level - 1], below.group_labels
    node_of = partial(_node_of, plan, level)
    joins = decide_joins(
        groups.overlaps,
        group_labels,
        below.mask_to_label,
        0,
        criterion,
        below.constraints.within_nodes(node_of),
        lambda table: criterion.ratios(Pairs(table, level, node_of)),
    )
    renamed = joins.after_second.take(group_labels)
    pooled = np.minimum(renamed.take(groups.parents[:, 0]), renamed.take(groups.parents[:, 1]))
    return replace(
        below,
        level=level,
        mask_to_label=joins.after_second,
        group_labels=pooled,
        groups=groups,
        passes=joins.decisions,
    )


def _after_dropping(
    plan: Plan, level: int, nodes: tuple[Node, ...], criterion: Criterion
) -> LevelGroups:
    """Which masks are small depends on δ, so the points are grouped again, by their labels."""
    kept = []
    for node in nodes:
        ids, is_right = node.geometry.masks, node.index % 2
        least = criterion.drop_right_under if is_right else criterion.drop_left_under
        is_alone = not is_right and node is nodes[-1]
        labels = node.labels if is_alone else drop_small(node.labels, least, ids.start, len(ids))
        kept.append(NodeGroups(labels, ids.start, len(ids)))
    return group_level(kept, [geometry.correspondences for geometry in plan.levels[level]])


def _node_of(plan: Plan, level: int, masks: Array) -> Array:
    """The position along a level of the node that holds each 2D mask."""
    return np.asarray(np.searchsorted(plan.masks.starts, masks, side="right") - 1 >> level)
