from dataclasses import replace

import numpy as np
import pytest

from sam3d import Params, Pipeline
from sam3d.common import parallel
from sam3d.errors import Cancelled
from sam3d.explain import Explainer, pin_points
from sam3d.palette import Palette
from sam3d.scans.model import Surface
from tests.refinement.walls import ALL, LEFT, POSTER, RIGHT, Drawn, Nested, drawn, pin, vertex, wall
from tests.support import agreement

REFINE = Params(refine=True)
ONE, TWO = drawn(ALL), drawn(LEFT, RIGHT)
A, B = vertex(5, 15), vertex(35, 15)


def together(result, a=A, b=B):
    return result.labels[a] == result.labels[b]


def halves(images, source=Drawn, **changes):
    """A piece of furniture's two segments."""
    return wall(images, source, segments=TWO, **changes)


def test_refinement_takes_the_ensembles_place_and_is_off_by_default():
    pipeline = halves([TWO] * 2)
    assert pipeline.run().refinement is None
    assert pipeline.run().confidence is None
    result = pipeline.run(REFINE.changed(ensemble=True))
    assert result.ensemble is None
    assert agreement(result.labels, TWO.ravel()) == 1


def room_wall(images, source=Drawn, **changes):
    """At 12 m², it is large enough to be a room's wall."""
    return wall(images, source, spacing_m=0.1, **changes)


def painted(region):
    greys = np.full((30, 40), 200)
    greys[region] = 90
    return greys


def test_a_poster_is_cut_from_the_segment_of_its_wall():
    image = drawn(ALL, POSTER)
    result = room_wall([image] * 3, greys=painted(POSTER)).run(REFINE)
    assert len(set(result.segments)) == 1
    assert agreement(result.labels, image.ravel()) == 1


def test_a_stretch_of_wall_in_the_walls_colour_is_not_a_thing():
    greys = painted(np.s_[:0])
    assert together(room_wall([TWO] * 3, greys=greys).run(REFINE))
    result = room_wall([TWO] * 3, greys=greys, hole=[18, 19, 20]).run(REFINE)
    assert together(result)
    assert "as one wall" in Explainer(result).why(A, B).text


def test_a_wall_that_is_mostly_left_unlabelled_is_one_piece():
    assert together(room_wall([drawn()] * 4, segments=TWO).run(REFINE))


def test_the_segments_of_furniture_are_never_cut():
    image = drawn(np.s_[:, :23], np.s_[:, 23:])
    assert agreement(wall([image] * 4, segments=TWO).run(REFINE).labels, TWO.ravel()) == 1


def test_one_bad_mask_fuses_the_tree_but_is_outvoted():
    pipeline = halves([ONE] + [TWO] * 9)
    assert together(pipeline.run())
    assert agreement(pipeline.run(REFINE).labels, TWO.ravel()) == 1


def test_the_score_is_the_affinity_weighed_with_views_size_and_border():
    pipeline = halves([ONE] + [TWO] * 7)
    rows = pipeline.run(REFINE).refinement.decisions
    affinity = (1 / 8 * (1 / 8) ** 0.5) ** 0.5
    contact = (59 / 60) ** 0.5  # 30 edges run straight across, and 29 diagonally
    trusted = (8 * affinity + 0.5 * 0.23 * contact) / 8.5
    odds = trusted / 0.23 * np.exp(0.5 * contact) * (0.1 / 0.54) ** 0.15
    assert (rows.affinity[0], rows.score[0]) == pytest.approx((affinity, odds / (1 + odds)), 1e-3)
    assert (rows.views_for[0], rows.views_against[0], rows.size_a[0]) == (1, 7, 600)
    assert together(pipeline.run(REFINE.changed(refine_threshold=rows.score[0] - 0.01)))
    assert not together(pipeline.run(REFINE.changed(refine_threshold=rows.score[0] + 0.01)))


def test_one_view_counts_for_less_than_twenty():
    one, twenty = (halves([ONE] * n).run(REFINE).refinement.decisions for n in (1, 20))
    assert one.affinity[0] == pytest.approx(twenty.affinity[0])
    assert one.score[0] < twenty.score[0] - 0.03


def test_frames_whose_depth_disagrees_have_no_vote():
    result = halves([ONE] * 3 + [TWO], depths_m=[1.5, 1.5, 1.5, 2.0]).run(REFINE)
    assert [vote.frame for vote in Explainer(result).why(A, B).votes] == [3]


