"""From an action in the window to new pixels: python benchmarks/window.py SCAN MASKS [options]

Run it under a display, or with QT_QPA_PLATFORM=offscreen.
"""

import argparse
import gc
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

LONG_FRAMES = 1000
STARTING = """
from sam3d_viewer.viewport.process import launch
start = launch.RendererProcess
def watched():
    renderer, launch.RendererProcess = start(), start
    from sam3d_viewer.viewport.widget.pane_display import PaneDisplay
    import os
    PaneDisplay._on_rendered = lambda *_: (print(flush=True), os._exit(0))
    return renderer
launch.RendererProcess = watched
from sam3d_viewer.cli import main
main()
"""


def is_drawn(window):
    """Whether the document's state is on the screen, if only as a draft."""
    return not window.view._composing.is_busy and window.view.canvas.is_current


class Driver:
    """Runs the event loop, and notes the longest gap between its turns."""

    def __init__(self, window):
        self.window, self.stall = window, 0.0

    def until(self, condition):
        from PySide6.QtWidgets import QApplication

        while True:
            self.timed(QApplication.processEvents)
            if condition():
                return
            time.sleep(0.001)

    def timed(self, action):
        start = time.perf_counter()
        action()
        self.stall = max(self.stall, time.perf_counter() - start)

    def settle(self):
        for _ in range(2):
            self.until(lambda: self.window.is_settled)

    def latency(self, action):
        """Seconds until a picture of the new state is on the screen."""
        window, start = self.window, time.perf_counter()
        self.timed(action)
        self.until(lambda: not window.document.results.is_stale and is_drawn(window))
        self.timed(window.view.canvas.repaint)
        elapsed = time.perf_counter() - start
        self.settle()
        return elapsed

    def until_whole(self, level):
        """Seconds until a level's coarse cloud is replaced by all its points."""
        document, view = self.window.document, self.window.view
        document.display.update(whole_level=True)
        self.settle()
        start = time.perf_counter()
        document.selection.update(level=level)
        self.until(lambda: is_drawn(self.window) and not view._composition.is_coarse)
        return time.perf_counter() - start


