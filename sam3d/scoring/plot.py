"""A sweep as heat maps and curves."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sam3d.common.arrays import Array
from sam3d.common.storage import atomic_path
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.scoring.axes import AXES, STAGE, Axis, axis_named, varied_axes
from sam3d.scoring.metrics import METRICS, NO_BEST, Metric, sweep_metrics
from sam3d.scoring.sweep import SweepCell

PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_PLOTTED = ("ap", "scene_view_agreement", "boundary_share", "instances", "labelled_share")
_STATED = ("delta", "voxel_size", "rule", "criterion", STAGE)
"""Named above each group of plots, unless they are its axes."""
_MAX_TICKS = 10


class _Line(NamedTuple):
    """One direction of the heat maps."""

    axis: Axis
    values: list[Any]

    @property
    def texts(self) -> list[str]:
        return [text.replace("$", r"\$") for text in self.axis.texts(self.values)]

    def place(self, params: Params) -> int:
        return self.values.index(self.axis.of(params))


def write_plot(
    path: Path, cells: Iterable[SweepCell], title: str = "", axes: Sequence[str] = ()
) -> None:
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise Sam3dError(f"Cannot write a plot as {path}. Use {', '.join(PLOT_SUFFIXES)}.")
    figure = plot_sweep(list(cells), title, axes)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=130)


def plot_sweep(cells: Sequence[SweepCell], title: str = "", axes: Sequence[str] = ()) -> Figure:
    """Heat maps over two axes and curves along the first, with a column per metric.

    `axes` names those two; by default they are the first that vary. Each combination of any others
    has its own group of plots, on shared scales. Only AP has its highest cell marked.
    """
    if not cells:
        raise Sam3dError("The sweep has no cells to plot yet. Let it run first.")
    every = [cell.params for cell in cells]
    wanted = [*map(axis_named, axes), *varied_axes(every)]
    if len(wanted) > 2 and not axes and AXES["voxel_size"] in wanted[1:]:
        wanted.insert(1, AXES["voxel_size"])
    first, second, *others = dict.fromkeys([*wanted, AXES["delta"], AXES["voxel_size"]])
    across, up = (_Line(axis, axis.values(every)) for axis in (first, second))
    others = [axis for axis in others if axis in wanted]
    group_of = {params: tuple(axis.of(params) for axis in others) for params in every}
    groups = list(dict.fromkeys(group_of.values()))
    metrics, shape = sweep_metrics(_PLOTTED, every), (len(up.values), len(across.values))
    grids: dict[Metric, Array] = {}
    for params, scores in cells:
        place = groups.index(group_of[params]), up.place(params), across.place(params)
        for metric in metrics:
            if (value := metric.of(scores)) is not None:
                if metric not in grids:
                    grids[metric] = np.full((len(groups), *shape), np.nan)
                grids[metric][place] = value

    figure = Figure((3.7 * len(grids) + 0.9, 4.6 * len(groups) + 0.7), layout="constrained")
    figure.suptitle(title, parse_math=False, fontsize=14)
    caption = _caption(cells[0].scores.protocol, METRICS["ap"] in grids)
    figure.supxlabel(caption, fontsize=9, parse_math=False)
    panels = figure.subfigures(len(groups), squeeze=False)[:, 0]
    stated = dict.fromkeys([*others, *(AXES[name] for name in _STATED)])
    for group, panel in enumerate(panels):
        member = next(params for params in every if group_of[params] == groups[group])
        facts = (axis.describe(member) for axis in stated if axis not in (first, second))
        panel.suptitle("  ·  ".join(facts), x=0.005, ha="left", weight="bold", parse_math=False)
        _draw_group(panel, group, grids, across, up)
    return figure


def _caption(protocol: str | None, has_ap: bool) -> str:
    if has_ap:
        return f"The outline marks the highest AP. {protocol}"
    return NO_BEST


def _draw_group(
    panel: SubFigure, group: int, grids: dict[Metric, Array], across: _Line, up: _Line
) -> None:
    axes = panel.subplots(2, len(grids), squeeze=False, height_ratios=(1, 1.3))
    names, places = up.texts, across.axis.positions(across.values)
    is_continuous = across.axis.is_continuous(across.values)
    colors = colormaps["plasma"](np.linspace(0, 0.8, len(names)))
    for (heat, curves), (metric, grid) in zip(axes.T, grids.items(), strict=True):
        low, high = np.nanmin(grid), np.nanmax(grid)
        _draw_heat_map(heat, metric, grid[group], Normalize(low, high), across.texts, names)
        if metric.name == "ap" and high > low:
            for row, column in np.argwhere(grid[group] == high):
                corner = (column - 0.5, row - 0.5)
                heat.add_patch(Rectangle(corner, 1, 1, fill=False, ec="crimson", lw=2, zorder=3))
        for values, color in zip(grid[group], colors, strict=True):
            curves.plot(
                places, values, "o-" if is_continuous else "o:", color=color, markersize=3.5
            )
        curves.update_datalim([(places[0], low), (places[0], high)])
        curves.set_xlabel(across.axis.label)
        if not is_continuous:
            curves.set_xticks(places, across.texts)
            curves.margins(x=0.15)
        curves.grid(alpha=0.25)
        curves.spines[["top", "right"]].set_visible(False)
        curves.tick_params(labelsize=8)
        curves.yaxis.set_major_locator(MaxNLocator(6, integer=metric.format == "d"))
        if metric.format.endswith("%"):
            curves.yaxis.set_major_formatter(PercentFormatter(1))
    last = axes[1, -1]
    last.legend(
        last.lines,
        names,
        title=up.axis.label,
        frameon=False,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
    )


def _draw_heat_map(
    axes: Axes, metric: Metric, grid: Array, scale: Normalize, columns: list[str], rows: list[str]
) -> None:
    axes.imshow(grid, "viridis", scale, aspect="auto", origin="lower", interpolation="nearest")
    axes.set_title(metric.label, fontsize=11)
    for axis, ticks in [(axes.xaxis, columns), (axes.yaxis, rows)]:
        step = -(-len(ticks) // _MAX_TICKS)
        axis.set_ticks(range(0, len(ticks), step), ticks[::step])
    axes.tick_params(length=0, labelsize=8)
    axes.spines[:].set_visible(False)
    if max(grid.shape) > _MAX_TICKS:  # no room for the numbers
        percent = PercentFormatter(1) if metric.format.endswith("%") else None
        axes.figure.colorbar(axes.images[0], format=percent).ax.tick_params(labelsize=8)
        return
    for row, column in np.argwhere(np.isfinite(grid)):
        value = grid[row, column]
        text = format(int(value) if metric.format == "d" else value, metric.format)
        color = "black" if scale(value) > 0.6 else "white"
        axes.text(column, row, text, color=color, fontsize=7, ha="center", va="center")
