"""The File menu: opening scans."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QMenu

from sam3d.errors import Sam3dError
from sam3d.scans import ScanOptions, UnknownLayout
from sam3d_viewer.panels.importing import ImportDialog
from sam3d_viewer.state.document import Opening
from sam3d_viewer.window import preferences

if TYPE_CHECKING:
    from sam3d_viewer.window.main_window import MainWindow


class Files:
    def __init__(self, window: "MainWindow", menu: QMenu) -> None:
        self._window, self._document = window, window.document
        add = window.commands.add
        add(menu, "&Open a scan…", self._choose_folder, "Ctrl+O", "folder-open-outline")
        add(menu, "Open a &file…", self._choose_file, "Ctrl+Shift+O")
        self._recent = menu.addMenu("Open &recent")
        self._recent.aboutToShow.connect(self._list_recent)
        add(menu, "Open the &demo", lambda: self.open(Opening()))
        add(
            menu,
            "Scan o&ptions…",
            self._edit_options,
            "Ctrl+I",
            enabled=lambda: self._document.workspace,
        )
        menu.addSeparator()
        add(menu, "&Quit", window.close, "Ctrl+Q")
        self._document.opened.connect(self._on_opened)

    def open(self, request: Opening) -> None:
        """A folder in no known layout brings up the import dialog."""

        def stopped(reason: Exception) -> None:
            if isinstance(reason, UnknownLayout) and request.path and request.path.is_dir():
                self._import(request)

        self._document.open(request, stopped=stopped)

    def may_close(self) -> bool:
        return True

    def _choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self._window, "Open a scan"):
            self.open(Opening(Path(path)))

    def _choose_file(self) -> None:
        kinds = "Projects and scans (*.json *.sens)"
        if path := QFileDialog.getOpenFileName(self._window, "Open a file", filter=kinds)[0]:
            self.open(Opening(Path(path)))

    def _edit_options(self) -> None:
        if workspace := self._document.workspace:
            scan = workspace.scan
            self._import(Opening(scan.path, scan.options, self._document.edits.current))

    def _import(self, request: Opening) -> None:
        assert request.path
        dialog = ImportDialog(
            self._window, request.path, request.options, self._document.display.style
        )
        dialog.accepted.connect(lambda: self.open(replace(request, options=dialog.options)))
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
            self.open(Opening(path, ScanOptions.model_validate_json(options)))
        except (Sam3dError, ValueError):
            self.open(Opening(path))

    def _on_opened(self) -> None:
        assert self._document.workspace
        workspace = self._document.workspace
        scan, kind = workspace.scan, " (synthetic)" * workspace.is_synthetic
        self._window.setWindowTitle(f"{scan.path.name}{kind} – SAM3D Viewer")
        preferences.remember_recent(scan.path, scan.options.model_dump_json(exclude_none=True))
