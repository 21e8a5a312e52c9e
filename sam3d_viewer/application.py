"""Running the window."""

import gc
import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from sam3d.common.cleanup import termination_signals
from sam3d.common.storage import atomic_path
from sam3d.errors import Sam3dError
from sam3d_viewer import heap
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.viewport.process.launch import RendererProcess
from sam3d_viewer.window.demo_picture import DemoPicture
from sam3d_viewer.window.main_window import MainWindow

_HEADLESS_PICTURE = Path("out/sam3d-viewer.png")


def has_display() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return not sys.platform.startswith("linux") or any(map(os.environ.get, names))


def run_viewer(request: OpenRequest, renderer: RendererProcess, screenshot: Path | None) -> None:
    """With `screenshot`, or with no display, save a picture of the window and return."""
    if not has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")  # it has no windows
        screenshot = screenshot or _HEADLESS_PICTURE
    application = QApplication(["sam3d-viewer"])
    window = MainWindow(Document(), renderer)
    for number in termination_signals():
        signal.signal(number, lambda received, _: _terminate(window.document, received))
    if screenshot:
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(1600, 950)
        window.docks.reset()
        _save_picture(window, request, screenshot)
        return
    window.files.open(request)
    if request.path is None:
        DemoPicture(window.document, window.view.canvas)
    window.show()
    signal.signal(signal.SIGINT, lambda *_: window.close())
    keep_responsive(window.document)
    application.exec()


def _terminate(document: Document, number: int) -> None:
    """End at once, but first stop the work, which removes its partial files. The autosave stays."""
    signal.signal(number, signal.SIG_DFL)
    document.close()
    signal.raise_signal(number)


def keep_responsive(document: Document) -> None:
    """Tune the interpreter so that background threads neither stall the window nor bloat it."""
    sys.setswitchinterval(0.0005)
    heap.share_arenas()
    # A full collection would walk every imported module, holding the GIL all the while.
    gc.freeze()
    document.scan.opened.connect(gc.freeze, Qt.ConnectionType.SingleShotConnection)


def _save_picture(window: MainWindow, request: OpenRequest, path: Path) -> None:
    failures: list[Exception] = []
    window.document.workers.failed.connect(failures.append)
    window.files.open(request)
    window.show()
    loop, timer = QEventLoop(), QTimer(interval=100)
    timer.timeout.connect(lambda: loop.quit() if failures or window.is_settled else None)
    timer.start()
    loop.exec()
    picture, unseen = window.grab(), window.view.canvas.failure
    window.document.close()
    window.view.canvas.shutdown()
    if failures or unseen:
        raise failures[0] if failures else Sam3dError(unseen)
    if workspace := window.document.scan.workspace:
        workspace.protect(path)
    with atomic_path(path) as scratch:
        if not picture.save(str(scratch)):
            raise OSError("it must be a .png or .jpg file in a folder that can be written")
    print(f"A picture of the window is in {path.resolve()}")
