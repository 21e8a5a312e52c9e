"""Refinement's result: the instances with ids from the merge tree, and how they came about."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Labels
from sam3d.common.label_ops import count_labels, label_pairs, look_up, pair_off
from sam3d.common.memo import lazy
from sam3d.merging.decisions import Vote
from sam3d.merging.tree import MergeTree
from sam3d.refinement.decisions import GroupDecisions
from sam3d.refinement.instances import Cut
from sam3d.refinement.region_growing import united


@dataclass(frozen=True, eq=False)
class Refinement:
    """The refined instances, their confidence, and the decisions behind them.

    An instance has the id of the tree's instance that it continues, or else of one of its 2D masks.
    One that holds no mask is geometry only, with the id `len(masks)` + one of its superpoints'.
    """

    level: int
    """One above the root's: refinement is the tree's last node."""
    cut: Cut
    superpoint_labels: Labels
    labels: Labels
    mask_to_label: Labels
    """For each 2D mask, the instance that holds most of it; -1 if it covers no vertex."""
    label_count: int
    index: int = 0

    @classmethod
    def of(cls, cut: Cut, tree: MergeTree, transferred: Labels) -> "Refinement":
        superpoints, (holders, held) = cut.grown.hierarchy.superpoints, cut.holders
        groups = np.where(cut.is_speck[cut.groups], UNLABELLED, cut.groups).astype(np.int32)
        ids = _name_groups(groups[superpoints], len(groups), transferred, holders, held)
        count = len(tree.masks) + len(groups)
        labels, mask_to_label = look_up(ids, groups, 0), look_up(ids, holders, 0)
        return cls(len(tree.levels), cut, labels, labels[superpoints], mask_to_label, count)

    @lazy
    def confidence(self) -> Array:
        """By label, from 0 to 1: how likely an instance is to be one whole thing."""
        confidence, kept = np.zeros(self.label_count), self.superpoint_labels >= 0
        confidence[self.superpoint_labels[kept]] = self.cut.confidence[self.cut.groups[kept]]
        return confidence

    @property
    def superpoints(self) -> Labels:
        """(V,) each vertex's superpoint."""
        return self.cut.grown.hierarchy.superpoints

    @property
    def decisions(self) -> GroupDecisions:
        return self.cut.decisions

    def sides(self, row: int) -> tuple[Flags, Flags]:
        """The vertices of a decision's two groups, as they were then."""
        sides = self._sides(row)[self.superpoints]
        return sides == 0, sides == 1

    def votes(self, row: int) -> tuple[Vote, ...]:
        """The frames that voted on a decision, weightiest first."""
        grown, sides, rows = self.cut.grown, self._sides(row), self.decisions
        sizes = np.array([rows.size_a[row], rows.size_b[row]], np.float64)
        counts, firsts = grown.flat.grouped(sides, 2).counts.toarray(), grown.flat.firsts

        def main_masks(frame: int) -> tuple[int, int]:
            table = counts[:, firsts[frame] : firsts[frame + 1]].copy()
            table[:, 0] -= table[:, 1:].sum(axis=1)  # what is left is unlabelled
            most = table.argmax(axis=1)
            a, b = np.where(most > 0, most + firsts[frame] - frame - 1, UNLABELLED).tolist()
            return a, b

        cast = grown.superpoints.histograms.grouped(sides, 2).votes(0, 1, sizes)
        votes = (Vote(*vote, main_masks(vote[0])) for vote in cast)
        return tuple(sorted(votes, key=lambda vote: -vote.weight))

    def _sides(self, row: int) -> Labels:
        rows = self.decisions
        earlier = rows.merged & (rows.round < rows.round[row])
        groups = united(len(self.superpoint_labels), rows.a[earlier], rows.b[earlier])
        return np.select([groups == rows.a[row], groups == rows.b[row]], [0, 1], -1)


def _name_groups(
    groups: Labels, count: int, transferred: Labels, holders: Labels, held: Array
) -> Labels:
    """A group continues a tree's instance if they share half of the smaller. One to one."""
    ids = np.arange(count, dtype=np.int32) + np.int32(len(holders))
    sizes, tree_sizes = count_labels(groups, 0, count), count_labels(transferred, 0, len(holders))
    overlaps = label_pairs(groups, transferred)
    overlaps = overlaps[
        2 * overlaps[:, 2] >= np.minimum(sizes[overlaps[:, 0]], tree_sizes[overlaps[:, 1]])
    ]
    for group, label in pair_off(overlaps).items():
        ids[group] = label
    spare = np.flatnonzero((holders >= 0) & (tree_sizes == 0))
    spare = spare[ids[holders[spare]] >= len(holders)]
    spare = spare[np.argsort(held[spare], kind="stable")]
    ids[holders[spare]] = spare
    return ids
