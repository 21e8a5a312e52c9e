"""How much of each group of vertices lies in each 2D mask, and what that says of two groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Flags, Indices, Labels
from sam3d.common.memo import lazy
from sam3d.merging.decisions import Vote
from sam3d.refinement.affinity import (
    HistogramTable,
    cast_votes,
    find_peaks,
    mean_best_ious,
    poll_pairs,
)

_BLANK_WEIGHT = 0.7


class Poll(NamedTuple):
    """The frames' votes on N pairs of groups: the weighted mean, and how many voted each way."""

    affinity: Array
    views_for: Array
    views_against: Array
    smooth: Flags


class Columns(NamedTuple):
    """One frame's entries in a table of `MaskHistograms`, with its columns counted from 0."""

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
class MaskHistograms:
    """For each frame, how many visible vertices of each group lie in each 2D mask.

    Rows are groups. Each frame has a column for its unlabelled pixels, `firsts[frame]`, and then
    one for each of its masks.
    """

    counts: Any
    """A SciPy CSR array with sorted columns."""
    firsts: Array
    frames: Indices
    """Each column's frame."""
    areas: Array
    """Each column's sum over the whole scene."""
    overlapping: bool = False
    """The masks overlap, so a frame's first column counts all that it sees. These cannot vote."""

    @classmethod
    def of(cls, frames: Sequence[Columns], row_count: int) -> "MaskHistograms":
        counts, rows, columns, widths = zip(*frames, strict=True)
        firsts = np.cumsum([0, *widths]).astype(np.int32)
        columns = tuple(own + first for own, first in zip(columns, firsts[:-1], strict=True))
        join = np.concatenate
        return cls._from(join(counts), join(rows), join(columns), row_count, firsts)

    @classmethod
    def _from(
        cls, counts: Array, rows: Array, columns: Array, row_count: int, firsts: Array
    ) -> "MaskHistograms":
        from scipy.sparse import csr_array

        table = csr_array((counts, (rows, columns)), (row_count, firsts[-1]), np.float32)
        table.eliminate_zeros()
        frames = np.arange(len(firsts) - 1, dtype=np.int32).repeat(np.diff(firsts))
        return cls(table, firsts.astype(np.int64), frames, table.sum(axis=0).astype(np.float64))

    @property
    def nbytes(self) -> int:
        return int(self.counts.data.nbytes + self.counts.indices.nbytes)

    def grouped(self, groups: Labels, count: int) -> "MaskHistograms":
        """The rows summed into `count` groups; a row whose group is -1 is left out."""
        from scipy.sparse import csr_array

        rows = np.flatnonzero(groups >= 0).astype(np.int32)
        ones = np.ones(len(rows), np.float32)
        sums = csr_array((ones, (groups[rows], rows)), (count, len(groups))) @ self.counts
        sums.sort_indices()
        return replace(self, counts=sums)

    def with_regions(self, regions: Labels) -> "MaskHistograms":
        """As if each frame had a mask over each region; `regions` gives each row's, or -1.

        It takes the region's unlabelled counts, and those of masks that lie mostly inside it.
        """
        count = int(regions.max(initial=-1)) + 1
        if not count:
            return self
        entries = self.counts.tocoo()
        firsts = self.firsts + count * np.arange(len(self.firsts))
        columns = entries.col + count * self.frames[entries.col]
        on = np.flatnonzero(regions[entries.row] >= 0)
        region, column = regions[entries.row[on]], entries.col[on]
        frame = self.frames[column]
        inside = self.grouped(regions, count).counts[region, column] if len(on) else np.empty(0)
        taken = (column == self.firsts[frame]) | (2 * inside > self.areas[column])
        columns[on[taken]] = (firsts[frame + 1] - count + region)[taken]
        return self._from(entries.data, entries.row, columns, len(regions), firsts)

    def poll(self, pairs: Array, smooth: Flags) -> Poll:
        """On a `smooth` surface, a frame that leaves both groups unlabelled saw no border."""
        return Poll(*poll_pairs(self._table, pairs, smooth * _BLANK_WEIGHT), smooth)

    def votes(self, a: int, b: int, smooth: bool) -> tuple[Vote, ...]:
        """The frames behind `poll`, weightiest first."""
        vote_rows = np.empty((len(self.firsts), 5))
        used = cast_votes(self._table, a, b, smooth * _BLANK_WEIGHT, vote_rows)
        votes = [
            Vote(int(frame), alike >= 0.5, weight, (int(mask_a), int(mask_b)))
            for frame, alike, weight, mask_a, mask_b in vote_rows[:used].tolist()
        ]
        return tuple(sorted(votes, key=lambda vote: -vote.weight))

    def sums(self) -> tuple[Array, Array]:
        """Each group's visible vertices, summed over frames, and those of them in a mask."""
        is_mask = np.arange(len(self.frames)) != self.firsts[self.frames]
        seen, labelled = (self.counts @ np.c_[np.ones(len(is_mask)), is_mask].astype(np.float32)).T
        return seen, labelled

    def by_mask(self) -> Any:
        """`counts` with one column per 2D mask, by id."""
        return self.counts[:, np.delete(np.arange(len(self.frames)), self.firsts[:-1])]

    def holders(self) -> tuple[Labels, Array]:
        """For each mask, the group that holds most of it, and how much that is."""
        counts = self.by_mask().tocoo()
        holders, held = np.full(counts.shape[1], -1, np.int32), np.zeros(counts.shape[1])
        order = np.argsort(counts.data, kind="stable")
        holders[counts.col[order]], held[counts.col[order]] = counts.row[order], counts.data[order]
        return holders, held

    def agreement(self) -> Array:
        """For each group, its best IoU with a mask, averaged over the frames that see it."""
        return mean_best_ious(self._table, self.areas, self.overlapping)

    @lazy
    def _table(self) -> HistogramTable:
        starts = self.counts.indptr.astype(np.int64)
        columns, counts = self.counts.indices.astype(np.int32, copy=False), self.counts.data
        peaks = find_peaks(starts, columns, counts, self.frames)
        return HistogramTable(starts, columns, counts, peaks, self.firsts, self.frames)
