import gc

import pytest
from PySide6.QtCore import QEvent

from sam3d.demo import write_demo
from sam3d.errors import Sam3dError
from sam3d.scans import ScanOptions
from sam3d_viewer.state import prefetch
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.viewport.process.launch import RendererProcess
from sam3d_viewer.window.main_window import MainWindow
from tests.viewer.driving import finish_work, settle


@pytest.fixture(scope="session")
def _frozen_heap():
    """The loaded libraries are left out of collections, which makes those quick."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _collect_old_windows(_frozen_heap):
    """Qt can deadlock if Python collects a closed window's menus in the middle of a `connect`."""
    gc.collect()


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    """A small generated scan with a mesh and ground truth; its masks are in `true_masks`."""
    folder = tmp_path_factory.mktemp("scans") / "room"
    return write_demo(folder, 1, frames=11, size=(240, 180), true_masks=True)


@pytest.fixture
def document(qapp, room, monkeypatch):
    """A document with the room open, and no window."""
    monkeypatch.setattr(prefetch, "_PAUSE_SECONDS", 0)
    made = Document()
    made.open(OpenRequest(room, ScanOptions(masks=room / "true_masks")))
    finish_work(made)
    yield made
    made.close()
    made.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def empty_window(qapp, tmp_path, monkeypatch):
    """A window with nothing open. Any error but a user's mistake fails the test."""
    monkeypatch.setenv("SAM3D_CONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("SAM3D_RENDERER", "cpu")
    monkeypatch.setattr(prefetch, "_PAUSE_SECONDS", 0)
    window = MainWindow(Document(), RendererProcess())
    window.failures = []
    window.document.workers.failed.connect(window.failures.append)
    window.resize(1366, 768)
    window.show()
    yield window
    window.files.may_close = lambda: True
    window.close()
    window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert [error for error in window.failures if not isinstance(error, Sam3dError)] == []


@pytest.fixture
def window(empty_window, room):
    empty_window.document.open(OpenRequest(room, ScanOptions(masks=room / "true_masks")))
    settle(empty_window)
    assert empty_window.document.snapshot
    return empty_window
