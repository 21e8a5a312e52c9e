from pathlib import Path

import numpy as np
import pytest

from sam3d import Params, Pipeline
from sam3d.common import parallel
from sam3d.errors import Cancelled
from sam3d.explain import Explainer, pin_points
from sam3d.palette import Palette
from sam3d.refinement.decisions import Reason
from sam3d.refinement.ideas import Ideas
from sam3d.scans.model import Surface
from tests.refinement.walls import ALL, LEFT, POSTER, RIGHT, Nested, drawn, pin, vertex, wall
from tests.support import agreement

REFINE = Params(refine=True)
PLAIN = Ideas(peers=False)
ONE, TWO = drawn(ALL), drawn(LEFT, RIGHT)
A, B = vertex(5, 15), vertex(35, 15)


def together(result, a=A, b=B):
    return result.labels[a] == result.labels[b]


def test_refinement_takes_the_ensembles_place_and_is_off_by_default():
    pipeline = wall([TWO] * 2)
    assert pipeline.run().refinement is None
    assert pipeline.run().confidence is None
    result = pipeline.run(REFINE.changed(ensemble=True))
    assert result.ensemble is None
    assert agreement(result.labels, TWO.ravel()) == 1


def test_a_poster_is_cut_from_the_segment_of_its_wall():
    image = drawn(ALL, POSTER)
    result = wall([image] * 3).run(REFINE)
    assert len(set(result.segments)) == 1
    assert agreement(result.labels, image.ravel()) == 1


def test_one_bad_mask_fuses_the_tree_but_is_outvoted():
    pipeline = wall([ONE] + [TWO] * 9)
    assert together(pipeline.run())
    assert agreement(pipeline.run(REFINE).labels, TWO.ravel()) == 1


def test_the_affinity_is_the_share_of_the_frames_that_vote_for():
    pipeline = wall([ONE] + [TWO] * 3, ideas=PLAIN)
    rows = pipeline.run(REFINE).refinement.decisions
    assert (rows.affinity.tolist(), rows.merged.tolist()) == (pytest.approx([0.25]), [False])
    assert (rows.views_for[0], rows.views_against[0], rows.size_a[0]) == (1, 3, 600)
    assert not together(pipeline.run(REFINE.changed(refine_threshold=0.26)))
    assert together(pipeline.run(REFINE.changed(refine_threshold=0.24)))


def test_frames_whose_depth_disagrees_have_no_vote():
    result = wall([ONE] * 3 + [TWO], depths_m=[1.5, 1.5, 1.5, 2.0]).run(REFINE)
    assert [vote.frame for vote in Explainer(result).why(A, B).votes] == [3]


def test_like_sized_parts_need_fewer_votes_than_a_small_thing_or_a_wall_does():
    votes = [ONE] + [TWO] * 4
    result = wall(votes).run(REFINE)
    assert together(result)
    assert Reason(result.refinement.decisions.reason[0]).words == "joined as parts"
    assert result.refinement.decisions.threshold[0] == 0.125
    assert not together(wall(votes, spacing_m=0.1).run(REFINE))
    assert not together(wall([ONE] + [drawn(ALL, POSTER)] * 4).run(REFINE), A, B)


def test_a_surface_is_joined_across_a_hole_only_if_the_views_agree():
    assert together(wall([ONE] * 2, hole=[19]).run(REFINE))
    assert not together(wall([ONE] * 2, hole=[19], ideas=Ideas(gaps=False)).run(REFINE))
    assert not together(wall([ONE] + [TWO] * 4, hole=[19]).run(REFINE))


def test_a_wall_that_is_mostly_left_unlabelled_is_one_piece():
    images = [TWO] + [drawn()] * 4
    assert together(wall(images, spacing_m=0.1).run(REFINE))
    assert not together(wall(images, spacing_m=0.1, ideas=Ideas(blanks=False)).run(REFINE))


def test_parts_of_one_nested_mask_vote_together_under_their_own_names():
    assert not together(wall([TWO] * 2, Nested, Ideas(nested_masks=False)).run(REFINE))
    result = wall([TWO] * 2, Nested, hole=[19]).run(REFINE)
    votes = Explainer(result).why(A, B).votes
    assert {(v.frame, v.together, v.masks) for v in votes} == {(0, True, (0, 1)), (1, True, (2, 3))}
    assert result.confidence[result.labels[A]] == pytest.approx(1)


def test_an_ignored_part_puts_its_whole_in_doubt():
    thirds = drawn(LEFT, RIGHT, np.s_[:4, :])
    pipeline = wall([thirds] * 2, Nested)
    assert together(pipeline.run(REFINE))
    assert not together(pipeline.run(REFINE, [pin("ignore-mask", (i, 5, 1)) for i in (0, 1)]))


def test_two_things_with_outlines_of_their_own_need_nearly_every_view():
    class Mostly(Nested):
        lacking = (0,)

    result = wall([TWO] * 4, Mostly, hole=[19]).run(REFINE)
    rows = result.refinement.decisions
    assert not together(result)
    assert (rows.affinity[0], rows.threshold[0]) == pytest.approx((0.75, 0.5**0.25), abs=1e-4)
    assert "apart as two things" in Explainer(result).why(A, B).text
    assert together(wall([TWO] * 8, Mostly, hole=[19]).run(REFINE))
    assert together(wall([TWO] * 4, Mostly, Ideas(outlines=False), hole=[19]).run(REFINE))


