import numpy as np
import pytest

from sam3d import Sam3dError
from sam3d.merging.decisions import Outcome
from tests.scenes import BY_HAND, spelt, strips, wall_pipeline


def root(*rows, **params):
    return strips(*rows).merge(BY_HAND.changed(**params)).root


def rows_of(node):
    d = node.decisions
    columns = d.direction, d.source, d.target, d.overlap, d.source_size, d.target_size, d.merged
    return list(zip(*(column.tolist() for column in columns), strict=True))


def test_an_overlap_exactly_at_the_threshold_does_not_join():
    node = root("aaaa  ", "  aaaa")
    assert rows_of(node) == [(1, 1, 0, 2, 4, 4, False), (2, 0, 1, 2, 4, 4, False)]
    assert node.decisions.ratio.tolist() == [0.5, 0.5]
    assert spelt(node.labels) == "000011"  # equal weights: the smaller id keeps the voxel


def test_an_overlap_just_over_the_threshold_joins_under_the_smaller_id():
    node = root("aaaa  ", "  aaaa", delta=0.49)
    assert rows_of(node) == [(1, 1, 0, 2, 4, 4, True), (2, 0, 0, 2, 4, 4, False)]
    assert node.decisions.outcome.tolist() == [Outcome.JOINED, Outcome.SAME_MASK]
    assert spelt(node.labels) == "000000"


def test_the_released_rule_joins_at_the_threshold_and_drops_small_masks():
    left, right = "a" * 100 + " " * 50 + "b" * 49, " " * 50 + "a" * 100
    assert spelt(root(left, right, rule="released").labels) == "0" * 150 + "." * 49
    assert spelt(root(left, right).labels) == "0" * 100 + "2" * 50 + "1" * 49


def test_clouds_that_do_not_overlap_decide_nothing():
    node = root("aa    ", "    aa")
    assert rows_of(node) == []
    assert spelt(node.labels) == "0011"


def test_a_mask_joins_only_its_best_partner_unless_all_pairs_count():
    # Mask 1 passes with 2, but 2 prefers 0, and 1 itself prefers 3, with which it falls short.
    left, right = "aaabbbbbbbbbbbb        ", "aaaaabbb.......bbbbbbbb"
    node = root(left, right, delta=0.39)
    assert node.mask_to_label.tolist() == [0, 1, 0, 3]
    assert node.decisions.outcome[1] == Outcome.NOT_BEST
    assert root(left, right, delta=0.39, rule="all-pairs").mask_to_label.tolist() == [0, 0, 0, 3]


def test_of_two_equal_partners_the_smaller_id_is_best():
    decisions = root("aabb", "aaaa").decisions
    assert decisions.outcome[:2].tolist() == [Outcome.JOINED, Outcome.NOT_BEST]


def test_the_second_pass_joins_what_the_first_left():
    node = root("aaabb", "aaaaa")
    assert rows_of(node)[2:] == [(2, 0, 0, 3, 3, 5, False), (2, 1, 0, 2, 2, 5, True)]
    assert spelt(node.labels) == "00000"


def test_a_ratio_can_exceed_one():
    node = root(" a ", "aaa", match_radius=1.5, delta=1)
    assert node.decisions.ratio[0] == 3
    assert spelt(node.labels) == "000"


def test_one_frame_is_its_own_root():
    tree = strips("ab.c").merge(BY_HAND)
    assert len(tree.levels) == 1
    assert (spelt(tree.root.labels), tree.root.children, len(tree.root.decisions)) == (
        "01.2",
        (),
        0,
    )
    np.testing.assert_allclose(tree.root.points[:, 0], [0.05, 0.15, 0.25, 0.35], atol=1e-6)


@pytest.mark.parametrize(("count", "widths"), [(2, [2, 1]), (3, [3, 2, 1]), (5, [5, 3, 2, 1])])
def test_neighbours_pair_up_and_an_odd_one_moves_up_unchanged(count, widths):
    tree = strips(*[" " * i + "aaa" for i in range(count)]).merge(BY_HAND.changed(delta=0.4))
    assert [len(level) for level in tree.levels] == widths
    assert spelt(tree.root.labels) == "0" * (count + 2)
    if count % 2:
        carried = tree.levels[1][-1]
        assert carried.children == (tree.levels[0][-1],)
        assert (spelt(carried.labels), len(carried.decisions)) == (str(count - 1) * 3, 0)


def test_a_frame_with_no_masks_keeps_its_place_and_inherits():
    tree = strips("aab ", "....", "  aa").merge(BY_HAND)
    assert len(tree.levels[0]) == 3
    assert spelt(tree.levels[1][0].labels) == "001."
    assert spelt(tree.root.labels) == "0011"


def test_a_scan_with_no_masks_is_unlabelled():
    assert spelt(strips("...", "...").run(BY_HAND).labels) == "..."


def test_the_heavier_point_keeps_its_voxel():
    assert spelt(root("a", ".", "a", " ", delta=5).labels) == "0"
    assert spelt(root("a", " ", "a", "a", delta=5).labels) == "1"


def test_a_voxel_takes_its_most_frequent_label_and_the_mean_position():
    node = wall_pipeline([[3, 5, 5, -1, 7, 3, -1, -1]]).merge(BY_HAND.changed(voxel_size=0.4)).root
    assert node.labels.tolist() == [1, 0]
    np.testing.assert_allclose(node.points[:, 0], [0.2, 0.6], atol=1e-6)


def test_colours_are_pooled_and_normals_face_the_camera():
    node = wall_pipeline([np.zeros((12, 12), int)] * 3).merge(BY_HAND).root
    assert set(node.colors.reshape(-1)) == {10}
    np.testing.assert_allclose(node.normals, np.tile([0, 0, -1], (144, 1)), atol=0.02)


def test_pixels_beyond_the_maximum_depth_are_left_out():
    assert len(root("aaa", "aaa", max_depth=1.0).labels) == 0


def test_a_frame_absurdly_far_from_the_others_is_named():
    pipeline = wall_pipeline([[0]] * 3, [(0, 0, 0), (0, 0, 0), (1e6, 0, 0)])
    with pytest.raises(Sam3dError, match="Frame 2"):
        pipeline.merge(BY_HAND)
