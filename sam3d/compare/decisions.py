"""Which decisions differ between two results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sam3d.common.arrays import Array, Labels
from sam3d.common.label_ops import count_pairs, look_up
from sam3d.errors import Sam3dError
from sam3d.explain.history import History
from sam3d.explain.report import Decision, MergeReport
from sam3d.merging.decisions import Outcome
from sam3d.merging.tree import Site
from sam3d.progress import Progress, silent
from sam3d.result import Result


@dataclass(frozen=True)
class Flip:
    """A decision that differs: one result joins two masks, and the other's same merge does not."""

    joined_in: Literal["A", "B"]
    join: Decision
    refusal: Decision | None
    """The other result's decision on those masks; None if they did not overlap there."""
    masks: tuple[int, int]
    """The two 2D masks that contribute most to the overlap that only `join` unites."""
    lasts: bool
    """Whether they also stay apart in every later merge of the other result."""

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
        and all(
            np.array_equal(ours.label_map(i), theirs.label_map(i)) for i in range(len(ours.frames))
        )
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
    sites = [node.site for node in first.tree.merges]
    ours, theirs = (side.junction(side.last_site) for side in (first, second))
    sides = [last.merge.sides.right for last in (ours, theirs) if last and last.merge]
    if len(sides) == 2 and np.array_equal(sides[0], sides[1]):
        sites.append(first.last_site)
    found: list[Flip] = []
    for done, site in enumerate(sites):
        progress("Comparing decisions", done, len(sites))
        found += _flips_at(site, "A", first, second)
        found += _flips_at(site, "B", second, first)
    return sorted(found, key=lambda flip: (not flip.lasts, -flip.size))


def _flips_at(site: Site, name: Literal["A", "B"], own: History, other: History) -> Iterator[Flip]:
    junction, counterpart = own.junction(site), other.junction(site)
    assert junction and counterpart and counterpart.merge
    first = counterpart.merge.first_id
    if np.array_equal(
        counterpart.mask_to_label[junction.mask_to_label - first], counterpart.mask_to_label
    ):
        return  # the other result unites every pair of masks that this one does
    at_last = other.mask_to_label(None) if site == own.last_site else other.tree.root.mask_to_label
    report = own.report(site)
    for row, overlaps in _overlaps_by_mask(report, own):
        ends = counterpart.mask_to_label[overlaps[:, :2] - first]
        apart = overlaps[ends[:, 0] != ends[:, 1]]
        if 2 * apart[:, 2].sum() > overlaps[:, 2].sum():
            source, target, _ = apart[apart[:, 2].argmax()].tolist()
            join = report.decision(row)
            refusal = _decision_on(other.report(site), join.direction, source, target)
            lasts = bool(at_last[source] != at_last[target])
            yield Flip(name, join, refusal, (source, target), lasts)


def _overlaps_by_mask(report: MergeReport, history: History) -> Iterator[tuple[int, Array]]:
    """Each join's row, with its σ split by 2D mask: K×3 of source mask, target mask, points."""
    merge, rows, first = report.merge, report.decisions, report.merge.first_id
    start, after, _ = report.carried(*history.side_origins(report.site))
    for direction, source, across in (
        (1, start.right, look_up(start.left, merge.right_matches, 0)),
        (2, after.left, look_up(after.right, merge.left_matches, 0)),
    ):
        pairs = count_pairs(source, across, first, len(merge.mask_to_label))
        sources, targets = _labels_before(report, direction)[pairs[:, :2] - first].T
        for row in np.flatnonzero((rows.direction == direction) & rows.merged).tolist():
            yield row, pairs[(sources == rows.source[row]) & (targets == rows.target[row])]
    pinned = np.flatnonzero(rows.outcome == Outcome.PINNED_JOIN).tolist()
    for row, (left, right) in zip(pinned, merge.constraints.join, strict=True):
        yield row, np.array([[right, left, 1]])


def _decision_on(report: MergeReport, direction: int, source: int, target: int) -> Decision | None:
    """The row about two 2D masks' groups: in the same pass if there is one, else in the other."""
    same, first = max(direction, 1), report.merge.first_id
    for tried, pair in ((same, (source, target)), (3 - same, (target, source))):
        groups = _labels_before(report, tried)[np.subtract(pair, first)].tolist()
        if (row := report.row_of(tried, *groups)) is not None:
            return report.decision(row)
    return None


def _labels_before(report: MergeReport, direction: int) -> Labels:
    """The label that each 2D mask has at the start of a pass."""
    merge = report.merge
    if direction == 2:
        return report.passes.first_mask_to_label
    mask_to_label = merge.mask_to_label.copy()
    for pair in merge.constraints.join:
        kept, absorbed = np.sort(mask_to_label[pair - merge.first_id])
        mask_to_label[mask_to_label == absorbed] = kept
    return mask_to_label
