"""Driving the window as a user would."""

import time

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


def wait_until(condition, seconds=180):
    """The limit is only against a hang: a first run compiles kernels."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        QApplication.processEvents()
        time.sleep(0.002)


def finish_work(document):
    """Wait until a document without a window has no work left."""
    wait_until(lambda: document.workers.is_idle)


def settle(window):
    """Wait until all work is done and on the screen."""
    for _ in range(2):
        QApplication.processEvents()
        wait_until(lambda: window.is_settled)


def settle_figure(dialog):
    """Wait until the figure dialog has drawn or saved all that is due."""
    QApplication.processEvents()
    wait_until(lambda: not dialog._timer.isActive() and not dialog._worker.is_busy)


def press(window, keys):
    """A shortcut, typed with the focus in the 3D view."""
    window.activateWindow()
    window.view.canvas.setFocus()
    wait_until(window.view.canvas.hasFocus, 10)
    QTest.keySequence(window.view.canvas, keys)
    settle(window)


def tap(widget, key):
    widget.setFocus()
    QTest.keyClick(widget, key)


def click(window, widget, place=None, keys=PLAIN):
    QTest.mouseClick(widget, LEFT, keys, place or widget.rect().center())
    settle(window)


def show_panel(window, title):
    window.docks.bring_up(title)
    settle(window)
    return window.panels[title]


def click_row(window, view, place):
    """Click the row at `place` from the top of a table or list."""
    index = view.model().index(place, 0)
    view.scrollTo(index)
    click(window, view.viewport(), view.visualRect(index).center())


def pixel_of(window, point):
    canvas = window.view.canvas
    x, y, _ = canvas.camera.project(point, canvas.width(), canvas.height())
    return QPoint(int(x), int(y))


def click_on(window, points, keys=PLAIN):
    """Click one of `points` that nothing hides in the 3D view."""
    canvas, hits = window.view.canvas, []
    geometry = canvas.panes[0].layers[0].geometry
    middle = np.argsort(np.linalg.norm(points - np.median(points, axis=0), axis=1))
    for point in points[middle[:: max(len(points) // 40, 1)]]:
        place = pixel_of(window, point)
        canvas._pick(place.toPointF(), lambda *hit: hits.append(hit))
        wait_until(lambda: hits)
        if (index := hits.pop()[2]) >= 0 and (points == geometry.points[index]).all(axis=1).any():
            canvas.picked.connect(
                lambda *hit: hits.append(hit), Qt.ConnectionType.SingleShotConnection
            )
            QTest.mouseClick(canvas, LEFT, keys, place)
            wait_until(lambda: hits)
            settle(window)
            return index
    raise AssertionError("none of the points is in sight")
