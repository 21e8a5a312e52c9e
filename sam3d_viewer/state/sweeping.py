"""A sweep that runs in the background, and the cells that it has so far."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal

from sam3d.common.arrays import Colors
from sam3d.common.memo import Memo
from sam3d.common.swatches import paint
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.progress import Progress
from sam3d.scoring.scorer import Scores
from sam3d.scoring.sweep import SweepCell, sweep, sweep_grid, write_csv
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.workspace import Inputs, Workspace
from sam3d_viewer.viewport.content import Layer, Pane

MOST_CELLS = 600
_KEPT_BYTES = 64e6

Variant = tuple[str, bool]
"""What one chart of a sweep holds fixed: the rule, and whether the ensemble is on."""


def _packed_results() -> Memo[tuple[bytes, Colors]]:
    return Memo(_KEPT_BYTES, lambda packed: len(packed[0]) + packed[1].nbytes)


@dataclass(frozen=True, eq=False)
class Sweep:
    """A grid of parameters around a base result, with the scores computed so far."""

    workspace: Workspace
    base: Inputs
    classes: tuple[str, ...] | None
    swept: tuple[str, ...]
    """The names of the parameters that a cell sets."""
    grid: list[Params]
    scores: dict[Params, Scores] = field(default_factory=dict)
    """The scores so far. Only the GUI thread touches it."""
    _packed: Memo[tuple[bytes, Colors]] = field(default_factory=_packed_results)

    @property
    def variants(self) -> list[Variant]:
        return list(dict.fromkeys((params.rule, params.ensemble) for params in self.grid))

    def rows(self, variant: Variant) -> list[list[Params]]:
        """A variant's cells: one row per voxel size, by rising δ."""
        rows: dict[float, list[Params]] = {}
        for params in self.grid:
            if (params.rule, params.ensemble) == variant:
                rows.setdefault(params.voxel_size, []).append(params)
        return list(rows.values())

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
        """Whether the pins, the classes or a parameter that was not swept have changed since."""
        made, document = self.sweep, self._document
        if not made:
            return False
        params = made.base.params.changed(
            **{n: getattr(document.inputs.params, n) for n in made.swept}
        )
        now = document.inputs.current, document.display.current.classes
        return (Inputs(params, made.base.pins, document.inputs.current.edits), made.classes) != now

    def start(
        self,
        deltas: Sequence[float],
        voxel_sizes: Sequence[float],
        rules: Sequence[str] = (),
        ensembles: Sequence[bool] = (),
    ) -> None:
        """Sweep from the result on show. An empty axis keeps its value; a bad one raises now."""
        if not (snapshot := self._document.snapshot):
            return
        base, display = snapshot.explained.inputs, snapshot.display
        swept = ("delta", "voxel_size", *["rule"] * bool(rules))
        if ensembles:  # the grid then switches the other stages off
            swept += tuple(Params.stages())
        axes = sorted(deltas), sorted(voxel_sizes), rules, ensembles
        grid = sweep_grid(base.params, *axes)
        if len(grid) > MOST_CELLS:
            raise Sam3dError(
                f"That is {len(grid):,} cells, and this panel shows {MOST_CELLS} at most. "
                "Give fewer values, or use sam3d sweep."
            )
        made = self.sweep = Sweep(snapshot.workspace, base, display.classes, swept, grid)

        def work(progress: Progress) -> None:
            scorer = made.workspace.scorer
            cells = sweep(
                scorer, base.params, *axes, progress, classes=made.classes, pins=base.pins
            )
            for cell in cells:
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

        def work(progress: Progress) -> None:
            progress(f"Saving {path.name}", 0, 0)
            if path.resolve().is_relative_to(scan.path.resolve()):
                raise Sam3dError(f"{path} is inside the scan's folder. Choose another place.")
            made.workspace.protect(path)
            if path.suffix.lower() == ".csv":
                write_csv(path, cells)
            else:
                from sam3d.scoring.plot import write_plot

                write_plot(path, cells, scan.path.name)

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
