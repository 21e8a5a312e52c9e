"""Superpoints: the over-segmentation's segments, cut and trimmed where the views disagree."""

from dataclasses import dataclass, replace

import numpy as np

from sam3d.common.arrays import Array, Labels, Points
from sam3d.refinement.constraints import PinConstraints
from sam3d.refinement.evidence import Evidence
from sam3d.refinement.ideas import Ideas
from sam3d.refinement.mask_histograms import MaskHistograms
from sam3d.refinement.parts import Parts, sum_pairs
from sam3d.refinement.priors import Priors
from sam3d.refinement.region_growing import RegionGrowing
from sam3d.refinement.trimming import trim

# A segment is smooth, which speaks for one thing, so it takes a clear vote to cut it. Slivers
# that pose errors shave off go back; a small piece stays only if the views outline it.
_CUT_UNDER = 0.3
_SLIVER_VERTICES, _SLIVER_AGREEMENT = 30, 0.2
_TRIM_THRESHOLD = 0.5  # fixed, so that the superpoints outlast a change of the threshold
_GAP_M = 0.35
_SAMPLES_PER_GAP = 3
_GAPS_PER_SUPERPOINT = 5


@dataclass(frozen=True, eq=False)
class Superpoints:
    """The scene's superpoints, with their histograms and the pins that hold on them.

    A segment's largest superpoint keeps the segment's id; the others' ids follow the segments'.
    """

    evidence: Evidence
    labels: Labels
    """Shape (V,). Each vertex's superpoint."""
    parts: Parts
    flat: MaskHistograms
    nested: MaskHistograms | None
    constraints: PinConstraints

    def grown(self, threshold: float, ideas: Ideas) -> RegionGrowing:
        scene = self.evidence.scene
        priors = Priors(threshold, ideas, scene.spacing_m**2, scene.up, self.nested)
        return RegionGrowing(self.parts, self.constraints, priors).complete()


def cut_superpoints(evidence: Evidence, constraints: PinConstraints, ideas: Ideas) -> Superpoints:
    ids = _cut_segments(evidence, constraints, ideas)
    count = int(ids.max(initial=-1)) + 1
    superpoints = _superpoints(evidence, ids, count, constraints)
    gaps = np.empty((0, 2), np.int64)
    if ideas.gaps and count:
        gaps = _likeliest(superpoints.parts, _near_pairs(evidence.views.points, superpoints.labels))
    if ideas.trims and count:
        things = replace(superpoints, parts=superpoints.parts.bridged(gaps)).grown(
            _TRIM_THRESHOLD, ideas
        )
        superpoints = _superpoints(
            evidence, trim(evidence, ids, things.groups, constraints), count, constraints
        )
    return replace(superpoints, parts=superpoints.parts.bridged(gaps))


def _cut_segments(evidence: Evidence, constraints: PinConstraints, ideas: Ideas) -> Labels:
    patches, segments = evidence.parts, evidence.segments
    inner = segments[patches.pairs[:, 0]] == segments[patches.pairs[:, 1]]
    within = replace(patches, pairs=patches.pairs[inner], borders=patches.borders[inner])
    growing = RegionGrowing(within, constraints, Priors(_CUT_UNDER if ideas.cuts else -1))
    while growing.join_agreeing():
        pass
    while growing.join_unopposed() or growing.absorb(_SLIVER_VERTICES, _SLIVER_AGREEMENT):
        pass
    return _number(growing.parts.sizes, segments)[growing.groups]


def _superpoints(
    evidence: Evidence, ids: Labels, count: int, constraints: PinConstraints
) -> Superpoints:
    return Superpoints(
        evidence,
        ids[evidence.patches],
        evidence.parts.grouped(ids, count),
        evidence.flat.grouped(ids, count),
        evidence.nested.grouped(ids, count) if evidence.nested else None,
        constraints.grouped(ids),
    )


def _number(sizes: Array, segments: Labels) -> Labels:
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    present, largest = np.unique(segments[by_size], return_index=True)
    ids = np.zeros(len(sizes), np.int32)
    ids[by_size[largest]] = present
    ids[np.delete(by_size, largest)] = np.arange(len(present), len(by_size))
    return ids


def _likeliest(parts: Parts, pairs: Array) -> Array:
    """For each superpoint, the few larger partners that the views favour. Some have hundreds."""
    pairs = parts.larger_first(sum_pairs(pairs, np.zeros(len(pairs)))[0])
    affinity = parts.histograms.poll(pairs, np.zeros(len(pairs), np.bool_)).affinity
    pairs = pairs[np.lexsort((-parts.sizes[pairs[:, 0]], -affinity.round(1), pairs[:, 1]))]
    ranks = np.arange(len(pairs)) - np.searchsorted(pairs[:, 1], pairs[:, 1])
    return np.asarray(pairs[ranks < _GAPS_PER_SUPERPOINT])


def _near_pairs(points: Points, superpoints: Labels) -> Array:
    """Superpoints within about `_GAP_M` of each other. Scans lose thin and dark surfaces."""
    from scipy.spatial import KDTree

    cells = np.c_[np.floor(points * (_SAMPLES_PER_GAP / _GAP_M)), superpoints]
    order = np.lexsort(cells.T)
    samples = order[np.r_[True, np.diff(cells[order], axis=0).any(axis=1)]]
    return np.asarray(
        superpoints[samples][KDTree(points[samples]).query_pairs(_GAP_M, output_type="ndarray")]
    )
