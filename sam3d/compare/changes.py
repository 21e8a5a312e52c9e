"""What differs between two labellings of the same points."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Labels, Points
from sam3d.errors import Sam3dError
from sam3d.scoring.sizes import small_ids


class Change(IntEnum):
    """What became of a point from labelling A to labelling B.

    The points that have the same instance in A and the same in B form a *piece*. A point's change
    depends on whether its piece is the largest of its instance in A, and in B. Ties go to the
    smaller id.
    """

    NONE = -1
    """Unlabelled in both, or void."""
    SAME = 0
    """Its piece is the largest of both its instances."""
    SPLIT = 1
    """The largest only in B: it left the bulk of its instance, and forms a new one."""
    JOINED = 2
    """The largest only in A: it went with the bulk of its instance into a larger one."""
    MOVED = 3
    """The largest in neither: it left the bulk of its instance for another."""
    GAINED = 4
    """Only B labels it."""
    LOST = 5
    """Only A labels it."""


@dataclass(frozen=True, eq=False)
class Difference:
    """How two labellings of N points differ, point by point."""

    changes: Labels
    """(N,): a `Change` for each point."""
    pieces: Labels
    """(N,): an id that points share if they share their instance in both labellings."""

    def share(self, change: Change) -> float:
        """The share with this change, from 0 to 1, of the points that either side labels."""
        compared = int(np.count_nonzero(self.changes != Change.NONE))
        return int(np.count_nonzero(self.changes == change)) / max(compared, 1)


def difference(a: Labels, b: Labels, void: Flags | None = None) -> Difference:
    """Compare two (N,) labellings, whatever their ids. Points flagged `void` are left out."""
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
    is_most_of_a, is_most_of_b = _is_largest(in_a, shared), _is_largest(in_b, shared)
    changes = np.select(
        [keys == 0, in_a == 0, in_b == 0, is_most_of_a & is_most_of_b, is_most_of_b, is_most_of_a],
        [Change.NONE, Change.GAINED, Change.LOST, Change.SAME, Change.SPLIT, Change.JOINED],
        Change.MOVED,
    )
    return Difference(changes.astype(np.int32)[pieces], pieces.astype(np.int32))


def resample(labels: Labels, points: Points, onto: Points, radius_m: float) -> Labels:
    """Carry (N,) labels from N×3 `points` to M×3 `onto`, by nearest point within `radius_m`."""
    from scipy.spatial import KDTree

    nearest = KDTree(points, balanced_tree=False).query(onto, distance_upper_bound=radius_m)[1]
    return np.asarray(np.append(labels, UNLABELLED)[nearest], np.int32)


def _is_largest(groups: Array, sizes: Array) -> Flags:
    """Flags the first of the largest rows of each group."""
    order = np.lexsort((-sizes, groups))
    flags = np.zeros(len(groups), np.bool_)
    flags[order[np.diff(groups[order], prepend=-1) > 0]] = True
    return flags
