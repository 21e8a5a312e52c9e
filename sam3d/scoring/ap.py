"""Class-agnostic average precision by ScanNet's protocol, with every confidence 1 or as given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import NO_MATCH, Array, Indices, Labels
from sam3d.errors import Sam3dError

MIN_VERTICES = 100
IOU_PERCENTS = (25, 50, 55, 60, 65, 70, 75, 80, 85, 90)
"""Whole numbers, so that an IoU exactly at a threshold is never rounded over it."""

Confidences = Array | Mapping[int, float]
"""By label."""


class Verdict(IntEnum):
    """How a true instance was predicted. Predictions too small to be scored count as unlabelled."""

    VOID = -1
    """For vertices only: not on a true instance that is scored."""
    MATCHED = 0
    """A prediction has an IoU over 0.5."""
    SPLIT = 1
    """The prediction that holds most of it is no larger than it."""
    MERGED = 2
    """The prediction that holds most of it is larger than it."""
    MISSED = 3
    """Half of it or more is unlabelled."""


@dataclass(frozen=True)
class TrueInstance:
    """One ground-truth instance, and how well it was predicted."""

    id: int
    size: int
    best_iou: float
    best_prediction: int
    """The label with the highest IoU, or NO_MATCH if none overlaps."""
    verdict: Verdict


@dataclass(frozen=True)
class Counts:
    """A scene's true and false positives at each of `IOU_PERCENTS`. `a + b` pools two scenes."""

    truths: int = 0
    true_positives: tuple[int, ...] = (0,) * len(IOU_PERCENTS)
    false_positives: tuple[int, ...] = (0,) * len(IOU_PERCENTS)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.truths + other.truths,
            tuple(np.add(self.true_positives, other.true_positives).tolist()),
            tuple(np.add(self.false_positives, other.false_positives).tolist()),
        )


class Ranking(NamedTuple):
    """The confidences of a scene's true and false positives at one threshold."""

    true_positives: tuple[float, ...]
    false_positives: tuple[float, ...]


@dataclass(frozen=True)
class Matching:
    """One scene's predictions against its truth. `instances` are those scored, in id order."""

    rankings: tuple[Ranking, ...]
    """One for each of `IOU_PERCENTS`."""
    instances: tuple[TrueInstance, ...]

    @property
    def counts(self) -> Counts:
        return Counts(
            len(self.instances),
            tuple(len(ranking.true_positives) for ranking in self.rankings),
            tuple(len(ranking.false_positives) for ranking in self.rankings),
        )

    def vertex_verdicts(self, truth_labels: Labels) -> Array:
        """(N,) int8: the `Verdict` on each vertex's true instance."""
        ids = np.array([*(instance.id for instance in self.instances), np.iinfo(np.int64).max])
        verdicts = np.array([*(instance.verdict for instance in self.instances), Verdict.VOID])
        slots = np.searchsorted(ids, truth_labels)
        return np.where(ids[slots] == truth_labels, verdicts[slots], Verdict.VOID).astype(np.int8)


@dataclass(frozen=True)
class ApScores:
    """Average precision, from 0 to 100. `ap` is the mean over IoU 0.50, 0.55 … 0.90."""

    ap: float
    ap50: float
    ap25: float


@dataclass(frozen=True, eq=False)
class _Overlaps:
    """A row for each scored true instance and scored prediction that meet, in id order."""

    truth: Array
    prediction: Array
    shared: Array
    prediction_size: Array
    union: Array


def match_instances(
    labels: Labels, truth_labels: Labels, confidence: Confidences | None = None
) -> Matching:
    """Compare two (N,) labellings of the same vertices. Negative ids are unlabelled, or void.

    Only `ranked_average_precision` goes by `confidence`.
    """
    if labels.ndim != 1 or labels.shape != truth_labels.shape:
        raise Sam3dError(
            f"The labels have shape {labels.shape} and the ground truth {truth_labels.shape}. "
            "Both need one id for each vertex of the same mesh."
        )
    truth, prediction, shared = _contingency(truth_labels, labels)
    truth_ids, _, truth_sizes = _totals(truth, shared)
    return _match(truth, prediction, shared, truth_ids, truth_sizes, confidence)


def match_masks(
    masks: Mapping[int, Indices], truth_labels: Labels, confidence: Confidences | None = None
) -> Matching:
    """`match_instances` for predictions that may overlap: by id, the vertices of each."""
    vertices = np.concatenate([np.empty(0, np.int32), *masks.values()])
    ids = np.array(list(masks), np.int32).repeat([len(mask) for mask in masks.values()])
    truth_ids, truth_sizes = np.unique(np.maximum(truth_labels, -1), return_counts=True)
    return _match(*_contingency(truth_labels[vertices], ids), truth_ids, truth_sizes, confidence)


