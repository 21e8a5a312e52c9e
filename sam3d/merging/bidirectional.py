"""Step 3: one bidirectional merge of a left and a right labelling."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels
from sam3d.common.label_ops import (
    count_labels,
    count_pairs,
    drop_small,
    find_root,
    flatten_forest,
    look_up,
)
from sam3d.common.parallel import inlined, kernel
from sam3d.merging import decisions as column
from sam3d.merging.decisions import Decisions, Outcome, overlap_ratio


@inlined
def exceeds_delta(
    overlap: int, source_size: int, target_size: int, delta: float, inclusive: bool
) -> bool:
    """The paper's test for joining two masks: σ / min(source size, target size) > δ.

    σ, the overlap, counts the source mask's points whose match carries the target mask. The
    authors' code is `inclusive`: it tests ≥ δ.
    """
    ratio: float = overlap_ratio(overlap, source_size, target_size)
    return ratio >= delta if inclusive else ratio > delta


def _no_pairs() -> Array:
    return np.empty((0, 2), np.int32)


@dataclass(frozen=True, eq=False)
class Constraints:
    """What pins ask of a merge: pairs of 2D mask ids that must join, or must never.

    Both arrays have shape (N, 2), with the smaller id first.
    """

    join: Array = field(default_factory=_no_pairs)
    apart: Array = field(default_factory=_no_pairs)

    def at(self, first: int, mask_to_label: Labels) -> "Constraints":
        """The pairs that concern a merge of the masks from id `first` on, and are still open."""
        if not len(self.join) and not len(self.apart):
            return self
        join, apart = (
            pairs[(pairs[:, 0] >= first) & (pairs[:, 1] < first + len(mask_to_label))]
            for pairs in (self.join, self.apart)
        )
        low, high = mask_to_label[join.T - first]
        return Constraints(join[low != high], apart)


@dataclass(frozen=True)
class Criterion:
    """The settings of a merge: when two masks join, and which small masks are dropped first."""

    delta: float
    every_partner: bool = False
    inclusive: bool = False
    drop_left_under: int = 0
    drop_right_under: int = 0
    passes: int = 2


class Sides(NamedTuple):
    """The labels of a merge's left and right cloud, of shapes (L,) and (R,)."""

    left: Labels
    right: Labels


class Passes(NamedTuple):
    """Both sides' labels at each step of a merge, and what was decided."""

    kept: Sides
    """After small masks were dropped."""
    start: Sides
    """After pins were joined: what pass 1 sees."""
    first: Sides
    second: Sides
    decisions: Decisions
    first_mask_to_label: Labels
    """`Merge.mask_to_label` after pass 1."""
    mask_to_label: Labels
    """The same after pass 2."""


@dataclass(frozen=True, eq=False)
class Merge:
    """One bidirectional merge, with all its inputs, so that it can be run again for inspection."""

    sides: Sides
    left_matches: Indices
    """Shape (L,). Each left point's match among the right points, or NO_MATCH."""
    right_matches: Indices
    """Shape (R,), the other way round."""
    first_id: int
    """The smallest mask id on either side."""
    mask_to_label: Labels
    """For each id from `first_id` on, the id that it has been renamed to so far."""
    criterion: Criterion
    constraints: Constraints

    def run(self) -> Passes:
        """Drop small masks, apply join pins, then pass right to left and left to right."""
        criterion, first, mask_to_label = self.criterion, self.first_id, self.mask_to_label.copy()
        kept = start = Sides(
            drop_small(self.sides.left, criterion.drop_left_under, first, len(mask_to_label)),
            drop_small(self.sides.right, criterion.drop_right_under, first, len(mask_to_label)),
        )
        if len(self.constraints.join):
            _join_pinned(mask_to_label, first, self.constraints.join)
            start = Sides(
                look_up(mask_to_label, kept.left, first), look_up(mask_to_label, kept.right, first)
            )

        def one_pass(
            direction: int, source: Labels, target: Labels, matches: Indices
        ) -> tuple[Labels, Labels, Array]:
            return _one_pass(
                direction,
                source,
                target,
                matches,
                mask_to_label,
                first,
                float(criterion.delta),
                criterion.inclusive,
                criterion.every_partner,
                self.constraints.apart,
            )

        right, left, table = one_pass(1, start.right, start.left, self.right_matches)
        after_first, first_mask_to_label = Sides(left, right), mask_to_label.copy()
        if criterion.passes == 2:
            left, right, more = one_pass(2, left, right, self.left_matches)
            table = np.concatenate((table, more))
        second = Sides(left, right)
        return Passes(
            kept, start, after_first, second, Decisions(table), first_mask_to_label, mask_to_label
        )


