"""Step 3: one bidirectional merge of a left and a right labelling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels
from sam3d.common.label_ops import drop_small, look_up
from sam3d.common.memo import lazy
from sam3d.merging import decisions as column
from sam3d.merging.decisions import Decisions
from sam3d.merging.joins import Constraints, Criterion, decide_joins
from sam3d.merging.overlaps import Overlaps, Sides, count_overlaps
from sam3d.merging.ratios import Pairs
from sam3d.merging.shape import Site

__all__ = ["Constraints", "Criterion", "Merge", "Passes", "Sides"]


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

    site: Site
    read_sides: Callable[[], Sides]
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

    @lazy
    def sides(self) -> Sides:
        return self.read_sides()

    def run(self, recorded: Decisions | None = None) -> Passes:
        """Drop small masks, apply join pins, then pass right to left and left to right.

        Given an earlier run's decisions it takes their ratios, and does not call the criterion.
        """
        criterion, first, count = self.criterion, self.first_id, len(self.mask_to_label)
        kept = Sides(
            drop_small(self.sides.left, criterion.drop_left_under, first, count),
            drop_small(self.sides.right, criterion.drop_right_under, first, count),
        )

        def ratios_of(table: Array) -> Array:
            if recorded is None or not len(table):
                return self.ratios(table)
            return np.asarray(recorded.ratio[recorded.direction == table[0, column.DIRECTION]])

        def renamed(mask_to_label: Labels, left: Labels, right: Labels) -> Sides:
            return Sides(look_up(mask_to_label, left, first), look_up(mask_to_label, right, first))

        overlaps, filled = self.count(kept)
        labels, pins = self.mask_to_label, self.constraints
        joins = decide_joins(overlaps, labels, labels, first, criterion, pins, ratios_of)
        start = renamed(joins.pinned, *kept) if len(pins.join) else kept
        after_first = renamed(joins.after_first, kept.left, filled.right)
        second = renamed(joins.after_second, *filled) if criterion.passes == 2 else after_first
        decisions = Decisions.stacked(joins.decisions)
        return Passes(
            kept, start, after_first, second, decisions, joins.after_first, joins.after_second
        )

    def count(self, sides: Sides) -> tuple[Overlaps, Sides]:
        """`count_overlaps` for a labelling of this merge's points."""
        matches = self.left_matches, self.right_matches
        return count_overlaps(sides, *matches, self.first_id, len(self.mask_to_label))

    def ratios(self, table: Array) -> Array:
        """The criterion's ratio for each of some rows of this merge."""
        level, position = self.site
        return self.criterion.ratios(Pairs(table, level, lambda ids: np.full(len(ids), position)))
