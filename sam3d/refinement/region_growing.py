"""Joining neighbouring groups in rounds, the surest first, each judged on the whole groups."""

from collections.abc import Callable, Iterable

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.pins import CannotLink
from sam3d.refinement.decisions import GroupDecisions, Reason
from sam3d.refinement.groups import Groups

Scoring = Callable[[Groups, Array], tuple[Array, Flags]]
"""As `Groups.scores`."""


def grow_regions(
    groups: Groups, scoring: Scoring, stages: Iterable[float], cannot_link: CannotLink
) -> tuple[GroupDecisions, Array]:
    """Every join down to the last of the falling `stages`, and the stage before each one's own."""
    polls = groups.histograms.poll(groups.larger_first, groups.sizes)
    scores, by_plane = scoring(groups, polls)
    rounds: list[GroupDecisions] = []
    ceilings, ceiling = [], 1.0

    def record(rows: Array) -> None:
        reasons = np.where(by_plane[rows], Reason.ONE_PLANE, Reason.AGREED)
        joined = groups.larger_first[rows], polls[rows], scores[rows]
        rounds.append(GroupDecisions.of(groups, *joined, reasons, len(rounds)))
        ceilings.append(np.full(len(rows), ceiling))

    record(np.empty(0, np.int64))
    for stage in stages:
        while len(rows := _choose(groups.larger_first, scores, stage, cannot_link)):
            record(rows)
            groups, polls = _joined(groups, polls, groups.larger_first[rows])
            scores, by_plane = scoring(groups, polls)
        ceiling = stage
    return GroupDecisions.stacked(rounds), np.concatenate(ceilings)


def united(count: int, hosts: Array, guests: Array) -> Labels:
    """The group of each of `count` ids, once each guest has joined its host."""
    groups = np.arange(count, dtype=np.int32)
    groups[guests] = hosts
    while (groups[groups] != groups).any():
        groups = groups[groups]
    return groups


def _choose(pairs: Array, scores: Array, stage: float, cannot_link: CannotLink) -> Array:
    """One round, best pairs first. A group either takes others in or is taken, never both."""
    rows = np.flatnonzero(scores > stage)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    hosts, guests, served, chosen = set(), set(), set(), []
    for row, (host, guest) in zip(rows.tolist(), pairs[rows].tolist(), strict=True):
        if guest in served or cannot_link.forbids(host, guest):
            continue
        served.add(guest)  # if its best host is busy, it waits for the next round
        if host not in guests and guest not in hosts:
            hosts.add(host)
            guests.add(guest)
            cannot_link.follow(host, guest)
            chosen.append(row)
    return np.array(chosen, np.int64)


def _joined(groups: Groups, polls: Array, joins: Array) -> tuple[Groups, Array]:
    """The groups after one round. Only pairs with a group that grew are polled again."""
    count = len(groups.sizes)
    after = groups.grouped(united(count, *joins.T), count)
    polls = polls.take(groups.rows(after.pairs), 0, mode="clip")
    grew = (after.sizes != groups.sizes)[after.pairs].any(axis=1)
    polls[grew] = after.histograms.poll(after.larger_first[grew], after.sizes)
    return after, polls
