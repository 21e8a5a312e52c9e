"""The Export menu, made from the engine's list of exports."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu

from sam3d.export import EXPORTS
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.exporting import export
from sam3d_viewer.state.project.controller import ProjectController
from sam3d_viewer.widgets import prompts
from sam3d_viewer.window.actions import Actions


class ExportMenu:
    """One action per kind of export, which asks for a path and writes in the background."""

    def __init__(
        self,
        window: QMainWindow,
        menu: QMenu,
        commands: Actions,
        document: Document,
        project: ProjectController,
    ) -> None:
        self._window, self._commands = window, commands
        self._document, self._project = document, project
        self._worker = self._document.workers.new()
        for kind, entry in EXPORTS.items():
            title, choose = f"{entry.title}…", partial(self._choose, kind)
            commands.add(menu, title, choose, enabled=self._is_possible)

    def _is_possible(self) -> bool:
        """Only one runs at a time: a second export would cancel the first."""
        document = self._document
        is_sound = not (document.results.is_stale or document.scan.is_misread)
        return bool(document.snapshot) and is_sound and not self._worker.is_busy

    def _choose(self, kind: str) -> None:
        entry, project = EXPORTS[kind], self._project
        if not entry.is_folder:
            suggested = project.folder / f"{project.name}_{kind}{entry.suffix}"
            kinds = {entry.suffix: entry.suffix[1:].upper()}
            prompts.ask_file(self._window, entry.title, suggested, kinds, partial(self._run, kind))
        elif path := QFileDialog.getExistingDirectory(
            self._window, entry.title, str(project.folder)
        ):
            self._run(kind, Path(path))

    def _run(self, kind: str, path: Path) -> None:
        def done(_: None) -> None:
            self._window.statusBar().showMessage(f"Exported {path}", 6000)
            update()

        update = self._commands.update
        if snapshot := self._document.snapshot:
            self._worker.submit(partial(export, kind, path, snapshot), done, lambda _: update())
            update()
