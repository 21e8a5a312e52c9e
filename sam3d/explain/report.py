"""One merge, run again to show its labels and decisions at every step."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import NO_MATCH, Array, Flags, Indices, Labels
from sam3d.common.label_ops import count_labels, look_up
from sam3d.common.memo import lazy
from sam3d.merging import decisions as column
from sam3d.merging.bidirectional import Merge, Sides
from sam3d.merging.decisions import Decisions, Outcome
from sam3d.merging.joins import first_pass_table
from sam3d.merging.tree import Node, Site
from sam3d.stages.base import StageMerge

Junction = Node | StageMerge


@dataclass(frozen=True)
class Decision:
    """One row of a merge's record. Direction 0 is a pin's join, which comes before pass 1."""

    site: Site
    direction: int
    source: int
    target: int
    overlap: int
    source_size: int
    target_size: int
    outcome: Outcome
    source_seen: int
    target_seen: int
    ratio: float

    @classmethod
    def of(cls, site: Site, rows: Decisions, row: int) -> "Decision":
        direction, source, target, overlap, size, other, outcome, *seen = rows.table[row].tolist()
        counts = overlap, size, other, Outcome(outcome), seen[0], seen[1]
        return cls(site, direction, source, target, *counts, float(rows.ratio[row]))


@dataclass(frozen=True, eq=False)
class Involved:
    """The points of one side that a decision is about, as flags of shape (N,) over that side."""

    mask: Flags
    matched: Flags
    """Those that make up σ, or that σ's points were matched to."""
    unseen: Flags
    """Those with no match at all: the other side never saw them."""


def pinned_joins(merge: Merge) -> Decisions:
    """A merge's join pins, as rows."""
    table = np.zeros((len(merge.constraints.join), column.COLUMNS), np.int32)
    for row, pair in zip(table, merge.constraints.join, strict=True):
        left, right = merge.mask_to_label[pair - merge.first_id]
        row[[column.SOURCE, column.TARGET, column.OUTCOME]] = right, left, Outcome.PINNED_JOIN
        row[column.SOURCE_SIZE] = sum(np.count_nonzero(side == right) for side in merge.sides)
        row[column.TARGET_SIZE] = sum(np.count_nonzero(side == left) for side in merge.sides)
    return Decisions(table, np.zeros(len(table)))


