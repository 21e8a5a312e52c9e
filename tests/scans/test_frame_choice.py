"""Frame budgets, on a camera that slides along a textured wall."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from sam3d import Pipeline, Sam3dError, open_scan
from sam3d.demo import write_demo
from sam3d.scans.frame_choice import FrameChooser, mask_order
from sam3d.scans.model import Depth, Frame, Intrinsics
from tests.scans.shapes import room_cloud, write_cloud

CAMERA = Intrinsics(48, 48, 23.5, 23.5, 48, 48)
"""It sees 2 m × 2 m of a wall that is 2 m away."""
PHOTO = np.random.default_rng(0).integers(0, 256, (48, 48, 3), np.uint8)


def frames_at(places_m):
    depth, frames = Depth(np.full((48, 48), 2100, np.uint16), 1000), []
    for index, x in enumerate(places_m):
        pose = np.eye(4)
        pose[0, 3] = x
        frames.append(Frame(str(index), pose, CAMERA, CAMERA, lambda: depth, lambda: PHOTO))
    return frames


def places(frames):
    return np.sort([frame.camera_to_world[0, 3] for frame in frames])


def test_the_budget_grows_with_the_surface_and_not_with_the_frames():
    def budget(length_m, count):
        return FrameChooser(frames_at(np.linspace(0, length_m, count))).budget(100)

    assert budget(30, 40) == budget(30, 200)
    assert budget(30, 200) < budget(100, 200) < budget(300, 200)


def test_the_first_frames_cover_a_scan_on_which_the_camera_lingered():
    frames = frames_at([*np.zeros(50), *np.linspace(0, 12, 50)])
    first = places(FrameChooser(frames).first(8, frames))
    assert np.diff([-1, *first, 13]).max() < 3
    assert np.count_nonzero(first == 0) <= 2


def test_blurred_frames_come_last():
    frames, blurred = frames_at(np.linspace(0, 10, 60)), cv2.blur(PHOTO, (7, 1))
    frames[::3] = [
        replace(frame, read_color=lambda: cv2.blur(blurred, (3, 3))) for frame in frames[::3]
    ]
    assert not set(FrameChooser(frames).first(25, frames)) & set(frames[::3])


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    folder = tmp_path_factory.mktemp("budget") / "room"
    return write_demo(folder, frames=9, size=(80, 60), mesh=False, true_masks=True)


def test_a_budget_takes_the_start_of_the_order_and_leaves_the_scene_alone(room):
    def scene(scan):
        return Pipeline(scan, room / "true_masks").scene().surface.points

    whole = open_scan(room)
    order = [frame.name for frame in mask_order(whole)]
    for budget in (1, 4, 99):
        scan = open_scan(room, frame_budget=budget)
        assert [frame.name for frame in mask_order(scan)] == order[:budget]
        assert [f.name for f in scan.frames] == [
            f.name for f in whole.frames if f.name in order[:budget]
        ]
    np.testing.assert_array_equal(scene(open_scan(room, frame_budget=2)), scene(whole))


def test_a_budget_chooses_among_the_frames_that_have_masks(room, tmp_path):
    kept = sorted((room / "true_masks").glob("*.png"))[:3]
    for path in kept:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    for budget in (2, 5):
        scan = open_scan(room, masks=tmp_path, frame_budget=budget)
        assert (len(scan.frames), len(scan.scene_frames)) == (min(budget, 3), 9)
        assert {frame.name for frame in scan.frames} <= {path.stem for path in kept}
    with pytest.raises(Sam3dError, match="frame_budget"):
        open_scan(room, frame_budget=0)


def test_fewer_views_of_a_cloud_are_among_more(tmp_path):
    points, colors, instances = room_cloud()
    path = write_cloud(tmp_path / "box.ply", points[instances == 0], colors[instances == 0])
    few, many = (
        {frame.read_color().tobytes() for frame in open_scan(path, room_views=n).frames}
        for n in (3, 6)
    )
    assert few < many
