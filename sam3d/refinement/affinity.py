"""The loops behind `MaskHistograms`: the frames' votes on two groups, and IoUs with masks."""

from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Indices
from sam3d.common.parallel import kernel

_UNLABELLED_WEIGHT = 0.5
"""A mask that stops short of unlabelled surface speaks against a join, but less than two do."""
_LEAST_WEIGHT = 0.05


class HistogramTable(NamedTuple):
    """`MaskHistograms` as plain arrays, for kernels: a CSR table of groups by columns."""

    starts: Array
    columns: Indices
    counts: Array
    peaks: Array
    """The most of each group that any one frame sees."""
    firsts: Array
    frames: Indices


@kernel
def find_peaks(starts: Array, columns: Indices, counts: Array, frames: Indices) -> Array:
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
    table: HistogramTable, start: int, stop: int, frame: int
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
def cast_votes(table: HistogramTable, a: int, b: int, blank_weight: float, vote_rows: Array) -> int:
    """Fills rows of (frame, likeness, weight, a's mask, b's mask), and counts them.

    Likeness is the cosine of the groups' histograms over the frame's masks. A frame weighs more
    the more it sees of both. Where both are unlabelled it votes for them, with `blank_weight`.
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
        neither = blank_weight * (1 - share_a) * (1 - share_b)
        spoken = both + neither + _UNLABELLED_WEIGHT * (share_a + share_b - 2 * both)
        if spoken > _LEAST_WEIGHT:
            cosine = dot / np.sqrt(squares_a * squares_b) if dot else 0.0
            alike = (cosine * both + neither) / spoken
            visible = np.sqrt(seen_a / table.peaks[a] * seen_b / table.peaks[b])
            vote_rows[used, 0], vote_rows[used, 1], vote_rows[used, 2] = (
                frame,
                alike,
                visible * spoken,
            )
            vote_rows[used, 3], vote_rows[used, 4] = mask_a, mask_b
            used += 1
    return used


@kernel
def poll_pairs(
    table: HistogramTable, pairs: Array, blank_weights: Array
) -> tuple[Array, Array, Array]:
    affinity = np.zeros(len(pairs))
    views_for, views_against = np.zeros(len(pairs), np.int32), np.zeros(len(pairs), np.int32)
    vote_rows = np.empty((len(table.firsts), 5))
    for pair in range(len(pairs)):
        total = 1e-12
        for row in range(
            cast_votes(table, pairs[pair, 0], pairs[pair, 1], blank_weights[pair], vote_rows)
        ):
            affinity[pair] += vote_rows[row, 1] * vote_rows[row, 2]
            total += vote_rows[row, 2]
            views_for[pair] += vote_rows[row, 1] >= 0.5
            views_against[pair] += vote_rows[row, 1] < 0.5
        affinity[pair] /= total
    return affinity, views_for, views_against


@kernel
def mean_best_ious(table: HistogramTable, areas: Array, overlapping: bool) -> Array:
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
