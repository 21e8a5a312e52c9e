"""What two groups' sizes and shapes say before any view is asked."""

from dataclasses import dataclass

import numpy as np

from sam3d.arrays import Array, Flags
from sam3d.refinement.evidence import Parts

_LEAST_VERTICES = 50  # a smaller group has no shape or size to speak of
_PEER_RATIOS = (0.05, 0.3)
_FLAT = 0.75
_PARALLEL = 0.7


@dataclass(frozen=True)
class Priors:
    """A backdrop is a flat group of over `backdrop_vertices`: a wall or a floor.

    The methods take `parts.pairs`, reordered so that the larger of each pair is first.
    """

    threshold: float
    relief: float = 1
    backdrop_vertices: float = np.inf
    blanks: bool = False

    def bars(self, parts: Parts, pairs: Array) -> Array:
        """What each pair's affinity must exceed.

        A mask over a table and a cup may just have missed the cup; one over a seat and a backrest
        meant both. So for touching groups the bar falls, as their sizes near each other, to
        `relief` times the threshold. A backdrop has no such parts.
        """
        larger, smaller = parts.sizes[pairs].T
        likeness = np.interp(np.log(smaller / larger), np.log(_PEER_RATIOS), (0, 1))
        are_peers = _touch(parts, pairs) & ~self._on_backdrop(parts, pairs)
        return np.asarray(self.threshold * self.relief ** (likeness * are_peers))

    def smooth(self, parts: Parts, pairs: Array) -> Flags:
        """Whether the smaller continues a backdrop's plane. SAM often leaves those unlabelled."""
        # Mean normals are short unless flat, so one product tests for both flat and parallel.
        smooth = _touch(parts, pairs) & self._on_backdrop(parts, pairs) & self.blanks
        a, b = (parts.normals[side] / parts.sizes[side, None] for side in pairs[smooth].T)
        smooth[smooth] = (a * b).sum(axis=1) > _PARALLEL
        return smooth

    def _on_backdrop(self, parts: Parts, pairs: Array) -> Flags:
        is_flat = np.linalg.norm(parts.normals, axis=1) > _FLAT * parts.sizes
        return np.asarray(is_flat & (parts.sizes > self.backdrop_vertices))[pairs[:, 0]]


def _touch(parts: Parts, pairs: Array) -> Flags:
    return np.asarray((parts.borders > 0) & (parts.sizes[pairs[:, 1]] >= _LEAST_VERTICES))
