"""The File menu: scans, projects, figures and exports."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu

from sam3d.errors import Sam3dError
from sam3d.presets import PAPER, preset_of
from sam3d.project import is_project
from sam3d.scans import ScanOptions, UnknownLayout
from sam3d.scans.check import MisreadScan
from sam3d.scans.rendered.rendering import UnlikelyUnits
from sam3d_viewer.panels.importing import ImportDialog
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.project.controller import LaunchRequest, ProjectController
from sam3d_viewer.state.workspace import Inputs
from sam3d_viewer.widgets import prompts
from sam3d_viewer.window import preferences
from sam3d_viewer.window.actions import Actions
from sam3d_viewer.window.cameras import fill_camera_menu
from sam3d_viewer.window.exports import ExportMenu

if TYPE_CHECKING:
    from sam3d_viewer.panels.figure.dialog import FigureDialog


class FileMenu:
    """The File menu's actions, and the dialogs that they open."""

    def __init__(
        self,
        window: QMainWindow,
        menu: QMenu,
        commands: Actions,
        document: Document,
        project: ProjectController,
    ) -> None:
        self._window, self._document, self._project = window, document, project
        self.figure_dialog: FigureDialog | None = None
        add = commands.add
        add(menu, "&Open a scan…", self._choose_folder, "Ctrl+O", "folder-open-outline")
        add(menu, "Open a &project or file…", self._choose_file, "Ctrl+Shift+O")
        self._recent = menu.addMenu("Open &recent")
        self._recent.aboutToShow.connect(self._list_recent)
        add(menu, "Open the &demo", lambda: self.open(OpenRequest()))

        def is_open() -> bool:
            return bool(document.scan.workspace)

        add(menu, "Scan op&tions…", self._edit_options, "Ctrl+I", enabled=is_open)
        menu.addSeparator()
        add(menu, "&Save the project", project.save, "Ctrl+S", "content-save-outline", is_open)
        add(menu, "Save the project &as…", project.save_as, "Ctrl+Shift+S", enabled=is_open)
        self.cameras = menu.addMenu("&Cameras")
        fill_camera_menu(window, self.cameras, commands, document, project)
        menu.addSeparator()
        add(
            menu,
            "Make a &figure…",
            self.make_figure,
            "Ctrl+E",
            "image-multiple-outline",
            lambda: document.snapshot and not document.scan.is_misread,
        )
        self._exports = ExportMenu(window, menu.addMenu("&Export"), commands, document, project)
        menu.addSeparator()
        add(menu, "&Quit", window.close, "Ctrl+Q")
        document.scan.opened.connect(self._on_opened)
        project.file_used.connect(preferences.remember_recent)

    def open(self, request: OpenRequest) -> None:
        """Open a scan or a project. If what is open has changes, the user is asked first."""
        project = self._project
        if request.path and is_project(request.path):
            project.leave(lambda: project.open(request))
        else:
            request = replace(request, may_preselect=True)
            project.leave(lambda: self._open_scan(request, project.start_untitled))
        if isinstance(request, LaunchRequest):
            QTimer.singleShot(0, self._window, project.offer_recovery)

    def may_close(self) -> bool:
        """False if there are changes. It then asks, and closes the window if the user agrees."""

        def close() -> None:
            self._project.forget_changes()
            self._window.close()

        if self._project.is_modified:
            self._project.leave(close)
            return False
        if self.figure_dialog:
            self.figure_dialog.hide()
        return True

    def make_figure(self) -> None:
        from sam3d_viewer.panels.figure.dialog import FigureDialog

        if not self.figure_dialog:
            self.figure_dialog = FigureDialog(self._window, self._document, self._project)
        self.figure_dialog.show()
        self.figure_dialog.raise_()
        self.figure_dialog.activateWindow()

    def _open_scan(self, request: OpenRequest, then: Callable[[], None] | None) -> None:
        """A folder in no known layout, or a scan that is misread, brings up the import dialog."""

        def stopped(reason: Exception) -> None:
            is_unknown = isinstance(reason, UnknownLayout)
            if (path := request.path) and (
                isinstance(reason, MisreadScan | UnlikelyUnits) or (is_unknown and path.is_dir())
            ):
                self._import(request, then)

        self._document.open(request, then, stopped)

    def _choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self._window, "Open a scan"):
            self.open(OpenRequest(Path(path)))

    def _choose_file(self) -> None:
        if path := QFileDialog.getOpenFileName(
            self._window, "Open a file", filter=prompts.SCENE_FILES
        )[0]:
            self.open(OpenRequest(Path(path)))

    def _edit_options(self) -> None:
        if workspace := self._document.scan.workspace:
            scan = workspace.scan
            self._import(OpenRequest(scan.path, scan.options, self._document.inputs.current))

    def _import(self, request: OpenRequest, then: Callable[[], None] | None = None) -> None:
        assert request.path
        dialog = ImportDialog(
            self._window, request.path, request.options, self._document.display.current.style
        )
        dialog.accepted.connect(
            lambda: self._open_scan(replace(request, options=dialog.options), then)
        )
        dialog.open()

    def _list_recent(self) -> None:
        self._recent.clear()
        for path, options in preferences.recent():
            action = self._recent.addAction(str(path).replace("&", "&&"))
            action.triggered.connect(lambda _=False, p=path, o=options: self._open_recent(p, o))
        if self._recent.isEmpty():
            self._recent.addAction("Nothing yet").setEnabled(False)

    def _open_recent(self, path: Path, options: str) -> None:
        try:
            chosen = ScanOptions.model_validate_json(options)
            self.open(OpenRequest(path, chosen, Inputs((preset_of(chosen) or PAPER).params)))
        except (Sam3dError, ValueError):
            self.open(OpenRequest(path))

    def _on_opened(self) -> None:
        assert self._document.scan.workspace
        scan = self._document.scan.workspace.scan
        preferences.remember_recent(scan.path, scan.options.model_dump_json(exclude_none=True))