def test_a_border_inside_a_segment_is_trimmed_to_the_masks():
    image = drawn(np.s_[:, :23], np.s_[:, 23:])

    def labels(**ideas):
        pipeline = wall([image] * 4, ideas=Ideas(cuts=False, peers=False, **ideas), segments=TWO)
        return pipeline.run(REFINE).labels

    assert agreement(labels(trims=False), TWO.ravel()) == 1
    assert agreement(labels(), image.ravel()) > 0.99


def test_a_scans_own_mesh_keeps_its_segments_unless_the_lead_is_clear():
    images = [drawn(np.s_[:, :23], np.s_[:, 23:])] * 6 + [TWO] * 3

    def moved(mesh):
        pipeline = wall(images, ideas=Ideas(cuts=False, peers=False), segments=TWO, mesh=mesh)
        return np.count_nonzero(pipeline.run(REFINE).labels.reshape(30, 40)[:, 20:23] == 0)

    assert moved(None) > 45 and moved(Path("own.ply")) == 0


def test_a_busy_print_that_sam_leaves_in_bits_is_one_instance():
    poster, detail = np.s_[5:25, 10:30], np.s_[8:16, 12:22]
    greys = np.random.default_rng(0).normal(128, 2, (30, 40))
    greys[poster] = np.random.default_rng(1).uniform(0, 255, (20, 20))
    images = [drawn(detail)] * 3
    result = wall(images, spacing_m=0.05, greys=greys).run(REFINE)
    assert agreement(result.labels, drawn(ALL, poster).ravel()) > 0.85
    assert together(result, vertex(15, 12), vertex(25, 20))
    assert "A print" in Explainer(result).why(vertex(25, 20), vertex(1, 1)).text
    plain = wall(images, ideas=Ideas(prints=False), spacing_m=0.05, greys=greys).run(REFINE)
    assert not together(plain, vertex(15, 12), vertex(25, 20))


def test_a_side_that_no_frame_sees_goes_to_the_thing_that_it_hangs_on():
    def folded(**changes):
        return wall([ONE], fold=30, segments=drawn(ALL, np.s_[:, 30:]), **changes).run(REFINE)

    assert together(folded())
    assert "the frames miss the smaller" in Explainer(folded()).why(A, B).text
    assert not together(folded(ideas=Ideas(unseen=False)))
    assert not together(folded(spacing_m=0.1))


def test_confidence_is_the_mean_iou_with_the_best_mask():
    result = wall([ONE] + [TWO] * 3, ideas=PLAIN).run(REFINE)
    assert result.confidence[result.labels[A]] == pytest.approx((0.5 + 3) / 4, abs=1e-4)


def test_an_instance_keeps_its_id_and_colour_and_a_new_one_is_named_after_its_mask():
    pipeline = wall([ONE] + [drawn(ALL, POSTER)] * 4)
    before, after = pipeline.run(), pipeline.run(REFINE)
    palette, rest, poster = Palette.for_scan(pipeline, REFINE), after.labels[B], after.labels[A]
    assert rest == before.labels[B] == before.labels[A]
    assert after.masks.name(poster).endswith("#1")
    table = palette.scene_table(after)
    assert (table[rest] == palette.scene_table(before)[rest]).all()
    assert (table[rest] != table[poster]).any()
    assert sorted(Explainer(after).instance(poster).masks) == [2, 4, 6, 8]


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
    joined = wall([TWO] * 4).run(REFINE, [pin("join", *ends)])
    assert len(set(joined.labels)) == 1
    assert "A pin joined" in Explainer(joined).why(A, B).text
    parted = wall([TWO] + [ONE] * 5).run(REFINE, [pin("apart", *ends)])
    assert not together(parted)
    assert "A pin keeps" in Explainer(parted).why(A, B).text


def test_a_pinned_join_cannot_unite_what_another_pin_parts():
    quarters = drawn(*(np.s_[:, x : x + 10] for x in (0, 10, 20, 30)))
    p, q, r, s = ((0, x, 15) for x in (5, 15, 25, 35))
    result = wall([quarters] + [TWO] * 5).run(REFINE, [pin("join", q, r), pin("apart", p, s)])
    assert together(result, vertex(15, 15), vertex(25, 15))
    assert not together(result)


@pytest.mark.parametrize("kind", ["ignore-mask", "ignore-frame"])
def test_what_is_ignored_has_no_vote(kind):
    pipeline = wall([ONE, ONE, TWO])
    assert together(pipeline.run(REFINE))
    result = pipeline.run(REFINE, [pin(kind, (0, 5, 5)), pin(kind, (1, 5, 5))])
    assert [(v.frame, v.together) for v in Explainer(result).why(A, B).votes] == [(2, False)]


@pytest.mark.parametrize(("kind", "images"), [("join", [TWO] * 3), ("apart", [ONE] * 3 + [TWO])])
def test_two_picked_points_can_be_pinned(kind, images):
    pipeline = wall(images)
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

    pipeline = wall([TWO] * 3)
    with pytest.raises(Cancelled):
        pipeline.run(REFINE, progress=cancel)
    assert agreement(pipeline.run(REFINE).labels, TWO.ravel()) == 1


def test_the_result_does_not_depend_on_the_order_in_which_threads_finish(monkeypatch):
    rng = np.random.default_rng(0)
    images = [rng.integers(-1, 3, (6, 8), np.int32).repeat(5, 0).repeat(5, 1) for _ in range(9)]
    threaded = wall(images).run(REFINE)

    def backwards(function, items):
        return [function(item) for item in items[::-1]][::-1]

    monkeypatch.setattr(parallel._pool, "map", backwards)
    serial = wall(images).run(REFINE)
    assert np.array_equal(threaded.labels, serial.labels)
    assert np.array_equal(threaded.confidence, serial.confidence)
