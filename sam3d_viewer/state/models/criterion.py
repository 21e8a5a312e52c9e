"""The user's criterion file: reloading it when it is saved, and what is wrong with it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from sam3d.criteria import CriterionError, CriterionFile, read_source
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.models.base import SignalQueue
from sam3d_viewer.state.models.inputs import InputsModel
from sam3d_viewer.state.models.results import ResultsModel
from sam3d_viewer.state.models.scan import ScanModel

_SETTLE_MS = 150  # An editor saves in several steps.


class CriterionModel(QObject):
    """Follows the file that the user chose, even while it fails and another criterion stands in."""

    changed = Signal()
    """`followed`, `problem` or `is_outdated` may be different."""
    fixed = Signal(str)
    """The text of a problem that is over."""

    def __init__(
        self,
        signals: SignalQueue,
        workers: Workers,
        scan: ScanModel,
        inputs: InputsModel,
        results: ResultsModel,
    ) -> None:
        super().__init__(signals)
        self._workers, self._inputs = workers, inputs
        self.followed: CriterionFile | None = None
        """The version that was last tried. It has no source if it could not be compiled."""
        self.problem = ""
        self.known: dict[str, CriterionFile] = {}
        """The files that the user has chosen in this window, by FILE.py:FUNCTION."""
        self._in_force = inputs.params.criterion
        self._tried = self._in_force
        self._on_disk: bytes | None = None
        self._watcher = QFileSystemWatcher(self)
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._on_touched)
        for signal in (self._watcher.fileChanged, self._watcher.directoryChanged):
            signal.connect(lambda _: self._timer.start())
        inputs.params_changed.connect(self._on_params_changed)
        inputs.edited.connect(self._on_edited)
        scan.opened.connect(self._follow_inputs)
        results.changed.connect(self._on_result)
        workers.failed.connect(self._on_failed)

    @property
    def is_outdated(self) -> bool:
        """Whether the criterion in force is not what its file holds now, as after an undo."""
        used = self._inputs.params.criterion
        return isinstance(used, CriterionFile) and used.source != self._on_disk

    def choose(self, name: str) -> None:
        """Use a built-in criterion."""
        self._inputs.set_params(criterion=name)
        self._follow_inputs()

    def choose_file(self, path: Path, function: str) -> None:
        """Run a function of this file, now and each time that the file is saved."""
        try:
            chosen = CriterionFile.read(path, function)
        except CriterionError as error:
            self.follow(CriterionFile(path.absolute(), function), str(error))
            self._workers.failed.emit(error)
            return
        self._inputs.edit(
            replace(self._inputs.current, params=self._inputs.params.changed(criterion=chosen))
        )
        self._follow_inputs()

    def reload(self) -> None:
        if self.followed:
            self.choose_file(self.followed.path, self.followed.name)

    def follow(self, file: CriterionFile | None, problem: str = "") -> None:
        """Watch a file that the user has agreed to run, in place of any other."""
        self.followed, self._on_disk = file, None
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        if file:
            self.known[str(file)] = file
            self._on_disk = self._watch(file.path)
        self._set_problem(problem)

    def _watch(self, path: Path) -> bytes | None:
        """Returns the content. The folder is watched too, since editors replace the file."""
        for one in (path, path.parent):
            self._watcher.addPath(str(one))
        with suppress(CriterionError):
            return read_source(path)
        return None

    def _set_problem(self, problem: str) -> None:
        old, self.problem = self.problem, problem
        if old and not problem:
            self.fixed.emit(old)
        self.changed.emit()

    def _follow_inputs(self) -> None:
        used = self._in_force = self._inputs.params.criterion
        self.follow(used if isinstance(used, CriterionFile) else None)

    def _on_params_changed(self) -> None:
        if self._inputs.params.criterion != self._in_force:
            self._follow_inputs()

    def _on_edited(self) -> None:
        self._tried = self._inputs.params.criterion

    def _on_result(self) -> None:
        if self.problem and self.followed == self._inputs.params.criterion:
            self._set_problem("")

    def _on_failed(self, error: Exception) -> None:
        """By now the inputs have gone back to those of the result on show."""
        failed = error.criterion if isinstance(error, CriterionError) else None
        if isinstance(failed, CriterionFile) and failed == self._tried:
            self.follow(failed, str(error))

    def _on_touched(self) -> None:
        if self.followed and self._watch(self.followed.path) != self._on_disk:
            self.reload()
