import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.style import Style
from tests.viewer.viewport.shapes import ABOVE

UP = (0.0, 0.0, 1.0)
BOTH = pytest.mark.parametrize("orthographic", [False, True])


def room(turn_deg=20.0):
    c, s = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
    points = np.random.default_rng(0).uniform(0, (8, 4, 2.5), (4000, 3))
    return points @ np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]])


def test_projection_matches_a_pinhole_worked_by_hand():
    assert_allclose(ABOVE.project([1, 1, 0], 200, 100), [125, 25, 5])
    assert_allclose(ABOVE.project([1, 1, 2.5], 200, 100), [150, 0, 2.5], atol=1e-9)
    assert_allclose(
        replace(ABOVE, orthographic=True).project([1, 1, 2.5], 200, 100), [125, 25, 2.5]
    )
    assert np.isnan(ABOVE.project([0, 0, 6], 200, 100)[0])


def test_a_frames_pose_gives_that_frames_pixels():
    pose = np.array([[0, 0, 1, 3], [-1, 0, 0, 2], [0, -1, 0, 1], [0, 0, 0, 1.0]])
    point = (pose @ [0.5, -0.2, 2, 1])[:3]
    assert_allclose(Camera.from_pose(pose, 500, 480).project(point, 640, 480), [445, 190, 2])


def test_cameras_and_styles_survive_json():
    for value in (Camera().fit(room(), UP), Style(cut=1.5), Style(background=None)):
        assert {type(value)(**json.loads(json.dumps(asdict(value))))} == {value}


def test_orbiting_goes_round_the_pivot_and_stops_overhead():
    camera = Camera((1, -4, 0), (1, 0, 0), UP)
    assert_allclose(camera.orbit(90, 0, UP).eye, (5, 0, 0), atol=1e-9)
    overhead = camera.orbit(0, 500, UP)
    assert_allclose(overhead.eye, (1, 0, 4), atol=1e-9)
    assert_allclose(overhead.orbit(0, -90, UP).rotation, camera.rotation, atol=1e-9)


@BOTH
def test_panning_and_zooming_keep_the_point_under_the_pointer(orthographic):
    camera = replace(ABOVE, orthographic=orthographic)
    assert_allclose(camera.pan(10, -5, 100).project([1, 1, 0], 200, 100)[:2], [135, 20])
    closer = camera.zoom(2, camera.unproject(125, 25, 200, 100))
    assert_allclose(closer.project([[1, 1, 0], [0, 1, 0]], 200, 100)[:, :2], [[125, 25], [75, 25]])


@BOTH
@pytest.mark.parametrize("size", [(1600, 900), (400, 900)])
def test_a_fit_is_tight_centred_and_ignores_strays(orthographic, size):
    points = room()
    strays = np.r_[points, [[900, 0, 0], [np.nan, 0, 0], [0, np.inf, 0]]]
    camera = Camera(orthographic=orthographic).fit(strays, UP, size[0] / size[1])
    seen = camera.project(points, *size)[:, :2] / size
    assert seen.min() > 0 and seen.max() < 1
    assert np.ptp(seen, axis=0).max() > 0.9
    assert_allclose(seen.min(axis=0) + seen.max(axis=0), 1, atol=0.06)


@pytest.mark.parametrize("up", [(0, 0, 1), (0, 1, 0), (0, -1, 0), (0.6, 0, 0.8)])
def test_a_fit_is_upright_and_from_above(up):
    right, down, forward = Camera().fit(room(), up).rotation
    assert right @ up == pytest.approx(0, abs=1e-9)
    assert down @ up < -0.5 and forward @ up < -0.5


def test_the_top_view_lays_the_long_wall_across():
    right, _, forward = Camera().top_view(room(turn_deg=70), UP).rotation
    assert_allclose(forward, (0, 0, -1), atol=1e-9)
    assert abs(right @ (np.cos(np.radians(70)), np.sin(np.radians(70)), 0)) > 0.999


def test_framing_one_point_or_none_gives_a_usable_camera():
    assert ABOVE.frame(np.empty((0, 3))) == ABOVE
    assert_allclose(ABOVE.frame(np.array([[7.0, 8, 9]])).project([7, 8, 9], 20, 10)[:2], [10, 5])
