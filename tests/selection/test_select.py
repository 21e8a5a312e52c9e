import numpy as np
import pytest

from sam3d import Params, Sam3dError
from sam3d.refinement.hierarchy import Hierarchy
from sam3d.selection.selector import Selector
from tests.refinement.walls import LEFT, POSTER, RIGHT, drawn, vertex, wall

# A row of superpoints of two vertices: a seat (0, 1), its back (2), a table (3, 4), a stray (5).
ROW = Selector(
    Hierarchy(
        np.repeat(np.arange(6, dtype=np.int32), 2),
        np.array([[0, 1], [3, 4], [6, 2], [8, 7]]),
        np.array([0.95, 0.9, 0.8, 0.05]),
    ),
    np.arange(12.0)[:, None] * [0.1, 0, 0],
)


def picked(inside, outside=(), grow=0):
    return "".join(".#"[flag] for flag in ROW.propose(inside, outside).flags(grow).tolist())


def test_one_click_proposes_the_whole_object():
    assert picked([0]) == picked([5]) == "######......"
    assert picked([10]) == "..........##"
    assert picked([]) == picked([], [3]) == "............"


def test_growing_and_shrinking_walk_the_hierarchy_and_stop_at_its_ends():
    assert ROW.propose([0]).grow_range == (-2, 1)
    assert picked([0], grow=-1) == "####........"
    assert picked([0], grow=-2) == picked([0], grow=-9) == "##.........."
    assert picked([0], grow=1) == picked([0], grow=9) == "##########.."


def test_more_clicks_add_and_exclude():
    assert picked([0, 8]) == "##########.."
    assert picked([0], [4]) == "####........"
    assert picked([0], [8], grow=9) == "######......"
    assert picked([0], [2]) == "##.........."
    assert picked([2], [0]) == "..####......"


def test_a_later_click_takes_only_the_near_part_of_a_large_superpoint():
    superpoints = np.repeat(np.int32([0, 1]), [2, 20])
    pairs, low = np.array([[1, 0]]), np.array([0.1])
    points = np.arange(22.0)[:, None] * [0.1, 0, 0]
    proposal = Selector(Hierarchy(superpoints, pairs, low), points).propose([0, 3])
    assert np.flatnonzero(proposal.flags()).tolist() == list(range(7))  # within 1.3 × 0.3 m
    assert proposal.flags(grow=1).all()


def test_two_clicks_in_one_superpoint_split_it():
    assert picked([1], [0]) == ".#####......"
    assert picked([0], [1]) == "#..........."


def test_every_click_is_honoured_and_larger_selections_hold_smaller_ones():
    rng = np.random.default_rng(0)
    for _ in range(100):
        clicks = rng.permutation(12)[: rng.integers(1, 7)]
        inside, outside = np.split(clicks, [rng.integers(1, len(clicks) + 1)])
        proposal = ROW.propose(inside, outside)
        nested = np.array([proposal.flags(grow) for grow in range(-5, 6)])
        assert nested[:, inside].all()
        assert not nested[:, outside].any()
        assert (nested[1:] >= nested[:-1]).all()


@pytest.mark.parametrize(
    ("inside", "outside", "words"),
    [([12], [], "no vertex 12"), ([0], [-1], "no vertex -1"), ([3], [3], "both"), (3, [], "lists")],
)
def test_bad_clicks_are_refused(inside, outside, words):
    with pytest.raises(Sam3dError, match=words):
        ROW.propose(inside, outside)


@pytest.mark.parametrize("params", [Params(), Params(ensemble=True), Params(refine=True)])
def test_a_click_on_a_poster_selects_it_whatever_the_last_stage(params):
    image = drawn(LEFT, RIGHT, POSTER)
    pipeline = wall([image] * 4, spacing_m=0.1)
    flags = pipeline.select(pipeline.run(params), inside=[vertex(8, 12)])
    assert np.array_equal(flags, image.ravel() == 2)
