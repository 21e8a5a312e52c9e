"""What differs between two labellings, and which decisions differ between two results."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np

from sam3d.arrays import UNLABELLED, Array, Flags, Labels, Points
from sam3d.counting import count_pairs, look_up
from sam3d.errors import Sam3dError
from sam3d.explain.history import History
from sam3d.explain.report import Decision, MergeReport, Site
from sam3d.merging.decisions import Outcome
from sam3d.progress import Progress, silent
from sam3d.result import Result
from sam3d.scoring.sizes import small_ids


class Change(IntEnum):
    """What became of a point from A to B.

    An instance of A has an heir, the instance of B that holds most of it. An instance of B has a
    forebear, the instance of A that gave it most. Ties go to the smaller id.
    """

    NONE = -1
    """Unlabelled in both, or void."""
    SAME = 0
    """Its two instances are each other's heir and forebear."""
    SPLIT = 1
    """It left the bulk of its instance, for one made mostly of such points."""
    JOINED = 2
    """It went, with the bulk of its instance, into a larger one."""
    MOVED = 3
    """It left the bulk of its instance, for one made mostly of another."""
    GAINED = 4
    """Only B labels it."""
    LOST = 5
    """Only A labels it."""


@dataclass(frozen=True, eq=False)
class Difference:
    changes: Labels
    """A `Change` for each point."""
    pieces: Labels
    """An id that points share if they share their instance in both labellings."""

    def share(self, change: Change) -> float:
        """Of the points that either side labels, from 0 to 1."""
        compared = int(np.count_nonzero(self.changes != Change.NONE))
        return int(np.count_nonzero(self.changes == change)) / max(compared, 1)


def difference(a: Labels, b: Labels, void: Flags | None = None) -> Difference:
    """Compare two labellings of the same points, whatever their ids. `void` points are left out."""
    if a.ndim != 1 or a.shape != b.shape:
        raise Sam3dError(
            f"The labellings have shapes {a.shape} and {b.shape}. "
            "Both need one id for each vertex of the same mesh."
        )
    skipped = False if void is None else void
    in_a, in_b = (np.where(skipped | (ids < 0), 0, small_ids(ids) + 1) for ids in (a, b))
    keys, pieces, sizes = np.unique(
        in_a.astype(np.int64) << 32 | in_b, return_inverse=True, return_counts=True
    )
    in_a, in_b = keys >> 32, keys & 0xFFFFFFFF
    shared = np.where((in_a > 0) & (in_b > 0), sizes, 0)
    is_heir, is_forebear = _is_largest(in_a, shared), _is_largest(in_b, shared)
    changes = np.select(
        [keys == 0, in_a == 0, in_b == 0, is_heir & is_forebear, is_forebear, is_heir],
        [Change.NONE, Change.GAINED, Change.LOST, Change.SAME, Change.SPLIT, Change.JOINED],
        Change.MOVED,
    )
    return Difference(changes.astype(np.int32)[pieces], pieces.astype(np.int32))


def resample(labels: Labels, points: Points, onto: Points, radius_m: float) -> Labels:
    """For each of `onto`, the label of the nearest of `points`; unlabelled beyond `radius_m`."""
    from scipy.spatial import KDTree

    nearest = KDTree(points, balanced_tree=False).query(onto, distance_upper_bound=radius_m)[1]
    return np.asarray(np.append(labels, UNLABELLED)[nearest], np.int32)


@dataclass(frozen=True)
class Flip:
    """A join in one result, whose masks the other result's same merge leaves apart."""

    joined_in: Literal["A", "B"]
    join: Decision
    refusal: Decision | None
    """The other result's decision on those masks; None if they did not overlap there."""
    masks: tuple[int, int]
    """The two 2D masks behind most of the overlap that only `join` bridges."""
    lasts: bool
    """Whether no later merge of the other result unites them either."""

    def decision_in(self, side: Literal["A", "B"]) -> Decision | None:
        return self.join if side == self.joined_in else self.refusal

    @property
    def size(self) -> int:
        """The points of the smaller mask of the join."""
        return min(self.join.source_size, self.join.target_size)


def share_masks(a: Result, b: Result) -> bool:
    """Whether two results come from the same 2D masks, so that `flips` can pair decisions."""
    ours, theirs = a.masks, b.masks
    return ours is theirs or (
        [frame.name for frame in ours.frames] == [frame.name for frame in theirs.frames]
        and all(map(np.array_equal, ours.depth_images, theirs.depth_images))
    )


