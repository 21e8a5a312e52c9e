import av
import numpy as np
import pytest

from sam3d.progress import silent
from sam3d_viewer.figures.panel_camera import Crop, PanelCamera
from sam3d_viewer.figures.saving import save_figure
from sam3d_viewer.figures.video.camera_path import CameraPath, eased
from sam3d_viewer.figures.video.motions import Video
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import FigureRow
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.style import Style

SMALL = Recipe(panels=("sam3d",), width=192, seconds=0.2)


@pytest.fixture(autouse=True)
def no_enlarging(monkeypatch):
    monkeypatch.setattr("sam3d_viewer.figures.panel_camera._FINE_LINES_PX", 1)


def pictures(renderer, snapshot, recipe, count):
    return np.array([*Video(renderer, snapshot, recipe, silent).pictures(count)], int)


@pytest.mark.parametrize("motion", ["turntable", "path", "wipe", "frames", "growth"])
def test_a_video_is_16_to_9_moves_and_ends_on_the_mesh(renderer, snapshot, tmp_path, motion):
    save_figure(tmp_path / "a.mp4", renderer, snapshot, SMALL.changed(motion=motion))
    with av.open(tmp_path / "a.mp4") as video:
        frames = np.array([f.to_ndarray(format="rgb24") for f in video.decode(video=0)], float)
    assert frames.shape == (6, 108, 192, 3) and frames[:, 0, 0].min() > 245
    assert np.abs(frames[0] - frames[3]).mean() > 1
    if motion != "turntable":  # whose view leaves room for turning
        mesh = pictures(renderer, snapshot, SMALL.changed(motion="wipe"), 1)[0, ..., :3]
        assert np.abs(frames[-1] - mesh).mean() < 3


def test_captions_are_never_blended(renderer, snapshot):
    shown = pictures(renderer, snapshot, SMALL.changed(motion="growth"), 45)
    levels = len(snapshot.result.tree.levels)
    assert len(np.unique(shown[:, -10:], axis=0)) == levels + 1
    assert len(np.unique(shown[:, :-20], axis=0)) > 2 * levels  # the pictures do dissolve


def test_a_wipe_shows_instances_left_of_its_edge_and_rgb_right_of_it(renderer, snapshot):
    shown = pictures(renderer, snapshot, SMALL.changed(motion="wipe"), 10)[:, :90]
    rgb, middle, final = shown[0], shown[4], shown[-1]
    assert np.array_equal(middle[:, :85], final[:, :85])
    assert np.array_equal(middle[:, 105:], rgb[:, 105:])
    assert all(np.abs(rgb - final)[:, side].mean() > 2 for side in (slice(85), slice(105, None)))


def test_a_path_passes_through_its_cameras_smoothly_and_upright():
    top = Camera((0, 0, 9), (0, 0, 0), (0, 1, 0))
    cameras = [top, Camera((4, -4, 3)), Camera((-1, 3, 2), (1, 0, 0.5), fov_deg=60)]
    path = CameraPath([PanelCamera(camera, Crop(0, 0, 2, 1), Style()) for camera in cameras])
    times = np.linspace(0, 1, 401)
    flown = [path(time).camera for time in times]
    for camera, time in zip(cameras, path.times, strict=True):
        at = path(np.interp(time, [*map(eased, times)], times)).camera
        assert np.allclose([at.eye, *at.rotation], [camera.eye, *camera.rotation], atol=0.01)
    steps = np.diff([camera.eye for camera in flown], axis=0)
    assert np.abs(np.diff(steps, axis=0)).max() < 0.05 * np.abs(steps).max()
    assert max(abs(camera.rotation[0, 2]) for camera in flown) < 1e-6
    assert min(camera.distance_m for camera in flown) > 3.8


def test_a_video_follows_its_path(renderer, snapshot):
    def ends(*views):
        path = [FigureRow(view=view) for view in views]
        return pictures(renderer, snapshot, SMALL.changed(path=path), 3)[[0, -1]]

    there, back = ends("top", "left"), ends("left", "top")
    assert np.abs(there - back[::-1]).mean() < 0.5 and np.abs(there - back).mean() > 3
