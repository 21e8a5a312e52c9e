"""The record of a merge: one row for each pair of overlapping masks in a pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from sam3d.common.arrays import Array, Flags
from sam3d.common.parallel import inlined

DIRECTION, SOURCE, TARGET, OVERLAP, SOURCE_SIZE, TARGET_SIZE, OUTCOME = range(7)
COLUMNS = 7


@inlined
def overlap_ratio(overlap: Any, source_size: Any, target_size: Any) -> Any:
    """σ over the size of the smaller mask, for numbers or for arrays of them."""
    return overlap / np.maximum(np.minimum(source_size, target_size), 1)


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
    """A merge's decisions: a table of shape (N, 7), whose columns are attributes of shape (N,).

    Ids and sizes are those at the start of the row's pass.
    """

    table: Array

    @classmethod
    def stacked(cls, parts: Iterable["Decisions"]) -> "Decisions":
        return cls(np.concatenate([NO_DECISIONS.table, *(part.table for part in parts)]))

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
    def outcome(self) -> Array:
        """Values of `Outcome`."""
        return self.table[:, OUTCOME]

    @property
    def ratio(self) -> Array:
        """What is compared with δ."""
        return np.asarray(overlap_ratio(self.overlap, self.source_size, self.target_size))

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


NO_DECISIONS = Decisions(np.empty((0, COLUMNS), np.int32))
