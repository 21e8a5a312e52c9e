"""The ratios that δ can be tested against: the paper's, IoU and co-visible overlap."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sam3d.common.arrays import Array
from sam3d.criteria import BUILT_IN
from sam3d.merging import decisions as column

_IN_TABLE = {
    "overlap": column.OVERLAP,
    "source_size": column.SOURCE_SIZE,
    "target_size": column.TARGET_SIZE,
    "source_seen": column.SOURCE_SEEN,
    "target_seen": column.TARGET_SEEN,
    "source": column.SOURCE,
    "target": column.TARGET,
    "direction": column.DIRECTION,
}
PAIR_COLUMNS = (*_IN_TABLE, "level", "node")


class Pairs:
    """The pairs of overlapping masks in one pass, over all the merges of one level of the tree.

    Each of `PAIR_COLUMNS` is an int64 array of shape (N,), as an attribute or by `pairs[name]`.
    They are copies, so a criterion may change them.
    """

    overlap: Array
    """σ: the source mask's points whose match carries the target mask."""
    source_size: Array
    target_size: Array
    source_seen: Array
    """The source mask's points that have a match: those that both clouds saw."""
    target_seen: Array
    source: Array
    """The source mask's id. Rows are sorted by it, and then by the target's."""
    target: Array
    direction: Array
    level: Array
    node: Array

    def __init__(self, table: Array, level: int, node_of: Callable[[Array], Array]) -> None:
        """`node_of` gives the position along the level of the node that holds each mask id."""
        self._table, self._level, self._node_of = table, level, node_of

    def __len__(self) -> int:
        return len(self._table)

    def __getattr__(self, name: str) -> Array:
        values: Array
        if name in _IN_TABLE:
            values = self._table[:, _IN_TABLE[name]]
        elif name == "level":
            values = np.full(len(self), self._level)
        elif name == "node":
            values = self._node_of(self._table[:, column.SOURCE])
        else:
            raise AttributeError(f"the pairs have no {name!r}, only {', '.join(PAIR_COLUMNS)}")
        values = vars(self)[name] = values.astype(np.int64)
        return values

    def __getitem__(self, name: str) -> Array:
        return np.asarray(getattr(self, name))

    def fresh(self) -> "Pairs":
        """The same pairs, without any change that a criterion made."""
        return Pairs(self._table, self._level, self._node_of)


class Counts(Protocol):
    """The numbers of one pair, as a decision has them."""

    @property
    def overlap(self) -> int: ...
    @property
    def source_size(self) -> int: ...
    @property
    def target_size(self) -> int: ...
    @property
    def source_seen(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Ratio:
    """A ratio that δ is tested against, with the words for it. All of them are plain text."""

    label: str
    meaning: str
    """A noun phrase, such as "σ over the size of the smaller mask"."""
    formula: str
    """A format string, in which `p` is one pair's `Counts`."""
    of: Callable[[Pairs], Array]
    """Shape (N,), float64 and finite."""

    def arithmetic(self, pair: Counts) -> str:
        """The formula with one pair's numbers, such as "5 / min(61, 2)"."""
        return self.formula.format(p=pair)


def overlap_ratio(overlap: Any, source_size: Any, target_size: Any) -> Any:
    """The paper's ratio: σ over the size of the smaller mask, for numbers or arrays of them."""
    return overlap / np.maximum(np.minimum(source_size, target_size), 1)


RATIOS = {
    "paper": Ratio(
        BUILT_IN["paper"],
        "σ over the size of the smaller mask",
        "{p.overlap} / min({p.source_size}, {p.target_size})",
        lambda p: overlap_ratio(p.overlap, p.source_size, p.target_size),
    ),
    "iou": Ratio(
        BUILT_IN["iou"],
        "σ over the size of the two masks' union",
        "{p.overlap} / ({p.source_size} + {p.target_size} − {p.overlap})",
        lambda p: p.overlap / (p.source_size + p.target_size - p.overlap),
    ),
    "covisible": Ratio(
        BUILT_IN["covisible"],
        "σ over the source mask's points that both clouds saw",
        "{p.overlap} / {p.source_seen} co-visible",
        lambda p: p.overlap / p.source_seen,
    ),
}
