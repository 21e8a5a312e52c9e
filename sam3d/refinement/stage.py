"""Refinement's last step: units grow into instances, which take over the tree's ids."""

from dataclasses import dataclass, replace

import numpy as np

from sam3d.arrays import Array, Flags, Labels
from sam3d.counting import count_labels, label_pairs, look_up
from sam3d.merging.tree import MergeTree
from sam3d.refinement.decisions import GroupDecisions
from sam3d.refinement.growing import Growth
from sam3d.refinement.ideas import Ideas
from sam3d.refinement.priors import Priors
from sam3d.refinement.tallies import Vote
from sam3d.refinement.units import Units

_FLAT_RELIEF, _NESTED_RELIEF = 0.25, 0.5
_BACKDROP_M2 = 2.5  # larger than a door


@dataclass(frozen=True, eq=False)
class Refinement:
    """An instance has the id of the tree's instance that it continues, or else of one of its 2D
    masks. One that holds no mask is geometry only, with the id `len(masks)` + one of its units'.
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
        sides = self._sides(row)
        votes, flat = (
            tallies.grouped(sides, 2).votes(0, 1, bool(self.decisions.smooth[row]))
            for tallies in (self.basis.parts.tallies, self.basis.flat)
        )
        masks = {vote.frame: vote.masks for vote in flat}
        return tuple(replace(vote, masks=masks.get(vote.frame, vote.masks)) for vote in votes)

    def _sides(self, row: int) -> Labels:
        groups, rows = self.groups_before(row), self.decisions
        return np.select([groups == rows.a[row], groups == rows.b[row]], [0, 1], -1)


def refine(
    units: Units, tree: MergeTree, transferred: Labels, threshold: float, ideas: Ideas
) -> Refinement:
    # Flat masks have lost most of SAM's wholes, so the few views that kept one must count for more.
    relief = _NESTED_RELIEF if units.evidence.is_nested else _FLAT_RELIEF
    backdrop_vertices = _BACKDROP_M2 / units.evidence.spacing_m**2
    priors = Priors(threshold, relief if ideas.peers else 1, backdrop_vertices, ideas.blanks)
    growth = Growth(units.parts, units.seats, priors)
    while growth.join_agreeing() or growth.join_peers() or growth.join_pinned():
        pass
    groups, parts = growth.groups, growth.parts

    holders, held = units.flat.grouped(groups, len(groups)).holders()
    for mask, unit in units.seats.of_masks:
        holders[mask] = groups[unit]
    ids = _name_groups(groups[units.labels], parts.sizes, transferred, holders, held)
    confidence = np.zeros(len(tree.masks) + len(groups))
    confidence[ids] = parts.tallies.agreement().clip(0, 1)
    owners, labels = look_up(ids, holders, 0), ids[groups]
    decisions = growth.finish()
    return Refinement(
        len(tree.levels), units, decisions, labels, labels[units.labels], owners, held, confidence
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
    named, taken = set(), set()
    for group, label, _ in overlaps[np.argsort(-overlaps[:, 2], kind="stable")].tolist():
        if group not in named and label not in taken:
            ids[group] = label
            named.add(group)
            taken.add(label)
    spare = np.flatnonzero((holders >= 0) & (tree_sizes == 0))
    spare = spare[ids[holders[spare]] >= len(holders)]
    spare = spare[np.argsort(held[spare], kind="stable")]
    ids[holders[spare]] = spare
    return ids
