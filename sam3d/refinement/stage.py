"""Refinement's last step: units grow into instances, which take over the tree's ids."""

from dataclasses import dataclass

import numpy as np

from sam3d.arrays import UNLABELLED, Array, Flags, Labels
from sam3d.merging.counting import label_pairs
from sam3d.merging.tree import MergeTree
from sam3d.refinement.decisions import GroupDecisions
from sam3d.refinement.growing import Growth
from sam3d.refinement.tallies import Vote
from sam3d.refinement.units import Units


@dataclass(frozen=True, eq=False)
class Refinement:
    """An instance has the id of the tree's instance that it continues, or else of one of its 2D
    masks. One that has no mask is geometry only, with the id `len(masks)` + one of its units'.
    """

    level: int
    """One above the root's: refinement is the tree's last node."""
    basis: Units
    decisions: GroupDecisions
    unit_labels: Labels
    labels: Labels
    owners: Labels
    """For each 2D mask, the instance that holds most of it; -1 if it covers no vertex."""
    mask_sizes: Array
    """For each 2D mask, how many of that instance's vertices it covers."""
    confidence: Array
    """By label, from 0 to 1: how well one 2D mask outlines the instance in each view of it."""
    index: int = 0

    @property
    def units(self) -> Labels:
        """One id a vertex. Units are the segments, cut where the views disagree with them."""
        return self.basis.labels

    def groups_before(self, row: int) -> Labels:
        """Each unit's group when a decision was taken."""
        rows = self.decisions
        earlier = rows.merged & (rows.round < rows.round[row])
        groups = np.arange(len(self.unit_labels), dtype=np.int32)
        groups[rows.b[earlier]] = rows.a[earlier]
        while (groups[groups] != groups).any():
            groups = groups[groups]
        return groups

    def sides(self, row: int) -> tuple[Flags, Flags]:
        """The vertices of a decision's two groups, as they were then."""
        sides = self._sides(row)[self.units]
        return sides == 0, sides == 1

    def votes(self, row: int) -> tuple[Vote, ...]:
        """The frames that had a say in a decision, weightiest first."""
        return self.basis.parts.tallies.grouped(self._sides(row), 2).votes(0, 1)

    def _sides(self, row: int) -> Labels:
        groups, rows = self.groups_before(row), self.decisions
        return np.select([groups == rows.a[row], groups == rows.b[row]], [0, 1], -1)


def refine(units: Units, tree: MergeTree, transferred: Labels, threshold: float) -> Refinement:
    ideas = units.parts.tallies.ideas
    growth = Growth(units.parts, units.seats)
    growth.join_agreeing(threshold)
    if ideas.absorb:
        growth.absorb(ideas.small, ideas.own)
    growth.join_pinned()
    groups, tallies = growth.groups, growth.parts.tallies

    holders, held = _holders(tallies.by_mask().tocoo())
    for mask, unit in units.seats.of_masks:
        holders[mask] = groups[unit]
    ids = _name_groups(groups[units.labels], len(groups), transferred, holders, held)
    confidence = np.zeros(len(tree.masks) + len(groups))
    alive = growth.parts.sizes > 0
    confidence[ids[alive]] = tallies.agreement()[alive].clip(0, 1)
    owners = np.append(ids, np.int32(UNLABELLED))[holders]
    labels = ids[groups]
    decisions = growth.finish()
    return Refinement(
        len(tree.levels), units, decisions, labels, labels[units.labels], owners, held, confidence
    )


def _holders(counts: Array) -> tuple[Labels, Array]:
    """For each mask, the group that holds most of it, and how much that is."""
    holders, held = np.full(counts.shape[1], -1, np.int32), np.zeros(counts.shape[1])
    order = np.argsort(counts.data, kind="stable")
    holders[counts.col[order]], held[counts.col[order]] = counts.row[order], counts.data[order]
    return holders, held


def _name_groups(
    groups: Labels, count: int, transferred: Labels, holders: Labels, held: Array
) -> Labels:
    """The greatest overlaps with the tree's instances claim their ids, one to one."""
    ids = np.arange(count, dtype=np.int32) + np.int32(len(holders))
    overlaps = label_pairs(groups, transferred)
    named, taken = set(), set()
    for group, label, _ in overlaps[np.argsort(-overlaps[:, 2], kind="stable")].tolist():
        if group not in named and label not in taken:
            ids[group] = label
            named.add(group)
            taken.add(label)
    spare = np.setdiff1d(np.flatnonzero(holders >= 0), list(taken))
    spare = spare[ids[holders[spare]] >= len(holders)]
    spare = spare[np.argsort(held[spare], kind="stable")]
    ids[holders[spare]] = spare
    return ids
