"""What two groups' sizes, shapes and outlines say about joining them, whatever the vote."""

from dataclasses import dataclass, field, fields

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.refinement.ideas import Ideas
from sam3d.refinement.mask_histograms import MaskHistograms
from sam3d.refinement.parts import Parts

_LEAST_VERTICES = 50  # a smaller group has no shape or size to speak of
_FLAT, _PARALLEL = 0.75, 0.7
_LARGE_PLANE_M2, _FLOOR_M2 = 2.5, 7.5  # larger than a door, and than a table
_PEER_RATIOS, _PEER_LABELLED = (0.05, 0.3), (0.55, 0.85)
# Flat masks have lost most of SAM's whole objects, so the few views that kept one weigh more.
_FLAT_SCALE, _NESTED_SCALE, _FLOOR_SCALE = 0.25, 0.5, 0.55
_OUTLINE_IOUS, _OUTLINED_POWER = (0.73, 0.85), 0.25
_NO_IDEAS = Ideas(**{idea.name: False for idea in fields(Ideas)})


@dataclass(frozen=True, eq=False)
class Priors:
    """The threshold for each pair of groups, from their sizes, shapes and outlines.

    With a threshold alone, it is the same for all. A large plane is a wall or a floor.

    The methods take `parts.pairs`, reordered so that the larger of each pair is first.
    """

    threshold: float
    ideas: Ideas = _NO_IDEAS
    vertex_m2: float = 0
    up: Array = field(default_factory=lambda: np.zeros(3))
    nested: MaskHistograms | None = None
    """The histograms by nested mask of the parts that region growing began with."""

    def thresholds(self, parts: Parts, pairs: Array, smooth: Flags) -> Array:
        """What each pair's affinity must exceed: the threshold, or less for parts of one thing.

        Furniture and glare break a floor into many masks, so its own plane counts as such.
        """
        threshold_scale = (_NESTED_SCALE if self.nested else _FLAT_SCALE) ** self._size_similarity(
            parts, pairs
        )
        is_floor = parts.normals @ self.up * self.vertex_m2 > _FLOOR_M2
        in_floor = is_floor[pairs[:, 0]] & smooth
        return np.asarray(self.threshold * np.where(in_floor, _FLOOR_SCALE, threshold_scale))

    def raised(self, thresholds: Array, parts: Parts, pairs: Array, groups: Labels) -> Array:
        """`thresholds`, raised for two groups that nearly every view outlines each on its own.

        Those are two things, such as a television and its stand, unless nearly every view also has
        a mask over both. The rest of a sofa has no such outline beside one of its cushions.
        """
        is_large = parts.sizes[pairs[:, 1]] >= _LEAST_VERTICES
        if not (self.nested and self.ideas.outlines and is_large.any()):
            return thresholds
        asked = np.where(np.isin(groups, pairs[is_large]), groups, -1)
        ious = self.nested.grouped(asked, len(groups)).agreement()[pairs].min(axis=1)
        weights = np.interp(ious, _OUTLINE_IOUS, (0, 1)) * is_large
        return np.asarray(thresholds + weights * (self.highest_threshold - thresholds))

    @property
    def highest_threshold(self) -> float:
        return float(max(self.threshold, 0) ** _OUTLINED_POWER)

    def smooth(self, parts: Parts, pairs: Array) -> Flags:
        """Whether the smaller continues a large plane. SAM often leaves those unlabelled."""
        smooth = _touch(parts, pairs) & self._on_large_plane(parts, pairs) & self.ideas.blanks
        smooth[smooth] = _are_coplanar(parts, pairs[smooth])
        return smooth

    def may_adopt(self, parts: Parts, pairs: Array) -> Flags:
        """Whether the larger may take the smaller unseen. What stands on a floor is not floor."""
        stands = self._on_large_plane(parts, pairs) & ~_are_coplanar(parts, pairs)
        return ~stands & self.ideas.unseen

    def _size_similarity(self, parts: Parts, pairs: Array) -> Array:
        """From 0 to 1: how far two groups are peers.

        A mask over a table and a cup may just have missed the cup; one over a seat and a backrest
        meant both. So peers touch and are of like size. They are parts that SAM mostly labels, and
        neither a large plane nor a print has such parts.
        """
        if not self.ideas.peers:
            return np.zeros(len(pairs))
        larger, smaller = parts.sizes[pairs].T
        likeness = np.interp(np.log(smaller / larger), np.log(_PEER_RATIOS), (0, 1))
        seen, labelled = parts.histograms.sums()
        masked = np.interp((labelled / seen.clip(1e-9))[pairs].min(axis=1), _PEER_LABELLED, (0, 1))
        has_print = (2 * parts.printed > parts.sizes)[pairs].any(axis=1)
        may_be = _touch(parts, pairs) & ~self._on_large_plane(parts, pairs) & ~has_print
        return np.asarray(likeness * masked * may_be)

    def _on_large_plane(self, parts: Parts, pairs: Array) -> Flags:
        is_flat = np.linalg.norm(parts.normals, axis=1) > _FLAT * parts.sizes
        return np.asarray(is_flat & (parts.sizes * self.vertex_m2 > _LARGE_PLANE_M2))[pairs[:, 0]]


def _touch(parts: Parts, pairs: Array) -> Flags:
    return np.asarray((parts.borders > 0) & (parts.sizes[pairs[:, 1]] >= _LEAST_VERTICES))


def _are_coplanar(parts: Parts, pairs: Array) -> Flags:
    # Mean normals are short unless flat, so one product tests for both flat and parallel.
    normals = parts.normals[pairs] / parts.sizes[pairs][..., None]
    return np.asarray(normals.prod(axis=1).sum(axis=1) > _PARALLEL)
