"""Refinement's result: the hierarchy cut at the threshold, with ids from the merge tree."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Labels
from sam3d.common.label_ops import count_labels, label_pairs, look_up, pair_off
from sam3d.common.memo import lazy
from sam3d.merging.decisions import Vote
from sam3d.merging.tree import MergeTree
from sam3d.pins import CannotLink
from sam3d.refinement.affinity import MaskHistograms
from sam3d.refinement.constraints import PinConstraints
from sam3d.refinement.decisions import GroupDecisions, Reason
from sam3d.refinement.groups import Groups, pair_keys, sum_pairs
from sam3d.refinement.hierarchy import Hierarchy, grow_hierarchy
from sam3d.refinement.region_growing import united
from sam3d.refinement.superpoints import Patches, cut_segments, superpoint_groups


@dataclass(frozen=True, eq=False)
class Grown:
    """All of refinement that comes before the threshold."""

    patch_superpoints: Labels
    superpoints: Groups
    flat: MaskHistograms
    """The superpoints' histograms by 2D mask."""
    hierarchy: Hierarchy
    joins: GroupDecisions
    """The decision behind each of the hierarchy's joins."""

    @classmethod
    def of(cls, patches: Patches, join: Array, apart: Array) -> "Grown":
        ids = cut_segments(patches, apart)
        groups = superpoint_groups(patches, ids)
        cannot_link = CannotLink(ids[join].tolist(), ids[apart].tolist())
        hierarchy, joins = grow_hierarchy(ids[patches.labels], groups, cannot_link)
        return cls(ids, groups, patches.flat.grouped(ids, len(groups.sizes)), hierarchy, joins)

    def groups_above(self, threshold: float) -> Labels:
        made = self.hierarchy.affinity > threshold
        return united(len(self.superpoints.sizes), self.joins.a[made], self.joins.b[made])


@dataclass(frozen=True, eq=False)
class Cut:
    """The instances at one threshold. Each goes by the id of one of its superpoints."""

    grown: Grown
    pins: PinConstraints
    threshold: float
    groups: Labels
    """Each superpoint's group."""
    last_joins: tuple[tuple[Reason, Array], ...]
    """The rounds that follow the hierarchy's: pairs that pins join, and then specks."""
    is_speck: Flags
    """By group: too small, and touching nothing that it could join."""

    @classmethod
    def of(cls, grown: Grown, pins: PinConstraints, threshold: float, least_m2: float) -> "Cut":
        superpoints, count = grown.superpoints, len(grown.superpoints.sizes)
        groups, rounds = grown.groups_above(threshold), []
        for ends in grown.patch_superpoints[pins.join]:
            if groups[ends[0]] != groups[ends[1]]:
                rounds.append((Reason.PINNED_JOIN, pair := groups[ends][None]))
                groups = united(count, *pair.T)[groups]

        is_speck = np.bincount(groups, superpoints.sizes, count) * superpoints.vertex_m2 < least_m2
        is_speck[groups[grown.patch_superpoints[list(pins.patches.values())]]] = False
        pairs, borders = sum_pairs(groups[superpoints.pairs], superpoints.borders)
        pairs, borders = np.r_[pairs, pairs[:, ::-1]], np.r_[borders, borders]
        rows = np.flatnonzero(~is_speck[pairs[:, 0]] & is_speck[pairs[:, 1]] & (borders > 0))
        pairs = pairs[rows[np.argsort(-borders[rows], kind="stable")]]
        pairs = pairs[np.unique(pairs[:, 1], return_index=True)[1]]
        groups = united(count, *pairs.T)[groups]
        return cls(grown, pins, threshold, groups, (*rounds, (Reason.ABSORBED, pairs)), is_speck)

    @lazy
    def confidence(self) -> Array:
        count, superpoints = len(self.groups), self.grown.superpoints
        histograms = superpoints.histograms.grouped(self.groups, count)
        return histograms.outlines(np.arange(count), np.zeros(count)).clip(0, 1)

    @lazy
    def holders(self) -> tuple[Labels, Array]:
        """For each 2D mask, the instance that holds most of it, and how much that is."""
        kept = np.where(self.is_speck[self.groups], UNLABELLED, self.groups)
        holders, held = _holders(self.grown.flat.grouped(kept, len(kept)))
        for mask, patch in self.pins.patches.items():
            holders[mask] = self.groups[self.grown.patch_superpoints[patch]]
        return holders, held

    @lazy
    def decisions(self) -> GroupDecisions:
        """All the joins, and then a refusal for each two groups that are still neighbours."""
        grown, count = self.grown, len(self.groups)
        parts = [grown.joins.take(grown.hierarchy.affinity > self.threshold)]
        groups = grown.superpoints.grouped(grown.groups_above(self.threshold), count)
        first = int(grown.joins.round.max(initial=0)) + 1
        for turn, (reason, pairs) in enumerate(self.last_joins, first):
            parts.append(_judged(groups, pairs, reason, turn))
            groups = groups.grouped(united(count, *pairs.T), count)
        pairs = groups.larger_first[~self.is_speck[groups.pairs].any(axis=1)]
        rows = _judged(groups, pairs, Reason.UNDER_THRESHOLD, first + len(self.last_joins))
        rows.reason[rows.score > self.threshold] = Reason.JOINS_LOWER
        pinned = self.groups[grown.patch_superpoints[self.pins.apart]]
        rows.reason[np.isin(pair_keys(pairs), pair_keys(pinned))] = Reason.PINNED_APART
        return GroupDecisions.stacked([*parts, rows])


def _judged(groups: Groups, pairs: Array, reason: Reason, turn: int) -> GroupDecisions:
    """Rows for any pairs of groups. Those that are no neighbours are scored as across a gap."""
    groups = groups.bridged(pairs)
    polls = groups.histograms.poll(groups.larger_first, groups.sizes)
    rows, reasons = (
        groups.rows(pairs),
        np.full(len(pairs), reason),
    )
    return GroupDecisions.of(
        groups, pairs, polls[rows], groups.scores(polls)[0][rows], reasons, turn
    )


def _holders(histograms: MaskHistograms) -> tuple[Labels, Array]:
    counts = histograms.by_mask().tocoo()
    holders, held = np.full(counts.shape[1], UNLABELLED, np.int32), np.zeros(counts.shape[1])
    order = np.argsort(counts.data, kind="stable")
    holders[counts.col[order]], held[counts.col[order]] = counts.row[order], counts.data[order]
    return holders, held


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
    confidence: Array
    """By label, from 0 to 1: how well one 2D mask outlines the instance in each view of it."""
    index: int = 0

    @classmethod
    def of(cls, cut: Cut, tree: MergeTree, transferred: Labels) -> "Refinement":
        superpoints, (holders, held) = cut.grown.hierarchy.superpoints, cut.holders
        groups = np.where(cut.is_speck[cut.groups], UNLABELLED, cut.groups).astype(np.int32)
        ids = _name_groups(groups[superpoints], len(groups), transferred, holders, held)
        confidence = np.zeros(len(tree.masks) + len(groups))
        confidence[ids] = cut.confidence
        labels, mask_to_label = look_up(ids, groups, 0), look_up(ids, holders, 0)
        return cls(len(tree.levels), cut, labels, labels[superpoints], mask_to_label, confidence)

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