def flips(a: Result | History, b: Result | History, progress: Progress = silent) -> list[Flip]:
    """The joins that only one result makes: those that last first, and then the largest.

    Ids and sizes differ between results, but 2D masks do not. So each point of a join's overlap is
    traced to the two 2D masks whose labels met there, and the join has flipped if the other
    result's merge leaves those apart for most of the points. A join that merely moved to the other
    pass, or that a third mask makes for it, has not. The ensemble counts if both results have it
    on the same segments.
    """
    first, second = (side if isinstance(side, History) else History(side) for side in (a, b))
    if not share_masks(first.result, second.result):
        raise Sam3dError(
            "The results come from different 2D masks, so their decisions cannot be paired. "
            "Use the same frames and SAM thresholds for both."
        )
    sites = [Site(node.level, node.index) for node in first.tree.merges]
    ours, theirs = first.result, second.result
    if ours.ensemble and theirs.ensemble and np.array_equal(ours.segments, theirs.segments):
        sites.append(first.last_site)
    found: list[Flip] = []
    for done, site in enumerate(sites):
        progress("Comparing decisions", done, len(sites))
        found += _flips_at(site, "A", first, second)
        found += _flips_at(site, "B", second, first)
    return sorted(found, key=lambda flip: (not flip.lasts, -flip.size))


def _flips_at(site: Site, name: Literal["A", "B"], own: History, other: History) -> Iterator[Flip]:
    junction, rival = own.junction(site), other.junction(site)
    assert junction and rival and rival.merge
    first = rival.merge.first_id
    if np.array_equal(rival.owners[junction.owners - first], rival.owners):
        return  # all that is together here is together there
    at_last = other.owners(None) if site == own.last_site else other.tree.root.owners
    report = own.report(site)
    for row, contacts in _contacts(report, own):
        ends = rival.owners[contacts[:, :2] - first]
        apart = contacts[ends[:, 0] != ends[:, 1]]
        if 2 * apart[:, 2].sum() > contacts[:, 2].sum():
            source, target, _ = apart[apart[:, 2].argmax()].tolist()
            join = report.decision(row)
            refusal = _decision_on(other.report(site), join.direction, source, target)
            lasts = bool(at_last[source] != at_last[target])
            yield Flip(name, join, refusal, (source, target), lasts)


def _contacts(report: MergeReport, history: History) -> Iterator[tuple[int, Array]]:
    """Each join's row, with the (source's 2D mask, target's 2D mask, points) that make up its σ."""
    merge, rows, first = report.merge, report.decisions, report.merge.first_id
    start, after, _ = report.carried(*history.side_origins(report.site))
    for direction, source, across in (
        (1, start.right, look_up(start.left, merge.right_matches, 0)),
        (2, after.left, look_up(after.right, merge.left_matches, 0)),
    ):
        pairs = count_pairs(source, across, first, len(merge.owners))
        sources, targets = _owners_before(report, direction)[pairs[:, :2] - first].T
        for row in np.flatnonzero((rows.direction == direction) & rows.merged).tolist():
            yield row, pairs[(sources == rows.source[row]) & (targets == rows.target[row])]
    pinned = np.flatnonzero(rows.outcome == Outcome.PINNED_JOIN).tolist()
    for row, (left, right) in zip(pinned, merge.constraints.join, strict=True):
        yield row, np.array([[right, left, 1]])


def _decision_on(report: MergeReport, direction: int, source: int, target: int) -> Decision | None:
    """The row about two 2D masks' groups: in the same pass if there is one, else in the other."""
    same, first = max(direction, 1), report.merge.first_id
    for tried, pair in ((same, (source, target)), (3 - same, (target, source))):
        groups = _owners_before(report, tried)[np.subtract(pair, first)].tolist()
        if (row := report.row_of(tried, *groups)) is not None:
            return report.decision(row)
    return None


def _owners_before(report: MergeReport, direction: int) -> Labels:
    """The id that each 2D mask carries at the start of a pass."""
    merge = report.merge
    if direction == 2:
        return report.passes.first_owners
    owners = merge.owners.copy()
    for pair in merge.constraints.join:
        kept, absorbed = np.sort(owners[pair - merge.first_id])
        owners[owners == absorbed] = kept
    return owners


def _is_largest(groups: Array, sizes: Array) -> Flags:
    """Flags the first of the largest rows of each group."""
    order = np.lexsort((-sizes, groups))
    flags = np.zeros(len(groups), np.bool_)
    flags[order[np.diff(groups[order], prepend=-1) > 0]] = True
    return flags
