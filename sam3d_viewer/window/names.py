"""The Names menu and the toolbar's search box."""

from functools import partial

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QInputDialog, QLineEdit, QMainWindow, QMenu, QMessageBox

from sam3d.errors import Sam3dError
from sam3d.naming import weights
from sam3d.naming.vocabulary import DEFAULT, read_names
from sam3d.scans.truth.classes import spell_class_list
from sam3d_viewer.panels.view import ViewPanel
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.selection import Handle
from sam3d_viewer.widgets.basics import icon, tooltip
from sam3d_viewer.window.actions import Actions

_TYPING_MS = 350
_DOWNLOAD = (
    f"Suggesting names and searching need the model {weights.TITLE}. "
    f"Download its {weights.DOWNLOAD_SIZE} from Hugging Face? This is done once."
)
_LIST_HELP = (
    "The names to choose from, with commas or one per line, or the path of a file of them.\n"
    f"“{DEFAULT}” stands for the built-in list of things indoors."
)


class SearchBox(QLineEdit):
    """The text whose best matches the 3D view lights. Enter goes through them, and Esc ends it."""

    def __init__(self, document: Document, view: ViewPanel) -> None:
        super().__init__(placeholderText="Search: something to sit on", clearButtonEnabled=True)
        self._document, self._view = document, view
        self._choosing = document.workers.new(quiet=True)
        self.setAccessibleName("Search")
        self.setToolTip(tooltip("Describe what to find (Ctrl+F). Enter goes to the next match."))
        self.addAction(icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)
        line = self.fontMetrics().height()
        self.setMinimumWidth(7 * line)
        self.setMaximumWidth(17 * line)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._search)
        self.textEdited.connect(self._on_edited)
        self.returnPressed.connect(self._on_return)
        document.naming.searched.connect(self._on_searched)
        document.results.changed.connect(lambda: self.setEnabled(bool(document.snapshot)))
        self.setEnabled(False)

    def start(self) -> None:
        self.setFocus()
        self.selectAll()

    def next_match(self) -> None:
        """Select the match after the selected one, and fly to it."""
        self._document.selection.update(level=None)
        if not (snapshot := self._document.snapshot):
            return

        def following(_: object) -> Handle | None:
            matches = snapshot.matches
            place = matches.index(snapshot.label) + 1 if snapshot.label in matches else 0
            return snapshot.handle_on(matches[place % len(matches)]) if matches else None

        def show(handle: Handle | None) -> None:
            navigation.select_instance(self._document, handle)
            self._view.fly_to_selection()

        self._choosing.submit(following, show)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.stop()
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        """Esc is taken from the window's shortcuts."""
        is_offer = event.type() == QEvent.Type.ShortcutOverride
        if is_offer and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            event.accept()
            return True
        return super().event(event)

    def stop(self) -> None:
        self.clear()
        self._search()
        self._view.canvas.setFocus()

    def _on_edited(self, text: str) -> None:
        """Until the model has been used, a search waits for Enter: the first one is slow."""
        if not text or self._document.naming.current.namer:
            self._typing.start(_TYPING_MS if text else 0)

    def _on_return(self) -> None:
        naming = self._document.naming
        if naming.current.matches and naming.current.query.split() == self.text().split():
            self.next_match()
        else:
            self._search()

    def _search(self) -> None:
        self._typing.stop()
        if self.text().strip():
            self._document.selection.update(level=None, instance=None)
        self._document.naming.search(self.text())

    def _on_searched(self) -> None:
        if self.text().split() != (query := self._document.naming.wanted_query).split():
            self.setText(query)


class NamesMenu:
    """The actions that name and search, and the questions that they ask."""

    def __init__(
        self,
        window: QMainWindow,
        menu: QMenu,
        commands: Actions,
        document: Document,
        view: ViewPanel,
    ) -> None:
        self._window, self._document = window, document
        self._name_list: tuple[str, ...] = (DEFAULT,)
        self._question: QMessageBox | None = None
        self.search = SearchBox(document, view)
        naming, add = document.naming, partial(commands.add, menu)

        def has_result() -> bool:
            return bool(document.snapshot)

        def has_matches() -> bool:
            return bool(naming.current.matches)

        add("&Suggest names", self._toggle, "Ctrl+N", enabled=has_result, checked=self._is_on)
        add("Choose the &list of names…", self._ask_list, "Ctrl+Shift+N", enabled=has_result)
        menu.addSeparator()
        add("&Find by description", self.search.start, "Ctrl+F", enabled=has_result)
        add("&Next match", self.search.next_match, "F3", enabled=has_matches)
        add("&End the search", self.search.stop, "Shift+F3", enabled=lambda: naming.wanted_query)
        naming.download_needed.connect(self._ask_download)
        naming.changed.connect(commands.update)
        naming.searched.connect(commands.update)
        naming.matches_changed.connect(self._tell_matches)

    def _is_on(self) -> bool:
        return bool(self._document.display.current.name_list)

    def _toggle(self) -> None:
        if in_use := self._document.display.current.name_list:
            self._name_list = in_use
        self._document.naming.suggest(None if in_use else self._name_list)

    def _ask_list(self) -> None:
        dialog = QInputDialog(self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
        dialog.setWindowTitle("List of names")
        dialog.setLabelText(_LIST_HELP)
        names = self._document.display.current.name_list or self._name_list
        dialog.setTextValue("\n".join(spell_class_list([name]) for name in names))
        dialog.textValueSelected.connect(self._use_list)
        dialog.open()

    def _use_list(self, text: str) -> None:
        try:
            self._document.naming.suggest(read_names(text.strip()))
        except Sam3dError as error:
            self._document.workers.failed.emit(error)

    def _ask_download(self) -> None:
        if self._question:
            return
        self._question = box = QMessageBox(self._window, text=_DOWNLOAD)
        box.setWindowTitle("SAM3D Viewer")
        download = box.addButton("Download", QMessageBox.ButtonRole.AcceptRole)
        box.addButton(QMessageBox.StandardButton.Cancel)

        def on_finished() -> None:
            self._question = None
            box.deleteLater()
            self._document.naming.answer_download(box.clickedButton() is download)

        box.finished.connect(on_finished)
        box.open()

    def _tell_matches(self) -> None:
        if count := len(self._document.naming.current.matches):
            lit = "The best match is lit" if count == 1 else f"The best {count} matches are lit"
            self._window.statusBar().showMessage(f"{lit}. Enter or F3 goes to the next.", 6000)
