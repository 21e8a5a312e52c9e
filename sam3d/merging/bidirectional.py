"""Step 3: one bidirectional merge of a left and a right labelling."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels
from sam3d.common.label_ops import count_labels, count_pairs, drop_small, look_up
from sam3d.common.parallel import kernel
from sam3d.merging import decisions as column
from sam3d.merging.decisions import Decisions, Outcome


def _no_pairs() -> Array:
    return np.empty((0, 2), np.int32)


@dataclass(frozen=True, eq=False)
class Constraints:
    """Pairs of 2D mask ids, N×2 with the smaller first, that must join or must never."""

    join: Array = field(default_factory=_no_pairs)
    apart: Array = field(default_factory=_no_pairs)

    def at(self, first: int, mask_to_label: Labels) -> "Constraints":
        """Those that bear on a merge of the masks from id `first` on, given their labels so far."""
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
    """When two masks join, and which masks are dropped first."""

    delta: float
    every_partner: bool = False
    inclusive: bool = False
    drop_left_under: int = 0
    drop_right_under: int = 0
    passes: int = 2


class Sides(NamedTuple):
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
    """`Merge.owners` after pass 1."""
    mask_to_label: Labels


@dataclass(frozen=True, eq=False)
class Merge:
    """All that a merge depends on, so that it can be run again for inspection."""

    sides: Sides
    left_matches: Indices
    right_matches: Indices
    first_id: int
    mask_to_label: Labels
    """For each id from `first_id` on, the id that it has been renamed to so far."""
    criterion: Criterion
    constraints: Constraints

    def run(self) -> Passes:
        rule, first, mask_to_label = self.criterion, self.first_id, self.mask_to_label.copy()
        kept = start = Sides(
            drop_small(self.sides.left, rule.drop_left_under, first, len(mask_to_label)),
            drop_small(self.sides.right, rule.drop_right_under, first, len(mask_to_label)),
        )
        if len(self.constraints.join):
            _join_all(mask_to_label, first, self.constraints.join)
            start = Sides(
                look_up(mask_to_label, kept.left, first), look_up(mask_to_label, kept.right, first)
            )
        test = (float(rule.delta), rule.every_partner, rule.inclusive)
        shared = (mask_to_label, first, test, self.constraints.apart)
        right, left, table = _one_pass(1, start.right, start.left, self.right_matches, *shared)
        after_first, first_mask_to_label = Sides(left, right), mask_to_label.copy()
        if rule.passes == 2:
            left, right, more = _one_pass(2, left, right, self.left_matches, *shared)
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
    test: tuple[float, bool, bool],
    apart: Array,
) -> tuple[Labels, Labels, Array]:
    """Both sides' new labels, and the rows decided. `mask_to_label` takes the joins."""
    across = look_up(target, matches, 0)
    pairs = count_pairs(source, across, first, len(mask_to_label))
    source_sizes = count_labels(source, first, len(mask_to_label))
    target_sizes = count_labels(target, first, len(mask_to_label))
    table = np.empty((len(pairs), column.COLUMNS), np.int32)
    for row in range(len(pairs)):
        table[row, column.DIRECTION] = direction
        table[row, column.SOURCE], table[row, column.TARGET] = pairs[row, 0], pairs[row, 1]
        table[row, column.OVERLAP] = pairs[row, 2]
        table[row, column.SOURCE_SIZE] = source_sizes[pairs[row, 0] - first]
        table[row, column.TARGET_SIZE] = target_sizes[pairs[row, 1] - first]
    _decide(table, test[0], test[1], test[2])
    _apply(table, mask_to_label, first, apart)
    for i in range(len(source)):
        across[i] = source[i] if source[i] >= 0 else across[i]
    return look_up(mask_to_label, across, first), look_up(mask_to_label, target, first), table


@kernel
def _decide(table: Array, delta: float, every_partner: bool, inclusive: bool) -> None:
    """Rows are sorted by source and then by target, so the first of the greatest σ is the best."""
    begin = 0
    while begin < len(table):
        best = end = begin
        while end < len(table) and table[end, column.SOURCE] == table[begin, column.SOURCE]:
            if table[end, column.OVERLAP] > table[best, column.OVERLAP]:
                best = end
            end += 1
        for row in range(begin, end):
            smaller = min(table[row, column.SOURCE_SIZE], table[row, column.TARGET_SIZE])
            ratio = np.float64(table[row, column.OVERLAP]) / np.float64(smaller)
            if table[row, column.SOURCE] == table[row, column.TARGET]:
                outcome = Outcome.SAME_MASK
            elif not (ratio >= delta if inclusive else ratio > delta):
                outcome = Outcome.UNDER_DELTA
            elif row != best and not every_partner:
                outcome = Outcome.NOT_BEST
            else:
                outcome = Outcome.JOINED
            table[row, column.OUTCOME] = outcome.value
        begin = end


@kernel
def _apply(table: Array, mask_to_label: Labels, first: int, apart: Array) -> None:
    """Join by falling σ, then source, then target, refusing what would unite an `apart` pair."""
    rows = np.flatnonzero(table[:, column.OUTCOME] == Outcome.JOINED.value)
    if len(apart):  # without pins the order cannot matter
        rows = rows[np.argsort(rows - table[:, column.OVERLAP][rows] * len(table))]
    for row in rows:
        a = _root(mask_to_label, first, table[row, column.SOURCE])
        b = _root(mask_to_label, first, table[row, column.TARGET])
        for pin in range(len(apart)):
            c, d = (
                _root(mask_to_label, first, apart[pin, 0]),
                _root(mask_to_label, first, apart[pin, 1]),
            )
            if (a == c and b == d) or (a == d and b == c):
                table[row, column.OUTCOME] = Outcome.PINNED_APART.value
        if table[row, column.OUTCOME] == Outcome.JOINED.value:
            mask_to_label[max(a, b) - first] = min(a, b)
    _flatten(mask_to_label, first)


@kernel
def _join_all(mask_to_label: Labels, first: int, pairs: Array) -> None:
    for pair in range(len(pairs)):
        a, b = (
            _root(mask_to_label, first, pairs[pair, 0]),
            _root(mask_to_label, first, pairs[pair, 1]),
        )
        mask_to_label[max(a, b) - first] = min(a, b)
    _flatten(mask_to_label, first)


@kernel
def _root(mask_to_label: Labels, first: int, mask: int) -> int:
    while mask_to_label[mask - first] != mask:
        mask = mask_to_label[mask - first]
    return mask


@kernel
def _flatten(mask_to_label: Labels, first: int) -> None:
    for slot in range(
        len(mask_to_label)
    ):  # an owner is never larger than its mask, so one sweep does
        mask_to_label[slot] = mask_to_label[mask_to_label[slot] - first]
