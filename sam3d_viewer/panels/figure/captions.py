"""An editor for each of a figure's captions."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QToolButton, QWidget

from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import LONGEST_CAPTION
from sam3d_viewer.widgets.basics import boxed, column, label, row, tool_button, tooltip


class CaptionsEditor(QWidget):
    """One line of text per caption of a figure."""

    edited = Signal(str, object)
    """A caption's key, and its text or None for its own."""

    def __init__(self) -> None:
        super().__init__()
        self.editors: dict[str, QLineEdit] = {}
        self._resets: dict[str, QToolButton] = {}
        self._own: dict[str, str] = {}
        self._list = QWidget()
        hint = label("Captions are plain text. An empty one is left out.", "hint")
        self._column = column(hint, self._list)
        self.setLayout(self._column)

    def show_captions(self, own: dict[str, str], recipe: Recipe) -> None:
        if list(own.items()) != list(self._own.items()):
            self._own, self.editors, self._resets = own, {}, {}
            old, self._list = self._list, boxed(column(*map(self._line, own)))
            self._column.replaceWidget(old, self._list)
            old.hide()
            old.deleteLater()
        typed = dict(recipe.captions)
        for key, editor in self.editors.items():
            self._resets[key].setEnabled(key in typed)
            if editor.text() != (text := typed.get(key, own[key])):
                editor.setText(text)

    def _line(self, key: str) -> QWidget:
        editor = self.editors[key] = QLineEdit(maxLength=LONGEST_CAPTION)
        editor.setAccessibleName(key)
        editor.setPlaceholderText(self._own[key] or key.replace("-", " ").capitalize())
        editor.setToolTip(tooltip(f"On the command line: --caption {key}=TEXT"))
        editor.textEdited.connect(lambda text: self.edited.emit(key, text))
        self._resets[key] = tool_button("restore", "Reset", lambda: self.edited.emit(key, None))
        return boxed(row((editor, 1), self._resets[key]))
