"""The one state that every panel shows and changes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from sam3d.errors import Sam3dError
from sam3d.explain.report import Decision
from sam3d.masks.sam import COMPUTING
from sam3d.merging.tree import Site
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.progress import Progress, silent
from sam3d.scans import ScanOptions
from sam3d.scans.check import ScanCheck, require_sound
from sam3d_viewer.state.background.open3d_jobs import demo_apart
from sam3d_viewer.state.background.subprocess_jobs import run_in_subprocess
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.prefetch import warm_up
from sam3d_viewer.state.selection import DecisionKey, Display, Handle, Selection
from sam3d_viewer.state.snapshot import Rival, Snapshot
from sam3d_viewer.state.undo import Inputs, UndoStack
from sam3d_viewer.state.workspace import ExplainedResult, Preview, Workspace


@dataclass(frozen=True)
class OpenRequest:
    """A request to open a scan; with no path, the demo. With no display, the present one adapts."""

    path: Path | None = None
    options: ScanOptions = field(default_factory=ScanOptions)
    inputs: Inputs = field(default_factory=Inputs)
    display: Display | None = None


class Document(QObject):
    opened = Signal()
    """Another scan is open, or the same one with other options."""
    edited = Signal()
    """Parameters or pins have changed; the result follows."""
    changed = Signal()
    """The result, the preview, the selection or the display has changed."""
    checked = Signal()
    """`check` is known."""
    noticed = Signal(str)
    """Something that the user should read."""
    view_requested = Signal(object)
    """A `Camera` to look through, or points to fly to."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.workers = Workers(self)
        self._opening, self._masking, self._computing = (self.workers.new() for _ in range(3))
        self._pinning = self.workers.new()
        self._warming = self.workers.new(quiet=True)
        self._checking = self.workers.new(quiet=True)
        self.workspace: Workspace | None = None
        self.check: ScanCheck | None = None
        self.shown: ExplainedResult | Preview | None = None
        self.snapshot: Snapshot | None = None
        """None until there is a result."""
        self.selection = Selection()
        self.display = Display()
        self.rival: Rival | None = None
        self.is_picking = False
        """Whether plain clicks in the 3D view set points A and B in turn."""
        self.edits = UndoStack(Inputs())
        self._shown_inputs = self.edits.current

    @property
    def params(self) -> Params:
        return self.edits.current.params

    @property
    def pins(self) -> tuple[Pin, ...]:
        return self.edits.current.pins

    @property
    def is_stale(self) -> bool:
        """Whether what is shown is for earlier parameters."""
        return self._shown_inputs != self.edits.current

    @property
    def is_misread(self) -> bool:
        """Whether the scan failed its check, and the user has not overruled that."""
        overruled = self.workspace and self.workspace.scan.options.skip_check
        return bool(self.check and self.check.is_misread and not overruled)

    @property
    def is_opening(self) -> bool:
        return self._opening.is_busy

    @property
    def is_masking(self) -> bool:
        return self._masking.is_busy

    def open(
        self,
        request: OpenRequest,
        then: Callable[[], None] | None = None,
        stopped: Callable[[Exception], None] | None = None,
    ) -> None:
        """Whatever is open stays so unless, and until, the new scan is ready to be shown."""
        swatches = (request.display or self.display).swatches

        def work(progress: Progress) -> tuple[Workspace, ExplainedResult | Preview]:
            path, options = request.path, request.options
            if path is None:
                path, masks = demo_apart(progress)
                options = (
                    options if options.masks or options.model else options.changed(masks=masks)
                )
            workspace = Workspace(path, options, progress)
            inputs = request.inputs
            try:
                return workspace, workspace.compute(inputs.params, inputs.pins, swatches, progress)
            except Sam3dError:
                require_sound(workspace.scan)  # A misread scan would be the real cause.
                raise

        def done(answer: tuple[Workspace, ExplainedResult | Preview]) -> None:
            self._adopt(request, *answer)
            if then:
                then()

        def failed(reason: Exception) -> None:
            self.changed.emit()
            if stopped:
                stopped(reason)

        self._opening.submit(work, done, failed)
        self.changed.emit()

    def reopen(self, **options: Any) -> None:
        """The same scan, with some options replaced."""
        if self.workspace:
            scan = self.workspace.scan
            self.open(OpenRequest(scan.path, scan.options.changed(**options), self.edits.current))

    def set_params(self, **values: Any) -> None:
        if any(values.get(switch) for switch in self.params.stages()):  # one replaces another
            values = self.params.stage_switches(None) | values
        self._edit(Inputs(self.params.changed(**values), self.pins), frozenset(values))

    def set_inputs(self, inputs: Inputs) -> None:
        self._edit(inputs)

    def add_pin(self, pin: Pin) -> None:
        self._edit(Inputs(self.params, (*(held for held in self.pins if held != pin), pin)))

    def make_pin(self, choose: Callable[[], Pin]) -> None:
        """Add the pin that `choose` gives. Choosing reads masks, so it runs in the background."""

        def work(progress: Progress) -> Pin:
            progress("Choosing the masks to pin", 0, 0)
            return choose()

        self._pinning.submit(work, self.add_pin)

    def remove_pin(self, pin: Pin) -> None:
        self._edit(Inputs(self.params, tuple(held for held in self.pins if held != pin)))

    def undo(self) -> None:
        self.edits.undo()
        self._on_edited()

    def redo(self) -> None:
        self.edits.redo()
        self._on_edited()

    def select(self, **values: Any) -> None:
        """Replace parts of the selection. Leaving a node leaves its decision behind."""
        old, new = self.selection, replace(self.selection, **values)
        moved = new.level != old.level or (
            new.level is not None and new.frame >> new.level != old.frame >> new.level
        )
        if moved or values.keys() & {"instance", "decision", "stage_row"}:
            left_behind = {"decision": None, "stage_row": None, "outlined": ()}
            new = replace(old, **{**left_behind, **values})
        if new != old:
            self.selection = new
            self._publish()

    def select_site(self, site: Site | None, **values: Any) -> None:
        """Go to a node, keeping the current frame if the node holds it."""
        if not self.snapshot:
            return
        if site is None or site == self.snapshot.explainer.last_site:
            self.select(level=None, **values)
            return
        frames = self.snapshot.explainer.node(site).frames
        frame = self.selection.frame if self.selection.frame in frames else frames[0]
        self.select(level=site.level, frame=frame, **values)

    def select_decision(self, decision: Decision, outlined: tuple[int, ...] = ()) -> None:
        key = DecisionKey(decision.direction, decision.source, decision.target)
        self.select_site(decision.site, decision=key, outlined=outlined)

    def select_instance(self, handle: Handle | None, **values: Any) -> None:
        """The current frame moves to the handle's mask, so that the levels follow the instance."""
        masks = self.snapshot.result.masks if self.snapshot else None
        if masks and handle and (mask := masks.find(handle.mask)) >= 0:
            values["frame"] = masks.frame_of(mask)
        self.select(instance=handle, **values)

    def show(self, **values: Any) -> None:
        """Replace parts of the display."""
        old, self.display = self.display, self.display.changed(**values)
        if self.display.swatches != old.swatches:
            self._recompute()
        elif self.display != old:
            self._publish()

    def restyle(self, **values: Any) -> None:
        self.show(style=replace(self.display.style, **values))

    def compare_with(self, rival: Rival | None) -> None:
        self.rival = rival
        self._publish()

    def compute_masks(self) -> None:
        """Run SAM in a child process. The preview fills in as frames are finished."""
        if not self.workspace or not isinstance(self.shown, Preview):
            return
        source, frames = self.workspace.pipeline.source, self.shown.missing
        thresholds = self.params.thresholds

        def work(progress: Progress) -> None:
            finished = 0

            def watch(task: str, done: int, total: int) -> None:
                nonlocal finished
                progress(task, done, total)
                if task == COMPUTING and done > finished:
                    finished = done
                    self.workers.post(self._on_frame_masked)

            run_in_subprocess(source.prepare, frames, thresholds, progress=watch)

        self._masking.submit(work, lambda _: self._recompute(), lambda _: self._recompute())
        self.changed.emit()

    def close(self) -> None:
        self.workers.close()

    def _adopt(
        self, request: OpenRequest, workspace: Workspace, shown: ExplainedResult | Preview
    ) -> None:
        for lane in (self._masking, self._computing, self._pinning, self._warming):
            lane.drop()
        style = replace(self.display.style, up=workspace.up, cut=None)
        if self.workspace and self.workspace.scan.path == workspace.scan.path:
            style = self.display.style if self.workspace.up == workspace.up else style
            kept = self.display.changed(style=style)
        else:
            kept = self.display.changed(
                style=style, hidden=(), recolored=(), isolate=False, classes=None
            )
        display = request.display or kept
        self.display = display.changed(style=replace(display.style, background=style.background))
        self.workspace, self.check, self.rival = workspace, None, None
        self.shown, self.snapshot, self.selection = None, None, Selection()
        self.edits = UndoStack(request.inputs)
        self.opened.emit()
        self.edited.emit()
        self._on_computed(request.inputs, shown)
        self._checking.submit(lambda _: workspace.check(request.inputs.params), self._on_checked)

    def _edit(self, inputs: Inputs, gesture: object = None) -> None:
        if inputs != self.edits.current:
            self.edits.apply(inputs, gesture)
            self._on_edited()

    def _on_edited(self) -> None:
        self._warming.drop()
        self.edited.emit()
        self._recompute()

    def _on_frame_masked(self) -> None:
        if self.is_masking and not self._computing.is_busy:
            self._recompute()

    def _recompute(self) -> None:
        workspace, inputs, swatches = self.workspace, self.edits.current, self.display.swatches
        if not workspace:
            return
        is_filling_in = self.is_masking
        self._computing.submit(
            lambda progress: workspace.compute(
                inputs.params, inputs.pins, swatches, silent if is_filling_in else progress
            ),
            lambda shown: self._on_computed(inputs, shown),
            self._on_stopped,
        )

    def _on_computed(self, inputs: Inputs, shown: ExplainedResult | Preview) -> None:
        self.shown, self._shown_inputs = shown, inputs
        if (
            isinstance(shown, ExplainedResult)
            and self.snapshot
            and self.snapshot.explained is not shown
        ):
            self.selection = replace(self.selection, stage_row=None)
            if self.snapshot.result.masks.thresholds != shown.result.masks.thresholds:
                self.selection = replace(self.selection, decision=None, outlined=())
        elif isinstance(shown, Preview):
            self.selection = Selection(frame=self._frame_to_watch(shown))
        self._publish()
        if snapshot := self.snapshot:
            self._warming.submit(lambda progress: warm_up(snapshot, progress), lambda _: None)

    def _frame_to_watch(self, preview: Preview) -> int:
        """While SAM runs, the frame that it finished last."""
        if self.is_masking and self.workspace:
            return max(self.workspace.scan.frames.index(preview.missing[0]) - 1, 0)
        return self.selection.frame

    def _on_stopped(self, reason: Exception) -> None:
        """Back to the parameters of what is shown, so that the panels never lie about it."""
        if self.is_stale:
            self.edits.current = self._shown_inputs
            self.edited.emit()
        self.changed.emit()

    def _on_checked(self, check: ScanCheck) -> None:
        self.check = check
        self.checked.emit()

    def _publish(self) -> None:
        self.snapshot = None
        if self.workspace and isinstance(self.shown, ExplainedResult):
            parts = self.workspace, self.shown, self.selection, self.display, self.rival
            self.snapshot = Snapshot(*parts)
        self.changed.emit()
