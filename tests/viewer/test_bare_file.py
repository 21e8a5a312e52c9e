"""A cloud with no frames, in the window."""

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from sam3d.scans import ScanOptions
from sam3d_viewer.panels.importing import ImportDialog
from sam3d_viewer.state.models.scan import OpenRequest
from tests.scans.shapes import room_cloud, write_cloud
from tests.viewer.driving import settle


def test_a_dropped_cloud_opens_as_a_scan_of_views(empty_window, tmp_path):
    points, colors, instances = room_cloud()
    path = write_cloud(tmp_path / "box.ply", points[instances == 0], colors[instances == 0])
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(path))])
    held = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    empty_window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, *held))
    settle(empty_window)
    workspace = empty_window.document.scan.workspace
    assert workspace.scan.is_rendered
    np.testing.assert_array_equal(workspace.up, (0, 0, 1))
    count = len(workspace.scan.frames)
    assert (
        empty_window.panels["Scan"].masks.estimate.text().startswith(f"{count} frames need masks")
    )
    (cameras,) = empty_window.view.canvas.panes[0].lines
    assert len(cameras.segments) == 8 * count
    empty_window.document.display.update(cameras=False)
    settle(empty_window)
    assert not empty_window.view.canvas.panes[0].lines


def test_a_cloud_in_millimetres_brings_up_the_options(empty_window, tmp_path):
    path = write_cloud(tmp_path / "room.ply", room_cloud()[0] * 1000)
    empty_window.files.open(OpenRequest(path, ScanOptions(views=2)))
    settle(empty_window)
    dialog = empty_window.findChild(ImportDialog)
    assert dialog.isVisible()
    dialog.reject()
