"""Step 4: bottom-up merging. Only labels are computed here; the plan holds the geometry."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Colors, Labels, Normals, Points
from sam3d.common.memo import lazy
from sam3d.errors import Sam3dError
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.bidirectional import Constraints, Criterion, Merge, Sides
from sam3d.merging.decisions import NO_DECISIONS, Decisions
from sam3d.merging.grid import pool_labels
from sam3d.merging.plan import NodeGeometry, Plan
from sam3d.merging.shape import Site, TreeShape
from sam3d.merging.tree_reduce import levels_of, reduce_tree

__all__ = ["MergeTree", "Node", "Site", "TreeShape", "merge_bottom_up"]


@dataclass(frozen=True, eq=False)
class Node:
    """A labelled cloud in the merge tree.

    It is a frame (no children), a merge (two), or an odd one out that moved up unchanged (one).
    """

    level: int
    index: int
    geometry: NodeGeometry
    labels: Labels
    """Shape (N,), one per point."""
    mask_to_label: Labels
    """For each 2D mask in `geometry.masks`, the label that it has here."""
    children: tuple["Node", ...] = ()
    merge: Merge | None = None
    decisions: Decisions = NO_DECISIONS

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
        return [node for level in self.levels for node in level if node.merge]


def merge_bottom_up(plan: Plan, criterion: Criterion, constraints: Constraints) -> MergeTree:
    """Merge neighbouring frames in pairs, then neighbouring pairs, up to one root."""

    def leaf(index: int) -> Node:
        geometry = plan.levels[0][index]
        assert geometry.leaf
        mask_to_label = np.arange(geometry.masks.start, geometry.masks.stop, dtype=np.int32)
        return Node(0, index, geometry, geometry.leaf.labels, mask_to_label)

    def parent(site: Site, children: list[Node]) -> Node:
        level, index = site
        geometry = plan.levels[level][index]
        left, right = children[0], children[-1]
        if not geometry.correspondences:
            return Node(level, index, geometry, left.labels, left.mask_to_label, (left,))
        mask_to_label = np.concatenate((left.mask_to_label, right.mask_to_label))
        merge = Merge(
            Sides(left.labels, right.labels),
            geometry.correspondences.left_matches,
            geometry.correspondences.right_matches,
            geometry.masks.start,
            mask_to_label,
            criterion,
            constraints.at(geometry.masks.start, mask_to_label),
        )
        passes = merge.run()
        labels = pool_labels(geometry.correspondences.contents, *passes.second)
        return Node(
            level,
            index,
            geometry,
            labels,
            passes.mask_to_label,
            (left, right),
            merge,
            passes.decisions,
        )

    root = reduce_tree(plan.shape, leaf, parent)
    return MergeTree(plan, criterion, constraints, levels_of(root))
