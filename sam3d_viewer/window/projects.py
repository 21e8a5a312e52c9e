"""The project behind the window: opening and saving it, and never losing its changes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog

from sam3d.common.memo import Memo
from sam3d.common.storage import cache_folder
from sam3d.errors import Sam3dError
from sam3d.export.inputs import protect_file
from sam3d.project import SUFFIX, Project, is_project, masks_fingerprint, option_paths
from sam3d_viewer.state.background.open3d_jobs import demo_apart
from sam3d_viewer.state.document import OpenRequest
from sam3d_viewer.state.project.autosave import Autosave
from sam3d_viewer.state.project.bookmarks import Bookmarks
from sam3d_viewer.state.project.recipe import Viewpoint
from sam3d_viewer.state.project.saved import (
    SavedProject,
    SavedView,
    changed_masks_notice,
    file_digest,
)
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.state.undo import Inputs
from sam3d_viewer.widgets import prompts
from sam3d_viewer.window import preferences

if TYPE_CHECKING:
    from sam3d_viewer.window.main_window import MainWindow

AUTOSAVE_MS = 2000


@dataclass(frozen=True)
class LaunchRequest(OpenRequest):
    """What the command line asks for. Only the values that were typed override a project's."""

    typed_options: dict[str, Any] = field(default_factory=dict)
    typed_params: dict[str, Any] = field(default_factory=dict)