@kernel
def _one_pass(
    direction: int,
    source: Labels,
    target: Labels,
    matches: Indices,
    mask_to_label: Labels,
    first: int,
    delta: float,
    inclusive: bool,
    every_partner: bool,
    apart: Array,
) -> tuple[Labels, Labels, Array]:
    """Both sides' new labels, and the table of decisions. Joins update `mask_to_label`."""
    matched_labels = look_up(target, matches, 0)
    pairs = count_pairs(source, matched_labels, first, len(mask_to_label))
    source_sizes = count_labels(source, first, len(mask_to_label))
    target_sizes = count_labels(target, first, len(mask_to_label))
    table = np.empty((len(pairs), column.COLUMNS), np.int32)
    for row in range(len(pairs)):
        table[row, column.DIRECTION] = direction
        table[row, column.SOURCE], table[row, column.TARGET] = pairs[row, 0], pairs[row, 1]
        table[row, column.OVERLAP] = pairs[row, 2]
        table[row, column.SOURCE_SIZE] = source_sizes[pairs[row, 0] - first]
        table[row, column.TARGET_SIZE] = target_sizes[pairs[row, 1] - first]
    _decide(table, delta, inclusive, every_partner)
    _apply_joins(table, mask_to_label, first, apart)
    for i in range(len(source)):
        matched_labels[i] = source[i] if source[i] >= 0 else matched_labels[i]
    return (
        look_up(mask_to_label, matched_labels, first),
        look_up(mask_to_label, target, first),
        table,
    )


@kernel
def _decide(table: Array, delta: float, inclusive: bool, every_partner: bool) -> None:
    """Fill in each row's outcome: a source mask joins its best partner, if that exceeds δ.

    Rows are sorted by source and then by target, so a tie in σ goes to the smaller id.
    """
    begin = 0
    while begin < len(table):
        best = end = begin
        while end < len(table) and table[end, column.SOURCE] == table[begin, column.SOURCE]:
            if table[end, column.OVERLAP] > table[best, column.OVERLAP]:
                best = end
            end += 1
        for row in range(begin, end):
            overlap = table[row, column.OVERLAP]
            source_size = table[row, column.SOURCE_SIZE]
            target_size = table[row, column.TARGET_SIZE]
            if table[row, column.SOURCE] == table[row, column.TARGET]:
                outcome = Outcome.SAME_MASK
            elif not exceeds_delta(overlap, source_size, target_size, delta, inclusive):
                outcome = Outcome.UNDER_DELTA
            elif row != best and not every_partner:
                outcome = Outcome.NOT_BEST
            else:
                outcome = Outcome.JOINED
            table[row, column.OUTCOME] = outcome.value
        begin = end


@kernel
def _apply_joins(table: Array, mask_to_label: Labels, first: int, apart: Array) -> None:
    """Join by falling σ, then source, then target, refusing what would unite an `apart` pair."""
    rows = np.flatnonzero(table[:, column.OUTCOME] == Outcome.JOINED.value)
    if len(apart):  # without pins the order cannot matter
        rows = rows[np.argsort(rows - table[:, column.OVERLAP][rows] * len(table))]
    for row in rows:
        a = find_root(mask_to_label, table[row, column.SOURCE], first)
        b = find_root(mask_to_label, table[row, column.TARGET], first)
        for pin in range(len(apart)):
            c = find_root(mask_to_label, apart[pin, 0], first)
            d = find_root(mask_to_label, apart[pin, 1], first)
            if (a == c and b == d) or (a == d and b == c):
                table[row, column.OUTCOME] = Outcome.PINNED_APART.value
        if table[row, column.OUTCOME] == Outcome.JOINED.value:
            mask_to_label[max(a, b) - first] = min(a, b)
    flatten_forest(mask_to_label, first)


@kernel
def _join_pinned(mask_to_label: Labels, first: int, pairs: Array) -> None:
    for pair in range(len(pairs)):
        a = find_root(mask_to_label, pairs[pair, 0], first)
        b = find_root(mask_to_label, pairs[pair, 1], first)
        mask_to_label[max(a, b) - first] = min(a, b)
    flatten_forest(mask_to_label, first)
