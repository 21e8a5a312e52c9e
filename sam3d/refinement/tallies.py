"""How much of each group of vertices lies in each 2D mask, and what that says of two groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sam3d.arrays import UNLABELLED, Array, Flags, Indices, Labels
from sam3d.memo import lazy
from sam3d.parallel import kernel

_UNLABELLED_SAY = 0.5
"""A mask that stops short of unlabelled surface speaks against a join, but less than two do."""
_BLANK_SAY = 0.7
_LEAST_SAY = 0.05


@dataclass(frozen=True)
class Vote:
    """One frame's word on two groups. `frame` is a position in the scan's frames.

    `masks` hold the most of each group there, -1 where that is unlabelled. They can differ in a
    vote for a join, if both are parts of one of SAM's larger masks.
    """

    frame: int
    together: bool
    weight: float
    masks: tuple[int, int]


class Poll(NamedTuple):
    """For each pair of groups: the frames' weighted mean, and how many voted each way."""

    affinity: Array
    views_for: Array
    views_against: Array
    smooth: Flags


class Columns(NamedTuple):
    """One frame's entries in a table of `Tallies`, with its columns counted from 0."""

    counts: Array
    rows: Indices
    columns: Indices
    width: int

    @classmethod
    def of(cls, rows: Indices, table: Any) -> "Columns":
        """From a dense or sparse table that has only the given rows."""
        from scipy.sparse import csr_array

        entries = csr_array(table).tocoo()
        return cls(entries.data, rows[entries.row], entries.col.astype(np.int32), table.shape[1])


