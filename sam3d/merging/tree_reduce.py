"""Computing a value for every node of the merge tree, from the frames up."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self, TypeVar

from sam3d.common.parallel import THREADS, parallel_map
from sam3d.merging.shape import Site, TreeShape

T = TypeVar("T")


class _Branching(Protocol):
    @property
    def children(self) -> Sequence[Self]: ...


N = TypeVar("N", bound=_Branching)


def reduce_tree(
    shape: TreeShape, leaf: Callable[[int], T], parent: Callable[[Site, list[T]], T]
) -> T:
    """The root's value, from a value per frame and a way to combine the values of children.

    Subtrees run depth first, in parallel, so that few intermediate values are alive at once.
    """

    def subtree(site: Site) -> T:
        if site.level == 0:
            return leaf(site.position)
        return parent(site, [subtree(child) for child in shape.children(site)])

    def row_above(level: int, row: list[T]) -> list[T]:
        return parallel_map(
            lambda site: parent(site, [row[child.position] for child in shape.children(site)]),
            shape.sites(level),
        )

    height = shape.root.level
    split = max(height - (2 * THREADS).bit_length(), 0)  # leaves a few subtrees per thread
    row = parallel_map(subtree, shape.sites(split))
    for level in range(split + 1, height + 1):
        row = row_above(level, row)
    return row[0]


def levels_of(root: N) -> tuple[tuple[N, ...], ...]:
    """The nodes under `root`, level by level from the leaves up."""
    levels: list[tuple[N, ...]] = [(root,)]
    while levels[-1][0].children:
        levels.append(tuple(child for node in levels[-1] for child in node.children))
    return tuple(reversed(levels))
