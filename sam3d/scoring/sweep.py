"""Scores over a grid of settings."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import NamedTuple

from sam3d.common.storage import write_table
from sam3d.effects import Usage
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.progress import Progress, silent
from sam3d.scoring.metrics import METRICS, as_row
from sam3d.scoring.scorer import Scorer, Scores

MAX_CELLS = 10_000
_SWEPT = ("delta", "voxel_size", "rule", "ensemble")


class SweepCell(NamedTuple):
    """One combination of a sweep's parameters, with its scores."""

    params: Params
    scores: Scores


def sweep_grid(
    base_params: Params,
    deltas: Sequence[float] = (),
    voxel_sizes: Sequence[float] = (),
    rules: Sequence[str] = (),
    ensembles: Sequence[bool] = (),
) -> list[Params]:
    """Every combination once; an empty axis keeps the base value.

    The order lets cells share work: one plan per voxel size, and one tree for both ensemble states.
    """
    given = {"voxel_size": voxel_sizes, "rule": rules, "delta": deltas, "ensemble": ensembles}
    axes = {name: dict.fromkeys(values) for name, values in given.items() if len(values)}
    if (count := prod(map(len, axes.values()))) > MAX_CELLS:
        raise Sam3dError(
            f"The sweep has {count:,} cells, and the limit is {MAX_CELLS:,}. Give fewer values."
        )
    if len(ensembles):  # another stage would take the ensemble's place in every cell
        base_params = base_params.changed(**base_params.stage_switches(None))
    return [
        base_params.changed(**dict(zip(axes, values, strict=True)))
        for values in product(*axes.values())
    ]


def sweep_usage(usage: Usage, grid: Sequence[Params], sets_ensemble: bool) -> Usage:
    """`usage`, for the cells of `grid`."""
    stages = usage.params.stages() if sets_ensemble else ()
    replaced = dict.fromkeys(stages, "the sweep chooses each cell's last stage")
    return replace(usage, variants=grid, replaced=replaced)


def sweep(
    scorer: Scorer,
    base_params: Params,
    deltas: Sequence[float] = (),
    voxel_sizes: Sequence[float] = (),
    rules: Sequence[str] = (),
    ensembles: Sequence[bool] = (),
    progress: Progress = silent,
    *,
    classes: Collection[str] | None = None,
    pins: Sequence[Pin] = (),
) -> Iterator[SweepCell]:
    """Score the cells of `sweep_grid` one at a time. A bad value is refused before any work."""
    grid = sweep_grid(base_params, deltas, voxel_sizes, rules, ensembles)

    def cells() -> Iterator[SweepCell]:
        # These can take long and are the same for all cells, so they report under their own names.
        scorer.pipeline.masks(base_params, progress)
        scorer.pipeline.scene(base_params, progress)
        for done, params in enumerate(grid):

            def report_cell(
                task: str = "", step: int = 0, steps: int = 0, done: int = done
            ) -> None:
                """Keeps progress on the cell count, while letting a cell be cancelled midway."""
                progress("Sweeping", done, len(grid))

            report_cell()
            yield SweepCell(params, scorer.score(params, classes, pins, report_cell))
        progress("Sweeping", len(grid), len(grid))

    return cells()


def write_csv(path: Path, cells: Iterable[SweepCell]) -> None:
    """One row per cell: the swept parameters, then every metric. An undefined score is empty."""
    rows = [
        [*(getattr(params, name) for name in _SWEPT), *as_row(scores).values()]
        for params, scores in cells
    ]
    write_table(path, [*_SWEPT, *METRICS], rows)
