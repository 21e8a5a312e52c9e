import numpy as np
import pytest

from sam3d.scans.model import Depth, Frame, Intrinsics
from sam3d.scoring.views import HeldOutView, lift_view, link_views, split_frames, view_agreement

POINTS = np.outer(np.arange(4.0), [1, 0, 0])


def view(*runs):
    """From runs of (mask, x in metres, pixels)."""
    masks, x, counts = zip(*runs, strict=True)
    return HeldOutView(np.outer(np.repeat(x, counts), [1.0, 0, 0]), np.repeat(masks, counts))


def agreement(labels, *views):
    return view_agreement(
        link_views([lambda one=one: one for one in views], POINTS), np.array(labels, np.int32)
    )


def test_every_fifth_frame_from_the_third_is_left_out():
    assert split_frames(range(9)) == ([0, 1, 3, 4, 5, 6, 8], [2, 7])


def test_both_fragments_and_blobs_lower_the_agreement():
    seen = view((0, 0, 100), (0, 1, 300), (1, 2, 100))
    assert agreement([5, 5, 2**31 - 1, 0], seen) == 1
    assert agreement([4, 5, 6, 0], seen) == (3 / 4 + 1) / 2
    assert agreement([5, 5, 5, 0], seen) == (4 / 5 + 1 / 5) / 2


def test_an_unlabelled_point_counts_in_the_mask_and_in_no_instance():
    seen = view((0, 0, 300), (0, 1, 100))
    assert agreement([-1, 0, 0, 0], seen) == 1 / 4
    assert agreement([-1, -1, 0, 0], seen) == 0


def test_pixels_with_no_point_within_the_radius_are_left_out():
    assert agreement([0, 1, 2, 3], view((0, 0.074, 100), (0, 1.076, 500))) == 1


def test_a_small_mask_is_not_scored_but_its_pixels_count_in_the_instance():
    assert agreement([0, 0, 0, 0], view((0, 0, 101), (1, 1, 99))) == 101 / 200


def test_the_mean_is_over_masks_and_each_view_has_its_own_areas():
    first, second = view((0, 0, 100), (1, 1, 100)), view((0, 0, 100))
    assert agreement([0, 0, 0, 0], first, second) == pytest.approx((0.5 + 0.5 + 1) / 3)


def test_with_no_mask_to_score_there_is_no_figure():
    assert agreement([0, 0, 0, 0]) is None
    assert agreement([0, 0, 0, 0], view((0, 0, 99))) is None
    nowhere = link_views([lambda: view((0, 0, 100))], np.empty((0, 3)))
    assert view_agreement(nowhere, np.empty(0, np.int32)) is None


def test_a_view_lifts_the_labelled_pixels_of_every_second_row_and_column():
    depth = np.full((4, 4), 2000, np.uint16)
    depth[0, 2], depth[2, 2] = 0, 4000
    masks = np.full((4, 4), 7, np.int32)
    masks[2, 0] = -1
    pose = np.array([[0.0, -1, 0, 10], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    lens = Intrinsics(2, 4, 1, 1, 4, 4)
    frame = Frame("0", pose, lens, lens, lambda: Depth(depth, 1000), None)
    lifted = lift_view(frame, masks)
    assert lifted.points.tolist() == [[10.5, -1, 2], [9, 2, 4]]
    assert lifted.masks.tolist() == [7, 7]
    assert lift_view(frame, masks, max_depth_m=3).points.tolist() == [[10.5, -1, 2]]
