"""From the mouse and the keys in Edit mode to new pixels.

    python benchmarks/editing_window.py SCAN MASKS

Run it under a display, or with QT_QPA_PLATFORM=offscreen.
"""

import argparse
import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import report
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from window import Driver, is_drawn

from sam3d import Params, ScanOptions
from sam3d_viewer.application import keep_responsive
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.workspace import Inputs
from sam3d_viewer.window.main_window import MainWindow

TRIALS = 11
_Key = Qt.KeyboardModifier


def measure(window: MainWindow) -> None:
    driver, document, canvas = Driver(window), window.document, window.view.canvas
    editing, photo = document.editing, window.panels["Frame"].pictures[0]
    answers, random = [], np.random.default_rng(0)
    editing.summary_changed.connect(lambda: answers.append(True))
    driver.settle()
    editing.set_on(True)
    driver.settle()

    def click(widget, keys=_Key.NoModifier):
        offset = random.uniform(-0.2, 0.2, 2) * widget.height()
        place = widget.rect().center() + QPoint(*map(int, offset))
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, keys, place)

    def dab():
        editing.set_tools(tool="brush")
        click(canvas)
        editing.set_tools(tool="click")

    named = window.commands.named
    actions = {
        "a click on the photo": partial(click, photo),
        "a click in the 3D view": partial(click, canvas),
        "Shift+click": partial(click, canvas, _Key.ShiftModifier),
        "shrinking": named["Shrink the selection"].trigger,
        "a dab of the brush": dab,
        "making an instance": named["Make an instance"].trigger,
    }
    times = {name: [] for name in actions}
    for _ in range(TRIALS):
        for name, action in actions.items():
            answers.clear()
            start = time.perf_counter()
            action()
            driver.until(lambda: answers and is_drawn(window))
            canvas.repaint()
            times[name].append(time.perf_counter() - start)
            driver.settle()
    for name, seconds in times.items():
        target = None if name == "making an instance" else 100
        report(name, 1000 * statistics.median(seconds), "ms", at_most=target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("masks", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["SAM3D_CONFIG"]:
        application = QApplication([])
        window = MainWindow(Document())
        window.resize(1366, 768)
        window.show()
        keep_responsive(window.document)
        options, inputs = ScanOptions(masks=arguments.masks), Inputs(Params(refine=True))
        window.document.open(OpenRequest(arguments.scan, options, inputs))
        measure(window)
        window.project.forget_changes()
        window.close()
        application.quit()


if __name__ == "__main__":
    main()
