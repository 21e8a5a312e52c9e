"""Which masks a bidirectional merge joins, decided from its counts.

Merges of different masks cannot affect each other, so a whole level is decided in one call.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.common.label_ops import find_root, flatten_forest, look_up, sum_pairs
from sam3d.common.parallel import kernel
from sam3d.merging import decisions as column
from sam3d.merging.decisions import Decisions, Outcome
from sam3d.merging.overlaps import GAINED, SEEN, SIZE, Overlaps
from sam3d.merging.ratios import RATIOS, Pairs, Ratio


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

    def within_nodes(self, node_of: Callable[[Array], Array]) -> "Constraints":
        """The pairs whose two masks lie under one node."""
        if not len(self.join) and not len(self.apart):
            return self
        return Constraints(*(p[np.equal(*node_of(p).T)] for p in (self.join, self.apart)))


@dataclass(frozen=True)
class Criterion:
    """The settings of a merge: when two masks join, and which small masks are dropped first."""

    delta: float
    every_partner: bool = False
    inclusive: bool = False
    drop_left_under: int = 0
    drop_right_under: int = 0
    passes: int = 2
    ratio: Ratio = RATIOS["paper"]

    def passes_test(self, ratio: Array | float) -> Flags:
        """The paper's test, ratio > δ. The authors' code is `inclusive`: it tests ≥ δ."""
        test = np.greater_equal if self.inclusive else np.greater
        return np.asarray(test(ratio, self.delta))

    def ratios(self, pairs: Pairs) -> Array:
        return self.ratio.of(pairs) if len(pairs) else np.empty(0)


class Joins(NamedTuple):
    """What the passes decided, and the label that each id has after each step."""

    decisions: tuple[Decisions, ...]
    """One per pass."""
    pinned: Labels
    """Before pass 1, with the pins joined."""
    after_first: Labels
    after_second: Labels


def decide_joins(
    overlaps: Overlaps,
    group_labels: Labels,
    mask_to_label: Labels,
    first: int,
    criterion: Criterion,
    constraints: Constraints,
    ratios_of: Callable[[Array], Array],
) -> Joins:
    """Apply join pins, then pass right to left and left to right.

    `mask_to_label` holds the label of each id from `first` on, and `group_labels` that of each
    group. `ratios_of` takes a pass's table, whose outcomes are not yet filled in.
    """
    labels, decisions = mask_to_label.copy(), []
    if len(constraints.join):
        _join_pinned(labels, first, constraints.join)
    steps = [labels]
    passes = (overlaps.first, overlaps.second), (overlaps.second, overlaps.first)
    for direction, (own, other) in enumerate(passes[: criterion.passes], 1):
        current = look_up(labels, group_labels, first)
        table = _table(direction, own.pairs, own.sizes, other.sizes, current, first, len(labels))
        ratios, labels = ratios_of(table), labels.copy()
        _decide(table, criterion.passes_test(ratios), criterion.every_partner)
        _apply_joins(table, labels, first, constraints.apart)
        decisions.append(Decisions(table, ratios))
        steps.append(labels)
    return Joins(tuple(decisions), steps[0], steps[1], steps[-1])


def first_pass_table(overlaps: Overlaps, first: int, count: int) -> Array:
    """The rows of pass 1 without their outcomes, where group g is the id `first` + g."""
    ids = np.arange(first, first + count, dtype=np.int32)
    return _table(1, *overlaps.first, overlaps.second.sizes, ids, first, count)


@kernel
def _table(
    direction: int,
    pairs: Array,
    source_sizes: Array,
    target_sizes: Array,
    group_labels: Labels,
    first: int,
    count: int,
) -> Array:
    """A pass's counts summed by label: a row for each pair of masks, by source and then target."""
    sizes = np.zeros((count, 4), np.int32)
    for group in range(len(group_labels)):
        slot = np.uint64(group_labels[group] - first)
        gained = target_sizes[group, GAINED] if direction == 2 else 0  # in pass 1, by a match
        sizes[slot, 0] += source_sizes[group, SIZE]
        sizes[slot, 1] += source_sizes[group, SEEN]
        sizes[slot, 2] += target_sizes[group, SIZE] + gained
        sizes[slot, 3] += target_sizes[group, SEEN] + gained
    summed = sum_pairs(pairs, group_labels, first, count)
    table = np.zeros((len(summed), column.COLUMNS), np.int32)
    for row in range(len(summed)):
        source, target = summed[row, 0], summed[row, 1]
        table[row, column.DIRECTION] = direction
        table[row, column.SOURCE], table[row, column.TARGET] = source, target
        table[row, column.OVERLAP] = summed[row, 2]
        table[row, column.SOURCE_SIZE] = sizes[source - first, 0]
        table[row, column.SOURCE_SEEN] = sizes[source - first, 1]
        table[row, column.TARGET_SIZE] = sizes[target - first, 2]
        table[row, column.TARGET_SEEN] = sizes[target - first, 3]
    return table


@kernel
def _decide(table: Array, passes_test: Flags, every_partner: bool) -> None:
    """Fill in each row's outcome: a source mask joins its best partner, if that passes the test.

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
            if table[row, column.SOURCE] == table[row, column.TARGET]:
                outcome = Outcome.SAME_MASK
            elif not passes_test[row]:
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
