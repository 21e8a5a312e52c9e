"""What differs between two labellings of the same points."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Labels, Points
from sam3d.errors import Sam3dError
from sam3d.scoring.sizes import small_ids


class Change(IntEnum):
    """What became of a point from A to B.

    An instance of A has an heir, the instance of B that holds most of it. An instance of B has a
    forebear, the instance of A that gave it most. Ties go to the smaller id.
    """

    NONE = -1
    """Unlabelled in both, or void."""
    SAME = 0
    """Its two instances are each other's heir and forebear."""
    SPLIT = 1
    """It left the bulk of its instance, for one made mostly of such points."""
    JOINED = 2
    """It went, with the bulk of its instance, into a larger one."""
    MOVED = 3
    """It left the bulk of its instance, for one made mostly of another."""
    GAINED = 4
    """Only B labels it."""
    LOST = 5
    """Only A labels it."""


@dataclass(frozen=True, eq=False)
class Difference:
    changes: Labels
    """A `Change` for each point."""
    pieces: Labels
    """An id that points share if they share their instance in both labellings."""

    def share(self, change: Change) -> float:
        """Of the points that either side labels, from 0 to 1."""
        compared = int(np.count_nonzero(self.changes != Change.NONE))
        return int(np.count_nonzero(self.changes == change)) / max(compared, 1)


def difference(a: Labels, b: Labels, void: Flags | None = None) -> Difference:
    """Compare two labellings of the same points, whatever their ids. `void` points are left out."""
    if a.ndim != 1 or a.shape != b.shape:
        raise Sam3dError(
            f"The labellings have shapes {a.shape} and {b.shape}. "
            "Both need one id for each vertex of the same mesh."
        )
    skipped = False if void is None else void
    in_a, in_b = (np.where(skipped | (ids < 0), 0, small_ids(ids) + 1) for ids in (a, b))
    keys, pieces, sizes = np.unique(
        in_a.astype(np.int64) << 32 | in_b, return_inverse=True, return_counts=True
    )
    in_a, in_b = keys >> 32, keys & 0xFFFFFFFF
    shared = np.where((in_a > 0) & (in_b > 0), sizes, 0)
    is_heir, is_forebear = _is_largest(in_a, shared), _is_largest(in_b, shared)
    changes = np.select(
        [keys == 0, in_a == 0, in_b == 0, is_heir & is_forebear, is_forebear, is_heir],
        [Change.NONE, Change.GAINED, Change.LOST, Change.SAME, Change.SPLIT, Change.JOINED],
        Change.MOVED,
    )
    return Difference(changes.astype(np.int32)[pieces], pieces.astype(np.int32))


def resample(labels: Labels, points: Points, onto: Points, radius_m: float) -> Labels:
    """For each of `onto`, the label of the nearest of `points`; unlabelled beyond `radius_m`."""
    from scipy.spatial import KDTree

    nearest = KDTree(points, balanced_tree=False).query(onto, distance_upper_bound=radius_m)[1]
    return np.asarray(np.append(labels, UNLABELLED)[nearest], np.int32)


def _is_largest(groups: Array, sizes: Array) -> Flags:
    """Flags the first of the largest rows of each group."""
    order = np.lexsort((-sizes, groups))
    flags = np.zeros(len(groups), np.bool_)
    flags[order[np.diff(groups[order], prepend=-1) > 0]] = True
    return flags
