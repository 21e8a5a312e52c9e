"""A seeded user who never waits. `SAM3D_ACTIONS=2000` gives the long form."""

import gc
import os
import random
import time

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QApplication,
    QColorDialog,
    QComboBox,
    QDialog,
    QFileDialog,
    QMessageBox,
)

import sam3d
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.window.main_window import MainWindow
from tests.viewer.driving import LEFT, settle
from tests.viewer.inspecting import renderer_pid

ACTIONS = int(os.environ.get("SAM3D_ACTIONS", "250"))
SEED = int(os.environ.get("SAM3D_SEED", "1"))
LEFT_ALONE = ("Quit", "Compute masks", "Open the demo", "GPU (Vulkan)", "Automatic")
PRESETS = ("Paper", "Fast", "Best")
"""They leave no result until another scan is opened, so they are chosen seldom."""


class User:
    def __init__(self, window, room):
        self.window, self.room, self.random = window, room, random.Random(SEED)
        self.moves = {
            self.use_menu: 30,
            self.use_widget: 30,
            self.click_view: 14,
            self.drag_view: 3,
            self.switch_panel: 10,
            self.tune: 8,
            self.search: 2,
            self.edit: 12,
            self.ask_why: 5,
            self.design_figure: 1,
            self.resize: 2,
            self.open: 2,
            self.cancel: 1,
            self.choose_preset: 0.5,
        }

    def act(self):
        self.random.choices(list(self.moves), list(self.moves.values()))[0]()
        end = time.monotonic() + self.random.choice([0, 0, 0.01, 0.05, 0.15])
        while QApplication.processEvents() or time.monotonic() < end:
            time.sleep(0.002)
        for dialog in self.window.findChildren(QDialog):
            dialog.close()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def use_menu(self):
        named = self.window.commands.named
        named[
            self.random.choice([name for name in named if name not in LEFT_ALONE + PRESETS])
        ].trigger()

    def design_figure(self):
        self.window.commands.named["Make a figure"].trigger()
        if not (dialog := self.window.files.figure_dialog):
            return
        tabs, teaser = dialog.tabs, dialog.tabs.subjects.teaser
        tabs.template.activated.emit(self.random.randrange(tabs.template.count()))
        buttons = teaser.add_label, teaser.add_frame, teaser.remove, tabs.path.remove
        self.random.choice(buttons).click()
        tabs.crop.sliders["height"][self.random.randrange(2)].setValue(self.random.randrange(101))
        tabs.path.adding.aboutToShow.emit()
        self.random.choice(tabs.path.adding.actions()).trigger()
        QTest.qWait(200)

    def choose_preset(self):
        self.window.commands.named[self.random.choice(PRESETS)].trigger()

    def use_widget(self, root=None):
        roots = [self.window.centralWidget(), *self.window.panels.values()]
        root = root or self.random.choice([r for r in roots if not r.visibleRegion().isEmpty()])
        if root is self.window.panels["Scan"]:  # its choices would start SAM
            return
        kinds = QAbstractButton, QAbstractItemView, QAbstractSlider, QComboBox
        usable = [
            w for kind in kinds for w in root.findChildren(kind) if w.isVisible() and w.isEnabled()
        ]
        widget = self.random.choice([*usable, root])
        if isinstance(widget, QComboBox):
            widget.setFocus()
            QTest.keyClick(widget, self.random.choice([Qt.Key.Key_Up, Qt.Key.Key_Down]))
        elif not (hasattr(widget, "menu") and widget.menu()):
            place = self.place_in(widget)
            target = widget.childAt(place) or widget
            if not isinstance(target, QComboBox) and not (
                hasattr(target, "menu") and target.menu()
            ):
                QTest.mouseClick(target, LEFT, pos=target.mapFrom(widget, place))

    def click_view(self):
        canvas = self.window.view.canvas
        keys = self.random.choice(
            [Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier]
        )
        QTest.mouseClick(canvas, LEFT, keys, (self.place_in(canvas) + canvas.rect().center()) / 2)

    def drag_view(self):
        canvas = self.window.view.canvas
        start = self.place_in(canvas)
        QTest.mousePress(canvas, LEFT, pos=start)
        QTest.mouseMove(canvas, start + QPoint(40, 10))
        QTest.mouseRelease(canvas, LEFT, pos=start + QPoint(40, 10))

    def edit(self):
        """A click or a stroke in Edit mode, and one of its commands."""
        self.window.document.editing.set_on(True)
        self.random.choice([self.click_view, self.click_view, self.drag_view])()
        menu = self.window.edit_mode.parent()
        self.random.choice([a for a in menu.actions() if a.shortcut()]).trigger()

    def switch_panel(self):
        self.window.docks.bring_up(self.random.choice(self.window.docks.titles))

    def tune(self):
        name, values = self.random.choice(
            [
                ("delta", (0, 0.3, 0.5, 1.2)),
                ("voxel_size", (0.03, 0.05, 0.11, 1.5)),
                ("rule", ("paper", "all-pairs", "released")),
                ("criterion", ("paper", "iou", "covisible")),
                ("ensemble_mode", ("merge", "fill")),
                ("max_depth", (None, None, 2.5, 0.1)),
                ("min_size", (None, 0, 500)),
                ("segment_k", (0.01, 0.1)),
            ]
        )
        self.window.document.inputs.set_params(**{name: self.random.choice(values)})

    def search(self):
        box = self.window.names.search
        QTest.keyClicks(box, self.random.choice(["red ", "<b>chair ", " "]))
        QTest.keyClick(box, self.random.choice([Qt.Key.Key_Return, Qt.Key.Key_Escape]))

    def ask_why(self):
        """Two points, and then one of Why's rows or buttons."""
        if (snapshot := self.window.document.snapshot) and len(snapshot.result.points):
            points = (self.random.randrange(len(snapshot.result.points)) for _ in "AB")
            navigation.ask_why(self.window.document, *points)
            QTest.qWait(self.random.choice([0, 200]))
            self.use_widget(self.window.panels["Why"])

    def resize(self):
        self.window.resize(self.random.randint(900, 1600), self.random.randint(600, 1000))

    def open(self):
        frames = self.random.choice([None, None, "::2", "3:4", "2:5"])
        budget = self.random.choice([None, None, None, 1, 4])
        masks = self.random.choice([self.room / "true_masks"] * 6 + [None, self.room / "nothing"])
        self.window.document.open(
            OpenRequest(
                self.room, sam3d.ScanOptions(frames=frames, masks=masks, frame_budget=budget)
            )
        )

    def cancel(self):
        self.window.document.workers.cancel()

    def place_in(self, widget):
        return QPoint(
            self.random.randrange(max(widget.width(), 1)),
            self.random.randrange(max(widget.height(), 1)),
        )


