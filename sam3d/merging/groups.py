"""Groups of points that share a label whatever δ is, so that a new δ need not visit the points.

Which 2D mask a point's label descends from is settled by geometry: by inheritance, and by which
point of a cell is heavier. Only a tie in weight depends on the joins, since the smaller label wins
it. A group is therefore a 2D mask's descendants, or the cells in which two groups tied.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels
from sam3d.common.label_ops import look_up
from sam3d.common.parallel import THREADS, kernel, parallel_map
from sam3d.merging.grid import EQUAL, LEFT_ONLY, RIGHT_HEAVIER, RIGHT_ONLY
from sam3d.merging.overlaps import Overlaps, PassCounts, Sides, count_overlaps


@dataclass(frozen=True, eq=False)
class Correspondences:
    """The matches between two sibling clouds, and how they are pooled into their parent."""

    left_matches: Indices
    """Shape (L,). Each left point's match among the right points, or NO_MATCH."""
    right_matches: Indices
    """Shape (R,), the other way round."""
    contents: Array
    """Shape (N,). Which side each cell of the pooled union holds: `grid.LEFT_ONLY` and so on."""


class NodeGroups(NamedTuple):
    """The groups of one node's points."""

    of_point: Labels
    """Shape (N,). One of the `size` numbers from `first` on, or UNLABELLED."""
    first: int
    size: int


@dataclass(frozen=True, eq=False)
class LevelGroups:
    """The groups of one level of the tree. Its nodes' groups are numbered in one sequence."""

    nodes: Sequence[NodeGroups]
    starts: Sequence[int]
    """Where each node's groups start in that sequence."""
    parents: Array
    """Shape (G, 2). Two groups of the level below, whose smaller label each group takes."""
    overlaps: Overlaps
    """Between the groups of the level below."""

    def point_labels(self, position: int, group_labels: Labels) -> Labels:
        """The labels of one node's points, given the (G,) labels of the level's groups."""
        node, start = self.nodes[position], self.starts[position]
        return look_up(group_labels[start : start + node.size], node.of_point, node.first)


def group_level(
    below: Sequence[NodeGroups], correspondences: Sequence[Correspondences | None]
) -> LevelGroups:
    """A level's groups, from those of the level below. A node that moves up alone has None."""
    offsets = np.cumsum([0, *(node.size for node in below)], dtype=np.int32)

    def group(position: int) -> tuple[NodeGroups, Array, Overlaps]:
        left, offset = below[2 * position], offsets[2 * position]
        if not (matched := correspondences[position]):
            itself = np.arange(offset, offset + left.size, dtype=np.int32)
            nothing = PassCounts(np.empty((0, 3), np.int32), np.zeros((left.size, 3), np.int32))
            return left, np.column_stack([itself, itself]), Overlaps(nothing, nothing)
        right = below[2 * position + 1]
        first, count = left.first, left.size + right.size
        sides = Sides(left.of_point, _shifted(right.of_point, first + left.size - right.first))
        overlaps, filled = count_overlaps(
            sides, matched.left_matches, matched.right_matches, first, count
        )
        pooled, parents = _pool(matched.contents, *filled, first, count)
        for counts in overlaps:
            counts.pairs[:, :2] += offset
        return NodeGroups(pooled, 0, len(parents)), parents + offset, overlaps

    batches = np.array_split(np.arange(len(correspondences)), 4 * THREADS)
    done = parallel_map(lambda batch: [*map(group, batch.tolist())], filter(len, batches))
    nodes, parents, overlaps = zip(*(one for batch in done for one in batch), strict=True)
    first, second = (
        PassCounts(*map(np.concatenate, zip(*counts, strict=True)))
        for counts in zip(*overlaps, strict=True)
    )
    starts = np.cumsum([0, *(node.size for node in nodes)]).tolist()
    return LevelGroups(nodes, starts, np.concatenate(parents), Overlaps(first, second))


@kernel
def _shifted(groups: Labels, by: int) -> Labels:
    if by == 0:
        return groups
    moved = np.empty_like(groups)
    for i in range(len(groups)):
        moved[i] = (groups[i] + by) | (groups[i] >> 31)
    return moved


@kernel
def _pool(
    contents: Array, left: Labels, right: Labels, first: int, count: int
) -> tuple[Labels, Array]:
    """Each cell's group, which is the heavier labelled point's, and the new groups' parents."""
    pooled = np.empty(len(contents), np.int32)
    groups = np.empty((count + min(len(left), len(right)), 3), np.int32)  # a, b, a's previous tie
    plain, latest_tie = np.full(count + 1, -2, np.int32), np.full(count, -1, np.int32)
    plain[0] = -1
    i = j = used = 0
    for cell in range(len(contents)):
        content = contents[cell]
        if content == LEFT_ONLY:
            winner = left[np.uint32(i)]
            i += 1
        elif content == RIGHT_ONLY:
            winner = right[np.uint32(j)]
            j += 1
        else:
            a, b = left[np.uint32(i)], right[np.uint32(j)]
            i += 1
            j += 1
            if (content == EQUAL) & ((a | b) >= 0) & (a != b):
                a, b = a - first, b - first
                tie = latest_tie[a]
                while tie >= 0 and groups[tie, 1] != b:
                    tie = groups[tie, 2]
                if tie < 0:
                    groups[used, 0], groups[used, 1], groups[used, 2] = a, b, latest_tie[a]
                    tie = latest_tie[a] = used
                    used += 1
                pooled[cell] = tie
                continue
            winner = b if (a < 0) | ((b >= 0) & (content == RIGHT_HEAVIER)) else a
        slot = np.uint64(max(winner - first + 1, 0))
        if plain[slot] == -2:
            groups[used, 0] = groups[used, 1] = winner - first
            plain[slot] = used
            used += 1
        pooled[cell] = plain[slot]
    return pooled, groups[:used, :2].copy()
