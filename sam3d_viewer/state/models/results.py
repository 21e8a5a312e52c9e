"""The result on show, computed again in the background whenever its inputs are edited."""

import time
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from sam3d.errors import Cancelled
from sam3d.masks.source import COMPUTING
from sam3d.progress import Progress
from sam3d.scans import Frame
from sam3d_viewer.state.background.subprocess_jobs import run_in_subprocess
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.models.base import SignalQueue
from sam3d_viewer.state.models.inputs import InputsModel
from sam3d_viewer.state.models.scan import ScanModel
from sam3d_viewer.state.models.view import DisplayModel, SelectionModel
from sam3d_viewer.state.prefetch import prefetch, prefetch_scene
from sam3d_viewer.state.preview import Preview, ready_budget
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.state.workspace import ExplainedResult, Inputs

_REST_PER_PREVIEW = 4
"""While masks are computed, a preview is followed by a rest that is this many times as long."""
_LONGEST_REST_SHARE = 0.5
"""Of the time since masks were started, so that the first results follow each other closely."""
_REST_AFTER_FAILURE_SECONDS = 30


class ResultsModel(QObject):
    """The latest result, or a preview while masks are missing."""

    changed = Signal()
    """`shown` is new."""
    masks_changed = Signal()
    """`shown` is a result from other 2D masks than the last."""
    masking_started = Signal()
    """Masks are being computed. When that ends, `changed` or `stopped` follows."""
    masks_kept = Signal(int)
    """Masks were stopped early. The scan should be opened again with this frame budget."""
    stopped = Signal()
    """A computation failed or was cancelled, and the inputs are those of `shown` again."""

    def __init__(
        self,
        signals: SignalQueue,
        workers: Workers,
        scan: ScanModel,
        inputs: InputsModel,
        selection: SelectionModel,
        display: DisplayModel,
    ) -> None:
        super().__init__(signals)
        self._signals, self._workers = signals, workers
        self._scan, self._inputs, self._selection, self._display = scan, inputs, selection, display
        self._masking, self._computing = workers.new(), workers.new()
        self._prefetching = workers.new(quiet=True)
        self.shown: ExplainedResult | Preview | None = None
        self._shown_inputs = inputs.current
        self._requested_swatches: str = display.current.swatches
        self._ready_budget = 0
        self._masking_since = self._submitted = self._next_preview = 0.0
        inputs.edited.connect(self._on_inputs_edited)
        display.swatches_changed.connect(self._on_swatches_changed)

    @property
    def is_stale(self) -> bool:
        """Whether what is shown is for earlier parameters or pins."""
        return self._shown_inputs != self._inputs.current

    @property
    def is_masking(self) -> bool:
        return self._masking.is_busy

    def reset(self, inputs: Inputs, swatches: str, shown: ExplainedResult | Preview) -> None:
        """Show a newly opened scan's first result, and drop all work on the earlier scan."""
        for worker in (self._masking, self._computing, self._prefetching):
            worker.drop()
        self.shown, self._requested_swatches = None, swatches
        self._submitted = time.monotonic()
        self._on_computed(inputs, shown)

    def compute_masks(self) -> None:
        """Run the mask model in a child process. The preview improves as frames are finished."""
        workspace = self._scan.workspace
        if not workspace or not isinstance(self.shown, Preview):
            return
        source = workspace.pipeline.source.tuned(self._inputs.params)
        absent = frozenset(self.shown.missing)

        def work(progress: Progress) -> None:
            order, finished = workspace.previewer.order(progress), 0
            frames = [frame for frame in order if frame in absent]

            def watch(task: str, done: int, total: int) -> None:
                nonlocal finished
                progress(task, done, total)
                if task == COMPUTING and done > finished:
                    finished, budget = done, ready_budget(order, frozenset(frames[done:]))
                    self._workers.post(partial(self._on_frame_masked, frames[done - 1], budget))

            run_in_subprocess(source.compute, frames, progress=watch)

        self._masking_since, self._next_preview = time.monotonic(), 0
        self._masking.submit(work, lambda _: self._recompute(), self._on_masking_stopped)
        self._signals.send(self.masking_started)

    def keep_masks(self) -> None:
        """Stop computing masks, and make a result of those that there are."""
        if self.is_masking:
            self._masking.cancel()
        else:
            self._on_masking_stopped(Cancelled())

    def _on_inputs_edited(self) -> None:
        self._prefetching.drop()
        self._recompute()

    def _on_swatches_changed(self) -> None:
        """A scan that has just been opened has the new palette already."""
        if self._display.current.swatches != self._requested_swatches:
            self._recompute()

    def _on_frame_masked(self, frame: Frame, budget: int) -> None:
        if not (self.is_masking and self._scan.workspace):
            return
        self._ready_budget = budget
        self._selection.set(Selection(frame=self._scan.workspace.scan.frames.index(frame)))
        if not self._computing.is_busy and time.monotonic() >= self._next_preview:
            self._recompute()

    def _on_masking_stopped(self, reason: Exception) -> None:
        """After a stop, the scan is opened again with the frames that are done as its budget."""
        workspace, budget = self._scan.workspace, self._ready_budget
        if workspace and isinstance(reason, Cancelled) and 0 < budget < len(workspace.scan.frames):
            self._computing.drop()
            self._signals.send(self.stopped)
            self.masks_kept.emit(budget)
        else:
            self._recompute()

    def _recompute(self) -> None:
        workspace, inputs = self._scan.workspace, self._inputs.current
        swatches = self._requested_swatches = self._display.current.swatches
        if not workspace:
            return
        self._submitted = time.monotonic()
        old, old_inputs = self.shown, self._shown_inputs
        is_edit = inputs != old_inputs and inputs == replace(old_inputs, edits=inputs.edits)

        def work(progress: Progress) -> ExplainedResult | Preview:
            if is_edit and isinstance(old, ExplainedResult):
                return workspace.with_edits(old.result, inputs.edits, swatches)
            return workspace.compute(inputs.params, inputs.pins, swatches, progress, inputs.edits)

        self._computing.submit(
            work, lambda shown: self._on_computed(inputs, shown), self._on_stopped
        )

    def _on_computed(self, inputs: Inputs, shown: ExplainedResult | Preview) -> None:
        old = self.shown.result if isinstance(self.shown, ExplainedResult) else None
        self.shown, self._shown_inputs = shown, inputs
        with self._signals.batch():
            self._signals.send(self.changed)
            if isinstance(shown, Preview):
                self._on_previewed(inputs, shown)
                return
            masks = shown.result.masks
            if not old or old.masks is not masks:
                self._signals.send(self.masks_changed)
            if old:
                self._selection.drop_ids(of_masks=old.masks.key != masks.key)
        workspace = self._scan.workspace
        assert workspace
        self._prefetching.submit(
            lambda progress: prefetch(shown.result, workspace.geometries, progress), lambda _: None
        )

    def _on_previewed(self, inputs: Inputs, preview: Preview) -> None:
        """Time the next preview. Until masks arrive, get the scene ready for them."""
        workspace, now = self._scan.workspace, time.monotonic()
        assert workspace
        self._selection.set(Selection(frame=self._selection.current.frame))
        if self.is_masking:
            rest = _REST_PER_PREVIEW * (now - self._submitted)
            self._next_preview = now + min(rest, _LONGEST_REST_SHARE * (now - self._masking_since))
        else:
            self._ready_budget = preview.ready_budget
            self._prefetching.submit(
                lambda progress: prefetch_scene(workspace.pipeline, inputs.params, progress),
                lambda _: None,
            )

    def _on_stopped(self, reason: Exception) -> None:
        """Go back to the inputs of what is shown, so that the controls and the picture agree.

        Edits stay, since they are work by hand.
        """
        stopped = self._inputs.current
        self._inputs.set(replace(self._shown_inputs, edits=stopped.edits))
        if self.is_stale and self._inputs.current != stopped:
            self._recompute()
        self._next_preview = time.monotonic() + _REST_AFTER_FAILURE_SECONDS
        self._signals.send(self.stopped)
