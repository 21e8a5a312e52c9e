"""A partition of the scene's vertices, and the score for joining two of its groups."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Labels
from sam3d.common.memo import lazy
from sam3d.refinement import constants
from sam3d.refinement.affinity import AFFINITY, VIEWS, MaskHistograms, summing

_PLANE_SCORES = 0.51, 0.6
"""Pieces of one wall join just above the default threshold, those of like colour first."""


@dataclass(frozen=True, eq=False)
class Groups:
    """Patches, superpoints or their unions, with sums over each. An id may be unused."""

    vertex_m2: float
    sizes: Array
    colors: Array
    """(N, 3) the sum of each group's RGB; NaN if the scene has no colours."""
    on_planes: Any
    """A sparse table: how many of each group's vertices lie in each wall, floor or ceiling."""
    histograms: MaskHistograms
    pairs: Array
    """(E, 2) neighbouring groups, sorted, with the smaller id first."""
    borders: Array
    """(E,) how many of the surface's edges run between each pair; 0 across a gap."""
    bends: Array
    """(E,) the sum over those edges of the surface's bend: positive where it is convex."""

    def grouped(self, groups: Labels, count: int) -> "Groups":
        sums = summing(groups, count)
        pairs, borders, bends = sum_pairs(groups[self.pairs], self.borders, self.bends)
        return replace(
            self,
            sizes=sums @ self.sizes,
            colors=sums @ self.colors,
            on_planes=sums @ self.on_planes,
            histograms=self.histograms.grouped(groups, count),
            pairs=pairs,
            borders=borders,
            bends=bends,
        )

    @lazy
    def larger_first(self) -> Array:
        """`pairs`, each with its larger group first."""
        sizes = self.sizes[self.pairs]
        return np.where(sizes[:, :1] >= sizes[:, 1:], self.pairs, self.pairs[:, ::-1])

    @lazy
    def planes(self) -> Labels:
        """The plane that holds most of each group, or -1."""
        entries, planes = self.on_planes.tocoo(), np.full(len(self.sizes), UNLABELLED, np.int32)
        most = 2 * entries.data > self.sizes[entries.row]
        planes[entries.row[most]] = entries.col[most]
        return planes

    def scores(self, polls: Array) -> tuple[Array, Flags]:
        """From 0 to 1 for each pair, and whether it is owed to their being one wall or floor.

        The odds are the views' affinity, raised for a small group with a long and convex border.
        Where the views say little, the length of the border stands in for them.
        """
        a, b = self.larger_first.T
        perimeters = np.bincount(self.pairs.ravel(), self.borders.repeat(2), len(self.sizes))
        contact = np.sqrt(self.borders / (perimeters[b] + 1))
        shape = np.exp(constants.SHAPE_WEIGHT * (contact + self.bends / (self.borders + 1)))
        size = (constants.PART_M2 / (self.sizes[b] * self.vertex_m2)) ** constants.SIZE_POWER
        trust = polls[:, VIEWS] / (polls[:, VIEWS] + constants.PRIOR_VIEWS)
        affinity = trust * polls[:, AFFINITY] + (1 - trust) * constants.EVEN_AFFINITY * contact
        odds = affinity / constants.EVEN_AFFINITY * shape * size

        rows = np.flatnonzero((self.planes[a] >= 0) & (self.planes[a] == self.planes[b]))
        contrast, is_thing = self.stands_out(b[rows], a[rows])
        odds[rows[is_thing]] = affinity[rows[is_thing]] / constants.CUT_AFFINITY
        scores, least = odds / (1 + odds), np.zeros(len(odds))
        least[rows] = np.interp(1 / (1 + contrast), (0, 1), _PLANE_SCORES) * ~is_thing
        return np.maximum(scores, least), least > scores

    def stands_out(self, groups: Array, surrounds: Array) -> tuple[Array, Flags]:
        """Each group's contrast with its surround, in `CUT_CONTRAST`s, and whether it is a thing.

        Furniture bounds a stretch of wall, so SAM outlines that as well as a picture. Colour tells.
        """
        means = self.colors / self.sizes.clip(1)[:, None]
        contrast = np.linalg.norm(means[groups] - means[surrounds], axis=1) / constants.CUT_CONTRAST
        contrast = np.nan_to_num(contrast, nan=1)
        distinct, slots = np.unique(groups, return_inverse=True)
        outlines = self.histograms.outlines(distinct, self.sizes)[slots]
        return contrast, (contrast >= 1) & (outlines > constants.CUT_OUTLINE)


def pair_keys(pairs: Array) -> Array:
    """One number for each unordered pair of ids."""
    a, b = pairs.T
    return np.asarray(np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b))


def sum_pairs(pairs: Array, *amounts: Array) -> tuple[Array, ...]:
    """Each unordered pair of different ids once, sorted, and the sums of its amounts."""
    differ = pairs[:, 0] != pairs[:, 1]
    keys, slots = np.unique(pair_keys(pairs[differ]), return_inverse=True)
    sums = (np.bincount(slots, amount[differ], len(keys)) for amount in amounts)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), *sums
