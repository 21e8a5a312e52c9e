"""The figure dialog. It stands beside the window and follows its result, colours and cut."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QMimeData, QSize, QTimer
from PySide6.QtGui import QHideEvent, QImage, QShowEvent
from PySide6.QtWidgets import QApplication, QDialog, QProgressBar, QPushButton, QWidget

from sam3d.errors import Cancelled, Sam3dError
from sam3d.progress import Progress
from sam3d_viewer.panels.figure.path import PathEditor
from sam3d_viewer.panels.figure.preview import FigurePreview
from sam3d_viewer.panels.figure.preview_worker import DrawnFigure, PreviewWorker
from sam3d_viewer.panels.figure.rows import RowsEditor
from sam3d_viewer.panels.figure.subjects import SubjectEditor
from sam3d_viewer.panels.figure.tabs import FigureTabs
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.project.bookmarks import unused_name
from sam3d_viewer.state.project.controller import ProjectController
from sam3d_viewer.state.project.recipe import FORMATS, MM_PER_INCH, Recipe
from sam3d_viewer.widgets import prompts
from sam3d_viewer.widgets.basics import boxed, button, column, label, narrow_combo, row, tool_button

T = TypeVar("T")

_DELAY_MS = 80
_POLL_MS = 100
_QUIET_SECONDS = 0.4
_SIZE = QSize(1240, 680)


class FigureDialog(QDialog):
    """The dialog for making figures. A figure joins the project once it is edited or saved."""

    def __init__(self, parent: QWidget, document: Document, project: ProjectController) -> None:
        super().__init__(parent)
        self.setWindowTitle("Make a figure")
        self._document, self._project, self._bookmarks = document, project, project.bookmarks
        self._worker, self._preview_worker = document.workers.new(quiet=True), PreviewWorker()
        self.name, self.recipe = "", Recipe()
        self._is_drawn = False
        """Whether the preview, or the job that draws it, is up to date."""
        self._is_saving, self._started = False, 0.0
        self._last_file: Path | None = None

        self.names = narrow_combo()
        self.names.setAccessibleName("Figure")
        self.names.textActivated.connect(self._choose)
        self.new = tool_button("plus", "Another figure, starting as this one", self._duplicate)
        self.rename = tool_button("pencil-outline", "Rename the figure", self._rename)
        self.delete = tool_button("delete-outline", "Delete the figure", self._delete)
        self.tabs = FigureTabs(
            SubjectEditor(document),
            RowsEditor(self._bookmarks, project.viewpoint),
            PathEditor(self._bookmarks, project.viewpoint),
        )
        naming = row((self.names, 1), self.new, self.rename, self.delete)
        self._controls = boxed(column(naming, (self.tabs, 1)))
        self._controls.setFixedWidth(max(21 * self.fontMetrics().height(), 330))
        self.preview, self.message, self._task = FigurePreview(), label(), label("", "hint", False)
        self._progress_bar = QProgressBar(textVisible=False)
        self._progress_bar.setMaximumWidth(160)
        self.cancel = button("Cancel", self._worker.cancel)
        self.copy = button("Copy", self._copy, "Put the figure on the clipboard, at full size.")
        self.save = button("Save…", self._choose_file, "As PNG, PDF, SVG, JPEG or an MP4 video.")
        self.save.setProperty("role", "primary")
        working = self._task, self._progress_bar, self.cancel
        foot = row(*working, None, self.copy, self.save, button("Close", self.reject))
        # Beside the progress bar the message would wrap, which resizes and so restarts the preview.
        shown = column((self.preview, 1), self.message, foot)
        self.setLayout(row(self._controls, (shown, 1), margin=10))
        for made in self.findChildren(QPushButton):
            made.setAutoDefault(False)  # Return ends an edit, not the dialog
        self.resize(_SIZE.boundedTo(self.screen().availableSize() * 0.95))

        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self._draw)
        self._polling = QTimer(self, interval=_POLL_MS)
        self._polling.timeout.connect(self._poll)
        self.tabs.edited.connect(self.edit)
        self.tabs.captions.edited.connect(lambda *new: self._keep(self.recipe.captioned(*new)))
        self.tabs.subjects.refused.connect(self.message.setText)
        self.tabs.rows.refused.connect(self.message.setText)
        self.preview.inset_placed.connect(self.tabs.rows.place_inset)
        for signal in (
            self.preview.resized,
            document.results.changed,
            document.display.changed,
            document.naming.suggested_changed,
        ):
            signal.connect(self._redraw)
        self._bookmarks.changed.connect(self._show_recipe)
        self._bookmarks.replaced.connect(self._start)
        self.destroyed.connect(partial(PreviewWorker.close, self._preview_worker))

    def edit(self, values: dict[str, Any]) -> None:
        try:
            recipe = self.recipe.as_template(values.get("template", self.recipe.template))
            recipe = recipe.changed(**values)
        except Sam3dError as error:
            self._show_recipe()
            self.message.setText(str(error))
            return
        if "template" in values and (selected := self._document.selection.current.instance):
            recipe = recipe.changed(instance=recipe.instance or selected)
        if recipe != self.recipe:
            self._keep(recipe)

    def save_to(self, path: Path) -> None:
        def done(_: None) -> None:
            self._last_file = path
            self._keep(self.recipe)
            self.message.setText(f"Saved {path}")

        if snapshot := self._document.snapshot:
            self._produce(partial(self._preview_worker.save, path, snapshot, self.recipe), done)

    def reject(self) -> None:
        """Esc stops a save first."""
        if self._is_saving:
            self._worker.cancel()
        else:
            super().reject()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._start(self.name)
            self._polling.start()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._polling.stop()
            self._worker.cancel()
            self._worker.submit(lambda _: self._preview_worker.close(), lambda _: None)

    def _start(self, name: str = "") -> None:
        """Show that figure, or the project's latest, or a new one that looks like the 3D view."""
        figures, self._is_drawn = self._bookmarks.figures, False
        if figures:
            self._choose(name if name in figures else list(figures)[-1])
        else:
            self.name = unused_name("Figure", figures)
            self.recipe = Recipe.for_view(self._document.display.current, self._project.viewpoint())
            self._show_recipe()

    def _choose(self, name: str) -> None:
        self.name = name
        self._set_recipe(self._bookmarks.figures.get(name, self.recipe))
        self._show_recipe()

    def _keep(self, recipe: Recipe) -> None:
        self._set_recipe(recipe)
        self._bookmarks.set_figure(self.name, recipe)

    def _set_recipe(self, recipe: Recipe) -> None:
        if recipe != self.recipe:
            self.recipe = recipe
            self._redraw()

    def _duplicate(self) -> None:
        self._keep(self.recipe)
        self.name = unused_name("Figure", self._bookmarks.figures)
        self._keep(self.recipe)

    def _rename(self) -> None:
        def rename(name: str) -> None:
            if name != self.name and name in self._bookmarks.figures:
                self.message.setText(f"There is a figure called {name} already.")
                return
            old, self.name = self.name, name
            self._bookmarks.set_figure(old, None)
            self._keep(self.recipe)

        prompts.ask_name(self, "Rename the figure", self.name, rename)

    def _delete(self) -> None:
        self._bookmarks.set_figure(self.name, None)
        self._start()

    def _show_recipe(self) -> None:
        self.names.clear()
        self.names.addItems(sorted({*self._bookmarks.figures, self.name}))
        self.names.setCurrentText(self.name)
        workspace = self._document.scan.workspace
        self.tabs.show_recipe(self.recipe, bool(workspace and workspace.scan.truth))
        self._timer.start()

    def _redraw(self) -> None:
        self._is_drawn = False
        self._timer.start()

    def _draw(self) -> None:
        snapshot, available_size = self._document.snapshot, self.preview.available_size
        if not self.isVisible() or self._is_saving:
            return
        if not snapshot:
            self._worker.drop()
            self._on_refused(Sam3dError("A figure needs masks. Compute them first."))
        elif not self._is_drawn:
            self._is_drawn = True
            self.tabs.subjects.show_recipe(self.recipe)
            work = partial(self._preview_worker.draw, snapshot, self.recipe, available_size)
            self._submit(work, self._on_drawn, self._on_refused)

    def _on_drawn(self, figure: DrawnFigure) -> None:
        self.preview.show_figure(figure)
        self.tabs.captions.show_captions(figure.captions, self.recipe)
        (width, height), width_mm = figure.full_size, self.recipe.print_width
        sizes = (
            f"{width:,} × {height:,} pixels",
            f"{width_mm:g} × {width_mm * height / width:.0f} mm",
            f"{width / width_mm * MM_PER_INCH:.0f} DPI",
        )
        self.message.setText(figure.warning or "  ·  ".join(sizes))

    def _on_refused(self, reason: Exception) -> None:
        """Remove the preview, since an old one is not what would be saved."""
        self._is_drawn = False
        self.preview.show_figure(None)
        self.message.setText(_message_for(reason))

    def _choose_file(self) -> None:
        suggested = self._project.folder / f"{self.name.replace('/', '-')}.png"
        if self._last_file and self._last_file.suffix in FORMATS:
            suggested = self._last_file.with_stem(suggested.stem)
        prompts.ask_file(self, "Save the figure", suggested, FORMATS, self.save_to)

    def _copy(self) -> None:
        def done(made: tuple[bytes, QImage]) -> None:
            content = QMimeData()
            content.setData("image/png", made[0])
            content.setImageData(made[1])
            QApplication.clipboard().setMimeData(content)
            self.message.setText("The figure is on the clipboard.")

        if snapshot := self._document.snapshot:
            self._produce(partial(self._preview_worker.copy, snapshot, self.recipe), done)

    def _produce(self, work: Callable[[Progress], T], done: Callable[[T], None]) -> None:
        """Save or copy. The preview waits meanwhile, since its job would replace this one."""

        def end(then: Callable[[Any], object], answer: object) -> None:
            self._is_saving = False
            then(answer)
            self._poll()
            self._timer.start()

        if self._worker.is_busy:
            self._is_drawn = False
        self._is_saving = True
        self._submit(
            work, partial(end, done), partial(end, lambda e: self.message.setText(_message_for(e)))
        )
        self._poll()

    def _submit(
        self,
        work: Callable[[Progress], T],
        done: Callable[[T], None],
        stopped: Callable[[Exception], None],
    ) -> None:
        """Run a job whose expected errors appear here, and not in the main window's banner."""

        def attempt(progress: Progress) -> Callable[[], None]:
            try:
                return partial(done, work(progress))
            except Sam3dError as error:
                return partial(stopped, error.with_traceback(None))

        self._started = time.monotonic()
        self._worker.submit(attempt, self._deliver, stopped)

    def _deliver(self, callback: Callable[[], None]) -> None:
        callback()
        self._poll()

    def _poll(self) -> None:
        is_slow = self._is_saving or time.monotonic() - self._started > _QUIET_SECONDS
        task, done, total = (is_slow and self._worker.status) or ("", 0, 0)
        self._task.setText(task)
        self._progress_bar.setRange(0, total)
        self._progress_bar.setValue(done)
        for widget in (self._progress_bar, self.cancel):
            widget.setVisible(bool(task) or self._is_saving)
        for control in (self._controls, self.preview):
            control.setEnabled(not self._is_saving)
        for action in (self.copy, self.save):
            action.setEnabled(bool(self.preview.figure) and not self._is_saving)


def _message_for(reason: Exception) -> str:
    if isinstance(reason, Cancelled):
        return "Cancelled."
    return str(reason) if isinstance(reason, Sam3dError) else f"Something went wrong: {reason!r}"
