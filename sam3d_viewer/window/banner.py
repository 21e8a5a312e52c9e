"""A message above the 3D view that stays until it is read, and never blocks the window."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from sam3d_viewer.widgets.basics import SPACING, button, label, row, tool_button


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self._remedy: Callable[[], object] | None = None
        self.message = label()
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remedy = button("", self._on_remedy)
        dismiss = tool_button("close", "Dismiss", self.hide)
        self.setLayout(row((self.message, 1), self.remedy, dismiss, margin=SPACING))
        self.hide()

    def say(self, text: str, action: str = "", remedy: Callable[[], object] | None = None) -> None:
        """`action` names a button that calls `remedy`."""
        self._remedy = remedy
        self.message.setText(text)
        self.remedy.setText(action)
        self.remedy.setVisible(remedy is not None)
        self.show()

    def _on_remedy(self) -> None:
        self.hide()
        if self._remedy:
            self._remedy()
