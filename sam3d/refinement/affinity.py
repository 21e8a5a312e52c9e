"""How much of each group of vertices lies in each 2D mask, and what that says of two groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels
from sam3d.common.parallel import kernel
from sam3d.refinement import constants

AFFINITY, SHARED, VIEWS, VIEWS_FOR, VIEWS_AGAINST = range(5)
"""The columns of `MaskHistograms.poll`."""


class FrameCounts(NamedTuple):
    """One frame's columns of `MaskHistograms`, as entries of a sparse table."""

    counts: Array
    rows: Indices
    columns: Indices
    width: int

    @classmethod
    def of(cls, rows: Indices, seen: Array, by_mask: Array) -> "FrameCounts":
        """From what the frame sees of these N rows, (N,), and their counts by mask, (M, N)."""
        table = np.vstack([seen.astype(np.float32), by_mask], dtype=np.float32)
        columns, slots = np.nonzero(table)
        return cls(table[columns, slots], rows[slots], columns.astype(np.int32), len(table))


class _Table(NamedTuple):
    starts: Array
    columns: Indices
    counts: Array
    frames: Indices
    areas: Array


@dataclass(frozen=True, eq=False)
class MaskHistograms:
    """For each frame, how many visible vertices of each group lie in each 2D mask.

    Rows are groups. Each frame has a column for all that it sees, `firsts[frame]`, and then one
    for each of its masks, which may overlap.
    """

    counts: Any
    """A SciPy CSR array with sorted columns."""
    firsts: Array
    frames: Indices
    """Each column's frame."""
    areas: Array
    """Each column's sum over the whole scene."""

    @classmethod
    def of(cls, frames: Sequence[FrameCounts], row_count: int) -> "MaskHistograms":
        from scipy.sparse import csr_array

        counts, rows, columns, widths = zip(*frames, strict=True)
        firsts = np.cumsum([0, *widths], dtype=np.int32)
        columns = tuple(own + first for own, first in zip(columns, firsts[:-1], strict=True))
        places = np.concatenate(rows), np.concatenate(columns)
        table = csr_array((np.concatenate(counts), places), (row_count, firsts[-1]), np.float32)
        owners = np.arange(len(widths), dtype=np.int32).repeat(widths)
        return cls(table, firsts, owners, table.sum(axis=0).astype(np.float64))

    @property
    def nbytes(self) -> int:
        return int(self.counts.data.nbytes + self.counts.indices.nbytes)

    def grouped(self, groups: Labels, count: int) -> "MaskHistograms":
        """The rows summed into `count` groups; a row whose group is -1 is left out."""
        sums = summing(groups, count) @ self.counts
        sums.sort_indices()
        return replace(self, counts=sums)

    def by_mask(self) -> Any:
        """`counts` with one column per 2D mask."""
        return self.counts[:, np.delete(np.arange(len(self.frames)), self.firsts[:-1])]

    def poll(self, pairs: Array, sizes: Array) -> Array:
        """(N, 5) for pairs of groups: the views' vote, their weight, and how many lean each way.

        The affinity is the geometric mean of two votes, both averaged over the views. `SHARED` is
        the share of the masks on either group that hold both. The other is how well one mask
        outlines their union, which is what unites a seat and a backrest.
        """
        return _poll(self._table, pairs, sizes, constants.EVEN_AFFINITY)

    def votes(self, a: int, b: int, sizes: Array) -> list[tuple[int, bool, float]]:
        """The frames behind `poll`: each one, whether it is for the join, and its weight."""
        rows = np.empty((len(self.firsts), 4))
        used = _cast_votes(self._table, a, b, sizes, rows)
        even = constants.EVEN_AFFINITY
        return [
            (int(frame), shared * outline >= even * even, weight)
            for frame, shared, outline, weight in rows[:used].tolist()
        ]

    def outlines(self, groups: Array, doubts: Array) -> Array:
        """For these groups, the best IoU with a mask, averaged over the frames that see them.

        Each one's mean also counts `doubts` vertices at an IoU of 0.
        """
        return _outlines(self._table, groups, doubts)

    @property
    def _table(self) -> _Table:
        table = self.counts
        starts, columns = table.indptr.astype(np.int64), table.indices.astype(np.int32, copy=False)
        return _Table(starts, columns, table.data, self.frames, self.areas)


