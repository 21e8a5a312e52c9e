"""The banner of a scan that failed its check."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.basics import SPACING, button, column, label, row
from sam3d_viewer.widgets.misfit import MisfitView


class MisreadBanner(QFrame):
    """Shows the cause and the misfit above the 3D view, until the scan is fixed or accepted."""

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
        document.opened.connect(self._on_checked)
        document.checked.connect(self._on_checked)
        self.hide()

    def _on_checked(self) -> None:
        self.setVisible(self._document.is_misread)
        if check := self._document.check:
            self.message.setText(" ".join(check.findings))
            self.misfit.show_misfit(check.misfit)
            self.apply.setVisible(bool(check.better))

    def _on_apply(self) -> None:
        if check := self._document.check:
            self._document.reopen(**check.better)
