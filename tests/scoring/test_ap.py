import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sam3d.errors import Sam3dError
from sam3d.scoring.ap import (
    ApScores,
    Verdict,
    average_precision,
    match_instances,
    match_masks,
    ranked_average_precision,
)


def scene(*runs):
    """Labels and truth from runs of (true id, predicted id, vertices)."""
    truth, labels, counts = np.array(runs).T
    return labels.repeat(counts).astype(np.int32), truth.repeat(counts).astype(np.int32)


def score(*runs):
    return average_precision([match_instances(*scene(*runs))])


def test_a_perfect_labelling_scores_100_whatever_its_ids():
    assert score((0, 2**31 - 1, 100), (2**31 - 1, 0, 300)) == ApScores(100, 100, 100)


def test_no_predictions_score_zero():
    assert score((0, -1, 200), (1, -1, 200)) == ApScores(0, 0, 0)


def test_an_iou_exactly_at_a_threshold_does_not_match():
    assert score((0, 0, 100), (0, -1, 100)) == ApScores(0, 0, 100)
    assert score((0, 0, 100), (0, -1, 300)).ap25 == 0
    # 0.7 is over 0.50, 0.55, 0.60 and 0.65 only.
    assert score((0, 0, 140), (0, -1, 60)).ap == pytest.approx(100 * 4 / 9)
    assert score((0, 0, 141), (0, -1, 59)).ap == pytest.approx(100 * 5 / 9)


def test_void_vertices_of_a_prediction_lower_its_iou():
    # 200 / 320 = 0.625
    assert score((0, 0, 200), (-1, 0, 120)).ap == pytest.approx(100 * 3 / 9)


def test_a_prediction_on_void_is_forgiven_only_beyond_the_thresholds_share():
    # Prediction 1 matches nothing. R = 1/2, and P is 1 if it is forgiven, else 1/2.
    half_void = score((0, 0, 100), (1, -1, 900), (1, 1, 100), (-1, 1, 100))
    assert (half_void.ap25, half_void.ap50) == (50, 37.5)
    assert score((0, 0, 100), (1, -1, 900), (1, 1, 100), (-1, 1, 101)).ap50 == 50


def test_a_true_instance_under_100_vertices_counts_as_void():
    assert score((0, 0, 100), (1, 1, 99), (2, 1, 99)).ap == 100
    assert score((0, 0, 100), (1, -1, 100)).ap == 50


def test_a_prediction_under_100_vertices_neither_matches_nor_costs():
    assert score((0, 0, 100), (1, 1, 99), (1, -1, 1)).ap == 50


def test_a_second_match_of_one_instance_is_a_false_positive():
    assert score((0, 0, 100), (0, 1, 100)).ap25 == 75


def test_a_prediction_is_used_once():
    assert score((0, 0, 100), (1, 0, 100)).ap25 == 50


def test_an_instances_spare_match_can_still_serve_the_next():
    # Prediction 1 is a false positive for instance 0, then a hit for 1: R = 1, P = 2/3.
    assert score((0, 0, 200), (0, 1, 200), (1, 1, 200)).ap25 == pytest.approx(100 * 5 / 6)


def test_scenes_pool_their_counts_rather_than_average_their_scores():
    good = match_instances(*scene((0, 0, 100)))
    bad = match_instances(*scene((0, 0, 100), (1, 0, 100), (2, 0, 100)))
    # R = 1/4 and P = 1/2; the scenes alone score 100 and 0.
    assert average_precision([good, bad]).ap50 == 18.75
    assert average_precision([good.counts + bad.counts]).ap50 == 18.75


