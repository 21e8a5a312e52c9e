from dataclasses import replace

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.process import backend_choice
from sam3d_viewer.viewport.process.launch import RendererProcess
from sam3d_viewer.viewport.style import Style
from sam3d_viewer.viewport.widget import render_scheduler
from sam3d_viewer.viewport.widget.canvas import Canvas
from tests.viewer.inspecting import renderer_pid
from tests.viewer.viewport.shapes import ABOVE, BLUE, GREEN, RED, is_tinted, sheet

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
NONE, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def running(qapp):
    canvas = Canvas(renderer=RendererProcess())
    canvas.show()
    yield canvas
    canvas.shutdown()
    canvas.close()


@pytest.fixture
def canvas(running, qtbot):
    """400×200 at 50 pixels a metre, with a red square of 2 m in the middle."""
    running.set_backend("cpu")
    running.resize(400, 200)
    running.set_style(Style())
    running.set_camera(ABOVE)
    running.set_panes([Pane((sheet(),))])
    settle(qtbot, running)
    return running


@pytest.fixture
def messages(canvas):
    heard = []

    def hear(text):
        heard.append(text)

    canvas.message.connect(hear)
    yield heard
    canvas.message.disconnect(hear)


def settle(qtbot, canvas):
    qtbot.waitUntil(lambda: canvas.is_idle, timeout=PATIENCE_MS)


def pixel(canvas, x, y):
    image = canvas.grab().toImage()
    return image.pixelColor(QPoint(x, y) * image.devicePixelRatio()).getRgb()


def drag(qtbot, canvas, button, dx, dy, modifiers=NONE):
    start, end = QPoint(200, 100), QPoint(200 + dx, 100 + dy)
    qtbot.mousePress(canvas, button, modifiers, start)
    qtbot.mouseMove(canvas, end)
    qtbot.mouseRelease(canvas, button, modifiers, end)


def click(qtbot, canvas, x, y, modifiers=NONE):
    with qtbot.waitSignal(canvas.picked, timeout=PATIENCE_MS) as signal:
        qtbot.mouseClick(canvas, LEFT, modifiers, QPoint(x, y))
    return signal.args


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_panes_stand_side_by_side_and_are_picked(qtbot, canvas, messages, backend):
    canvas.set_backend(backend)
    canvas.set_panes([Pane((sheet(RED),)), Pane((sheet(z=-1), sheet(BLUE, mesh=False)))])
    settle(qtbot, canvas)
    assert messages == [f"Drawing on the {backend.upper()}."]
    assert is_tinted(pixel(canvas, 100, 100), RED) and is_tinted(pixel(canvas, 300, 100), BLUE)
    assert click(qtbot, canvas, 325, 90, SHIFT) == [1, 1, 12 * 21 + 15, SHIFT]
    assert click(qtbot, canvas, 10, 10) == [0, -1, -1, NONE]


def test_a_left_drag_orbits_and_picks_nothing(qtbot, canvas):
    with qtbot.assertNotEmitted(canvas.picked), qtbot.waitSignal(canvas.camera_changed):
        drag(qtbot, canvas, LEFT, 0, -100)
        settle(qtbot, canvas)
    tilt = np.radians(35)
    assert_allclose(canvas.camera.eye, (0, -5 * np.sin(tilt), 5 * np.cos(tilt)), atol=1e-9)


@pytest.mark.parametrize("button", [RIGHT, Qt.MouseButton.MiddleButton])
def test_other_drags_carry_the_scene_along(qtbot, canvas, button):
    drag(qtbot, canvas, button, 125, 0)
    settle(qtbot, canvas)
    assert_allclose(canvas.camera.pivot, (-2.5, 0, 0), atol=1e-9)
    assert is_tinted(pixel(canvas, 325, 100), RED) and pixel(canvas, 200, 100) == (255,) * 4


def test_the_wheel_zooms_to_the_surface_under_the_pointer(qtbot, canvas):
    canvas.set_panes([Pane((sheet(z=2.5),))])
    settle(qtbot, canvas)
    at, rest = QPointF(250, 100), (Qt.MouseButton.NoButton, NONE, Qt.ScrollPhase.NoScrollPhase)
    QApplication.sendEvent(canvas, QWheelEvent(at, at, QPoint(), QPoint(0, 120), *rest, False))
    assert_allclose(canvas.camera.project([0.5, 0, 2.5], 400, 200), [250, 100, 2.5 / 1.2], 1e-5)