@dataclass(frozen=True, eq=False)
class Tallies:
    """Sighted vertices by group and column. Each frame has a column for its unlabelled pixels,
    `firsts[frame]`, and then one for each of its masks.
    """

    counts: Any
    """A SciPy CSR array with sorted columns."""
    firsts: Array
    frames: Indices
    """Each column's frame."""
    areas: Array
    """Each column's sum over the whole scene."""
    overlapping: bool = False
    """The masks overlap, so a frame's first column counts all its sightings. These cannot vote."""

    @classmethod
    def of(cls, frames: Sequence[Columns], row_count: int) -> "Tallies":
        counts, rows, columns, widths = zip(*frames, strict=True)
        firsts = np.cumsum([0, *widths]).astype(np.int32)
        columns = tuple(own + first for own, first in zip(columns, firsts[:-1], strict=True))
        join = np.concatenate
        return cls._from(join(counts), join(rows), join(columns), row_count, firsts)

    @classmethod
    def _from(
        cls, counts: Array, rows: Array, columns: Array, row_count: int, firsts: Array
    ) -> "Tallies":
        from scipy.sparse import csr_array

        table = csr_array((counts, (rows, columns)), (row_count, firsts[-1]), np.float32)
        table.eliminate_zeros()
        frames = np.arange(len(firsts) - 1, dtype=np.int32).repeat(np.diff(firsts))
        return cls(table, firsts.astype(np.int64), frames, table.sum(axis=0).astype(np.float64))

    @property
    def nbytes(self) -> int:
        return int(self.counts.data.nbytes + self.counts.indices.nbytes)

    def grouped(self, groups: Labels, count: int) -> "Tallies":
        """The rows summed into `count` groups; a row whose group is -1 is left out."""
        from scipy.sparse import csr_array

        rows = np.flatnonzero(groups >= 0).astype(np.int32)
        ones = np.ones(len(rows), np.float32)
        sums = csr_array((ones, (groups[rows], rows)), (count, len(groups))) @ self.counts
        sums.sort_indices()
        return replace(self, counts=sums)

    def with_wholes(self, wholes: Labels) -> "Tallies":
        """As if each frame had a mask over each whole; `wholes` gives each row's, or -1.

        It takes the whole's unlabelled sightings, and those of masks that lie mostly inside it.
        """
        count = int(wholes.max(initial=-1)) + 1
        if not count:
            return self
        entries = self.counts.tocoo()
        firsts = self.firsts + count * np.arange(len(self.firsts))
        columns = entries.col + count * self.frames[entries.col]
        on = np.flatnonzero(wholes[entries.row] >= 0)
        whole, column = wholes[entries.row[on]], entries.col[on]
        frame = self.frames[column]
        inside = self.grouped(wholes, count).counts[whole, column] if len(on) else np.empty(0)
        taken = (column == self.firsts[frame]) | (2 * inside > self.areas[column])
        columns[on[taken]] = (firsts[frame + 1] - count + whole)[taken]
        return self._from(entries.data, entries.row, columns, len(wholes), firsts)

    def poll(self, pairs: Array, smooth: Flags) -> Poll:
        """On a `smooth` surface, a frame that leaves both groups unlabelled saw no border."""
        return Poll(*_poll(self._table, pairs, smooth * _BLANK_SAY), smooth)

    def votes(self, a: int, b: int, smooth: bool) -> tuple[Vote, ...]:
        """The frames behind `poll`, weightiest first."""
        ballots = np.empty((len(self.firsts), 5))
        used = _ballots(self._table, a, b, smooth * _BLANK_SAY, ballots)
        votes = [
            Vote(int(frame), alike >= 0.5, weight, (int(mask_a), int(mask_b)))
            for frame, alike, weight, mask_a, mask_b in ballots[:used].tolist()
        ]
        return tuple(sorted(votes, key=lambda vote: -vote.weight))

    def sums(self) -> tuple[Array, Array]:
        """Each group's sightings, and those of them that lie in a mask."""
        is_mask = np.arange(len(self.frames)) != self.firsts[self.frames]
        seen, labelled = (self.counts @ np.c_[np.ones(len(is_mask)), is_mask].astype(np.float32)).T
        return seen, labelled

    def by_mask(self) -> Any:
        """`counts` with one column a 2D mask, by id."""
        return self.counts[:, self._mask_columns]

    def holders(self) -> tuple[Labels, Array]:
        """For each mask, the group that holds most of it, and how much that is."""
        counts = self.by_mask().tocoo()
        holders, held = np.full(counts.shape[1], -1, np.int32), np.zeros(counts.shape[1])
        order = np.argsort(counts.data, kind="stable")
        holders[counts.col[order]], held[counts.col[order]] = counts.row[order], counts.data[order]
        return holders, held

    def agreement(self) -> Array:
        """For each group, its best IoU with a mask, averaged over the frames that see it."""
        return _agreement(self._table, self.areas, self.overlapping)

    @property
    def _mask_columns(self) -> Array:
        return np.delete(np.arange(len(self.frames)), self.firsts[:-1])

    @lazy
    def _table(self) -> "_Table":
        starts = self.counts.indptr.astype(np.int64)
        columns, counts = self.counts.indices.astype(np.int32, copy=False), self.counts.data
        peaks = _peaks(starts, columns, counts, self.frames)
        return _Table(starts, columns, counts, peaks, self.firsts, self.frames)


class _Table(NamedTuple):
    starts: Array
    columns: Indices
    counts: Array
    peaks: Array
    """The most of each group that any one frame sees."""
    firsts: Array
    frames: Indices


@kernel
def _peaks(starts: Array, columns: Indices, counts: Array, frames: Indices) -> Array:
    peaks = np.zeros(len(starts) - 1)
    for group in range(len(peaks)):
        frame, seen = -1, 0.0
        for i in range(starts[group], starts[group + 1]):
            if frames[columns[i]] != frame:
                frame, seen = frames[columns[i]], 0.0
            seen += counts[i]
            peaks[group] = max(peaks[group], seen)
    return peaks


@kernel
def _in_frame(
    table: _Table, start: int, stop: int, frame: int
) -> tuple[int, float, float, float, int]:
    """Of a group's entries from `start` in one frame: where they end, their sum, its labelled
    part, the labelled entries' sum of squares, and the mask that holds most."""
    seen = labelled = squares = most = 0.0
    mask, end = UNLABELLED, start
    while end < stop and table.columns[end] < table.firsts[frame + 1]:
        count, is_mask = table.counts[end], table.columns[end] > table.firsts[frame]
        seen += count
        if is_mask:
            labelled += count
            squares += count * count
        if count > most:
            most, mask = count, table.columns[end] - frame - 1 if is_mask else UNLABELLED
        end += 1
    return end, seen, labelled, squares, mask