class Projects:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._document = window, window.document
        document = self._document
        self.bookmarks = Bookmarks(window)
        self.path: Path | None = None
        """The project's file; None until it is saved."""
        self._digest: str | None = None
        """Of that file, as this window last read or wrote it."""
        self._scan: Path | None = None
        self._kept: object = None
        """`_essence` as it was opened or saved; None if the file holds something else."""
        self._expected_masks = ""
        self._fingerprints: Memo[str] = Memo(1)
        self._hashed: object = None
        self._hashing, self._demoing = document.workers.new(quiet=True), document.workers.new()
        self._autosave = Autosave.new(preferences.config_folder() / "autosave")
        self._timer = QTimer(window, singleShot=True, interval=AUTOSAVE_MS)
        self._timer.timeout.connect(self._save_aside)
        document.opened.connect(self._on_opened)
        for signal in (document.changed, document.edited, self.bookmarks.changed):
            signal.connect(self._on_changed)

    @property
    def is_modified(self) -> bool:
        return bool(self._document.workspace) and self._essence() != self._kept

    @property
    def name(self) -> str:
        if self.path:
            return self.path.name.removesuffix(SUFFIX)
        return self._scan.name if self._scan else ""

    @property
    def folder(self) -> Path:
        """Where files go unless the user says otherwise, which is never into the scan."""
        folder = self.path.parent if self.path else Path.cwd()
        return self._scan.parent if self._scan and folder.is_relative_to(self._scan) else folder

    def viewpoint(self) -> Viewpoint:
        canvas = self._window.view.canvas
        area = canvas.pane_area(0)
        aspect = min(max(area.width() / max(area.height(), 1), 0.25), 4)
        return Viewpoint(camera=canvas.camera, aspect=aspect)

    def open(self, request: OpenRequest) -> None:
        """A project's file, with whatever was typed laid over it."""
        assert request.path
        try:
            saved = SavedProject.read(request.path)
            project = saved.project
            if isinstance(request, LaunchRequest):
                typed = request.typed_options, request.typed_params, request.inputs.pins
                project = project.overridden(*typed)
        except Sam3dError as error:
            self._document.workers.failed.emit(error)
            return
        self._open(replace(saved, project=project), project == saved.project)

    def start_afresh(self) -> None:
        """What is open is a scan that belongs to no project."""
        self._adopt(None, None, SavedView(), "", is_kept=True)

    def save(self, then: Callable[[], object] = lambda: None) -> None:
        """To the project's own file. If something else has changed that file, the user is asked."""
        if not (path := self.path):
            self.save_as(then)
        elif file_digest(path) in (None, self._digest):
            self.save_to(path, then)
        else:
            answers = {
                "Save as…": lambda: self.save_as(then),
                "Overwrite": lambda: self.save_to(path, then),
                "Cancel": lambda: None,
            }
            text = f"{path.name} has changed on disk. Saving over it would lose those changes."
            prompts.ask(self._window, text, answers)

    def save_as(self, then: Callable[[], object] = lambda: None) -> None:
        suggested, kinds = self.folder / f"{self.name}{SUFFIX}", {SUFFIX: "SAM3D project"}
        prompts.ask_file(
            self._window, "Save the project", suggested, kinds, lambda p: self.save_to(p, then)
        )

    def save_to(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """`then` is called only if the file was written."""
        assert self._document.workspace
        try:
            if path != self.path and not is_project(path):
                protect_file(path, self._document.workspace.scan)
            self._saved().write(path)
        except Sam3dError as error:
            self._document.workers.failed.emit(error)
            return
        self.path, self._kept = path.absolute(), self._essence()
        self._digest = file_digest(path)
        preferences.remember_recent(self.path)
        self._window.statusBar().showMessage(f"Saved {self.path}", 4000)
        self._on_changed()
        then()

    def leave(self, then: Callable[[], object]) -> None:
        """Call `then` once any changes are saved, or the user has given them up."""
        if not self.is_modified:
            then()
            return
        answers = {"Save": lambda: self.save(then), "Discard": then, "Cancel": lambda: None}
        prompts.ask(self._window, f"Save the changes to {self.name}?", answers)

    def forget_changes(self) -> None:
        self._kept = self._essence() if self._document.workspace else None
        self._on_changed()

    def offer_recovery(self) -> None:
        """Of work that a window left unsaved when it crashed."""
        if not (found := Autosave.abandoned(self._autosave.path.parent)):
            return
        left, saved = found
        origin = Path(saved.view.origin) if saved.view.origin else None

        def recovered() -> None:
            if self._save_aside():
                left.discard()

        unsaved = replace(saved, path=origin, digest=saved.view.origin_digest)
        answers = {
            "Recover": lambda: self._open(unsaved, False, recovered),
            "Discard": left.discard,
            "Later": left.release,
        }
        name = (origin or saved.project.scan).name
        prompts.ask(self._window, f"The viewer ended with unsaved changes to {name}.", answers)

    def _open(
        self, saved: SavedProject, is_kept: bool, then: Callable[[], object] = lambda: None
    ) -> None:
        project, view, document = saved.project, saved.view, self._document

        def opened() -> None:
            self._adopt(saved.path, saved.digest, view, project.masks_fingerprint, is_kept)
            if view.viewpoint:
                document.view_requested.emit(view.viewpoint.camera)
            then()

        def on_demo(paths: tuple[Path, Path]) -> None:
            self._open(saved.on_demo(*paths), is_kept, then)

        if saved.needs_demo:
            self._demoing.submit(demo_apart, on_demo)
        elif missing := project.missing():
            text = f"{(saved.path or project.scan).name} needs {missing[0]}, which is not there."
            document.workers.failed.emit(Sam3dError(text))
            self._window.banner.say(text, "Locate…", lambda: self._locate(saved, missing[0], then))
        else:
            inputs = Inputs(project.params, project.pins)
            document.open(OpenRequest(project.scan, project.options, inputs, view.display), opened)

    def _locate(self, saved: SavedProject, missing: Path, then: Callable[[], object]) -> None:
        project, title = saved.project, f"Locate {missing.name}"
        names = [name for name, path in option_paths(project.options).items() if path == missing]
        start = str(saved.path.parent) if saved.path else ""
        if missing.suffix.lower() in (".sens", ".r3d") or (names and missing.suffix[1:].isalpha()):
            found = QFileDialog.getOpenFileName(self._window, title, start)[0]
        else:
            found = QFileDialog.getExistingDirectory(self._window, title, start)
        if found and missing == project.scan:
            project = project.relocated(Path(found))
        elif found:
            options = project.options.changed(**dict.fromkeys(names, found))
            project = replace(project, options=options)
        self._open(replace(saved, project=project), False, then)

    def _adopt(
        self, path: Path | None, digest: str | None, view: SavedView, masks: str, is_kept: bool
    ) -> None:
        assert self._document.workspace
        self.path, self._scan = path, self._document.workspace.scan.path
        self._digest, self._expected_masks, self._hashed = digest, masks, None
        self.bookmarks.fill(view.cameras, view.figures)
        self._kept = self._essence() if is_kept else None
        if path:
            preferences.remember_recent(path)
        self._on_changed()

    def _essence(self) -> object:
        """What is worth asking about. The rest of the view is saved too, but is no change."""
        assert self._document.workspace
        scan, shown = self._document.workspace.scan, self._document.display
        return (
            (scan.path, scan.options, self._document.edits.current),
            (shown.hidden, shown.recolored, shown.swatches, shown.style.cut),
            (self.bookmarks.cameras, self.bookmarks.figures),
        )

    def _saved(self) -> SavedProject:
        document, snapshot = self._document, self._document.snapshot
        assert document.workspace
        scan, masks = document.workspace.scan, self._expected_masks
        if snapshot and snapshot.result.params.thresholds == document.params.thresholds:
            masks = self._fingerprint(snapshot)
        view = SavedView(
            display=document.display,
            viewpoint=self.viewpoint(),
            cameras=self.bookmarks.cameras,
            figures=self.bookmarks.figures,
            is_demo=document.workspace.is_synthetic and scan.path.is_relative_to(cache_folder()),
        )
        return SavedProject(
            Project(scan.path, scan.options, document.params, document.pins, masks), view
        )

    def _fingerprint(self, snapshot: Snapshot) -> str:
        result, pipeline = snapshot.result, snapshot.workspace.pipeline
        return self._fingerprints.get(
            result.masks, lambda: masks_fingerprint(pipeline, result.params)
        )

    def _save_aside(self) -> bool:
        saved = self._saved()
        try:
            view = saved.view.changed(origin=str(self.path or ""), origin_digest=self._digest)
            self._autosave.write(replace(saved, view=view))
        except Sam3dError as error:
            self._window.statusBar().showMessage(f"No autosave. {error}", 8000)
            return False
        return True

    def _on_opened(self) -> None:
        """The same scan with other options is still the same project."""
        assert self._document.workspace
        self._expected_masks = ""
        if self._document.workspace.scan.path != self._scan:
            self.start_afresh()

    def _on_changed(self) -> None:
        workspace, snapshot = self._document.workspace, self._document.snapshot
        if not workspace:
            return
        name = self.name.replace("[*]", "[*][*]")
        kind = " (synthetic)" * workspace.is_synthetic
        self._window.setWindowTitle(f"{name}[*]{kind} – SAM3D Viewer")
        self._window.setWindowModified(self.is_modified)
        if not self.is_modified:
            self._timer.stop()
            self._autosave.discard()
        elif not self._timer.isActive():
            self._timer.start()
        if snapshot and snapshot.result.masks is not self._hashed:
            self._hashed = snapshot.result.masks
            self._hashing.submit(lambda _: self._fingerprint(snapshot), self._on_hashed)

    def _on_hashed(self, fingerprint: str) -> None:
        expected, self._expected_masks = self._expected_masks, ""
        if self.path and expected not in ("", fingerprint):
            self._document.noticed.emit(changed_masks_notice(self.path))