def test_each_true_instance_gets_its_best_iou_and_a_verdict():
    labels, truth = scene(
        (3, 10, 300), (3, -1, 100),
        (5, 11, 100), (5, 12, 150), (5, 13, 150),
        (6, 14, 100), (-1, 14, 300),
        (8, 14, 100), (8, -1, 100),
        (9, -1, 100),
        (7, 15, 20),
    )  # fmt: skip
    matching = match_instances(labels, truth)
    assert [(i.id, i.size, i.best_prediction, i.verdict) for i in matching.instances] == [
        (3, 400, 10, Verdict.MATCHED),
        (5, 400, 12, Verdict.SPLIT),
        (6, 100, 14, Verdict.MERGED),
        (8, 200, 14, Verdict.MISSED),
        (9, 100, -1, Verdict.MISSED),
    ]
    assert [i.best_iou for i in matching.instances] == [3 / 4, 3 / 8, 1 / 5, 1 / 6, 0]
    expected = np.repeat([0, 1, 2, -1, 3, -1], [400, 400, 100, 300, 300, 20])
    assert np.array_equal(matching.vertex_verdicts(truth), expected)


def test_truth_with_nothing_to_find_is_refused():
    with pytest.raises(Sam3dError, match="no instance of 100 vertices"):
        score((0, 0, 99), (-1, 1, 500))


def test_labels_of_another_mesh_are_refused():
    with pytest.raises(Sam3dError, match="same mesh"):
        match_instances(np.zeros(3, np.int32), np.zeros(4, np.int32))


def test_confidences_rank_the_predictions():
    # Predictions 0 and 1 are hits and 2 is false. Instance 2 is never found.
    labels, truth = scene((0, 0, 100), (1, 1, 100), (2, 2, 100), (2, -1, 900))

    def ap(*confidence):
        return ranked_average_precision([match_instances(labels, truth, np.array(confidence))]).ap

    assert ap(0.9, 0.8, 0.1) == pytest.approx(100 * 2 / 3)
    # Each hit adds a recall of 1/3, at the mean of the precisions before and after it.
    assert ap(0.9, 0.1, 0.5) == pytest.approx(100 * (1 + (1 / 2 + 2 / 3) / 2) / 3)
    assert ap(0.5, 0.1, 0.9) == pytest.approx(100 * (1 / 4 + (1 / 2 + 2 / 3) / 2) / 3)
    assert ap(0.3, 0.3, 0.3) == pytest.approx(
        score((0, 0, 100), (1, 1, 100), (2, 2, 100), (2, -1, 900)).ap
    )


def test_scenes_are_ranked_together():
    hit = match_instances(*scene((0, 0, 100)), {0: 0.2})
    false = match_instances(*scene((0, 0, 100), (0, -1, 900)), {0: 0.7})
    assert ranked_average_precision([hit, false]).ap == pytest.approx(100 * (0 + 1 / 2) / 2 / 2)


def test_of_two_overlapping_matches_the_less_confident_is_the_false_one():
    truth = np.repeat(np.int32([0, -1]), 200)
    matching = match_masks({4: np.arange(190), 7: np.arange(200)}, truth, {4: 0.1, 7: 0.9})
    assert (matching.instances[0].best_prediction, matching.instances[0].best_iou) == (7, 1)
    assert average_precision([matching]).ap == 75
    assert ranked_average_precision([matching]).ap == 100


def literal_counts(labels, truth, t):
    """The protocol, sentence by sentence, on sets of vertices."""

    def large(ids):
        sets = [set(np.flatnonzero(ids == i)) for i in np.unique(ids[ids >= 0])]
        return [vertices for vertices in sets if len(vertices) >= 100]

    def match(a, b):
        return len(a & b) / len(a | b) > t

    truths, predictions, used, false = large(truth), large(labels), [], 0
    for instance in truths:
        free = [p for p in predictions if p not in used and match(p, instance)]
        used += free[:1]
        false += len(free[1:])
    for p in predictions:
        if not any(match(p, instance) for instance in truths):
            false += len(p.difference(*truths)) / len(p) <= t
    return len(used), false


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(-1, 3), st.integers(-1, 4), st.sampled_from([10, 50, 100, 300])),
        min_size=1,
        max_size=12,
    )
)
def test_counts_follow_the_protocol_read_literally(runs):
    labels, truth = scene(*runs)
    counts = match_instances(labels, truth).counts
    expected = [literal_counts(labels, truth, t / 100) for t in (25, *range(50, 95, 5))]
    assert list(zip(counts.true_positives, counts.false_positives, strict=True)) == expected
