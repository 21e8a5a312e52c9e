"""The record of refinement: every join, and every refusal that stood at the end."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from sam3d.common.arrays import Array, Flags
from sam3d.refinement.affinity import AFFINITY, VIEWS_AGAINST, VIEWS_FOR
from sam3d.refinement.groups import Groups


class Reason(IntEnum):
    """Why refinement joined two groups, or left them apart."""

    AGREED = 0
    ONE_PLANE = 1
    ABSORBED = 2
    PINNED_JOIN = 3
    UNDER_THRESHOLD = 4
    PINNED_APART = 5
    JOINS_LOWER = 6

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = (
    "joined",
    "joined as one plane",
    "joined as a speck",
    "joined by a pin",
    "under the threshold",
    "kept apart by a pin",
    "after a weaker join",
)


@dataclass(frozen=True, eq=False)
class GroupDecisions:
    """Refinement's decisions, as columns of shape (N,), in the order of deciding.

    A group goes by the id of one of its superpoints. In a join, `b` takes the id `a`. All of one
    `round` is decided from the groups at its start.
    """

    a: Array
    b: Array
    size_a: Array
    size_b: Array
    affinity: Array
    """The views' vote."""
    views_for: Array
    views_against: Array
    score: Array
    """The affinity, weighed with size and shape. This is what the threshold tests."""
    reason: Array
    round: Array

    def __len__(self) -> int:
        return len(self.a)

    @property
    def merged(self) -> Flags:
        return self.reason <= Reason.PINNED_JOIN

    @classmethod
    def of(
        cls, groups: Groups, pairs: Array, polls: Array, scores: Array, reasons: Array, turn: int
    ) -> "GroupDecisions":
        sizes = groups.sizes[pairs].astype(np.int64).T
        counts = polls[:, [VIEWS_FOR, VIEWS_AGAINST]].astype(np.int32).T
        rounds = np.full(len(pairs), turn)
        (a, b), affinity = pairs.T, polls[:, AFFINITY]
        return cls(
            a, b, sizes[0], sizes[1], affinity, counts[0], counts[1], scores, reasons, rounds
        )

    @classmethod
    def stacked(cls, parts: Sequence["GroupDecisions"]) -> "GroupDecisions":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))

    def take(self, rows: Array) -> "GroupDecisions":
        return GroupDecisions(*(getattr(self, field.name)[rows] for field in fields(self)))
