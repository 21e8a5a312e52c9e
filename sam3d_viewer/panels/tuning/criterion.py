"""The choice of the criterion, and the state of the user's file."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from sam3d.criteria import BUILT_IN, criterion_label
from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.basics import label, tooltip
from sam3d_viewer.widgets.criterion_file import ask_criterion_file

_FROM_FILE = "From a Python file…"


class CriterionBox(QComboBox):
    """The built-in criteria, and the files that were chosen in this window."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.status = label(role="warning")
        """Says why the criterion in force is not what the chosen file holds."""
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.activated.connect(self._on_activated)
        document.criterion.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        model, used = self._document.criterion, self._document.inputs.params.criterion
        self.clear()
        for name, title in BUILT_IN.items():
            self.addItem(title, name)
        for name, known in model.known.items():
            self.addItem(f"{known.name} ({known.path.name})", name)
        self.addItem(_FROM_FILE)
        self.setCurrentIndex(self.findData(str(model.followed or used)))
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 20)
        text = ""
        if (file := model.followed) and model.problem:
            stand_in = "its last version that worked" if str(used) == str(file) else None
            shown = f"\nShown: {stand_in or criterion_label(used)}." * (used != file)
            text = model.problem.replace(str(file.path), file.path.name) + shown
        elif file and model.is_outdated:
            text = f"This is an earlier version of {file.path.name}. F5 reloads it."
        self.status.setText(text)
        self.status.setToolTip(tooltip(model.problem))
        self.status.setVisible(bool(text))

    def _on_activated(self, index: int) -> None:
        model, name = self._document.criterion, self.itemData(index)
        if name in BUILT_IN:
            model.choose(name)
        elif file := model.known.get(name):
            model.choose_file(file.path, file.name)
        else:
            self._show()  # The box goes back to its criterion until a file is chosen.
            ask_criterion_file(self, model.choose_file, self._document.workers.failed.emit)