@pytest.fixture
def no_questions(monkeypatch):
    """Whatever would wait for an answer is dismissed."""
    for name in ("getOpenFileName", "getSaveFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_, **__: ("", ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_, **__: "")
    monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor("teal"))
    monkeypatch.setattr(QMessageBox, "about", lambda *_: None)
    monkeypatch.setattr("PySide6.QtWidgets.QInputDialog.getText", lambda *_, **__: ("", False))
    monkeypatch.setattr(QDialog, "exec", lambda self: 0)
    monkeypatch.setattr(QMessageBox, "exec", lambda self: QMessageBox.StandardButton.Cancel)


def resident_mb(window):
    settle(window)
    gc.collect()
    return (
        sum(
            p.memory_info().rss
            for p in (psutil.Process(), psutil.Process(renderer_pid(window.view.canvas)))
        )
        / 1e6
    )


def test_a_random_user_breaks_nothing(window, room, no_questions, no_siglip):
    user, sizes = User(window, room), []
    for _ in range(4):
        for _ in range(ACTIONS // 4):
            user.act()
        sizes.append(resident_mb(window))
    print("resident MB after each quarter:", [round(size) for size in sizes])
    assert sizes[3] < max(sizes[:2]) + 300

    document = window.document
    document.reopen(masks=room / "true_masks")
    settle(window)
    document.inputs.set_params(max_depth=None)
    document.display.update(color_mode="instance")
    settle(window)
    fresh = sam3d.Pipeline(sam3d.open_scan(room, document.scan.workspace.scan.options))
    inputs = document.inputs.current
    expected = fresh.run(inputs.params, inputs.pins, edits=inputs.edits).labels
    np.testing.assert_array_equal(window.view.canvas.panes[0].layers[0].labels, expected)


@pytest.mark.parametrize("wait_ms", [0, 150, 900])
def test_closing_in_the_middle_of_work_leaves_no_process(
    qapp, room, wait_ms, tmp_path, monkeypatch
):
    def workers():
        children = psutil.Process().children(recursive=True)
        return {child for child in children if "resource_tracker" not in " ".join(child.cmdline())}

    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path))
    before, window = workers(), MainWindow(Document())
    window.show()
    window.document.open(OpenRequest())  # the demo is generated in a child process
    QTest.qWait(wait_ms)
    assert window.close()
    assert workers() <= before
