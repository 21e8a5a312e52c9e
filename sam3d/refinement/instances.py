"""From the hierarchy to instances: the cut at the threshold, then pins, then specks."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Labels
from sam3d.common.label_ops import pair_keys
from sam3d.common.memo import lazy
from sam3d.pins import CannotLink
from sam3d.refinement import constants
from sam3d.refinement.affinity import MaskHistograms
from sam3d.refinement.constraints import PinConstraints
from sam3d.refinement.decisions import GroupDecisions, Reason
from sam3d.refinement.groups import Groups, sum_pairs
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

        areas_m2 = np.bincount(groups, superpoints.sizes, count) * superpoints.vertex_m2
        small = np.flatnonzero(areas_m2 * constants.LEAST_OUTLINE < least_m2)
        histograms = superpoints.histograms.grouped(
            np.where(np.isin(groups, small), groups, -1), count
        )
        outlines = histograms.outlines(small, np.zeros(len(small))).clip(constants.LEAST_OUTLINE)
        is_speck = np.isin(np.arange(count), small[areas_m2[small] * outlines < least_m2])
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
        """By group: its mean IoU with a mask, lowered if it is partly wall or floor, and by each
        neighbour that it nearly joined, in proportion to that one's size."""
        count = len(self.groups)
        groups = self.grown.superpoints.grouped(self.groups, count)
        on_planes = groups.on_planes.sum(axis=1) / groups.sizes.clip(1)
        scores, _ = groups.scores(groups.histograms.poll(groups.larger_first, groups.sizes))
        sizes = groups.sizes[groups.pairs]
        doubts = scores[:, None] ** 2 * np.minimum(sizes[:, ::-1] / sizes, 1)
        doubts = np.bincount(groups.pairs.ravel(), doubts.ravel(), count)
        outlines = groups.histograms.outlines(np.arange(count), np.zeros(count))
        purity = np.maximum(on_planes, 1 - on_planes)
        return np.asarray(np.clip(outlines * purity * (1 - doubts), 0, 1))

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
    rows, reasons = groups.rows(pairs), np.full(len(pairs), reason)
    return GroupDecisions.of(
        groups, pairs, polls[rows], groups.scores(polls)[0][rows], reasons, turn
    )


def _holders(histograms: MaskHistograms) -> tuple[Labels, Array]:
    counts = histograms.by_mask().tocoo()
    holders, held = np.full(counts.shape[1], UNLABELLED, np.int32), np.zeros(counts.shape[1])
    order = np.argsort(counts.data, kind="stable")
    holders[counts.col[order]], held[counts.col[order]] = counts.row[order], counts.data[order]
    return holders, held
