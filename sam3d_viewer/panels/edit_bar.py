"""Edit mode's controls, under the 3D view."""

from collections.abc import Mapping

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit, QToolButton, QWidget

from sam3d.naming.vocabulary import default_names
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.editing import commands
from sam3d_viewer.state.editing.draft import UNITS, Tools
from sam3d_viewer.state.editing.summary import Summary
from sam3d_viewer.widgets.basics import column, label, row, tooltip

_TOOLS = ("Click", "Brush", "Lasso")
_COMMANDS = (
    "Make an instance",
    "Add to an instance",
    "Merge",
    "Unlabel",
    "Clear the dust",
    "Next unchecked instance",
)
_ENTER = Qt.Key.Key_Return, Qt.Key.Key_Enter


class NameField(QLineEdit):
    """A field whose Enter, Tab and Esc are its own, and not the window's shortcuts."""

    confirmed = Signal(bool)
    """The text is to be the name. True asks to go on to the next instance."""
    cancelled = Signal()

    def event(self, event: QEvent) -> bool:
        keys = *_ENTER, Qt.Key.Key_Tab, Qt.Key.Key_Escape
        if not (isinstance(event, QKeyEvent) and event.key() in keys):
            return super().event(event)
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            if (completer := self.completer()) and (popup := completer.popup()):
                popup.hide()
            if event.key() == Qt.Key.Key_Escape:
                self.setModified(False)
                self.cancelled.emit()
            else:
                self.confirmed.emit(event.key() == Qt.Key.Key_Tab)
        return True


class EditBar(QWidget):
    """The tools, the selection's name, the commonest commands, and what the mouse does."""

    finished_naming = Signal()
    """The keys should go back to the 3D view."""

    def __init__(self, document: Document, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._document, self._editing = document, document.editing
        self.unit = QComboBox()
        self.unit.addItems(list(UNITS.values()))
        self.unit.setToolTip(tooltip("What the brush and the lasso take whole"))
        self.unit.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.unit.activated.connect(lambda i: self._editing.set_tools(unit=list(UNITS)[i]))
        self.name = NameField(placeholderText="Name (F2)", maxLength=200)
        self.name.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.name.confirmed.connect(self._on_confirmed)
        self.name.cancelled.connect(self.finished_naming)
        self.name.editingFinished.connect(self._on_left)
        self.name.textEdited.connect(lambda: self._set_italic(False))
        self.name.installEventFilter(self)
        completer = QCompleter(sorted(default_names()), self.name)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.highlighted.connect(
            lambda: self.name.setModified(True), Qt.ConnectionType.QueuedConnection
        )
        self.name.setCompleter(completer)
        self.hint = label(role="hint")
        self.hint.setMinimumHeight(2 * self.fontMetrics().height())
        self.hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        tools, others = (
            [_button(actions[name]) for name in names] for names in (_TOOLS, _COMMANDS)
        )
        accept = _button(actions["Accept and go on"])
        accept.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        controls = row(*tools, self.unit, (self.name, 1), accept, *others)
        controls.setSpacing(3)
        self.setLayout(column(controls, self.hint))
        self._editing.tools_changed.connect(self._show_tools)
        self._editing.summary_changed.connect(self._show_name)
        self._editing.summary_changed.connect(self._show_tools)
        self._show_tools()

    def start_naming(self) -> None:
        self.name.setFocus()
        self.name.selectAll()

    def eventFilter(self, watched: object, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self._show_tools()
        return False

    def _show_tools(self) -> None:
        tools = self._editing.tools
        with QSignalBlocker(self.unit):
            self.unit.setCurrentText(UNITS[tools.unit])
        self.unit.setEnabled(tools.tool != "click")
        self.hint.setText(_hint(tools, self._editing.summary, self.name.hasFocus()))

    def _show_name(self) -> None:
        if not self.name.isModified():
            name = self._editing.summary.name
            self.name.setText(name.text if name else "")
            self._set_italic(bool(name and name.is_model_labelled))
            if self.name.hasFocus():
                self.name.selectAll()

    def _set_italic(self, is_italic: bool) -> None:
        font = self.name.font()
        font.setItalic(is_italic)
        self.name.setFont(font)

    def _on_confirmed(self, goes_on: bool) -> None:
        text, is_typed = self.name.text(), self.name.isModified()
        self.name.setModified(False)
        if goes_on:  # untouched, the field may still show the name of the instance before
            self._editing.run(commands.accept, text if is_typed else None)
            self.name.selectAll()
        else:
            self._editing.run(commands.name, text if is_typed else None)
            self.finished_naming.emit()

    def _on_left(self) -> None:
        """A typed name is kept when the user clicks elsewhere."""
        if self.name.isModified() and self._editing.is_on:
            self._editing.run(commands.name, self.name.text())
        self.name.setModified(False)
        self._editing.refresh()


def _button(action: QAction) -> QToolButton:
    made = QToolButton(autoRaise=True)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the view
    made.setDefaultAction(action)
    return made


def _hint(tools: Tools, summary: Summary, is_naming: bool) -> str:
    if is_naming:
        return "Enter keeps the name. Tab keeps it, checks the instance and goes on. Esc cancels."
    if tools.wants_target:
        return "Click the instance to add to: here, on the photo or in the list. Esc cancels."
    if tools.tool != "click":
        verb = "paints" if tools.tool == "brush" else "encloses"
        wheel = "sets the brush's size" if tools.tool == "brush" else "grows and shrinks"
        mouse = f"A drag {verb}, Ctrl+drag removes, Shift+drag orbits, Ctrl+wheel {wheel}."
    elif summary.size:
        mouse = "Shift+click adds, Ctrl+click excludes, Ctrl+wheel or G and S grow and shrink."
    else:
        mouse = "Click an object, here or on the photo. A drag orbits, and the wheel zooms."
    if summary.size:
        return f"{mouse}\nY accepts it and goes on, F2 names it, and a right click shows more."
    return f"{mouse}\nN goes to the next unchecked instance, and D clears the dust."
