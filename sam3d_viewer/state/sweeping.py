"""A sweep that runs in the background, and the cells that it has so far."""

import zlib
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal

from sam3d.common.arrays import Colors
from sam3d.common.memo import Memo, lazy
from sam3d.common.swatches import paint
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.progress import Progress
from sam3d.scoring.axes import Axis, axis_named
from sam3d.scoring.scorer import Scores
from sam3d.scoring.sweep import Axes, SweepCell, score_grid, sweep_grid, write_csv
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.workspace import Inputs, Workspace
from sam3d_viewer.viewport.content import Layer, Pane

MOST_CELLS = 600
_KEPT_BYTES = 64e6


def _packed_results() -> Memo[tuple[bytes, Colors]]:
    return Memo(_KEPT_BYTES, lambda packed: len(packed[0]) + packed[1].nbytes)


@dataclass(frozen=True, eq=False)
class Sweep:
    """A grid of parameters around a base result, with the scores computed so far."""

    workspace: Workspace
    base: Inputs
    classes: tuple[str, ...] | None
    axes: tuple[Axis, ...]
    """One or two. The first runs across the chart."""
    grid: list[Params]
    scores: dict[Params, Scores] = field(default_factory=dict)
    """The scores so far. Only the GUI thread touches it."""
    _packed: Memo[tuple[bytes, Colors]] = field(default_factory=_packed_results)

    @property
    def swept(self) -> list[str]:
        """The names of the parameters that a cell sets."""
        return [name for axis in self.axes for name in axis.parameters]

    @lazy
    def rows(self) -> list[list[Params]]:
        """The cells: a row for each value of the second axis, in the order of the first."""
        across, up = self.axes[0], self.axes[-1]
        columns = across.values(self.grid)
        ordered = sorted(self.grid, key=lambda params: columns.index(across.of(params)))
        if across is up:
            return [ordered]
        return [[p for p in ordered if up.of(p) == value] for value in up.values(self.grid)]

    def describe(self, params: Params) -> str:
        """A cell's swept values, in words."""
        return ", ".join(axis.describe(params) for axis in self.axes)

    def pane(self, params: Params, swatches: str, progress: Progress) -> Pane:
        """A cell's instances. It may take a while."""
        packed, table = self.pack(params, swatches, progress)
        labels = np.frombuffer(zlib.decompress(packed), np.int32).copy()
        geometry = self.workspace.geometries.of_scene(
            self.workspace.pipeline.scene(params, progress)
        )
        return Pane((Layer(geometry, paint(table, labels), labels),))

    def pack(self, params: Params, swatches: str, progress: Progress) -> tuple[bytes, Colors]:
        """A cell's compressed labels and their colours, so that a new camera needs no new plan."""

        def compute() -> tuple[bytes, Colors]:
            result = self.workspace.pipeline.run(params, self.base.pins, progress)
            table = self.workspace.palette(result, swatches).scene_table(result)
            return zlib.compress(result.labels.astype(np.int32).tobytes(), 1), table

        return self._packed.get((params, swatches), compute)


class Sweeper(QObject):
    """The runner of sweeps, which holds the latest one."""

    replaced = Signal()
    """`sweep` is a new one, or None."""
    progressed = Signal()
    """The sweep has gained a cell, or ended."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._running, self._saving = document.workers.new(), document.workers.new()
        self.sweep: Sweep | None = None
        document.scan.opened.connect(self._clear)

    @property
    def is_running(self) -> bool:
        return self._running.is_busy

    @property
    def is_stale(self) -> bool:
        """Whether the pins, the classes, a criterion's file or another parameter have changed."""
        made, document = self.sweep, self._document
        if not made:
            return False
        params, pins = document.inputs.params, document.inputs.pins
        same_name = {p.criterion for p in made.grid if str(p.criterion) == str(params.criterion)}
        base = made.base.params.changed(**{name: getattr(params, name) for name in made.swept})
        now = params, pins, document.display.current.classes
        return (base, made.base.pins, made.classes) != now or bool(same_name - {params.criterion})

    def start(self, axes: Axes) -> None:
        """Sweep one or two axes from the result on show. A bad value raises now."""
        if not (snapshot := self._document.snapshot):
            return
        base, display = snapshot.explained.inputs, snapshot.display
        grid = sweep_grid(base.params, axes=axes)
        if len(grid) > MOST_CELLS:
            raise Sam3dError(
                f"That is {len(grid):,} cells, and this panel shows {MOST_CELLS} at most. "
                "Give fewer values, or use sam3d sweep."
            )
        varied = tuple(map(axis_named, axes))
        made = self.sweep = Sweep(snapshot.workspace, base, display.classes, varied, grid)

        def work(progress: Progress) -> None:
            _require_masks(made)
            for cell in score_grid(made.workspace.scorer, grid, made.classes, base.pins, progress):
                made.pack(cell.params, display.swatches, progress)
                self._document.workers.post(partial(self._on_cell, made, cell))

        self._running.submit(work, self._on_ended, self._on_ended)
        self.replaced.emit()

    def cancel(self) -> None:
        """Stop, keeping the cells that are done."""
        self._running.cancel()

    def apply(self, params: Params) -> None:
        """Take a cell's swept values, as one step to undo."""
        if made := self.sweep:
            values = {name: getattr(params, name) for name in made.swept}
            document = self._document
            document.inputs.set_method(
                Inputs(document.inputs.params.changed(**values), document.inputs.pins)
            )

    def save(self, path: Path) -> None:
        """Write the cells so far: as a table if `path` ends in .csv, and else as a plot."""
        if not (made := self.sweep):
            return
        cells, scan = [SweepCell(*item) for item in made.scores.items()], made.workspace.scan
        names = [axis.name for axis in made.axes]

        def work(progress: Progress) -> None:
            progress(f"Saving {path.name}", 0, 0)
            if path.resolve().is_relative_to(scan.path.resolve()):
                raise Sam3dError(f"{path} is inside the scan's folder. Choose another place.")
            made.workspace.protect(path)
            if path.suffix.lower() == ".csv":
                write_csv(path, cells, names)
            else:
                from sam3d.scoring.plot import write_plot

                write_plot(path, cells, scan.path.name, names)

        self._saving.submit(work, lambda _: self._document.notified.emit(f"Saved {path}"))

    def _on_cell(self, made: Sweep, cell: SweepCell) -> None:
        if made is self.sweep and self.is_running:
            made.scores[cell.params] = cell.scores
            self.progressed.emit()

    def _on_ended(self, _: object) -> None:
        self.progressed.emit()

    def _clear(self) -> None:
        self._running.drop()
        self.sweep = None
        self.replaced.emit()


def _require_masks(made: Sweep) -> None:
    """SAM never runs in the window's process."""
    pipeline = made.workspace.pipeline
    sources = {source.key: source for source in map(pipeline.source.tuned, made.grid)}
    if any(source.missing(pipeline.scan.frames) for source in sources.values()):
        raise Sam3dError(
            "This sweep needs masks that have not been computed. Set SAM's lowest thresholds under "
            "Parameters and compute the masks first, or use sam3d sweep."
        )
