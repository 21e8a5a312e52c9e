"""The Help menu's dialogs."""

import re
from collections.abc import Iterator
from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QDialog,
    QMainWindow,
    QMenu,
    QMessageBox,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from sam3d_viewer.widgets.basics import SPACING, column

_DIRECT = Qt.FindChildOption.FindDirectChildrenOnly
_POINTER = {
    "Orbit": "Drag",
    "Pan": "Right, middle or Shift drag",
    "Zoom to the pointer": "Wheel",
    "Set the pivot": "Double-click",
    "Select an instance, and point A": "Click",
    "Pick point B, and ask why": "Ctrl+click",
}
_EDITING = {
    "Select an object": "Click",
    "Add to the selection": "Shift+click",
    "Exclude from the selection": "Ctrl+click, or Ctrl+drag with a brush or a lasso",
    "Grow and shrink it, or the brush": "Ctrl+wheel",
    "Orbit with a brush or a lasso": "Shift+drag",
    "Commands": "Right click",
}


def show_shortcuts(window: QMainWindow) -> None:
    table = QTreeWidget()
    table.setAlternatingRowColors(True)
    table.setHeaderLabels(["Action", "Shortcut"])
    groups = {"Pointer": list(_POINTER.items()), "Pointer in Edit mode": list(_EDITING.items())}
    for menu in window.menuBar().findChildren(QMenu, options=_DIRECT):
        groups[_plain(menu.title())] = list(_shortcuts(menu))
    bold = table.font()
    bold.setBold(True)
    for title, rows in groups.items():
        group = QTreeWidgetItem(table, [title])
        group.setFont(0, bold)
        group.addChildren([QTreeWidgetItem(list(row)) for row in rows])
    table.expandAll()
    table.resizeColumnToContents(0)
    dialog = QDialog(window)
    dialog.setWindowTitle("Shortcuts")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(table, margin=SPACING))
    dialog.resize(520, 600)
    dialog.show()


def show_about(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About SAM3D Viewer",
        f"SAM3D Viewer {version('sam3d-viewer')}\n\nThe method is that of Yang, Wu, He, Zhao and "
        "Liu, “SAM3D: Segment Anything in 3D Scenes”, arXiv 2306.03908.",
    )


def _shortcuts(menu: QMenu, prefix: str = "") -> Iterator[tuple[str, str]]:
    inner = {sub.menuAction(): sub for sub in menu.findChildren(QMenu, options=_DIRECT)}
    for action in menu.actions():
        name = prefix + _plain(action.text())
        if action in inner:
            yield from _shortcuts(inner[action], f"{name}: ")
        elif keys := action.shortcut().toString(QKeySequence.SequenceFormat.NativeText):
            yield name, keys


def _plain(text: str) -> str:
    return re.sub("&(.)", r"\1", text).removesuffix("…")
