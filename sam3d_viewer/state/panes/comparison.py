"""The panes of a comparison: its two sides in matching colours, and their difference."""

from dataclasses import replace
from functools import partial

import numpy as np

from sam3d.common.arrays import UNLABELLED, Colors, Labels
from sam3d.common.settings import declared
from sam3d.common.swatches import GREY, distinct_table, paint
from sam3d.compare import Change
from sam3d.criteria import CriterionFile, UserCriterion
from sam3d.params import Params
from sam3d.scoring.ap import Verdict
from sam3d_viewer.state.comparison import Comparison, Labelling
from sam3d_viewer.state.panes import coloring
from sam3d_viewer.state.panes.merge_views import LegendEntries
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.state.snapshot import Snapshot, nearest
from sam3d_viewer.viewport.content import Layer, Pane, Rgb

CHANGES: dict[Change, tuple[str, Rgb]] = {
    Change.SAME: ("Same", (222, 226, 232)),
    Change.SPLIT: ("Split off", coloring.VERDICT_COLORS[Verdict.SPLIT]),
    Change.JOINED: ("Joined", coloring.VERDICT_COLORS[Verdict.MERGED]),
    Change.MOVED: ("Moved", (120, 84, 200)),
    Change.GAINED: ("Only in B", (30, 170, 150)),
    Change.LOST: ("Only in A", (60, 140, 230)),
}


def comparison_legend(comparison: Comparison) -> LegendEntries:
    return () if comparison.arrangement == "sides" else (*CHANGES.values(), ("Neither", GREY))


def comparison_panes(comparison: Comparison, snapshot: Snapshot, own: Layer) -> tuple[Pane, ...]:
    """What to show in place of `own`, the current result's layer."""
    panes: list[Pane] = []
    current, classes = snapshot.explained, snapshot.display.classes
    if comparison.arrangement != "difference":
        a, b = comparison.labellings(current, classes)
        like = snapshot.result.labels, snapshot.table
        for letter, side, given in (("A", a, comparison.a), ("B", b, comparison.b)):
            layer = own
            if given != "current":
                key = letter, current, snapshot.display.recolored, classes
                table = comparison.color_tables.get(key, partial(_table, side, snapshot, like))
                layer = _layer(side, table, snapshot, own)
                if comparison.b != "current":
                    like = side.on(snapshot.result.scene), table
            other = b if side is a else a
            panes.append(Pane((layer,), f"{letter}: {_caption(side, other)}"))
    if comparison.arrangement != "sides":
        found = comparison.difference(current, classes)
        table = np.array([color for _, color in CHANGES.values()], np.uint8)
        layer = replace(own, colors=paint(table, found.changes), labels=found.pieces)
        panes.append(Pane((layer,), "From A to B"))
    return tuple(panes)


def _table(side: Labelling, snapshot: Snapshot, like: tuple[Labels, Colors]) -> Colors:
    """(L, 3) colours by label: each that of the instance in `like` that it overlaps best."""
    scene, swatches = snapshot.result.scene, snapshot.explained.palette.swatches
    table = distinct_table(side.on(scene), scene.graph.edges, swatches, like)
    unseen = np.arange(len(table), side.labels.max(initial=-1) + 1)
    return np.concatenate([table, swatches[unseen % len(swatches)]])


def _caption(side: Labelling, other: Labelling) -> str:
    """A side's name, with the settings in which two results differ."""
    if not (side.explained and other.explained):
        return side.name
    ours, theirs = side.explained.inputs, other.explained.inputs
    parts = [
        f"{setting.shown.label} {_in_words(value, setting.shown.unit)}"
        for setting in declared(Params)
        if (value := getattr(ours.params, setting.name)) != getattr(theirs.params, setting.name)
    ]
    own, other_one = ours.params.criterion, theirs.params.criterion
    if isinstance(own, CriterionFile) and own != other_one and str(own) == str(other_one):
        parts.append(f"version {own.digest:.6}")
    if ours.pins != theirs.pins:
        parts.append(f"{len(ours.pins)} pin" + "s" * (len(ours.pins) != 1))
    return f"{side.name} · {', '.join(parts)}" if parts else side.name


def _in_words(value: float | str | UserCriterion | None, unit: str) -> str:
    if isinstance(value, UserCriterion):
        return value.label
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return f"{value:g} {unit}".strip()
    return value or "auto"


def _layer(side: Labelling, table: Colors, snapshot: Snapshot, own: Layer) -> Layer:
    """A side in the display's colour mode, highlighting its instance at the selected place."""
    display, geometry = snapshot.display, snapshot.workspace.geometries.of_scene(side.scene)
    mode, truth = display.color_mode, side.scene.truth(display.classes)
    painted = coloring.Painted(paint(table, side.labels), side.labels)
    if side.explained and mode != "instance" and coloring.is_available(mode, side.explained.result):
        kept = Snapshot(snapshot.workspace, side.explained, Selection(), display)
        painted = coloring.scene_colors(kept, mode)
    elif mode == "errors" and truth:
        painted = coloring.error_colors(side.labels, truth.labels)
    layer = Layer(geometry, *painted, own.visible if geometry is own.geometry else None)
    handle = snapshot.selection.instance
    if not handle or not handle.position:
        return layer
    label = side.labels[nearest(geometry.points, handle.position)]
    highlighted = (side.labels == label) & (label != UNLABELLED)
    colors = coloring.dimmed(layer.colors, display.style.background, highlighted)
    return replace(layer, colors=colors, visible=highlighted if display.isolate else layer.visible)
