"""Opening and saving the project, and never losing its changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from sam3d.common.memo import Memo
from sam3d.common.storage import cache_folder
from sam3d.criteria import is_unconfirmed
from sam3d.errors import Sam3dError
from sam3d.project import SUFFIX, Project, is_project, masks_fingerprint, option_paths
from sam3d_viewer.state.background.open3d_jobs import load_demo
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.project.autosave import Autosave
from sam3d_viewer.state.project.bookmarks import Bookmarks
from sam3d_viewer.state.project.consent import ask_consent
from sam3d_viewer.state.project.recipe_parts import Viewpoint
from sam3d_viewer.state.project.saved import (
    SavedProject,
    SavedView,
    changed_masks_notice,
    file_digest,
)
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.state.workspace import Inputs

_AUTOSAVE_MS = 2000


@dataclass(frozen=True)
class LaunchRequest(OpenRequest):
    """The command line's request to open something. Typed values override a project's."""


class ProjectPrompts(Protocol):
    """The questions that the controller puts to the user. The window shows them as dialogs."""

    def ask(self, text: str, answers: Mapping[str, Callable[[], object]]) -> object:
        """Call one of three answers: the default, the one that loses something, and cancelling."""

    def ask_save_path(self, suggested: Path, then: Callable[[Path], object]) -> None:
        """Call `then` with the project file to write, unless the user cancels."""

    def ask_location(self, name: str, start: Path | None, is_file: bool) -> Path | None:
        """Where the file or folder of this name is now; None if the user cancels."""

    def offer(self, text: str, action: str, run: Callable[[], object]) -> None:
        """Show a message with a button called `action`, which the user may ignore."""


class ProjectController(QObject):
    """The open project: it opens, saves and autosaves the file, and asks before losing changes."""

    changed = Signal()
    """`name` or `is_modified` may be different."""
    file_used = Signal(object)
    """The path of a project file that has just been opened or saved."""
    saved = Signal(object)
    """The path of the file that has just been written."""
    autosave_failed = Signal(str)

    def __init__(
        self,
        document: Document,
        prompts: ProjectPrompts,
        viewpoint: Callable[[], Viewpoint],
        autosave_folder: Path,
        parent: QObject,
    ) -> None:
        """`viewpoint` tells where the 3D view stands. Autosaving ends when `parent` is deleted."""
        super().__init__(parent)
        self._document, self._prompts, self.viewpoint = document, prompts, viewpoint
        self.bookmarks = Bookmarks(self)
        self.path: Path | None = None
        """The project's file; None until it is saved."""
        self._digest: str | None = None
        """That file's `file_digest`, as this controller last read or wrote it."""
        self._scan: Path | None = None
        self._saved_state: object = None
        """`_tracked_state` as it was opened or saved; None if the file holds something else."""
        self._expected_masks = ""
        self._fingerprints: Memo[str] = Memo(1)
        self._hashing = document.workers.new(quiet=True)
        self._loading_demo = document.workers.new()
        self._autosave = Autosave.new(autosave_folder)
        self._timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_MS)
        self._timer.timeout.connect(self._write_autosave)
        document.scan.opened.connect(self._on_opened)
        document.results.masks_changed.connect(self._on_masks_changed)
        for signal in (document.inputs.changed, document.display.changed, self.bookmarks.changed):
            signal.connect(self._on_edited)

    @property
    def is_modified(self) -> bool:
        return bool(self._document.scan.workspace) and self._tracked_state() != self._saved_state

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

    def open(self, request: OpenRequest) -> None:
        """Open a project's file. Values typed on the command line override its own."""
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

    def start_untitled(self) -> None:
        """Treat the open scan as a new project that has no file yet."""
        self._adopt(None, None, SavedView(), "", is_saved=True)

    def save(self, then: Callable[[], object] = lambda: None) -> None:
        """Write the project's own file. If something else has changed it, the user is asked."""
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
            self._prompts.ask(text, answers)

    def save_as(self, then: Callable[[], object] = lambda: None) -> None:
        suggested = self.folder / f"{self.name}{SUFFIX}"
        self._prompts.ask_save_path(suggested, lambda path: self.save_to(path, then))

    def save_to(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """Write the project to `path`, and call `then` if that succeeds."""
        assert self._document.scan.workspace
        try:
            if path != self.path and not is_project(path):
                self._document.scan.workspace.protect(path)
            self._to_save().write(path)
        except Sam3dError as error:
            self._document.workers.failed.emit(error)
            return
        self.path, self._saved_state = path.absolute(), self._tracked_state()
        self._digest = file_digest(path)
        self.file_used.emit(self.path)
        self.saved.emit(self.path)
        self._on_edited()
        then()

    def leave(self, then: Callable[[], object]) -> None:
        """Call `then` once any changes are saved, or the user has given them up."""
        if not self.is_modified:
            then()
            return
        answers = {"Save": lambda: self.save(then), "Discard": then, "Cancel": lambda: None}
        self._prompts.ask(f"Save the changes to {self.name}?", answers)

    def forget_changes(self) -> None:
        self._saved_state = self._tracked_state() if self._document.scan.workspace else None
        self._on_edited()

    def offer_recovery(self) -> None:
        """Ask about work that a window left unsaved when it crashed, if there is any."""
        if not (found := Autosave.abandoned(self._autosave.path.parent)):
            return
        left, saved = found
        origin = Path(saved.view.origin) if saved.view.origin else None

        def recovered() -> None:
            if self._write_autosave():
                left.discard()

        unsaved = replace(saved, path=origin, digest=saved.view.origin_digest)
        answers = {
            "Recover": lambda: self._open(unsaved, False, recovered),
            "Discard": left.discard,
            "Later": left.release,
        }
        name = (origin or saved.project.scan).name
        self._prompts.ask(f"The viewer ended with unsaved changes to {name}.", answers)

    def _open(
        self, saved: SavedProject, is_saved: bool, then: Callable[[], object] = lambda: None
    ) -> None:
        project, view, document = saved.project, saved.view, self._document

        def opened() -> None:
            self._adopt(saved.path, saved.digest, view, project.masks_fingerprint, is_saved)
            if view.viewpoint:
                document.view_requested.emit(view.viewpoint.camera)
            then()

        def on_demo(paths: tuple[Path, Path]) -> None:
            self._open(saved.on_demo(*paths), is_saved, then)

        if saved.needs_demo:
            self._loading_demo.submit(load_demo, on_demo)
        elif missing := project.missing():
            text = f"{(saved.path or project.scan).name} needs {missing[0]}, which is not there."
            document.workers.failed.emit(Sam3dError(text))
            self._prompts.offer(text, "Locate…", lambda: self._locate(saved, missing[0], then))
        elif is_unconfirmed(project.params.criterion):
            ask_consent(
                saved,
                self._prompts.ask,
                lambda chosen, is_same: self._open(chosen, is_saved and is_same, then),
                document.workers.failed.emit,
            )
        else:
            inputs = Inputs(project.params, project.pins, project.edits)
            document.open(OpenRequest(project.scan, project.options, inputs, view.display), opened)

    def _locate(self, saved: SavedProject, missing: Path, then: Callable[[], object]) -> None:
        project = saved.project
        names = [name for name, path in option_paths(project.options).items() if path == missing]
        is_packed_scan = missing.suffix.lower() in (".sens", ".r3d")
        is_file = is_packed_scan or (bool(names) and missing.suffix[1:].isalpha())
        found = self._prompts.ask_location(missing.name, saved.path and saved.path.parent, is_file)
        if found and missing == project.scan:
            project = project.relocated(found)
        elif found:
            options = project.options.changed(**dict.fromkeys(names, str(found)))
            project = replace(project, options=options)
        self._open(replace(saved, project=project), False, then)

    def _adopt(
        self, path: Path | None, digest: str | None, view: SavedView, masks: str, is_saved: bool
    ) -> None:
        assert self._document.scan.workspace
        self.path, self._scan = path, self._document.scan.workspace.scan.path
        self._digest, self._expected_masks = digest, masks
        self.bookmarks.fill(view.cameras, view.figures)
        self._saved_state = self._tracked_state() if is_saved else None
        if path:
            self.file_used.emit(path)
        self._on_masks_changed()

    def _tracked_state(self) -> object:
        """What counts as a change. The rest of the view is saved too, but does not count."""
        assert self._document.scan.workspace
        scan, shown = self._document.scan.workspace.scan, self._document.display.current
        return (
            (scan.path, scan.options, self._document.inputs.current),
            (shown.hidden, shown.recolored, shown.swatches, shown.style.cut),
            (self.bookmarks.cameras, self.bookmarks.figures),
        )

    def _to_save(self) -> SavedProject:
        document, workspace = self._document, self._document.scan.workspace
        assert workspace
        scan, inputs, snapshot = workspace.scan, document.inputs.current, document.snapshot
        masks, source = self._expected_masks, workspace.pipeline.source.tuned(inputs.params)
        if snapshot and snapshot.result.masks.key == source.key:
            masks = self._fingerprint(snapshot)
        view = SavedView(
            display=document.display.current,
            viewpoint=self.viewpoint(),
            cameras=self.bookmarks.cameras,
            figures=self.bookmarks.figures,
            is_demo=workspace.is_synthetic and scan.path.is_relative_to(cache_folder()),
        )
        project = Project(
            scan.path, scan.options, inputs.params, inputs.pins, masks, edits=inputs.edits
        )
        return SavedProject(project, view)

    def _fingerprint(self, snapshot: Snapshot) -> str:
        result, pipeline = snapshot.result, snapshot.workspace.pipeline
        return self._fingerprints.get(
            result.masks, lambda: masks_fingerprint(pipeline, result.params)
        )

    def _write_autosave(self) -> bool:
        saved = self._to_save()
        try:
            view = saved.view.changed(origin=str(self.path or ""), origin_digest=self._digest)
            self._autosave.write(replace(saved, view=view))
        except Sam3dError as error:
            self.autosave_failed.emit(str(error))
            return False
        return True

    def _on_opened(self) -> None:
        """The same scan with other options is still the same project."""
        assert self._document.scan.workspace
        self._expected_masks = ""
        if self._document.scan.workspace.scan.path != self._scan:
            self.start_untitled()
        self._on_edited()

    def _on_edited(self) -> None:
        if not self._document.scan.workspace:
            return
        if not self.is_modified:
            self._timer.stop()
            self._autosave.discard()
        elif not self._timer.isActive():
            self._timer.start()
        self.changed.emit()

    def _on_masks_changed(self) -> None:
        """Their fingerprint is compared with the file's, and belongs in the autosave."""
        if snapshot := self._document.snapshot:
            self._hashing.submit(lambda _: self._fingerprint(snapshot), self._on_hashed)
        self._on_edited()

    def _on_hashed(self, fingerprint: str) -> None:
        expected, self._expected_masks = self._expected_masks, ""
        if self.path and expected not in ("", fingerprint):
            self._document.notified.emit(changed_masks_notice(self.path))
