"""Scores over a grid of settings."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from sam3d.common.storage import write_table
from sam3d.criteria import UserCriterion, parse_criterion
from sam3d.effects import Usage
from sam3d.errors import Sam3dError
from sam3d.mask_sources import source_settings
from sam3d.merging.user_ratio import ratio_for
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.progress import Progress, silent
from sam3d.scoring.axes import STAGE, axis_named, varied_axes
from sam3d.scoring.metrics import METRICS, as_row
from sam3d.scoring.scorer import Scorer, Scores

MAX_CELLS = 10_000
ALWAYS_LISTED = ("delta", "voxel_size", "rule", "ensemble")
"""The parameters that a sweep's table has even if they do not vary."""
_SLOWEST_FIRST = (
    *sorted(source_settings()),
    *("mesh_resolution", "max_depth", "voxel_size", "match_radius"),
    *("segment_k", "segment_min_size", "rule", "criterion", "delta"),
)

Axes = Mapping[str, Sequence[Any]]
"""The values of each parameter that is varied, by its name. "stage" stands for the last stage."""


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
    *,
    axes: Axes | None = None,
) -> list[Params]:
    """Every combination once; an empty axis keeps the base value.

    The four lists are short for those `axes`. What is slow to change varies least often, so that
    cells share their work.
    """
    given = {"voxel_size": voxel_sizes, "rule": rules, "delta": deltas, "ensemble": ensembles}
    given = {name: values for name, values in {**given, **(axes or {})}.items() if len(values)}
    if text := next((name for name, values in given.items() if isinstance(values, str)), None):
        raise Sam3dError(f"The axis {text} must be a list of values, such as [{given[text]!r}].")
    order = [*_SLOWEST_FIRST, *given]
    varied = [axis_named(name) for name in sorted(given, key=order.index)]
    if STAGE in given and sum(axis.chooses_stage for axis in varied) > 1:
        raise Sam3dError("Sweep either the last stage or a stage's switch, not both.")
    if (count := prod(map(len, given.values()))) > MAX_CELLS:
        raise Sam3dError(
            f"The sweep has {count:,} cells, and the limit is {MAX_CELLS:,}. Give fewer values."
        )
    if any(axis.chooses_stage for axis in varied):  # another would take its place in every cell
        base_params = base_params.changed(**base_params.stage_switches(None))
    if "criterion" in given:  # each file is read once, so all its cells run the same code
        given["criterion"] = [*map(parse_criterion, given["criterion"])]
    changes = ([axis.changes(value) for value in given[axis.name]] for axis in varied)
    cells = (base_params.changed(**ChainMap(*parts)) for parts in product(*changes))
    return list(dict.fromkeys(cells))


def sweep_usage(usage: Usage, grid: Sequence[Params], sets_stage: bool) -> Usage:
    """`usage`, for the cells of `grid`."""
    stages = usage.params.stages() if sets_stage else ()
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
    axes: Axes | None = None,
    classes: Collection[str] | None = None,
    pins: Sequence[Pin] = (),
) -> Iterator[SweepCell]:
    """Score the cells of `sweep_grid` one at a time. A bad value is refused before any work."""
    grid = sweep_grid(base_params, deltas, voxel_sizes, rules, ensembles, axes=axes)
    return score_grid(scorer, grid, classes, pins, progress)


def score_grid(
    scorer: Scorer,
    grid: Sequence[Params],
    classes: Collection[str] | None,
    pins: Sequence[Pin],
    progress: Progress,
) -> Iterator[SweepCell]:
    load_criteria(grid)
    for done, params in enumerate(grid):

        def report_cell(task: str = "", step: int = 0, steps: int = 0, done: int = done) -> None:
            """Keeps progress on the cell count, while letting a cell be cancelled midway."""
            progress("Sweeping", done, len(grid))

        # These can take long and most cells share them, so they report under their own names.
        scorer.pipeline.masks(params, progress)
        scorer.pipeline.scene(params, progress)
        report_cell()
        yield SweepCell(params, scorer.score(params, classes, pins, report_cell))
    progress("Sweeping", len(grid), len(grid))


def load_criteria(grid: Iterable[Params]) -> None:
    """Refuse a criterion that cannot be loaded now, and not after the cells that come before it."""
    for criterion in dict.fromkeys(params.criterion for params in grid):
        ratio_for(criterion)


def write_csv(path: Path, cells: Iterable[SweepCell], swept: Iterable[str] | None = None) -> None:
    """One row per cell: the parameters, then every metric. An undefined score is empty.

    The parameters are `ALWAYS_LISTED`, and then the `swept` ones: by default, those that vary.
    """
    cells = list(cells)
    if swept is None:
        swept = [axis.name for axis in varied_axes(cell.params for cell in cells)]
    names = list(dict.fromkeys([*ALWAYS_LISTED, *swept]))
    rows = [
        [*(_plain(axis_named(name).of(params)) for name in names), *as_row(scores).values()]
        for params, scores in cells
    ]
    write_table(path, [*names, *METRICS], rows)


def _plain(value: object) -> object:
    return str(value) if isinstance(value, UserCriterion) else value