def _match(
    truth: Array,
    prediction: Array,
    shared: Array,
    truth_ids: Array,
    truth_sizes: Array,
    confidence: Confidences | None,
) -> Matching:
    truth_slots = np.searchsorted(truth_ids, truth)
    ids, slots, sizes = _totals(prediction, shared)
    scored_truths = (truth_ids >= 0) & (truth_sizes >= MIN_VERTICES)
    scored = (ids >= 0) & (sizes >= MIN_VERTICES)
    rows = scored_truths[truth_slots] & scored[slots]
    union = truth_sizes[truth_slots] + sizes[slots] - shared
    overlaps = _Overlaps(
        truth[rows], prediction[rows], shared[rows], sizes[slots][rows], union[rows]
    )
    on_void = sizes - np.bincount(slots[rows], shared[rows], len(ids))
    scores = {n: 1.0 if confidence is None else float(confidence[n]) for n in ids[scored].tolist()}

    rankings = []
    for percent in IOU_PERCENTS:
        over = 100 * overlaps.shared > percent * overlaps.union
        hits, duplicates = _take_matches(overlaps.truth[over], overlaps.prediction[over], scores)
        unmatched = scored & ~np.isin(ids, overlaps.prediction[over])
        false = ids[unmatched & (100 * on_void <= percent * sizes)].tolist()
        rankings.append(Ranking(tuple(hits), (*duplicates, *(scores[n] for n in false))))
    truths = zip(
        truth_ids[scored_truths].tolist(), truth_sizes[scored_truths].tolist(), strict=True
    )
    instances = tuple(_true_instance(id_, size, overlaps) for id_, size in truths)
    return Matching(tuple(rankings), instances)


def average_precision(matchings: Iterable[Matching | Counts]) -> ApScores:
    """AP of one or more scenes with every confidence 1. Their counts are pooled first."""
    counts = sum((m.counts if isinstance(m, Matching) else m for m in matchings), Counts())
    _require_truths(counts.truths)
    hits = np.array(counts.true_positives)
    precision = hits / np.maximum(hits + counts.false_positives, 1)
    return _summarised(100 * hits / counts.truths * (1 + precision) / 2)


def ranked_average_precision(matchings: Iterable[Matching]) -> ApScores:
    """AP of one or more scenes, whose predictions are pooled and ranked by their confidences."""
    scenes = list(matchings)
    truths = sum(len(scene.instances) for scene in scenes)
    _require_truths(truths)
    areas = []
    for rankings in zip(*(scene.rankings for scene in scenes), strict=True):
        hits, false = (np.sort(np.concatenate(part)) for part in zip(*rankings, strict=True))
        cuts = np.union1d(hits, false)[::-1]
        found, wrong = (len(part) - part.searchsorted(cuts) for part in (hits, false))
        precision, recall = np.r_[1, found / (found + wrong)], np.r_[0, found / truths]
        areas.append(100 * np.trapezoid(precision, recall))
    return _summarised(np.array(areas))


def _require_truths(count: int) -> None:
    if not count:
        raise Sam3dError(
            f"The ground truth has no instance of {MIN_VERTICES} vertices or more, so AP is "
            "undefined. Check the file and the choice of classes."
        )


def _summarised(by_threshold: Array) -> ApScores:
    return ApScores(float(by_threshold[1:].mean()), float(by_threshold[1]), float(by_threshold[0]))


def _contingency(a: Labels, b: Labels) -> tuple[Array, Array, Array]:
    """Each distinct pair of ids, in order, and how many vertices have it."""
    a_keys, b_keys = (np.maximum(ids.astype(np.int64), -1) + 1 for ids in (a, b))
    span = int(b_keys.max(initial=0)) + 1
    keys, counts = np.unique(a_keys * span + b_keys, return_counts=True)
    return keys // span - 1, keys % span - 1, counts


def _totals(ids: Array, counts: Array) -> tuple[Array, Array, Array]:
    distinct, slots = np.unique(ids, return_inverse=True)
    return distinct, slots, np.bincount(slots, counts).astype(np.int64)


def _take_matches(
    truths: Array, predictions: Array, scores: Mapping[int, float]
) -> tuple[list[float], list[float]]:
    """Each true instance takes its first unused match. The confidences of hits and of duplicates.

    Of several matches, the highest confidence counts for the hit.
    """
    hits, used, duplicates = dict[int, float](), set(), []
    for truth, prediction in zip(truths.tolist(), predictions.tolist(), strict=True):
        if prediction in used:
            continue
        if truth in hits:
            lower, hits[truth] = sorted((hits[truth], scores[prediction]))
            duplicates.append(lower)
        else:
            hits[truth] = scores[prediction]
            used.add(prediction)
    return list(hits.values()), duplicates


def _true_instance(truth: int, size: int, overlaps: _Overlaps) -> TrueInstance:
    rows = slice(*np.searchsorted(overlaps.truth, [truth, truth + 1]))
    shared = overlaps.shared[rows]
    if not len(shared):
        return TrueInstance(truth, size, 0.0, NO_MATCH, Verdict.MISSED)
    ious = shared / overlaps.union[rows]
    main = shared.argmax()
    if ious.max() > 0.5:
        verdict = Verdict.MATCHED
    elif 2 * shared.sum() <= size:
        verdict = Verdict.MISSED
    else:
        verdict = Verdict.MERGED if overlaps.prediction_size[rows][main] > size else Verdict.SPLIT
    best = int(overlaps.prediction[rows][ious.argmax()])
    return TrueInstance(truth, size, float(ious.max()), best, verdict)
