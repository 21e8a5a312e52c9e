from itertools import combinations

import numpy as np
import pytest

from sam3d import Params, Pin, Pipeline, Sam3dError, open_scan
from sam3d.compare import Change, difference, flips, resample, share_masks
from sam3d.demo import write_demo
from sam3d.explain import Explainer
from sam3d.merging.decisions import Outcome
from sam3d.merging.tree import Site

SAME, SPLIT, JOINED, MOVED, GAINED, LOST, NONE = (
    Change[name] for name in ("SAME", "SPLIT", "JOINED", "MOVED", "GAINED", "LOST", "NONE")
)


def ids(*values):
    return np.array(values, np.int32)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((4, 4, 9, 9), (2_000_000_000, 2_000_000_000, 0, 0), [SAME] * 4),
        ((0, 0, 0), (1, 1, 2), [SAME, SAME, SPLIT]),
        ((1, 1, 2), (0, 0, 0), [SAME, SAME, JOINED]),
        ((0, 0, 0, 1, 1), (0, 0, 1, 1, 1), [SAME, SAME, MOVED, SAME, SAME]),
        ((-1, 0, -1, 0), (0, -1, -5, 0), [GAINED, LOST, NONE, SAME]),
        ((0, 0, 0), (-1, -1, 3), [LOST, LOST, SAME]),
        ((0, 0), (7, 5), [SPLIT, SAME]),
        ((), (), []),
    ],
)
def test_each_point_gets_the_change_worked_out_by_hand(a, b, expected):
    assert difference(ids(*a), ids(*b)).changes.tolist() == expected


def test_shares_are_of_the_labelled_points_outside_the_void():
    void = np.array([0, 0, 0, 0, 0, 1], bool)
    found = difference(ids(0, 0, 0, 0, -1, 3), ids(1, 1, 1, 2, -1, 2), void)
    assert (found.share(SAME), found.share(SPLIT), found.share(MOVED)) == (0.75, 0.25, 0)
    assert found.pieces[0] == found.pieces[2] != found.pieces[3]


def test_exchanging_the_sides_turns_splits_into_joins():
    a, b = np.random.default_rng(0).integers(-1, 12, (2, 80), np.int32)
    mirror = {SPLIT: JOINED, JOINED: SPLIT, GAINED: LOST, LOST: GAINED}
    forth, back = difference(a, b).changes.tolist(), difference(b, a).changes.tolist()
    assert set(forth) >= {SAME, SPLIT, JOINED, MOVED}
    assert [mirror.get(change, change) for change in forth] == back


def test_labellings_of_different_meshes_are_refused():
    with pytest.raises(Sam3dError, match="same mesh"):
        difference(ids(0, 1), ids(0))


def test_resampling_takes_the_nearest_label_within_reach():
    points = np.array([[0.0, 0, 0], [1, 0, 0]])
    onto = np.array([[0.9, 0, 0], [0.5, 0, 0], [-0.1, 0, 0]])
    assert resample(ids(5, 6), points, onto, 0.2).tolist() == [6, -1, 5]


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare") / "room"
    room = write_demo(folder, 1, frames=11, size=(160, 120), true_masks=True)
    return Pipeline(open_scan(room), masks=room / "true_masks")


def together(result, site, masks):
    mask_to_label = Explainer(result).mask_to_label(
        site if site.level < len(result.tree.levels) else None
    )
    return mask_to_label[masks[0]] == mask_to_label[masks[1]]


def test_a_result_has_no_flips_against_itself_or_a_later_step(pipeline):
    assert flips(pipeline.run(), pipeline.run()) == []
    assert flips(pipeline.run(), pipeline.run(Params(min_size=500, ensemble=True))) == []


def test_the_first_merge_flips_where_the_ratio_lies_between_the_two_deltas(pipeline):
    a, b = pipeline.run(Params(delta=0.3)), pipeline.run(Params(delta=0.9))
    expected = set()
    for ours, theirs in zip(a.tree.levels[1], b.tree.levels[1], strict=True):
        rows, first = ours.decisions, ours.geometry.masks.start
        between = (rows.direction == 1) & rows.merged & (rows.ratio <= 0.9)
        for pair in zip(rows.source[between].tolist(), rows.target[between].tolist(), strict=True):
            if theirs.mask_to_label[pair[0] - first] != theirs.mask_to_label[pair[1] - first]:
                expected.add(pair)
    found = [f for f in flips(a, b) if f.join.site.level == 1 and f.join.direction == 1]
    assert expected
    assert {flip.masks for flip in found} == expected
    for flip in found:
        assert (flip.joined_in, flip.refusal.outcome) == ("A", Outcome.UNDER_DELTA)
        assert flip.refusal.ratio == flip.join.ratio


@pytest.mark.parametrize(
    "other",
    [
        {"delta": 0.9},
        {"voxel_size": 0.11, "delta": 0.2},
        {"rule": "released"},
        {"ensemble_delta": 0.99},
    ],
)
def test_flipped_masks_are_together_on_one_side_only(pipeline, other):
    a, b = pipeline.run(Params(ensemble=True)), pipeline.run(Params(ensemble=True, **other))
    found = flips(a, b)
    assert found
    for flip in found:
        joined, apart = (a, b) if flip.joined_in == "A" else (b, a)
        site = flip.join.site
        assert together(joined, site, flip.masks)
        assert not together(apart, site, flip.masks)
        if site.level < len(a.tree.levels):
            assert flip.lasts != together(apart, Site(len(a.tree.levels) - 1, 0), flip.masks)
        if refusal := flip.refusal:
            assert refusal.outcome != Outcome.JOINED
            report = Explainer(apart).report(site)
            assert report.row_of(refusal.direction, refusal.source, refusal.target) is not None
    assert {f.join for f in flips(b, a)} == {f.join for f in found}
    assert [f.lasts for f in found] == sorted((f.lasts for f in found), reverse=True)


def test_a_pin_that_joins_is_the_flip(pipeline):
    plain = pipeline.run()
    masks, mask_to_label = plain.masks, plain.tree.root.mask_to_label
    large = np.flatnonzero(plain.tree.plan.mask_sizes[: masks.starts[2]] > 50).tolist()
    left, right = next(
        (m, n)
        for m, n in combinations(large, 2)
        if m < masks.starts[1] <= n and mask_to_label[m] != mask_to_label[n]
    )
    pinned = pipeline.run(pins=[Pin.on("join", masks, left, right)])
    (flip,) = (f for f in flips(plain, pinned) if f.join.outcome == Outcome.PINNED_JOIN)
    assert (flip.joined_in, flip.masks, flip.lasts) == ("B", (right, left), True)


def test_results_of_other_masks_cannot_be_paired(pipeline):
    fewer = pipeline.over(pipeline.scan.frames[1:]).run()
    assert not share_masks(pipeline.run(), fewer)
    with pytest.raises(Sam3dError, match="different 2D masks"):
        flips(pipeline.run(), fewer)
