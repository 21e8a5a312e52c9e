"""A partition of the scene's vertices, and the score for joining two of its groups."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Labels
from sam3d.common.label_ops import pair_keys
from sam3d.common.memo import lazy
from sam3d.refinement import constants
from sam3d.refinement.affinity import AFFINITY, VIEWS, MaskHistograms, summing

LENGTH, BEND, COLOR_STEP = range(3)
"""What an edge adds to `Groups.along`: 1, the bend (positive if convex), and the change in RGB."""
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
    along: Array
    """(E, 3) sums over the surface's edges between each pair: see `LENGTH`. 0 across a gap."""

    @property
    def borders(self) -> Array:
        return self.along[:, LENGTH]

    def grouped(self, groups: Labels, count: int) -> "Groups":
        sums = summing(groups, count)
        pairs, along = sum_pairs(groups[self.pairs], self.along)
        return replace(
            self,
            sizes=sums @ self.sizes,
            colors=sums @ self.colors,
            on_planes=sums @ self.on_planes,
            histograms=self.histograms.grouped(groups, count),
            pairs=pairs,
            along=along,
        )

    def with_pairs(self, rows: Array) -> "Groups":
        return replace(self, pairs=self.pairs[rows], along=self.along[rows])

    def bridged(self, pairs: Array) -> "Groups":
        """With these pairs as neighbours too."""
        along = np.pad(self.along, ((0, len(pairs)), (0, 0)))
        every, along = sum_pairs(np.r_[self.pairs, pairs], along)
        return replace(self, pairs=every, along=along)

    def rows(self, pairs: Array) -> Array:
        """Where these pairs of neighbours stand in `pairs`."""
        return pair_keys(self.pairs).searchsorted(pair_keys(pairs))

    @lazy
    def larger_first(self) -> Array:
        """`pairs`, each with its larger group first."""
        sizes = self.sizes[self.pairs]
        return np.where(sizes[:, :1] >= sizes[:, 1:], self.pairs, self.pairs[:, ::-1])

    @lazy
    def perimeters(self) -> Array:
        return np.bincount(self.pairs.ravel(), self.borders.repeat(2), len(self.sizes))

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
        contact = np.sqrt(self.borders / (self.perimeters[b] + 1))
        shape = np.exp(
            constants.SHAPE_WEIGHT * (contact + self.along[:, BEND] / (self.borders + 1))
        )
        size = (constants.PART_M2 / (self.sizes[b] * self.vertex_m2)) ** constants.SIZE_POWER
        trust = polls[:, VIEWS] / (polls[:, VIEWS] + constants.PRIOR_VIEWS)
        affinity = trust * polls[:, AFFINITY] + (1 - trust) * constants.EVEN_AFFINITY * contact
        odds = affinity / constants.EVEN_AFFINITY * shape * size
        odds[(self.planes[a] >= 0) != (self.planes[b] >= 0)] *= constants.OFF_PLANE

        rows = np.flatnonzero((self.planes[a] >= 0) & (self.planes[a] == self.planes[b]))
        contrast, is_thing = self.stands_out(rows)
        odds[rows[is_thing]] = affinity[rows[is_thing]] / constants.CUT_AFFINITY
        scores, least = odds / (1 + odds), np.zeros(len(odds))
        # Across a gap only the plane's largest piece takes others, so two pictures stay two.
        largest = np.zeros(self.on_planes.shape[1])
        np.maximum.at(largest, self.planes[a[rows]], self.sizes[a[rows]])
        may_join = (self.borders[rows] > 0) | (self.sizes[a] == largest[self.planes[a]])[rows]
        least[rows] = np.interp(1 / (1 + contrast), (0, 1), _PLANE_SCORES) * (may_join & ~is_thing)
        return np.maximum(scores, least), least > scores

    def stands_out(self, rows: Array) -> tuple[Array, Flags]:
        """For these pairs: their contrast in `CUT_CONTRAST`s, and whether the smaller is a thing.

        A thing differs in colour, since SAM outlines a stretch of wall between furniture as well as
        a picture. Masks outline it, or else they outline the larger and it is no thin strip.
        """
        (a, b), along = self.larger_first[rows].T, self.along[rows]
        contrast = np.where(
            along[:, LENGTH] > 0,
            along[:, COLOR_STEP] / along[:, LENGTH].clip(1),
            self.color_steps(a, b),
        )
        contrast = np.nan_to_num(contrast / constants.CUT_CONTRAST, nan=1)
        asked = np.unique(self.pairs[rows[contrast >= 1]])
        outlined = np.zeros(len(self.sizes), np.bool_)
        doubts = constants.PRIOR_VIEWS * self.sizes[asked]
        outlined[asked] = self.histograms.outlines(asked, doubts) > constants.CUT_OUTLINE
        is_thing = (contrast >= 1) & (outlined[b] | outlined[a] & (self.sizes > self.perimeters)[b])
        return contrast, is_thing

    def color_steps(self, a: Array, b: Array) -> Array:
        """The distances between these groups' mean colours."""
        first, second = (self.colors[ids] / self.sizes[ids, None] for ids in (a, b))
        return np.asarray(np.linalg.norm(first - second, axis=1))


def sum_pairs(pairs: Array, amounts: Array) -> tuple[Array, Array]:
    """Each unordered pair of different ids once, sorted, and the sum of its `amounts`."""
    differ = pairs[:, 0] != pairs[:, 1]
    keys, slots = np.unique(pair_keys(pairs[differ]), return_inverse=True)
    sums = summing(slots, len(keys)) @ amounts[differ]
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), sums
