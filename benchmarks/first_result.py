"""How soon the window shows something: python benchmarks/first_result.py [SCAN] [options]

With a scan: each preview while `fast` computes its masks, from an empty cache. The weights must be
present. With none: the very first start, with empty caches for the demo and for numba.
Run it under a display, or with QT_QPA_PLATFORM=offscreen.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WHOLE_ROOM = 0.8
"""A preview covers the room if its masks reach this share of what the last result's do."""
STARTING = """
from sam3d_viewer.viewport.process import launch
start = launch.RendererProcess
def watched():
    renderer, launch.RendererProcess = start(), start
    from sam3d_viewer.viewport.widget.pane_display import PaneDisplay
    from sam3d_viewer.window.demo_picture import DemoPicture
    import os
    paint = DemoPicture.paintEvent
    DemoPicture.paintEvent = lambda *given: (paint(*given), print("picture", flush=True))[0]
    PaneDisplay._on_rendered = lambda *_: (print("view", flush=True), os._exit(0))
    return renderer
launch.RendererProcess = watched
from sam3d_viewer.cli import main
main()
"""


def first_start(folder: Path) -> None:
    from common import report

    environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "numba")}
    begun, seen = time.perf_counter(), {}
    with subprocess.Popen(
        [sys.executable, "-c", STARTING], stdout=subprocess.PIPE, text=True, env=environment
    ) as viewer:
        for line in viewer.stdout:
            seen.setdefault(line.strip(), time.perf_counter() - begun)
    report("first start to the shipped picture of the room", seen["picture"], "s", at_most=5)
    report("first start to the live 3D view", seen["view"], "s")


def previews(scan: Path, stop_after: float | None, screenshots: Path | None) -> None:
    from common import report
    from PySide6.QtWidgets import QApplication
    from window import Driver, is_drawn

    from sam3d.presets import FAST
    from sam3d.scoring.sizes import labelled_share
    from sam3d_viewer.application import keep_responsive
    from sam3d_viewer.state.document import Document
    from sam3d_viewer.state.models.scan import OpenRequest
    from sam3d_viewer.state.workspace import Inputs
    from sam3d_viewer.window.main_window import MainWindow

    application = QApplication([])
    window = MainWindow(document := Document())
    keep_responsive(document)
    window.resize(1366, 768)
    window.docks.reset()
    window.show()
    driver, results, shares = Driver(window), document.results, []
    begun = time.perf_counter()
    document.open(OpenRequest(scan, FAST.options, Inputs(FAST.params)))
    driver.until(lambda: results.shown or document.workers.is_idle)
    results.compute_masks()
    while results.shown:
        driver.until(lambda: is_drawn(window))
        shown, snapshot, elapsed = results.shown, document.snapshot, time.perf_counter() - begun
        frames = len(document.scan.workspace.scan.frames) - (0 if snapshot else len(shown.missing))
        share = labelled_share(snapshot.result.transferred) if snapshot else shown.reached_share
        shares.append((elapsed, share))
        name = f"{'result' if snapshot else 'preview'} from {frames} frames"
        report(name, elapsed, "s", note=f"masks reach {share:.0%} of the scene")
        if screenshots:
            window.grab().save(str(screenshots / f"{frames:03}{'-result' * bool(snapshot)}.png"))
        if snapshot:
            break
        if stop_after and elapsed > stop_after and frames:
            results.keep_masks()
        driver.until(lambda old=shown: results.shown is not old or document.workers.is_idle)
        if results.shown is shown:
            sys.exit(f"No result: {window.banner.message.text()}")
    whole = next(elapsed for elapsed, share in shares if share >= WHOLE_ROOM * shares[-1][1])
    report("opening to instances over the whole room", whole, "s", at_most=40)
    window.files.may_close = lambda: True
    window.close()
    application.quit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, nargs="?")
    parser.add_argument("--stop-after", type=float, help="seconds after which to press Stop")
    parser.add_argument("--screenshots", type=Path, help="a folder for a picture of each preview")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(SAM3D_CONFIG=f"{folder}/config", SAM3D_CACHE=f"{folder}/cache")
        if arguments.scan:
            previews(arguments.scan, arguments.stop_after, arguments.screenshots)
        else:
            first_start(Path(folder))


if __name__ == "__main__":
    main()
