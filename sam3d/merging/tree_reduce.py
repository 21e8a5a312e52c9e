"""Step 4's shape: neighbours pair up in frame order, and an odd one out moves up alone."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self, TypeVar

from sam3d.common.parallel import THREADS, parallel_map

T = TypeVar("T")


class _Branching(Protocol):
    @property
    def children(self) -> Sequence[Self]: ...


N = TypeVar("N", bound=_Branching)


def fold_tree(count: int, leaf: Callable[[int], T], parent: Callable[[int, int, list[T]], T]) -> T:
    """The root over `count` leaves. `parent` is given its level, its index and its children.

    Subtrees run depth first, side by side, so that few intermediate values are alive at once.
    """

    def subtree(level: int, index: int) -> T:
        if level == 0:
            return leaf(index)
        below = [i for i in (2 * index, 2 * index + 1) if i << level - 1 < count]
        return parent(level, index, [subtree(level - 1, i) for i in below])

    def row_above(level: int, row: list[T]) -> list[T]:
        indices = range((len(row) + 1) // 2)
        return parallel_map(lambda i: parent(level, i, row[2 * i : 2 * i + 2]), indices)

    height = (count - 1).bit_length()
    split = max(height - (2 * THREADS).bit_length(), 0)
    row = parallel_map(lambda i: subtree(split, i), range(((count - 1) >> split) + 1))
    for level in range(split + 1, height + 1):
        row = row_above(level, row)
    return row[0]


def levels_of(root: N) -> tuple[tuple[N, ...], ...]:
    """The nodes under `root`, level by level from the leaves up."""
    levels: list[tuple[N, ...]] = [(root,)]
    while levels[-1][0].children:
        levels.append(tuple(child for node in levels[-1] for child in node.children))
    return tuple(reversed(levels))
