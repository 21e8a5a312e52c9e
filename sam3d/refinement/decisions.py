"""The record of refinement: every join, and every refusal that stood at the end."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from sam3d.common.arrays import Array, Flags


class Reason(IntEnum):
    """Why refinement joined two groups, or left them apart."""

    AGREED = 0
    PEERS = 1
    ABSORBED = 2
    PINNED_JOIN = 3
    UNDER_THRESHOLD = 4
    PINNED_APART = 5
    OUTLINED = 6

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = (
    "joined",
    "joined as parts",
    "joined unseen",
    "joined by a pin",
    "under the threshold",
    "kept apart by a pin",
    "outlined apart",
)


@dataclass(frozen=True, eq=False)
class GroupDecisions:
    """Refinement's decisions, as columns of shape (N,), in the order of deciding.

    A group goes by the id of one of its superpoints. In a join, `b` is the smaller group and takes
    the id `a`. All of one `round` is decided from the groups at its start.
    """

    a: Array
    b: Array
    size_a: Array
    size_b: Array
    affinity: Array
    views_for: Array
    views_against: Array
    smooth: Flags
    """Both lie in one plane, so frames that left both unlabelled voted for the join."""
    threshold: Array
    """What the affinity had to exceed: the threshold, less for peers, or more for the outlined."""
    reason: Array
    round: Array

    def __len__(self) -> int:
        return len(self.a)

    @property
    def merged(self) -> Flags:
        return self.reason <= Reason.PINNED_JOIN

    @classmethod
    def stacked(cls, parts: Sequence["GroupDecisions"]) -> "GroupDecisions":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))