def test_a_double_click_sets_the_pivot(qtbot, canvas):
    with qtbot.waitSignal(canvas.camera_changed, timeout=PATIENCE_MS):
        qtbot.mouseDClick(canvas, LEFT, NONE, QPoint(225, 90))
    assert_allclose(canvas.camera.pivot, (0.5, 0.2, 0), atol=1e-9)


def test_the_newest_request_wins(qtbot, canvas):
    for color in [RED, BLUE] * 10 + [GREEN]:
        canvas.set_panes([Pane((sheet(color),))])
        assert not canvas.is_idle
        QApplication.processEvents()
    settle(qtbot, canvas)
    assert is_tinted(pixel(canvas, 200, 100), GREEN)


def test_a_fit_follows_the_size_until_the_camera_is_moved(qtbot, canvas):
    canvas.top_view()
    wide = canvas.camera
    canvas.resize(200, 400)
    qtbot.waitUntil(lambda: canvas.camera != wide)
    assert canvas.camera.distance_m == pytest.approx(2 * wide.distance_m)
    canvas.fly_to(np.array([[4.0, 4, 0], [5, 5, 0]]))
    flown = canvas.camera
    assert_allclose([flown.pivot, flown.rotation[2]], [(4.5, 4.5, 0), (0, 0, -1)], atol=1e-9)
    canvas.resize(400, 200)
    settle(qtbot, canvas)
    assert canvas.camera == flown


def test_a_thumbnail_leaves_the_view_alone(qtbot, canvas):
    with qtbot.waitCallback(timeout=PATIENCE_MS) as callback:
        canvas.thumbnail(Pane((sheet(BLUE),)), 40, 30, callback)
    (image,) = callback.args
    assert image.size().toTuple() == (40, 30) and is_tinted(image.pixelColor(20, 15).getRgb(), BLUE)
    assert is_tinted(pixel(canvas, 200, 100), RED)


def test_no_panes_show_the_hint(qtbot, canvas):
    canvas.set_panes([])
    settle(qtbot, canvas)
    assert pixel(canvas, 200, 100) == (255,) * 4
    blank = canvas.grab().toImage()
    canvas.set_hint("<b></b>")
    assert canvas.grab().toImage() != blank


def test_content_that_cannot_be_drawn_is_reported_not_left_stale(qtbot, canvas, messages):
    canvas.set_panes([Pane((replace(sheet(), colors=np.zeros((1, 3), np.uint8)),))])
    qtbot.waitUntil(lambda: bool(messages), timeout=PATIENCE_MS)
    assert "one colour" in messages[0] and not is_tinted(pixel(canvas, 200, 60), RED)


def test_a_killed_renderer_comes_back_with_its_picture(qtbot, canvas, messages):
    killed = renderer_pid(canvas)
    with qtbot.waitSignal(canvas.frame_shown, timeout=PATIENCE_MS):
        psutil.Process(killed).kill()
    settle(qtbot, canvas)
    assert messages == ["The renderer stopped and was restarted."]
    assert renderer_pid(canvas) != killed and is_tinted(pixel(canvas, 200, 100), RED)


def test_without_a_driver_the_cpu_draws_even_if_the_gpu_is_forced(qtbot, monkeypatch, tmp_path):
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path))
    monkeypatch.delenv("SAM3D_RENDERER", raising=False)
    for name in ("VK_ICD_FILENAMES", "VK_DRIVER_FILES"):
        monkeypatch.setenv(name, str(tmp_path / "absent.json"))
    monkeypatch.setattr(render_scheduler, "_PROBE_AFTER_S", 0)
    canvas = Canvas()
    qtbot.addWidget(canvas, before_close_func=Canvas.shutdown)
    canvas.resize(400, 200)
    canvas.set_panes([Pane((sheet(offset=(50, 0, 0)),))])
    qtbot.waitUntil(lambda: backend_choice.known_backend("auto") == "cpu", timeout=PATIENCE_MS)
    assert is_tinted(pixel(canvas, 200, 100), RED)
    heard = []
    canvas.message.connect(heard.append)
    canvas.set_backend("gpu")
    settle(qtbot, canvas)
    assert "drawn on the CPU" in heard[-1] and is_tinted(pixel(canvas, 200, 100), RED)
    canvas.shutdown()
    assert not psutil.pid_exists(renderer_pid(canvas))
