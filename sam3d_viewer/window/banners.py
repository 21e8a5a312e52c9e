"""Messages above the 3D view, which never block the window."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.basics import SPACING, button, column, label, row, tool_button
from sam3d_viewer.widgets.misfit import MisfitView


class Banner(QFrame):
    """A message that stays until it is dismissed, with at most one action."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self._run: Callable[[], object] | None = None
        self.message = label()
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.action_button = button("", self._on_clicked)
        dismiss = tool_button("close", "Dismiss", self.hide)
        self.setLayout(row((self.message, 1), self.action_button, dismiss, margin=SPACING))
        self.hide()

    def show_message(
        self, text: str, action: str = "", run: Callable[[], object] | None = None
    ) -> None:
        """`action` names a button that calls `run`."""
        self._run = run
        self.message.setText(text)
        self.action_button.setText(action)
        self.action_button.setVisible(run is not None)
        self.show()

    def withdraw(self, text: str) -> None:
        """Hide this message, if it is the one on show."""
        if self.message.text() == text:
            self.hide()

    def _on_clicked(self) -> None:
        self.hide()
        if self._run:
            self._run()


class MisreadBanner(QFrame):
    """The cause and the misfit of a failed scan check, shown until it is fixed or overruled."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self._document = document
        self.message = label()
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.misfit = MisfitView()
        self.apply = button("Apply the fix", self._on_apply)
        self.apply.setProperty("role", "primary")
        self.overrule = button(
            "Use it as it is",
            lambda: document.reopen(skip_check=True),
            "Overrule the scan check, so that figures and exports can be made.",
        )
        heading = row(
            label("This scan is misread", "heading", wrap=False), None, self.apply, self.overrule
        )
        self.setLayout(column(heading, self.message, self.misfit, margin=SPACING))
        document.scan.opened.connect(self._on_checked)
        document.scan.checked.connect(self._on_checked)
        self.hide()

    def _on_checked(self) -> None:
        self.setVisible(self._document.scan.is_misread)
        if check := self._document.scan.check:
            self.message.setText(" ".join(check.findings))
            self.misfit.show_misfit(check.misfit)
            self.apply.setVisible(bool(check.better))

    def _on_apply(self) -> None:
        if check := self._document.scan.check:
            self._document.reopen(**check.better)
