"""The result on show, computed again in the background whenever its inputs are edited."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from sam3d.masks.source import COMPUTING
from sam3d.progress import Progress, silent
from sam3d_viewer.state.background.subprocess_jobs import run_in_subprocess
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.models.base import SignalQueue
from sam3d_viewer.state.models.inputs import InputsModel
from sam3d_viewer.state.models.scan import ScanModel
from sam3d_viewer.state.models.view import DisplayModel, SelectionModel
from sam3d_viewer.state.prefetch import prefetch
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.state.workspace import ExplainedResult, Inputs, Preview


class ResultsModel(QObject):
    """The latest result, or a preview while masks are missing."""

    changed = Signal()
    """`shown` is new."""
    masks_changed = Signal()
    """`shown` is a result from other 2D masks than the last."""
    masking_started = Signal()
    """Masks are being computed. When that ends, `changed` or `stopped` follows."""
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
        self._on_computed(inputs, shown)

    def compute_masks(self) -> None:
        """Run the mask model in a child process. The preview fills in as frames are finished."""
        if not self._scan.workspace or not isinstance(self.shown, Preview):
            return
        source = self._scan.workspace.pipeline.source.tuned(self._inputs.params)
        frames = self.shown.missing

        def work(progress: Progress) -> None:
            finished = 0

            def watch(task: str, done: int, total: int) -> None:
                nonlocal finished
                progress(task, done, total)
                if task == COMPUTING and done > finished:
                    finished = done
                    self._workers.post(self._on_frame_masked)

            run_in_subprocess(source.compute, frames, progress=watch)

        self._masking.submit(work, lambda _: self._recompute(), lambda _: self._recompute())
        self._signals.send(self.masking_started)

    def _on_inputs_edited(self) -> None:
        self._prefetching.drop()
        self._recompute()

    def _on_swatches_changed(self) -> None:
        """A scan that has just been opened has the new palette already."""
        if self._display.current.swatches != self._requested_swatches:
            self._recompute()

    def _on_frame_masked(self) -> None:
        if self.is_masking and not self._computing.is_busy:
            self._recompute()

    def _recompute(self) -> None:
        workspace, inputs = self._scan.workspace, self._inputs.current
        swatches = self._requested_swatches = self._display.current.swatches
        if not workspace:
            return
        is_filling_in = self.is_masking
        self._computing.submit(
            lambda progress: workspace.compute(
                inputs.params,
                inputs.pins,
                swatches,
                silent if is_filling_in else progress,
                inputs.edits,
            ),
            lambda shown: self._on_computed(inputs, shown),
            self._on_stopped,
        )

    def _on_computed(self, inputs: Inputs, shown: ExplainedResult | Preview) -> None:
        old = self.shown.result if isinstance(self.shown, ExplainedResult) else None
        self.shown, self._shown_inputs = shown, inputs
        with self._signals.batch():
            self._signals.send(self.changed)
            if isinstance(shown, Preview):
                self._selection.set(Selection(frame=self._frame_to_watch(shown)))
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

    def _frame_to_watch(self, preview: Preview) -> int:
        """While masks are computed, the frame that was finished last."""
        if self.is_masking and self._scan.workspace:
            return max(self._scan.workspace.scan.frames.index(preview.missing[0]) - 1, 0)
        return self._selection.current.frame

    def _on_stopped(self, reason: Exception) -> None:
        """Go back to the inputs of what is shown, so that the controls and the picture agree.

        Edits stay, since they are work by hand.
        """
        stopped = self._inputs.current
        self._inputs.set(replace(self._shown_inputs, edits=stopped.edits))
        if self.is_stale and self._inputs.current != stopped:
            self._recompute()
        self._signals.send(self.stopped)
