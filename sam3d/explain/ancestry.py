"""The forest of joins: which 2D masks became which instance, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array
from sam3d.explain.report import Decision, Junction, pinned_joins
from sam3d.merging.decisions import Decisions
from sam3d.merging.ratios import overlap_ratio


@dataclass(frozen=True)
class Join:
    """A decision that made two groups one. `time` is its index among all such joins."""

    time: int
    decision: Decision
    source_group: int
    """The id that the source carried by then; earlier joins of the pass may have renamed it."""
    target_group: int
    source_voxels: int
    """What the source's group had gathered by then: its 2D masks' sizes, summed."""
    target_voxels: int

    @property
    def support(self) -> float:
        """σ against the smaller group. A small overlap that ties two large groups scores low."""
        return float(overlap_ratio(self.decision.overlap, self.source_voxels, self.target_voxels))


class Ancestry:
    """Every join of a result in order, as a forest that tells when two members were united.

    Members are 2D masks and, after them, the ensemble's segments. `sizes` has one entry per member.
    """

    def __init__(self, junctions: Sequence[Junction], sizes: Array) -> None:
        self.joins: list[Join] = []
        self._parents = list(range(len(sizes)))
        self._times = [np.inf] * len(sizes)
        gathered = sizes.tolist()
        for junction in junctions:
            for decision in _applied(junction):
                a, b = self.group(decision.source), self.group(decision.target)
                if a != b:
                    time = len(self.joins)
                    self.joins.append(Join(time, decision, a, b, gathered[a], gathered[b]))
                    kept, absorbed = min(a, b), max(a, b)
                    self._parents[absorbed], self._times[absorbed] = kept, time
                    gathered[kept] += gathered[absorbed]
        self._members = np.arange(len(sizes))
        self._parent_array, self._time_array = np.array(self._parents, int), np.array(self._times)

    def group(self, member: int, before: float = np.inf) -> int:
        """The id that `member` carried just before the join at time `before`."""
        while self._times[member] < before:
            member = self._parents[member]
        return member

    def united(self, join: Join) -> tuple[Array, Array]:
        """The members of a join's source group and of its target group, just before it."""
        groups = np.where(self._time_array < join.time, self._parent_array, self._members)
        while ((higher := groups[groups]) != groups).any():
            groups = higher
        return (
            np.flatnonzero(groups == join.source_group),
            np.flatnonzero(groups == join.target_group),
        )

    def first_union(self, a: int, b: int) -> Join | None:
        """The join that first put two different members in one group."""
        time = np.inf
        while a != b:
            if self._times[b] < self._times[a]:
                a, b = b, a
            time = self._times[a]
            if time == np.inf:
                return None
            a = self._parents[a]
        return None if time == np.inf else self.joins[int(time)]

    def joins_among(self, members: Array) -> list[Join]:
        """The joins that built the group of these members, in order."""
        inside = set(members.tolist())
        times = [self._times[member] for member in inside if member != self._parents[member]]
        joins = [self.joins[int(time)] for time in sorted(times)]
        return [join for join in joins if {join.source_group, join.target_group} <= inside]


def _applied(junction: Junction) -> list[Decision]:
    """The node's joins in the order of their effect: pins, then each pass by falling σ."""
    assert junction.merge
    rows = Decisions.stacked([pinned_joins(junction.merge), junction.decisions])
    rows = rows.take(rows.merged)
    order = np.lexsort((rows.target, rows.source, -rows.overlap, rows.direction))
    site = junction.site
    return [Decision.of(site, rows, row) for row in order.tolist()]