@kernel
def _ballots(table: _Table, a: int, b: int, blank_say: float, ballots: Array) -> int:
    """Fills rows of (frame, likeness, weight, a's mask, b's mask), and counts them.

    Likeness is the cosine of the groups' histograms over the frame's masks. A frame weighs more
    the more it sees of both. Where both are unlabelled it votes for them, with `blank_say`.
    """
    columns, counts = table.columns, table.counts
    i, i_stop = table.starts[a], table.starts[a + 1]
    j, j_stop = table.starts[b], table.starts[b + 1]
    used = 0
    while i < i_stop and j < j_stop:
        frame, other = table.frames[columns[i]], table.frames[columns[j]]
        if frame < other:
            i += np.searchsorted(columns[i:i_stop], table.firsts[other])
            continue
        if other < frame:
            j += np.searchsorted(columns[j:j_stop], table.firsts[frame])
            continue
        i_end, seen_a, held_a, squares_a, mask_a = _in_frame(table, i, i_stop, frame)
        j_end, seen_b, held_b, squares_b, mask_b = _in_frame(table, j, j_stop, frame)
        dot = 0.0
        while i < i_end and j < j_end:
            left, right = columns[i], columns[j]
            if left == right and left > table.firsts[frame]:
                dot += counts[i] * counts[j]
            i += left <= right
            j += right <= left
        i, j = i_end, j_end
        share_a, share_b = held_a / seen_a, held_b / seen_b
        both = share_a * share_b
        neither = blank_say * (1 - share_a) * (1 - share_b)
        spoken = both + neither + _UNLABELLED_SAY * (share_a + share_b - 2 * both)
        if spoken > _LEAST_SAY:
            cosine = dot / np.sqrt(squares_a * squares_b) if dot else 0.0
            alike = (cosine * both + neither) / spoken
            visible = np.sqrt(seen_a / table.peaks[a] * seen_b / table.peaks[b])
            ballots[used, 0], ballots[used, 1], ballots[used, 2] = frame, alike, visible * spoken
            ballots[used, 3], ballots[used, 4] = mask_a, mask_b
            used += 1
    return used


@kernel
def _poll(table: _Table, pairs: Array, blank_says: Array) -> tuple[Array, Array, Array]:
    affinity = np.zeros(len(pairs))
    views_for, views_against = np.zeros(len(pairs), np.int32), np.zeros(len(pairs), np.int32)
    ballots = np.empty((len(table.firsts), 5))
    for pair in range(len(pairs)):
        total = 1e-12
        for row in range(
            _ballots(table, pairs[pair, 0], pairs[pair, 1], blank_says[pair], ballots)
        ):
            affinity[pair] += ballots[row, 1] * ballots[row, 2]
            total += ballots[row, 2]
            views_for[pair] += ballots[row, 1] >= 0.5
            views_against[pair] += ballots[row, 1] < 0.5
        affinity[pair] /= total
    return affinity, views_for, views_against


@kernel
def _agreement(table: _Table, areas: Array, overlapping: bool) -> Array:
    agreement = np.zeros(len(table.peaks))
    for group in range(len(agreement)):
        start, stop, total = table.starts[group], table.starts[group + 1], 1e-12
        while start < stop:
            frame = table.frames[table.columns[start]]
            end, seen, _, _, _ = _in_frame(table, start, stop, frame)
            seen, best = table.counts[start] if overlapping else seen, 0.0
            for i in range(start, end):
                column, count = table.columns[i], table.counts[i]
                if column > table.firsts[frame]:
                    best = max(best, count / (seen + areas[column] - count))
            agreement[group] += best * seen
            total += seen
            start = end
        agreement[group] /= total
    return agreement
