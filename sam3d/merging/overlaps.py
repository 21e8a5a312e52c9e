"""What a bidirectional merge counts on its points. No count depends on δ or on any join.

Points are counted by group. A group's points are known to share a label, so a mask's counts are
the sums of its groups'. A plain labelling is a grouping too.
"""

from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels
from sam3d.common.label_ops import count_pairs
from sam3d.common.parallel import kernel

SIZE, SEEN, GAINED = range(3)
"""A group's points on one side; those that have a match; and those that it inherits in its pass."""


class PassCounts(NamedTuple):
    """The counts of one pass, over G groups."""

    pairs: Array
    """Shape (P, 3). A source group, a target group, and their overlap σ."""
    sizes: Array
    """Shape (G, 3). On the source side: `SIZE`, `SEEN` and `GAINED`."""


class Overlaps(NamedTuple):
    """The counts of both passes: the right cloud is the source of the first."""

    first: PassCounts
    second: PassCounts


class Sides(NamedTuple):
    """The labels, or the groups, of a merge's left and right cloud, of shapes (L,) and (R,)."""

    left: Labels
    right: Labels


def count_overlaps(
    sides: Sides, left_matches: Indices, right_matches: Indices, first: int, count: int
) -> tuple[Overlaps, Sides]:
    """The counts, and both sides after each unlabelled point has taken its match's group.

    The sides' values lie among the `count` from `first` on. The counts number them from 0.
    """
    right, *one = _count_pass(sides.right, sides.left, right_matches, first, count)
    left, *two = _count_pass(sides.left, right, left_matches, first, count)
    return Overlaps(PassCounts(*one), PassCounts(*two)), Sides(left, right)


@kernel
def _count_pass(
    source: Labels, target: Labels, matches: Indices, first: int, count: int
) -> tuple[Labels, Array, Array]:
    matched = np.full(len(source), -1, np.int32)
    # Neighbours mostly repeat a group, and counters in turn do not have to wait for each other.
    counters = np.zeros(4 * (count + 1), np.int32)
    for i in range(len(source)):
        match = matches[i]
        if len(target):  # no branch on the match: its sign bits make the value -1
            matched[i] = target[np.uint64(max(match, 0))] | (match >> 31)
        counters[np.uint64(4 * max(source[i] - first + 1, 0) + 2 * (match >= 0) + (i & 1))] += 1
    pairs = count_pairs(source, matched, first, count)
    pairs[:, :2] -= first
    sizes = np.zeros((count, 3), np.int32)
    for group in range(count):
        at = 4 * group + 4
        sizes[group, SEEN] = counters[at + 2] + counters[at + 3]
        sizes[group, SIZE] = counters[at] + counters[at + 1] + sizes[group, SEEN]
    for i in range(len(source)):
        own, other = source[i], matched[i]
        if (own < 0) & (other >= 0):
            sizes[other - first, GAINED] += 1
        matched[i] = own if own >= 0 else other
    return matched, pairs, sizes
