"""Growing groups out of parts, in rounds, each judged against whole groups."""

import numpy as np

from sam3d.common.arrays import Array, Flags
from sam3d.pins import CannotLink
from sam3d.refinement.constraints import PinConstraints
from sam3d.refinement.decisions import GroupDecisions, Reason
from sam3d.refinement.mask_histograms import Poll
from sam3d.refinement.parts import Parts
from sam3d.refinement.priors import Priors

_STAGES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
_BORDER_WEIGHT = 0.1
_UNSEEN_VISIBILITY, _UNSEEN_CONTACT = 0.3, 0.3  # per vertex, and as a share of the perimeter


class RegionGrowing:
    """Joins neighbouring parts into groups, in rounds, by the views' affinity.

    `groups` gives each of the first parts its group, and `parts` describes those groups.

    Each way of joining runs one round, and says whether it joined anything.
    """

    def __init__(self, parts: Parts, constraints: PinConstraints, priors: Priors) -> None:
        self.groups = np.arange(len(parts.sizes), dtype=np.int32)
        self._constraints, self._priors = constraints, priors
        self._cannot_link = CannotLink(constraints.join, constraints.apart)
        self._rounds: list[GroupDecisions] = []
        self._stages = [stage for stage in _STAGES if stage > priors.threshold]
        self._take(parts)

    def complete(self) -> "RegionGrowing":
        """Every join that the views, the priors and the pins call for."""
        while self.join_agreeing() or self.join_peers() or self.join_pinned() or self.join_unseen():
            pass
        return self

    def join_agreeing(self) -> bool:
        """The surest joins come first, so that doubtful ones are judged on larger groups."""
        affinity = self._poll.affinity
        while self._stages:
            if self._join(
                affinity > self._thresholds.clip(self._stages[0]), affinity, Reason.AGREED
            ):
                return True
            del self._stages[0]
        return self._join(
            affinity > self._thresholds.clip(self._priors.threshold), affinity, Reason.AGREED
        )

    def join_peers(self) -> bool:
        affinity = self._poll.affinity
        return self._join(
            affinity > self._thresholds, affinity / self._thresholds.clip(1e-9), Reason.PEERS
        )

    def join_unopposed(self) -> bool:
        """Neighbours on which no frame votes, longest border first."""
        return self._join(self._unheard, self.parts.borders, Reason.ABSORBED)

    def join_unseen(self) -> bool:
        """A group that the frames miss, such as a chair's underside, goes to what it hangs on."""
        parts, guests = self.parts, self._pairs[:, 1]
        is_unseen = parts.histograms.sums()[0] < _UNSEEN_VISIBILITY * parts.sizes
        contact = parts.borders / parts.perimeters[guests]
        hangs = (contact > _UNSEEN_CONTACT) & self._priors.may_adopt(parts, self._pairs)
        return self._join(is_unseen[guests] & self._unheard & hangs, contact, Reason.ABSORBED)

    def absorb(self, min_size: int, min_agreement: float) -> bool:
        """A group under both limits goes to the one that the views favour or that it lies on."""
        parts, guests = self.parts, self._pairs[:, 1]
        is_scrap = (parts.sizes < min_size) & (parts.histograms.agreement() < min_agreement)
        liking = self._poll.affinity + _BORDER_WEIGHT * parts.borders / parts.perimeters[guests]
        return self._join(is_scrap[guests] & (parts.borders > 0), liking, Reason.ABSORBED)

    def join_pinned(self) -> bool:
        for pair in self._constraints.join:
            pairs = self.parts.larger_first(self.groups[np.array([pair])])
            if pairs[0, 0] != pairs[0, 1]:
                poll = self.parts.histograms.poll(pairs, np.zeros(1, np.bool_))
                self._record(pairs, poll, self._priors.threshold, Reason.PINNED_JOIN)
                self._unite(pairs)
                return True
        return False

    def finish(self) -> GroupDecisions:
        """All the joins, and then a refusal for each two groups that are still neighbours."""
        pinned = [self._cannot_link.forbids(a, b) for a, b in self._pairs.tolist()]
        reasons = np.select(
            [np.array(pinned, np.bool_), self._is_raised],
            [Reason.PINNED_APART, Reason.OUTLINED],
            Reason.UNDER_THRESHOLD,
        )
        self._record(self._pairs, self._poll, self._thresholds, reasons)
        return GroupDecisions.stacked(self._rounds)

    def _join(self, allowed: Flags, liking: Array, reason: Reason) -> bool:
        """One round, best pairs first. A group either takes others in or is taken, never both."""
        rows = np.flatnonzero(allowed)
        rows = rows[np.argsort(-liking[rows], kind="stable")]
        hosts, guests, served, chosen = set(), set(), set(), []
        for row, (host, guest) in zip(rows.tolist(), self._pairs[rows].tolist(), strict=True):
            if guest in served or self._cannot_link.forbids(host, guest):
                continue
            served.add(guest)  # if its best host is busy, it waits for the next round
            if host not in guests and guest not in hosts:
                hosts.add(host)
                guests.add(guest)
                self._cannot_link.follow(host, guest)
                chosen.append(row)
        if chosen:
            poll = Poll(*(column[chosen] for column in self._poll))
            least = 0 if reason == Reason.PEERS else self._priors.threshold
            self._record(self._pairs[chosen], poll, self._thresholds[chosen].clip(least), reason)
            self._unite(self._pairs[chosen])
        return bool(chosen)

    @property
    def _unheard(self) -> Flags:
        return np.asarray(self._poll.views_for + self._poll.views_against == 0)

    def _record(
        self, pairs: Array, poll: Poll, thresholds: Array | float, reasons: Array | int
    ) -> None:
        a, b = pairs.T
        sizes, count = self.parts.sizes, len(pairs)
        stamps = (np.full(count, value) for value in (thresholds, reasons, len(self._rounds)))
        self._rounds.append(GroupDecisions(a, b, sizes[a], sizes[b], *poll, *stamps))

    def _unite(self, pairs: Array) -> None:
        renamed = np.arange(len(self.groups), dtype=np.int32)
        renamed[pairs[:, 1]] = pairs[:, 0]
        self.groups = renamed[self.groups]
        self._take(self.parts.grouped(renamed, len(renamed)))

    def _take(self, parts: Parts) -> None:
        self.parts = parts
        self._pairs = parts.larger_first(parts.pairs)
        self._poll = parts.histograms.poll(self._pairs, self._priors.smooth(parts, self._pairs))
        affinity = self._poll.affinity
        plain = self._priors.thresholds(parts, self._pairs, self._poll.smooth)
        # Outlines cost time, so they are asked only where they can change the outcome.
        rows = np.flatnonzero((affinity > plain) & (affinity <= self._priors.highest_threshold))
        self._thresholds = plain.copy()
        self._thresholds[rows] = self._priors.raised(
            plain[rows], parts, self._pairs[rows], self.groups
        )
        self._is_raised = self._thresholds > plain