class MergeReport:
    """A merge's labels at every step, and more columns for its decisions."""

    def __init__(self, junction: Junction) -> None:
        assert junction.merge, "only a node with two children is a merge"
        self.site = junction.site
        self.merge = junction.merge
        self.passes = junction.merge.run(junction.decisions)

    @lazy
    def decisions(self) -> Decisions:
        """The node's own rows, and then rows for join pins and for dropped masks."""
        return Decisions.stacked([self.passes.decisions, pinned_joins(self.merge), self._dropped()])

    def decision(self, row: int) -> Decision:
        return Decision.of(self.site, self.decisions, row)

    def row_of(self, direction: int, source: int, target: int) -> int | None:
        rows = self.decisions
        found = (rows.direction == direction) & (rows.source == source) & (rows.target == target)
        return int(found.argmax()) if found.any() else None

    @property
    def seen(self) -> Array:
        """For each row, the source mask's points that have a match: those both clouds saw."""
        return self.decisions.source_seen

    @property
    def seen_agreement(self) -> Array:
        """σ as a share of `seen`. Near 1 with a low ratio means that the camera had turned."""
        return np.divide(self.decisions.overlap, np.maximum(self.seen, 1), dtype=np.float64)

    @lazy
    def group_sizes(self) -> Array:
        """N×2: the points, on both sides together, of each row's source and of its target."""
        sizes = np.zeros((len(self.decisions), 2), np.int32)
        ids = np.column_stack([self.decisions.source, self.decisions.target]) - self.merge.first_id
        for rows, _, sides in self._by_pass():
            sizes[rows] = self.mask_sizes(sides)[ids[rows]]
        return sizes

    def mask_sizes(self, sides: Sides) -> Array:
        """The points of each id, from the merge's first on, on both sides together."""
        return np.add(self._sizes(sides.left), self._sizes(sides.right))

    def sides_before(self, decision: Decision) -> Sides:
        """The labels from which `decision` was taken."""
        if decision.outcome in (Outcome.DROPPED, Outcome.PINNED_JOIN):
            return self.merge.sides
        return self.passes.first if decision.direction == 2 else self.passes.start

    def involved(self, decision: Decision) -> tuple[Involved, Involved]:
        """The decision's points on its source side, and on its target side."""
        source, target, matches = self._oriented(decision.direction, self.sides_before(decision))
        back = self.merge.right_matches if decision.direction == 2 else self.merge.left_matches
        in_source, in_target = source == decision.source, target == decision.target
        overlap = in_source & (look_up(target, matches, 0) == decision.target)
        reached = np.zeros(len(target), bool)
        reached[matches[overlap]] = True
        return (
            Involved(in_source, overlap, in_source & (matches == NO_MATCH)),
            Involved(in_target, reached, in_target & (back == NO_MATCH)),
        )

    def carried(self, left: Labels, right: Labels) -> tuple[Sides, Sides, Sides]:
        """Values tied to the sides' labels, following them: at the start and after each pass."""
        kept, merge = self.passes.kept, self.merge
        left, right = np.where(kept.left >= 0, left, -1), np.where(kept.right >= 0, right, -1)
        start = Sides(left, right)
        right = np.where(kept.right >= 0, right, look_up(left, merge.right_matches, 0))
        first = Sides(left, right)
        if merge.criterion.passes == 2:
            left = np.where(kept.left >= 0, left, look_up(right, merge.left_matches, 0))
        return start, first, Sides(left, right)

    def best_partner(self, decision: Decision) -> Decision:
        """The row of the partner that the decision's source overlaps most in the same pass."""
        rows = self.passes.decisions
        own = np.flatnonzero(
            (rows.direction == decision.direction) & (rows.source == decision.source)
        )
        return self.decision(int(own[rows.overlap[own].argmax()]))

    def inequality(self, decision: Decision) -> str:
        """The test that a decision met, with its numbers."""
        if decision.outcome == Outcome.PINNED_JOIN:
            return "A pin joins these masks before pass 1."
        rule = self.merge.criterion
        passed, failed = ("≥", "<") if rule.inclusive else (">", "≤")
        sign = passed if rule.passes_test(decision.ratio) else failed
        return (
            f"{rule.ratio.arithmetic(decision)} = {decision.ratio:.3f} {sign} δ = {rule.delta:g}: "
            f"{decision.outcome.words}"
        )

    def _oriented(self, direction: int, sides: Sides) -> tuple[Labels, Labels, Indices]:
        if direction == 2:
            return sides.left, sides.right, self.merge.left_matches
        return sides.right, sides.left, self.merge.right_matches

    def _sizes(self, labels: Labels) -> Array:
        return count_labels(labels, self.merge.first_id, len(self.merge.mask_to_label))

    def _by_pass(self) -> list[tuple[Flags, int, Sides]]:
        direction = self.decisions.direction
        own = np.arange(len(direction)) < len(self.passes.decisions)
        groups = [
            (own & (direction == 1), 1, self.passes.start),
            (own & (direction == 2), 2, self.passes.first),
            (~own, 1, self.merge.sides),
        ]
        return [group for group in groups if group[0].any()]

    def _dropped(self) -> Decisions:
        """The rows that pass 1 would have had for masks that were dropped as small."""
        merge, first = self.merge, self.merge.first_id
        if not merge.criterion.drop_left_under and not merge.criterion.drop_right_under:
            return column.NO_DECISIONS
        table = first_pass_table(merge.count(merge.sides)[0], first, len(merge.mask_to_label))
        table[:, column.OUTCOME] = Outcome.DROPPED
        kept = self.mask_sizes(self.passes.kept) > 0
        table = table[~kept[table[:, [column.SOURCE, column.TARGET]] - first].all(axis=1)]
        return Decisions(table, merge.ratios(table))
