"""Refinement's last step: superpoints grow into instances, which take over the tree's ids."""

from dataclasses import dataclass, replace

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.common.label_ops import count_labels, label_pairs, look_up, pair_off
from sam3d.merging.decisions import Vote
from sam3d.merging.tree import MergeTree
from sam3d.refinement.decisions import GroupDecisions
from sam3d.refinement.ideas import Ideas
from sam3d.refinement.superpoints import Superpoints


@dataclass(frozen=True, eq=False)
class Refinement:
    """Refinement's result: the instances, their confidence, and the decisions behind them.

    An instance has the id of the tree's instance that it continues, or else of one of its 2D masks.
    One that holds no mask is geometry only, with the id `len(masks)` + one of its superpoints'.
    """

    level: int
    """One above the root's: refinement is the tree's last node."""
    basis: Superpoints
    decisions: GroupDecisions
    superpoint_labels: Labels
    labels: Labels
    mask_to_label: Labels
    """For each 2D mask, the instance that holds most of it; -1 if it covers no vertex."""
    mask_sizes: Array
    """For each 2D mask, how many of that instance's vertices it covers."""
    confidence: Array
    """By label, from 0 to 1: how well one 2D mask outlines the instance in each view of it."""
    index: int = 0

    @property
    def superpoints(self) -> Labels:
        """Shape (V,). Each vertex's superpoint."""
        return self.basis.labels

    def groups_before(self, row: int) -> Labels:
        """Each superpoint's group when a decision was taken."""
        rows = self.decisions
        earlier = rows.merged & (rows.round < rows.round[row])
        groups = np.arange(len(self.superpoint_labels), dtype=np.int32)
        groups[rows.b[earlier]] = rows.a[earlier]
        while (groups[groups] != groups).any():
            groups = groups[groups]
        return groups

    def sides(self, row: int) -> tuple[Flags, Flags]:
        """The vertices of a decision's two groups, as they were then."""
        sides = self._sides(row)[self.superpoints]
        return sides == 0, sides == 1

    def votes(self, row: int) -> tuple[Vote, ...]:
        """The frames that voted on a decision, weightiest first."""
        sides = self._sides(row)
        smooth = bool(self.decisions.smooth[row])
        votes = self.basis.parts.histograms.grouped(sides, 2).votes(0, 1, smooth)
        masks = {
            vote.frame: vote.masks for vote in self.basis.flat.grouped(sides, 2).votes(0, 1, True)
        }
        return tuple(replace(vote, masks=masks[vote.frame]) for vote in votes)

    def is_on_print(self, row: int) -> bool:
        """Whether most of either group lies on a print, which votes as a mask in every frame."""
        parts, sides = self.basis.parts, self._sides(row)
        return any(
            2 * parts.printed[on].sum() > parts.sizes[on].sum() for on in (sides == 0, sides == 1)
        )

    def _sides(self, row: int) -> Labels:
        groups, rows = self.groups_before(row), self.decisions
        return np.select([groups == rows.a[row], groups == rows.b[row]], [0, 1], -1)


def refine(
    superpoints: Superpoints, tree: MergeTree, transferred: Labels, threshold: float, ideas: Ideas
) -> Refinement:
    growing = superpoints.grown(threshold, ideas)
    groups, parts = growing.groups, growing.parts

    flat = superpoints.flat.grouped(groups, len(groups))
    holders, held = flat.holders()
    for mask, superpoint in superpoints.constraints.of_masks:
        holders[mask] = groups[superpoint]
    ids = _name_groups(groups[superpoints.labels], parts.sizes, transferred, holders, held)
    confidence = np.zeros(len(tree.masks) + len(groups))
    outlines = superpoints.nested.grouped(groups, len(groups)) if superpoints.nested else flat
    confidence[ids] = outlines.agreement().clip(0, 1)
    mask_to_label, labels = look_up(ids, holders, 0), ids[groups]
    decisions = growing.finish()
    return Refinement(
        len(tree.levels),
        superpoints,
        decisions,
        labels,
        labels[superpoints.labels],
        mask_to_label,
        held,
        confidence,
    )


def _name_groups(
    groups: Labels, sizes: Array, transferred: Labels, holders: Labels, held: Array
) -> Labels:
    """A group continues a tree's instance if they share half of the smaller. One to one."""
    ids = np.arange(len(sizes), dtype=np.int32) + np.int32(len(holders))
    tree_sizes = count_labels(transferred, 0, len(holders))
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
