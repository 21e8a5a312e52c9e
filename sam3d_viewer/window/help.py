"""The Help menu's dialogs."""

from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QMessageBox, QTreeWidget, QTreeWidgetItem, QWidget

from sam3d_viewer.widgets.basics import SPACING, column
from sam3d_viewer.window.actions import Actions

_POINTER = {
    "Orbit": "Drag",
    "Pan": "Right, middle or Shift drag",
    "Zoom to the pointer": "Wheel",
    "Set the pivot": "Double-click",
    "Select an instance, and point A": "Click",
    "Pick point B, and ask why": "Ctrl+click",
}


def show_shortcuts(parent: QWidget, actions: Actions) -> None:
    native = QKeySequence.SequenceFormat.NativeText
    keys = {name: action.shortcut().toString(native) for name, action in actions.named.items()}
    table = QTreeWidget()
    table.setRootIsDecorated(False)
    table.setAlternatingRowColors(True)
    table.setHeaderLabels(["Action", "Shortcut"])
    table.addTopLevelItems([QTreeWidgetItem(list(r)) for r in (_POINTER | keys).items() if r[1]])
    table.resizeColumnToContents(0)
    dialog = QDialog(parent)
    dialog.setWindowTitle("Shortcuts")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(table, margin=SPACING))
    dialog.resize(480, 600)
    dialog.show()


def show_about(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About SAM3D Viewer",
        f"SAM3D Viewer {version('sam3d-viewer')}\n\nThe method is that of Yang, Wu, He, Zhao and "
        "Liu, “SAM3D: Segment Anything in 3D Scenes”, arXiv 2306.03908.",
    )