def test_a_surface_is_joined_across_a_hole_only_if_the_views_agree():
    assert together(wall([ONE] * 2, hole=[19]).run(REFINE))
    assert not together(wall([ONE] + [TWO] * 9, hole=[19]).run(REFINE))


def test_parts_of_one_nested_mask_vote_together_under_their_own_names():
    assert not together(wall([TWO] * 2, hole=[19]).run(REFINE))
    result = wall([TWO] * 2, Nested, hole=[19]).run(REFINE)
    votes = Explainer(result).why(A, B).votes
    assert {(v.frame, v.together, v.masks) for v in votes} == {(0, True, (0, 1)), (1, True, (2, 3))}
    assert result.confidence[result.labels[A]] == pytest.approx(1)


def test_an_ignored_part_puts_its_whole_in_doubt():
    pipeline = halves([drawn(LEFT, RIGHT, np.s_[:4, :])] * 2, Nested)
    assert together(pipeline.run(REFINE))
    assert not together(pipeline.run(REFINE, [pin("ignore-mask", (i, 5, 1)) for i in (0, 1)]))


def test_a_side_that_no_frame_sees_goes_to_the_thing_that_it_hangs_on():
    result = wall([ONE], fold=30, segments=drawn(ALL, np.s_[:, 30:])).run(REFINE)
    assert together(result)


def test_the_way_in_which_faces_are_wound_makes_no_difference():
    made = wall([ONE] + [TWO] * 3, fold=30)
    surface = made.scene().surface
    flipped = replace(surface, faces=surface.faces[:, ::-1].copy())
    other = Pipeline(made.scan, made.source, surface_loader=lambda *_: flipped)
    assert np.allclose(made.scene().inward_normals, other.scene().inward_normals, atol=1e-6)
    assert (made.scene().inward_normals[:, 2] < 0).all()


def test_a_speck_joins_what_it_lies_on_or_becomes_unlabelled():
    image = drawn(ALL, np.s_[10:13, 5:8], np.s_[:, 39:])
    pipeline = wall([image] * 9, segments=image, hole=[38])
    kept = pipeline.run(REFINE.changed(min_size=0))
    assert len(set(kept.labels)) == 3
    result = pipeline.run(REFINE.changed(min_size=11))  # 0.0275 m², over the last column's 0.027
    assert together(result, vertex(6, 11), B)
    assert "under the minimum size" in Explainer(result).why(vertex(6, 11), B).text
    assert np.array_equal(result.labels < 0, image.ravel() == 2)


def test_thresholds_cut_one_hierarchy_from_parts_to_wholes():
    quarters = drawn(*(np.s_[:, x : x + 10] for x in (0, 10, 20, 30)))
    pipeline = wall([quarters] * 6 + [TWO] * 3 + [ONE], segments=quarters)
    results = [pipeline.run(REFINE.changed(refine_threshold=t)) for t in (0.9, 0.6, 0.3)]
    for result, expected in zip(results, (quarters, TWO, ONE), strict=True):
        assert agreement(result.labels, expected.ravel()) == 1
        assert pipeline.hierarchy(result) is pipeline.hierarchy(results[0])


def test_confidence_is_the_mean_iou_with_the_best_mask_less_the_doubt_of_a_near_join():
    result = halves([ONE] + [TWO] * 9).run(REFINE)
    expected = (0.5 + 9) / 10 * (1 - result.refinement.decisions.score[0] ** 2)
    assert result.confidence[result.labels[A]] == pytest.approx(expected, abs=1e-4)


def test_a_pin_holds_at_what_its_mask_shows_and_not_at_the_clicked_pixel():
    mug = drawn(LEFT, RIGHT, POSTER)
    pipeline = wall([TWO] + [mug] * 30, segments=mug)
    result = pipeline.run(REFINE, [pin("join", (0, 8, 12), (0, 35, 15))])
    assert together(result, vertex(2, 2), B)
    assert not together(result, vertex(8, 12), B)


def test_a_pin_can_part_one_segment():
    result = wall([TWO] * 3).run(REFINE, [pin("apart", (0, 5, 15), (0, 35, 15))])
    assert agreement(result.labels, TWO.ravel()) == 1


