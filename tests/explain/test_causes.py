import numpy as np
import pytest

from sam3d import Editor, Params, Pin
from sam3d.explain import Explainer, pin_points
from sam3d.explain.causes import fixes
from sam3d.explain.evidence import weigh
from tests.refinement.walls import ALL, LEFT, RIGHT, drawn, vertex, wall
from tests.scenes import BY_HAND, strips, with_segments

TWO = "a" * 30 + "b" * 40


def explain(*rows, params=BY_HAND):
    return Explainer(strips(*rows).run(params))


def names(explainer, finding):
    return [explainer.masks.name(member) for member in finding.members]


def test_a_frame_votes_if_it_sees_both_parts_and_has_a_mask_on_one():
    explainer = explain("aaaa", "aabb", "aa..", "....", "aa  ")
    evidence = weigh(explainer, np.array([0, 1]), np.array([2, 3]))
    votes = [(vote.frame, vote.together, vote.masks) for vote in evidence.votes]
    assert votes == [(0, True, (0, 0)), (1, False, (1, 2)), (2, False, (3, -1))]
    assert evidence.affinity == pytest.approx((1 + 0.15) / 3.3)


def test_the_views_mark_the_leak_and_not_a_healthy_link_of_less_overlap():
    left = "a" * 24 + " " * 80
    rest = " " * 11 + "a" * 49 + "b" * 44
    explainer = explain(left, rest, " " * 25 + "a" * 79, rest, rest, rest)
    first, leak, last = map(explainer.masks.find, ("0#0", "2#0", "1#1"))
    chain = explainer.chain(first, last)
    assert min(chain, key=lambda link: link.join.support).near == first
    weakest = min(chain, key=lambda link: link.strength)
    assert leak in (weakest.near, weakest.far)


def test_a_mask_over_two_things_is_shown_beside_a_frame_that_parts_them():
    pipeline = strips(TWO, "a" * 70, TWO, TWO)
    explainer = Explainer(pipeline.run(BY_HAND))
    cause = explainer.cause(0, 69)
    assert cause.sentence == "SAM drew mask 1#0 over two things that 3 of 4 frames keep apart."
    assert [photo.frame for photo in cause.lead.photos] == [1, 0]
    assert cause.fixes == (fixes.PinPoints("apart"), fixes.IgnoreMask(2), fixes.EditPoints("split"))

    pin = pin_points(pipeline, explainer, "apart", 0, 69)
    pinned = Explainer(pipeline.run(BY_HAND, [pin])).cause(0, 69)
    assert (pinned.kind, pinned.fixes[0]) == ("pin", fixes.RemovePin(pin))


def test_the_partner_that_won_is_named_and_shown():
    explainer = explain("aaaaaabbbbb", "aaaaaaaabbb", params=BY_HAND.changed(delta=0.3))
    cause = explainer.cause(0, 10)
    assert cause.sentence == (
        "Mask 0#1 could have joined mask 1#0, but a mask joins only its best partner: mask 1#1 "
        "(3 voxels against 2), which it had joined already."
    )
    assert names(explainer, cause.lead) == ["0#1", "1#0", "1#1"]


def test_a_turned_camera_is_told_from_two_things_under_any_criterion():
    rows = "a" * 60 + "b" * 40, " " * 38 + "a" * 22 + " " * 40 + "a" * 50
    turned = strips(*rows).run(BY_HAND.changed(criterion="iou"))
    cause = Explainer(turned).cause(0, 140, turned.tree.root.site)
    assert cause.sentence == (
        "The camera had turned: masks 1#0 and 0#0 agree on 22 of the 22 voxels that both sides "
        "saw, but their ratio (IoU) is only 0.20 and δ is 0.5."
    )
    two = explain(TWO, TWO).cause(0, 69)
    assert two.sentence == "SAM sees two things here: both frames keep them apart."


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        (("aaab", "aaab"), {"min_size": 2}),
        (("aaab", "aaab"), {"rule": "released"}),
        (("aa  ", "aa  "), {}),
        (("aaa.", "aaa."), {}),
    ],
)
def test_each_setting_that_is_offered_labels_an_unlabelled_point(rows, values):
    pipeline, params = with_segments(strips(*rows), np.zeros(4, int)), BY_HAND.changed(**values)
    cause = Explainer(pipeline.run(params)).cause(3, 3)
    assert cause.sentence.startswith("A has no label: ")
    assert cause.fixes
    for fix in cause.fixes:
        assert pipeline.run(params.changed(**fix.values)).labels[3] >= 0


def test_a_segment_over_two_instances_is_the_cause_and_fill_mode_the_fix():
    pipeline = with_segments(strips(TWO, TWO), np.zeros(70, int))
    params = BY_HAND.changed(ensemble=True)
    explainer = Explainer(pipeline.run(params))
    cause = explainer.cause(0, 69)
    assert (cause.kind, names(explainer, cause.lead)[0]) == ("one-segment", "segment 0")
    labels = pipeline.run(params.changed(**cause.fixes[0].values)).labels
    assert labels[0] != labels[69]


def test_a_pinned_join_is_the_cause_whatever_else_the_chain_holds():
    pipeline = strips(TWO, TWO)
    pin = Pin.on("join", pipeline.masks(), 0, 3)
    cause = Explainer(pipeline.run(BY_HAND, [pin])).cause(0, 69)
    assert (cause.sentence, cause.fixes[0]) == (
        "A pin joins masks 1#1 and 0#0.",
        fixes.RemovePin(pin),
    )


def test_an_edit_is_the_cause_only_where_it_changed_the_answer():
    editor = Editor(strips(TWO + "c" * 9, TWO + "c" * 9).run(BY_HAND))
    editor.name({2: "lamp"})
    kept = editor.merge([0, 1])
    explainer = Explainer(editor.result)
    cause = explainer.cause(0, 69)
    assert cause.sentence == "Edit 2 put them together; the method had them apart."
    assert (cause.why.verdict, cause.fixes) == ("edited", (fixes.RemoveEdit(1),))
    assert [trace.label for trace in cause.why.traces] == [kept, kept]
    assert sorted(explainer.instance(kept).masks) == [0, 1, 3, 4]
    held = explainer.cause(69, 75)
    assert (held.kind, held.fixes) == ("two-things", (fixes.EditPoints("merge"),))
    editor.unlabel([5])
    assert "unlabelled it" in Explainer(editor.result).cause(5, 5).sentence


def test_refinement_is_explained_by_its_votes_with_a_photo_for_either_side():
    images, points = [drawn(ALL)] + [drawn(LEFT, RIGHT)] * 9, (vertex(5, 15), vertex(35, 15))
    uncut = Explainer(wall(images).run(Params(refine=True))).cause(*points)
    assert uncut.sentence == (
        "Both lie on one segment, which refinement did not cut, though 9 of 10 frames see two "
        "things."
    )
    cause = Explainer(wall(images, segments=images[1]).run(Params(refine=True))).cause(*points)
    assert cause.sentence == "Refinement left them apart because 9 of 10 frames see two things."
    assert [photo.caption.split(":")[0] for photo in cause.lead.photos] == [
        "Two things",
        "One thing",
    ]
