"""The one state that every panel shows and changes, made of one small model per job."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from sam3d.common.settings import Context
from sam3d.criteria import CriterionError, CriterionFile
from sam3d.effects import Usage
from sam3d.scans import ScanOptions
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.editing.model import EditingModel
from sam3d_viewer.state.models.base import SignalQueue
from sam3d_viewer.state.models.criterion import CriterionModel
from sam3d_viewer.state.models.inputs import InputsModel
from sam3d_viewer.state.models.naming import NamingModel
from sam3d_viewer.state.models.results import ResultsModel
from sam3d_viewer.state.models.scan import OpenRequest, ScanModel
from sam3d_viewer.state.models.view import ComparisonModel, DisplayModel, SelectionModel
from sam3d_viewer.state.preview import Preview
from sam3d_viewer.state.selection import Display, Selection
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.state.workspace import ExplainedResult, Inputs, Workspace


class Document(QObject):
    """The models behind one window, and a `Snapshot` of them all.

    A view changes a model, and connects its handlers to the signals of whatever it shows.
    """

    snapshot_changed = Signal()
    """`snapshot` is new. It is for the 3D view, which depends on all of it."""
    usage_changed = Signal()
    """`usage` may be different."""
    notified = Signal(str)
    """A message that the user should read."""
    view_requested = Signal(object)
    """A `Camera` to look through, or (N, 3) points to fly to."""
    panel_requested = Signal(str)
    """The title of a panel to bring up."""
    turn_requested = Signal()
    """The camera should turn to what is selected."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.workers = workers = Workers(self)
        self._signals = signals = SignalQueue(self)
        self.scan = ScanModel(signals, workers)
        self.inputs = InputsModel(signals, workers)
        self.selection = SelectionModel(signals, Selection())
        self.display = DisplayModel(signals, Display())
        self.comparison = ComparisonModel(signals, None)
        self.results = ResultsModel(
            signals, workers, self.scan, self.inputs, self.selection, self.display
        )
        self.criterion = CriterionModel(signals, workers, self.scan, self.inputs, self.results)
        self.naming = NamingModel(signals, workers, self.scan, self.results, self.display)
        self.editing = EditingModel(
            workers, lambda: self.snapshot, self.inputs, self.results, self.selection
        )
        self.is_picking = False
        """Whether plain clicks in the 3D view set points A and B in turn."""
        self._snapshot: Snapshot | None = None
        self._announced: Snapshot | None = None
        self.results.masks_kept.connect(self._on_masks_kept)
        for model in (self.results, self.selection, self.display, self.comparison, self.naming):
            model.changed.connect(self._announce_snapshot)
        self.naming.changed.connect(self.editing.refresh)
        for signal in (
            self.scan.opened,
            self.inputs.params_changed,
            self.selection.level_changed,
            self.display.color_mode_changed,
        ):
            signal.connect(self.usage_changed)

    @property
    def snapshot(self) -> Snapshot | None:
        """The same object until a model changes. None while there is no result."""
        workspace, shown, last = self.scan.workspace, self.results.shown, self._snapshot
        view = self.selection.current, self.display.current, self.comparison.current
        if not (workspace and isinstance(shown, ExplainedResult)):
            self._snapshot = None
        elif not (last and last.is_of(shown, *view, self.naming.current)):
            self._snapshot = Snapshot(workspace, shown, *view, self.naming.current)
        return self._snapshot

    @property
    def usage(self) -> Usage:
        """Which settings have an effect on what the window shows."""
        scan = self.scan.workspace.scan if self.scan.workspace else None
        context = Context(
            shows_tree=self.selection.current.level is not None,
            shows_segments=self.display.current.color_mode == "segment",
        )
        return Usage(scan.options if scan else ScanOptions(), self.inputs.params, scan, context)

    def open(
        self,
        request: OpenRequest,
        then: Callable[[], None] | None = None,
        stopped: Callable[[Exception], None] | None = None,
    ) -> None:
        """Open a scan. Whatever is open stays so until the new one is ready to be shown."""
        swatches = (request.display or self.display.current).swatches

        def on_loaded(
            workspace: Workspace, inputs: Inputs, shown: ExplainedResult | Preview
        ) -> None:
            earlier = self.scan.workspace
            self.editing.reset()
            with self._signals.batch():
                self.scan.reset(workspace, inputs.params)
                self.inputs.reset(inputs)
                self.selection.set(Selection())
                self.display.reset(earlier, workspace, request.display)
                self.comparison.set(None)
                self.results.reset(inputs, swatches, shown)
            if then:
                then()

        def on_stopped(reason: Exception) -> None:
            failed = reason.criterion if isinstance(reason, CriterionError) else None
            if isinstance(failed, CriterionFile):
                self._open_without(failed, str(reason), request, then)
            elif stopped:
                stopped(reason)

        self.scan.load(request, swatches, on_loaded, on_stopped)

    def reopen(self, **options: Any) -> None:
        """Open the same scan, with some options replaced."""
        if workspace := self.scan.workspace:
            scan = workspace.scan
            self.open(OpenRequest(scan.path, scan.options.changed(**options), self.inputs.current))

    def close(self) -> None:
        self.naming.close()
        self.workers.close()

    def _open_without(
        self,
        file: CriterionFile,
        problem: str,
        request: OpenRequest,
        then: Callable[[], None] | None,
    ) -> None:
        """The paper's criterion stands in for a file that fails, until that is saved again."""

        def opened() -> None:
            if then:
                then()
            self.criterion.follow(file, problem)
            self.notified.emit(problem)

        inputs = replace(request.inputs, params=request.inputs.params.changed(criterion="paper"))
        self.open(replace(request, inputs=inputs), opened)

    def _on_masks_kept(self, budget: int) -> None:
        assert self.scan.workspace
        scan = self.scan.workspace.scan

        def opened() -> None:
            assert self.scan.workspace
            self.scan.workspace.full_budget = scan.options.frame_budget

        options = scan.options.changed(frame_budget=budget)
        self.open(OpenRequest(scan.path, options, self.inputs.current), opened)

    def _announce_snapshot(self) -> None:
        """Once, however many models have changed together."""
        if self.snapshot is not self._announced:
            self._announced = self.snapshot
            self.snapshot_changed.emit()