def test_an_instance_keeps_its_id_and_colour_and_a_new_one_is_named_after_its_mask():
    pipeline = room_wall([ONE] + [drawn(ALL, POSTER)] * 9)
    before, after = pipeline.run(), pipeline.run(REFINE)
    palette, rest, poster = Palette.for_scan(pipeline, REFINE), after.labels[B], after.labels[A]
    assert rest == before.labels[B] == before.labels[A]
    assert after.masks.name(poster).endswith("#1")
    table = palette.scene_table(after)
    assert (table[rest] == palette.scene_table(before)[rest]).all()
    assert (table[rest] != table[poster]).any()
    assert sorted(Explainer(after).instance(poster).masks) == list(range(2, 20, 2))


def test_with_no_masks_each_instance_is_geometry_only():
    pipeline = wall([drawn()] * 2, hole=[19])
    result = pipeline.run(REFINE)
    assert {result.masks.name(label) for label in result.labels} == {"segment 0", "segment 1"}
    assert not result.confidence.any()


def test_an_empty_scene_gives_no_labels():
    made = wall([TWO])
    empty = Surface(np.empty((0, 3)), np.empty((0, 3), np.int32))
    result = Pipeline(made.scan, made.source, surface_loader=lambda *_: empty).run(REFINE)
    assert len(result.labels) == len(result.refinement.decisions) == 0


def test_pins_hold_against_every_view():
    ends = (0, 5, 15), (0, 35, 15)
    joined = halves([TWO] * 4).run(REFINE, [pin("join", *ends)])
    assert len(set(joined.labels)) == 1
    assert "A pin joined" in Explainer(joined).why(A, B).text
    parted = halves([TWO] + [ONE] * 5).run(REFINE, [pin("apart", *ends)])
    assert not together(parted)
    assert "A pin keeps" in Explainer(parted).why(A, B).text


def test_a_pinned_join_cannot_unite_what_another_pin_parts():
    quarters = drawn(*(np.s_[:, x : x + 10] for x in (0, 10, 20, 30)))
    p, q, r, s = ((0, x, 15) for x in (5, 15, 25, 35))
    result = wall([quarters] + [TWO] * 5, segments=quarters).run(
        REFINE, [pin("join", q, r), pin("apart", p, s)]
    )
    assert together(result, vertex(15, 15), vertex(25, 15))
    assert not together(result)


@pytest.mark.parametrize("kind", ["ignore-mask", "ignore-frame"])
def test_what_is_ignored_has_no_vote(kind):
    pipeline = halves([ONE, ONE, TWO])
    assert together(pipeline.run(REFINE))
    result = pipeline.run(REFINE, [pin(kind, (0, 5, 5)), pin(kind, (1, 5, 5))])
    assert [(v.frame, v.together) for v in Explainer(result).why(A, B).votes] == [(2, False)]


@pytest.mark.parametrize(("kind", "images"), [("join", [TWO] * 3), ("apart", [ONE] * 3 + [TWO])])
def test_two_picked_points_can_be_pinned(kind, images):
    pipeline = halves(images)
    before = pipeline.run(REFINE)
    chosen = pin_points(pipeline, Explainer(before), kind, A, B)
    assert together(pipeline.run(REFINE, [chosen])) == (kind == "join") != together(before)


def test_a_new_threshold_or_delta_asks_no_frame_again():
    pipeline, tasks = wall([TWO] * 3), []
    pipeline.run(REFINE, progress=lambda task, *_: tasks.append(task))
    assert tasks.count("Gathering the views' votes") == 6
    pipeline.run(REFINE.changed(refine_threshold=0.2, delta=0.4), progress=pytest.fail)


def test_a_cancelled_run_leaves_nothing_half_made():
    def cancel(task, done, total):
        if task.startswith("Gathering") and done == 4:
            raise Cancelled

    pipeline = halves([TWO] * 3)
    with pytest.raises(Cancelled):
        pipeline.run(REFINE, progress=cancel)
    assert agreement(pipeline.run(REFINE).labels, TWO.ravel()) == 1


def test_the_result_does_not_depend_on_the_order_in_which_threads_finish(monkeypatch):
    rng = np.random.default_rng(0)
    images = [rng.integers(-1, 3, (6, 8), np.int32).repeat(5, 0).repeat(5, 1) for _ in range(9)]
    threaded = room_wall(images).run(REFINE)

    def backwards(function, items):
        return [function(item) for item in items[::-1]][::-1]

    monkeypatch.setattr(parallel._pool, "map", backwards)
    serial = room_wall(images).run(REFINE)
    assert np.array_equal(threaded.labels, serial.labels)
    assert np.array_equal(threaded.confidence, serial.confidence)
