"""The record of a merge: one row for each pair of overlapping masks in a pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sam3d.common.arrays import Array, Flags

DIRECTION, SOURCE, TARGET, OVERLAP, SOURCE_SIZE, TARGET_SIZE, OUTCOME = range(7)
SOURCE_SEEN, TARGET_SEEN = 7, 8
COLUMNS = 9


class Outcome(IntEnum):
    """What a pass decided about a pair of overlapping masks."""

    JOINED = 0
    UNDER_DELTA = 1
    NOT_BEST = 2
    SAME_MASK = 3
    DROPPED = 4
    PINNED_APART = 5
    PINNED_JOIN = 6

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = (
    "joined",
    "under δ",
    "not the best partner",
    "already one mask",
    "dropped as small",
    "pinned apart",
    "joined by a pin",
)


@dataclass(frozen=True, eq=False)
class Decisions:
    """A merge's decisions: a table of shape (N, 9), whose columns are attributes of shape (N,).

    Ids and sizes are those at the start of the row's pass.
    """

    table: Array
    ratio: Array
    """What the criterion gave, which is compared with δ."""

    @classmethod
    def stacked(cls, parts: Iterable["Decisions"]) -> "Decisions":
        every = [NO_DECISIONS, *parts]
        tables, ratios = [part.table for part in every], [part.ratio for part in every]
        return cls(np.concatenate(tables), np.concatenate(ratios))

    def take(self, rows: Array | slice) -> "Decisions":
        """Some of the rows, by indices, flags or a slice."""
        return Decisions(self.table[rows], self.ratio[rows])

    def __len__(self) -> int:
        return len(self.table)

    @property
    def direction(self) -> Array:
        """1: the right cloud is the source. 2: the left."""
        return self.table[:, DIRECTION]

    @property
    def source(self) -> Array:
        return self.table[:, SOURCE]

    @property
    def target(self) -> Array:
        return self.table[:, TARGET]

    @property
    def overlap(self) -> Array:
        """σ: the source mask's points whose match carries the target mask."""
        return self.table[:, OVERLAP]

    @property
    def source_size(self) -> Array:
        return self.table[:, SOURCE_SIZE]

    @property
    def target_size(self) -> Array:
        return self.table[:, TARGET_SIZE]

    @property
    def source_seen(self) -> Array:
        """The source mask's points that have a match: those that both clouds saw."""
        return self.table[:, SOURCE_SEEN]

    @property
    def target_seen(self) -> Array:
        return self.table[:, TARGET_SEEN]

    @property
    def outcome(self) -> Array:
        """Values of `Outcome`."""
        return self.table[:, OUTCOME]

    @property
    def merged(self) -> Flags:
        return np.isin(self.outcome, (Outcome.JOINED, Outcome.PINNED_JOIN))


@dataclass(frozen=True)
class Vote:
    """One frame's vote on whether two groups of vertices belong together.

    `frame` is a position in the scan's frames. `masks` hold the most of each group there, -1 where
    that is unlabelled. They can differ in a vote for a join, if both are parts of one of SAM's
    larger masks.
    """

    frame: int
    together: bool
    weight: float
    masks: tuple[int, int]


NO_DECISIONS = Decisions(np.empty((0, COLUMNS), np.int32), np.empty(0))
