"""A partition of the scene's vertices, with what the views say of each part."""

from dataclasses import dataclass, replace

import numpy as np

from sam3d.common.arrays import Array, Labels
from sam3d.refinement.mask_histograms import MaskHistograms


@dataclass(frozen=True, eq=False)
class Parts:
    """A partition of the scene's vertices into patches, superpoints or groups, with their sums.

    An id may be unused, with size 0.
    """

    sizes: Array
    normals: Array
    """The sum of each part's vertex normals: as long as its size if it is flat."""
    printed: Array
    """How many of each part's vertices lie on a print."""
    histograms: MaskHistograms
    pairs: Array
    """Neighbouring parts, N×2 with the smaller id first."""
    borders: Array
    """How many of the surface's edges run between each pair; 0 across a gap."""

    @property
    def perimeters(self) -> Array:
        """Each part's edges to other parts, and at least 1."""
        return np.bincount(self.pairs.ravel(), self.borders.repeat(2), len(self.sizes)).clip(1)

    def larger_first(self, pairs: Array) -> Array:
        sizes = self.sizes[pairs]
        return np.where(sizes[:, :1] >= sizes[:, 1:], pairs, pairs[:, ::-1]).astype(np.int64)

    def grouped(self, groups: Labels, count: int) -> "Parts":
        return Parts(
            np.bincount(groups, self.sizes, count).astype(np.int64),
            sum_rows(self.normals, groups, count),
            np.bincount(groups, self.printed, count),
            self.histograms.grouped(groups, count),
            *sum_pairs(groups[self.pairs], self.borders),
        )

    def bridged(self, gaps: Array) -> "Parts":
        """With these pairs as neighbours too."""
        gaps = gaps[self.sizes[gaps].all(axis=1)]
        pairs, borders = sum_pairs(
            np.r_[self.pairs, gaps], np.r_[self.borders, np.zeros(len(gaps))]
        )
        return replace(self, pairs=pairs, borders=borders)


def sum_rows(rows: Array, groups: Labels, count: int) -> Array:
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T])


def sum_pairs(pairs: Array, amounts: Array) -> tuple[Array, Array]:
    """Each unordered pair of different ids once, and the sum of its amounts."""
    differ = pairs[:, 0] != pairs[:, 1]
    a, b = pairs[differ].T
    keys = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
    keys, slots = np.unique(keys, return_inverse=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), np.bincount(slots, amounts[differ])
