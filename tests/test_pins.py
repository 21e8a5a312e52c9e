import numpy as np
import pytest

from sam3d import Anchor, Params, Pin, Sam3dError
from sam3d.merging.decisions import Outcome
from tests.scenes import BY_HAND, VOXEL, random_pipeline, spelt, strips


def pin(kind, *places):
    return Pin(kind=kind, anchors=tuple(Anchor(frame=str(f), x=x) for f, x in places))


def test_keep_apart_holds_at_every_level():
    pipeline = strips("aaabb", "aaaaa", "aaaaa")
    assert spelt(pipeline.run(BY_HAND).labels) == "00000"
    result = pipeline.run(BY_HAND, [pin("apart", (0, 0), (0, 4))])
    assert result.tree.root.mask_to_label.tolist() == [0, 1, 0, 0]  # the larger overlap went first
    assert Outcome.PINNED_APART in result.tree.levels[1][0].decisions.outcome


def test_a_join_applies_at_the_lowest_node_that_holds_both():
    tree = strips("a   ", " a  ", "  a ", "   a").merge(BY_HAND, [pin("join", (1, 1), (2, 2))])
    assert [spelt(node.labels) for node in tree.levels[1]] == ["01", "23"]
    assert spelt(tree.root.labels) == "0113"


def test_two_masks_of_one_frame_can_be_joined():
    join = [pin("join", (0, 0), (0, 2))]
    assert "no merge" in strips("a.b").run(BY_HAND, join).pins[0].problem
    assert spelt(strips("a.b ", "   a").run(BY_HAND, join).labels) == "0.02"


def test_the_newer_of_two_conflicting_pins_wins():
    pipeline, places = strips("aa", "aa"), ((0, 0), (1, 0))
    result = pipeline.run(BY_HAND, [pin("join", *places), pin("apart", *places)])
    assert result.tree.root.mask_to_label.tolist() == [0, 1]
    assert [placed.problem for placed in result.pins] == ["a newer pin keeps these masks apart", ""]
    result = pipeline.run(BY_HAND, [pin("apart", *places), pin("join", *places)])
    assert result.tree.root.mask_to_label.tolist() == [0, 0]


def test_an_ignored_mask_or_frame_no_longer_bridges():
    pipeline = strips("aaabbb", "aaaaaaa")
    assert spelt(pipeline.run(BY_HAND).labels) == "0000000"
    assert spelt(pipeline.merge(BY_HAND, [pin("ignore-mask", (1, 0))]).root.labels) == "000111."
    assert spelt(pipeline.merge(BY_HAND, [pin("ignore-frame", (1, 0))]).root.labels) == "000111"


@pytest.mark.parametrize(
    ("places", "problem"),
    [
        (((0, 0), (9, 0)), "frame 9 is not in use"),
        (((0, 0), (0, 2)), "no mask covers"),
        (((0, 0), (0, 99)), "no mask covers"),
        (((0, 0), (0, 1)), "both anchors"),
        (((0, 0), (0, 3)), "0#1 has no voxel"),
    ],
)
def test_a_pin_that_cannot_apply_says_why(places, problem):
    result = strips("aa.bcc", "a").run(BY_HAND.changed(voxel_size=0.3), [pin("join", *places)])
    assert problem in result.pins[0].problem


def test_a_pin_needs_the_right_number_of_anchors():
    with pytest.raises(Sam3dError, match="takes 2 anchors"):
        pin("join", (0, 0))


@pytest.mark.parametrize("seed", range(15))
def test_every_pin_that_applies_holds_to_the_end(seed):
    rng, pipeline = np.random.default_rng(seed), random_pipeline(seed)
    masks = pipeline.masks()
    kinds = rng.choice(["join", "apart", "apart"], 8).tolist()
    pins = [Pin.on(kind, masks, *rng.choice(len(masks), 2, replace=False)) for kind in kinds]
    for delta in (0.1, 0.5):
        result = pipeline.run(Params(voxel_size=VOXEL, delta=delta, ensemble=True), pins)
        applied = [placed for placed in result.pins if not placed.problem]
        assert applied
        for placed in applied:
            a, b = result.ensemble.mask_to_label[list(placed.ids)]
            assert (a == b) == (placed.pin.kind == "join")
