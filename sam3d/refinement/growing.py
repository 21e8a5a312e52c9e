"""Growing groups out of parts, in rounds, each judged against whole groups."""

import numpy as np

from sam3d.arrays import Array, Flags
from sam3d.refinement.decisions import GroupDecisions, Reason
from sam3d.refinement.evidence import Parts
from sam3d.refinement.seats import Promises, Seats
from sam3d.refinement.tallies import Poll

_STAGES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)


class Growth:
    """`groups` gives each of the first parts its group, and `parts` describes those groups."""

    def __init__(self, parts: Parts, seats: Seats) -> None:
        self.parts = parts
        self.groups = np.arange(len(parts.sizes), dtype=np.int32)
        self._seats = seats
        self._promises = Promises(seats)
        self._rounds: list[GroupDecisions] = []
        self._poll = parts.tallies.poll(parts.pairs)

    def join_agreeing(self, threshold: float) -> None:
        """The surest joins come first, so that doubtful ones are judged on larger groups."""
        stages = _STAGES if self.parts.tallies.ideas.stages else ()
        for level in [*(stage for stage in stages if stage > threshold), threshold]:
            while self._join(self._poll.affinity > level, self._poll.affinity, Reason.AGREED):
                pass

    def absorb(self, min_size: int, own: float = 0) -> None:
        """Each scrap goes to the neighbour that the views favour, or else borders it most."""
        while True:
            sizes, pairs = self.parts.sizes, self.parts.pairs
            agreement = self.parts.tallies.agreement()
            scrap = (sizes < min_size) & (agreement < 0.5) | (agreement < own)
            smaller = self._ordered(pairs)[:, 1]
            liking = (
                self._poll.affinity
                + 0.1
                * self.parts.borders
                / np.bincount(pairs.ravel(), self.parts.borders.repeat(2), len(sizes))[smaller]
            )
            if not self._join(scrap[smaller], liking, Reason.ABSORBED):
                return

    def join_pinned(self) -> None:
        for pair in self._seats.join:
            pairs = self._ordered(self.groups[np.array([pair])])
            if pairs[0, 0] != pairs[0, 1]:
                self._record(pairs, self.parts.tallies.poll(pairs), Reason.PINNED_JOIN)
                self._unite(pairs)

    def finish(self) -> GroupDecisions:
        """All the joins, and then a refusal for each two groups that are still neighbours."""
        pairs = self._ordered(self.parts.pairs)
        pinned = [self._promises.forbid(a, b) for a, b in pairs.tolist()]
        reasons = np.where(pinned, Reason.PINNED_APART, Reason.UNDER_THRESHOLD)
        self._record(pairs, self._poll, reasons)
        return GroupDecisions.stacked(self._rounds)

    def _join(self, allowed: Flags, liking: Array, reason: Reason) -> bool:
        """One round, best pairs first. A group either takes others in or is taken, never both."""
        rows = np.flatnonzero(allowed)
        rows = rows[np.argsort(-liking[rows], kind="stable")]
        pairs = self._ordered(self.parts.pairs[rows])
        hosts, guests, waiting, chosen = set(), set(), set(), []
        for place, (host, guest) in enumerate(pairs.tolist()):
            if guest in waiting or self._promises.forbid(host, guest):
                continue
            waiting.add(guest)  # it settles for no second best
            if host not in guests and guest not in hosts:
                hosts.add(host)
                guests.add(guest)
                self._promises.unite(host, guest)
                chosen.append(place)
        if chosen:
            poll = Poll(*(column[rows[chosen]] for column in self._poll))
            self._record(pairs[chosen], poll, reason)
            self._unite(pairs[chosen])
        return bool(chosen)

    def _ordered(self, pairs: Array) -> Array:
        """The larger group first."""
        sizes = self.parts.sizes[pairs]
        return np.where(sizes[:, :1] >= sizes[:, 1:], pairs, pairs[:, ::-1]).astype(np.int64)

    def _record(self, pairs: Array, poll: Poll, reasons: Array | Reason) -> None:
        a, b = pairs.T
        sizes, count = self.parts.sizes, len(pairs)
        stamps = np.full(count, reasons, np.int8), np.full(count, len(self._rounds))
        self._rounds.append(GroupDecisions(a, b, sizes[a], sizes[b], *poll, *stamps))

    def _unite(self, pairs: Array) -> None:
        renamed = np.arange(len(self.groups), dtype=np.int32)
        renamed[pairs[:, 1]] = pairs[:, 0]
        self.groups = renamed[self.groups]
        self.parts = self.parts.grouped(renamed, len(renamed))
        self._poll = self.parts.tallies.poll(self.parts.pairs)