def summing(groups: Array, count: int) -> Any:
    """The sparse matrix that sums rows into `count` groups, without those whose group is -1."""
    from scipy.sparse import csr_array

    rows = np.flatnonzero(groups >= 0).astype(np.int32)
    ones = np.ones(len(rows), np.float32)
    return csr_array((ones, (groups[rows].astype(np.int32), rows)), (count, len(groups)))


@kernel
def _cast_votes(table: _Table, a: int, b: int, sizes: Array, rows: Array) -> int:
    """Fills rows of (frame, shared masks, the union's outline, weight), and counts them."""
    columns, counts, frames = table.columns, table.counts, table.frames
    i, i_stop = table.starts[a], table.starts[a + 1]
    j, j_stop = table.starts[b], table.starts[b + 1]
    used, past = 0, len(frames)
    while i < i_stop and j < j_stop:
        if columns[i] < columns[j]:
            i += np.searchsorted(columns[i:i_stop], columns[j])
            continue
        if columns[j] < columns[i]:
            j += np.searchsorted(columns[j:j_stop], columns[i])
            continue
        frame, seen_a, seen_b = frames[columns[i]], counts[i], counts[j]
        both = either = outline = 0.0
        i, j = i + 1, j + 1
        while True:
            left = columns[i] if i < i_stop else past
            right = columns[j] if j < j_stop else past
            mask = min(left, right)
            if mask == past or frames[mask] != frame:
                break
            in_a, in_b = counts[i] if left == mask else 0, counts[j] if right == mask else 0
            i, j = i + (left == mask), j + (right == mask)
            least = min(in_a / seen_a, in_b / seen_b)
            both, either = both + least, either + max(in_a / seen_a, in_b / seen_b)
            if least > outline:
                inside = in_a + in_b
                iou = inside / (seen_a + seen_b + table.areas[mask] - inside)
                outline = max(outline, least * iou)
        if either > 0:
            # A frame weighs more the more it sees of both, and the more of them its masks cover.
            weight = np.sqrt(seen_a / sizes[a] * seen_b / sizes[b]) * min((both + either) / 2, 1)
            rows[used, 0], rows[used, 1] = frame, both / either
            rows[used, 2], rows[used, 3] = outline, weight
            used += 1
    return used


@kernel
def _poll(table: _Table, pairs: Array, sizes: Array, even: float) -> Array:
    polls = np.zeros((len(pairs), 5))
    rows = np.empty((table.frames[-1] + 1, 4))
    for pair in range(len(pairs)):
        shared = squares = views = 0.0
        for row in range(_cast_votes(table, pairs[pair, 0], pairs[pair, 1], sizes, rows)):
            share, outline, weight = rows[row, 1], rows[row, 2], rows[row, 3]
            shared += weight * share
            squares += weight * outline * outline  # one view of the whole counts for much
            views += weight
            polls[pair, VIEWS_FOR if share * outline >= even * even else VIEWS_AGAINST] += 1
        if views:
            polls[pair, SHARED] = shared / views
            polls[pair, AFFINITY] = np.sqrt(shared / views * np.sqrt(squares / views))
        polls[pair, VIEWS] = views
    return polls


@kernel
def _outlines(table: _Table, groups: Array, doubts: Array) -> Array:
    outlines = np.zeros(len(groups))
    for row in range(len(groups)):
        i, stop = table.starts[groups[row]], table.starts[groups[row] + 1]
        total = doubts[row] + 1e-12
        while i < stop:
            frame, seen, best = table.frames[table.columns[i]], table.counts[i], 0.0
            i += 1
            while i < stop and table.frames[table.columns[i]] == frame:
                count = table.counts[i]
                best = max(best, count / (seen + table.areas[table.columns[i]] - count))
                i += 1
            outlines[row] += best * seen
            total += seen
        outlines[row] /= total
    return outlines