def actions(window):
    """Name, target in ms, and the actions to time."""
    from sam3d_viewer.state import navigation

    document, form = window.document, window.panels["Parameters"].main
    levels = len(document.snapshot.result.tree.levels)

    def each(function, values):
        return [lambda value=value: function(value) for value in values]

    def select(row):
        window.panels["Decisions"].table.chosen.emit(row)

    def choose(mask):
        from sam3d_viewer.state.selection import Handle

        navigation.select_instance(document, Handle(mask=document.snapshot.result.masks.name(mask)))

    yield "δ slider", 150, each(form.sliders["delta"].setValue, range(41, 50))
    yield "ensemble switch", 100, each(form.editors["ensemble"].setChecked, [True, False] * 3)
    yield "instance selection", 100, each(choose, range(0, 70, 10))
    navigation.clear_selection(document)
    yield (
        "colour mode",
        None,
        each(lambda m: document.display.update(color_mode=m), ["rgb", "segment", "instance"]),
    )
    yield "level", 100, each(window.levels.level.setValue, range(levels - 1, -1, -1))
    window.levels.level.setValue(min(2, levels - 1))
    yield "node", 100, each(window.levels.node.setValue, range(1, 8))
    yield "decision selection", 100, each(select, range(7))
    document.selection.update(decision=None)
    yield (
        "step of a merge",
        None,
        each(
            lambda step: document.selection.update(step=step),
            ["apart", "matched", "pass-1", "pass-2", "pooled"],
        ),
    )
    document.selection.update(level=None)
    size = document.inputs.params.voxel_size
    yield (
        "voxel size",
        None,
        each(lambda f: document.inputs.set_params(voxel_size=size * f), (1.1, 1.2, 1.3)),
    )
    yield "refinement switch", None, each(form.editors["refine"].setChecked, [True, False, True])
    yield (
        "refinement threshold",
        200,
        each(form.sliders["refine_threshold"].setValue, range(41, 48)),
    )
    document.inputs.set_params(refine=False, voxel_size=size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("masks", type=Path)
    parser.add_argument("--voxel-size", type=float, default=0.05)
    parser.add_argument("--sweep", type=float, default=0, help="seconds of sweeping both sliders")
    arguments = parser.parse_args()
    settings = tempfile.TemporaryDirectory()
    os.environ["SAM3D_CONFIG"] = settings.name

    from common import PeakMemory, median_seconds, report, resident_gb
    from PySide6.QtWidgets import QApplication

    import sam3d
    from sam3d_viewer.application import keep_responsive
    from sam3d_viewer.state.document import Document
    from sam3d_viewer.state.models.scan import OpenRequest
    from sam3d_viewer.state.workspace import Inputs
    from sam3d_viewer.window.main_window import MainWindow

    def start(_):
        subprocess.run([sys.executable, "-c", STARTING], check=True, stdout=subprocess.DEVNULL)

    start(None)
    report(
        "second start to the demo's first picture", median_seconds(start, range(3)), "s", at_most=3
    )

    application = QApplication([])
    window = MainWindow(Document())
    keep_responsive(window.document)
    window.resize(1920, 1080)
    window.docks.reset()
    window.show()
    driver, params = Driver(window), sam3d.Params(voxel_size=arguments.voxel_size)
    driver.settle()
    is_long = len([*arguments.masks.iterdir()]) >= LONG_FRAMES
    options, stalls = sam3d.ScanOptions(masks=arguments.masks, frames="::"), {}
    with PeakMemory() as peak:
        driver.stall, begun = 0, time.perf_counter()
        window.document.open(OpenRequest(arguments.scan, options, Inputs(params)))
        driver.until(lambda: window.view.canvas.panes and is_drawn(window))
        canvas = window.view.canvas
        report(
            "opening",
            time.perf_counter() - begun,
            "s",
            at_most=6 if is_long else None,
            note=f"view {canvas.width()}×{canvas.height()}",
        )
        driver.settle()
        report(
            "memory after opening: at its peak, and now",
            peak.gb,
            "GB",
            note=f"{resident_gb():.2f} GB",
        )
        stalls["opening"] = driver.stall
        for name, target, steps in actions(window):
            driver.settle()
            driver.stall = 0
            times = [driver.latency(step) * 1000 for step in steps]
            stalls[name] = driver.stall
            note = f"worst {max(times):.0f}, stall {driver.stall * 1000:.0f}, {peak.gb:.2f} GB"
            report(name, statistics.median(times), "ms", at_most=target, note=note)
        top = len(window.document.snapshot.result.tree.levels) - 1
        full_ms = [driver.until_whole(level) * 1000 for level in range(top, -1, -1)]
        report(
            "level, with all its points", statistics.median(full_ms), "ms", note=f"{peak.gb:.2f} GB"
        )
        window.document.selection.update(level=None)
        peaks = {}
        for title in window.panels:
            driver.stall = 0
            driver.timed(partial(window.docks.bring_up, title))
            driver.settle()
            peaks[title] = peak.gb
            stalls[f"the {title} panel"] = driver.stall
        for title in ("Decisions", "Parameters", "Merge tree"):
            window.docks.bring_up(title)
    driver.stall, begun = 0, time.perf_counter()
    driver.timed(window.files.make_figure)
    dialog = window.files.figure_dialog
    driver.until(lambda: not dialog._timer.isActive() and not dialog._worker.is_busy)
    stalls["the figure dialog"], note = driver.stall, f"stall {driver.stall * 1000:.0f}"
    report("figure dialog to its first preview", time.perf_counter() - begun, "s", note=note)
    window.files.figure_dialog.hide()
    worst = max(stalls, key=stalls.get)
    report("longest stall of the GUI thread", stalls[worst] * 1000, "ms", at_most=50, note=worst)
    report(
        "peak memory of all processes",
        peak.gb,
        "GB",
        at_most=3 if is_long else 2,
        note=f"reached by the {max(peaks, key=peaks.get)} panel, or before it",
    )

    counter = itertools.count()
    for quarter in range(1, 5) if arguments.sweep else ():
        end = time.perf_counter() + arguments.sweep / 4
        while time.perf_counter() < end:
            n = next(counter)
            size = params.voxel_size * (1 + n // 10 % 40 / 40)
            window.document.inputs.set_params(delta=0.2 + n % 97 / 100, voxel_size=size)
            driver.until(lambda: not window.document.results.is_stale and is_drawn(window))
        driver.settle()
        gc.collect()
        report(
            f"memory after {quarter}/4 of the sweeping", resident_gb(), "GB", note=f"{n} changes"
        )
    window.files.may_close = lambda: True
    window.close()
    application.quit()


if __name__ == "__main__":
    main()
