"""A sweep as heat maps and curves."""

from collections.abc import Iterable, Sequence
from pathlib import Path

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
from sam3d.scoring.metrics import METRICS, NO_BEST, Metric, sweep_metrics
from sam3d.scoring.sweep import SweepCell

PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_PLOTTED = ("ap", "scene_view_agreement", "boundary_share", "instances", "labelled_share")
_MAX_TICKS = 10


def write_plot(path: Path, cells: Iterable[SweepCell], title: str = "") -> None:
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise Sam3dError(f"Cannot write a plot as {path}. Use {', '.join(PLOT_SUFFIXES)}.")
    figure = plot_sweep(list(cells), title)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=130)


def plot_sweep(cells: Sequence[SweepCell], title: str = "") -> Figure:
    """A group of plots per rule and ensemble state, with a column per metric on a shared scale.

    Only AP, which needs ground truth, has its highest cell marked.
    """
    if not cells:
        raise Sam3dError("The sweep has no cells to plot yet. Let it run first.")
    deltas = sorted({cell.params.delta for cell in cells})
    sizes = sorted({cell.params.voxel_size for cell in cells})
    groups = list(dict.fromkeys((cell.params.rule, cell.params.ensemble) for cell in cells))
    metrics = sweep_metrics(_PLOTTED, (cell.params for cell in cells))
    grids: dict[Metric, Array] = {}
    for params, scores in cells:
        group = groups.index((params.rule, params.ensemble))
        for metric in metrics:
            if (value := metric.of(scores)) is not None:
                if metric not in grids:
                    grids[metric] = np.full((len(groups), len(sizes), len(deltas)), np.nan)
                grids[metric][group, sizes.index(params.voxel_size), deltas.index(params.delta)] = (
                    value
                )

    figure = Figure((3.7 * len(grids) + 0.9, 4.6 * len(groups) + 0.7), layout="constrained")
    figure.suptitle(title, parse_math=False, fontsize=14)
    figure.supxlabel(_caption(cells[0].scores.protocol, METRICS["ap"] in grids), fontsize=9)
    panels = figure.subfigures(len(groups), squeeze=False)[:, 0]
    for group, (rule, ensemble) in enumerate(groups):
        state = f"ensemble ({cells[0].params.ensemble_mode})" if ensemble else "no ensemble"
        panels[group].suptitle(f"{rule} rule, {state}", x=0.005, ha="left", fontweight="bold")
        _draw_group(panels[group], group, grids, deltas, sizes)
    return figure


def _caption(protocol: str | None, has_ap: bool) -> str:
    if has_ap:
        return f"The outline marks the highest AP. {protocol}"
    return NO_BEST


def _draw_group(
    panel: SubFigure,
    group: int,
    grids: dict[Metric, Array],
    deltas: list[float],
    sizes: list[float],
) -> None:
    axes = panel.subplots(2, len(grids), squeeze=False, height_ratios=(1, 1.3))
    names = [f"{100 * size:g} cm" for size in sizes]
    colors = colormaps["plasma"](np.linspace(0, 0.8, len(sizes)))
    for (heat, curves), (metric, grid) in zip(axes.T, grids.items(), strict=True):
        low, high = np.nanmin(grid), np.nanmax(grid)
        _draw_heat_map(heat, metric, grid[group], Normalize(low, high), deltas, names)
        if metric.name == "ap" and high > low:
            for row, column in np.argwhere(grid[group] == high):
                corner = (column - 0.5, row - 0.5)
                heat.add_patch(Rectangle(corner, 1, 1, fill=False, ec="crimson", lw=2, zorder=3))
        for values, name, color in zip(grid[group], names, colors, strict=True):
            curves.plot(deltas, values, "o-", color=color, label=name, markersize=3.5)
        curves.update_datalim([(deltas[0], low), (deltas[0], high)])
        curves.set_xlabel("δ")
        curves.grid(alpha=0.25)
        curves.spines[["top", "right"]].set_visible(False)
        curves.tick_params(labelsize=8)
        curves.yaxis.set_major_locator(MaxNLocator(6, integer=metric.format == "d"))
        if metric.format.endswith("%"):
            curves.yaxis.set_major_formatter(PercentFormatter(1))
    axes[1, -1].legend(
        title="Voxel size", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5)
    )


def _draw_heat_map(
    axes: Axes, metric: Metric, grid: Array, scale: Normalize, deltas: list[float], names: list[str]
) -> None:
    axes.imshow(grid, "viridis", scale, aspect="auto", origin="lower", interpolation="nearest")
    axes.set_title(metric.label, fontsize=11)
    for axis, ticks in [(axes.xaxis, [f"{delta:g}" for delta in deltas]), (axes.yaxis, names)]:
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
