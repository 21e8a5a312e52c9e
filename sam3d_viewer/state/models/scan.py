"""Which scan is open, and whether it passed its check."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from sam3d.batch.estimates import is_slow_to_mask
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.presets import FAST, PAPER, preset_of
from sam3d.progress import Progress
from sam3d.scans import ScanOptions
from sam3d.scans.check import ScanCheck, require_sound
from sam3d.scans.images.image_cache import keeping_images
from sam3d_viewer.state.background.open3d_jobs import load_demo
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.models.base import SignalQueue
from sam3d_viewer.state.prefetch import pause
from sam3d_viewer.state.preview import Preview
from sam3d_viewer.state.selection import Display
from sam3d_viewer.state.workspace import ExplainedResult, Inputs, Workspace


@dataclass(frozen=True)
class OpenRequest:
    """A request to open a scan; with no path, the demo. With no display, the present one adapts."""

    path: Path | None = None
    options: ScanOptions = field(default_factory=ScanOptions)
    inputs: Inputs = field(default_factory=Inputs)
    display: Display | None = None
    typed_options: Mapping[str, Any] = field(default_factory=dict)
    typed_params: Mapping[str, Any] = field(default_factory=dict)
    """What was given on the command line. It overrides a project's values, and a preset's."""
    may_preselect: bool = False
    """Whether to use the `fast` preset if nothing else is chosen and `paper` would take long."""


class ScanModel(QObject):
    """The open scan and its check."""

    opened = Signal()
    """Another scan is open, or the same one with other options."""
    checked = Signal()
    """`check` is known."""
    opening_changed = Signal()
    """An attempt to open a scan has begun, or has failed."""

    def __init__(self, signals: SignalQueue, workers: Workers) -> None:
        super().__init__(signals)
        self._signals = signals
        self._opening, self._checking = workers.new(), workers.new(quiet=True)
        self.workspace: Workspace | None = None
        self.check: ScanCheck | None = None

    @property
    def is_opening(self) -> bool:
        return self._opening.is_busy

    @property
    def is_misread(self) -> bool:
        """Whether the scan failed its check, and the user has not overruled that."""
        overruled = self.workspace and self.workspace.scan.options.skip_check
        return bool(self.check and self.check.is_misread and not overruled)

    def load(
        self,
        request: OpenRequest,
        swatches: str,
        done: Callable[[Workspace, Inputs, ExplainedResult | Preview], None],
        stopped: Callable[[Exception], None] | None,
    ) -> None:
        """Read a scan and compute its first result in the background. What is open stays open."""

        def failed(reason: Exception) -> None:
            self._signals.send(self.opening_changed)
            if stopped:
                stopped(reason)

        self._opening.submit(
            lambda progress: _load(request, swatches, progress),
            lambda loaded: done(*loaded),
            failed,
        )
        self._signals.send(self.opening_changed)

    def reset(self, workspace: Workspace, params: Params) -> None:
        """Make this the open scan, and start its check."""
        self.workspace, self.check = workspace, None

        def check(progress: Progress) -> ScanCheck:
            pause(progress)
            return workspace.check(params)

        self._checking.submit(check, self._on_checked)
        self._signals.send(self.opened)

    def _on_checked(self, check: ScanCheck) -> None:
        self.check = check
        self._signals.send(self.checked)


@keeping_images()
def _load(
    request: OpenRequest, swatches: str, progress: Progress
) -> tuple[Workspace, Inputs, ExplainedResult | Preview]:
    path, options, inputs = request.path, request.options, request.inputs
    if path is None:
        path, masks = load_demo(progress)
        options = options if options.masks or options.model else options.changed(masks=masks)
    workspace = Workspace(path, options, progress)
    source = workspace.pipeline.source.tuned(inputs.params)
    if _leaves_choice(request) and is_slow_to_mask(workspace.scan, source):
        own, params = FAST.under({}, request.typed_params)
        workspace = Workspace(path, options.changed(**own), progress)
        inputs = replace(inputs, params=inputs.params.changed(**params))
    try:
        shown = workspace.compute(inputs.params, inputs.pins, swatches, progress, inputs.edits)
        return workspace, inputs, shown
    except Sam3dError:
        require_sound(workspace.scan)  # A misread scan would be the real cause.
        raise


def _leaves_choice(request: OpenRequest) -> bool:
    """Whether no preset, model or budget was asked for."""
    options = request.options
    is_chosen = "preset" in request.typed_options or options.model or options.frame_budget
    return request.may_preselect and not is_chosen and preset_of(options) is PAPER
