"""The colour modes, and what the selection does to them."""

from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import UNLABELLED, Colors, Flags, Labels
from sam3d.common.memo import Memo
from sam3d.common.swatches import GREY, distinct_table, paint
from sam3d.result import Result
from sam3d.scoring.ap import Verdict, match_instances
from sam3d.scoring.sizes import small_ids
from sam3d_viewer.state.panes.name_colors import matched_flags, name_table
from sam3d_viewer.state.selection import ColorMode
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Layer, Rgb

VERDICT_COLORS: dict[Verdict, Rgb] = {
    Verdict.MATCHED: (64, 172, 120),
    Verdict.SPLIT: (240, 180, 50),
    Verdict.MERGED: (214, 72, 130),
    Verdict.MISSED: (66, 110, 214),
}
CONFIDENCE_COLORS: tuple[Rgb, ...] = ((200, 60, 70), (244, 214, 110), (46, 128, 190))
"""The colours of the confidences 0, 0.5 and 1."""

_DIM = 0.68
_tables: Memo[Colors] = Memo(8)


class Painted(NamedTuple):
    """(N, 3) colours of a cloud, and the (N,) labels between which borders are drawn, if any."""

    colors: Colors
    labels: Labels | None


def is_available(mode: ColorMode, result: Result) -> bool:
    if mode in ("truth", "errors"):
        return result.scene.truth() is not None
    return mode != "confidence" or result.confidence is not None


def scene_colors(snapshot: Snapshot, mode: ColorMode) -> Painted:
    """One colour per vertex. A mode that the result cannot give falls back to instances."""
    result, swatches = snapshot.result, snapshot.explained.palette.swatches
    scene, truth = result.scene, result.scene.truth(snapshot.display.classes)
    if mode == "rgb":
        plain = np.full((len(result.points), 3), GREY, np.uint8)
        return Painted(plain if scene.surface.colors is None else scene.surface.colors, None)
    if mode == "segment" or (mode == "truth" and truth):
        labels = small_ids(truth.labels) if mode == "truth" and truth else result.segments
        key = (hash(labels.tobytes()), swatches.tobytes())
        table = _tables.get(key, lambda: distinct_table(labels, scene.graph.edges, swatches))
        return Painted(paint(table, labels), labels)
    if mode == "name":
        return Painted(paint(name_table(snapshot), result.labels), result.labels)
    if mode == "errors" and truth:
        return error_colors(result.labels, truth.labels)
    if mode == "confidence" and result.confidence is not None:
        ramp = [
            np.interp(result.confidence, (0, 0.5, 1), c) for c in np.transpose(CONFIDENCE_COLORS)
        ]
        return Painted(paint(np.column_stack(ramp).astype(np.uint8), result.labels), result.labels)
    table = snapshot.explained.palette.scene_table(result) if snapshot.site else snapshot.table
    return Painted(paint(table, result.labels), result.labels)


def error_colors(labels: Labels, truth: Labels) -> Painted:
    """Each true instance in the colour of its verdict."""
    verdicts = match_instances(labels, truth).vertex_verdicts(truth)
    table = np.array([VERDICT_COLORS[Verdict(value)] for value in range(4)], np.uint8)
    return Painted(paint(table, verdicts), truth)


def scene_layer(snapshot: Snapshot) -> Layer:
    """The scene as the display and the selection have it."""
    geometry = snapshot.workspace.geometries.of_scene(snapshot.result.scene)
    painted = scene_colors(snapshot, snapshot.display.color_mode)
    return _selected(snapshot, Layer(geometry, *painted), snapshot.result.labels)


def nodes_layer(snapshot: Snapshot, coarse: bool = False) -> Layer:
    """The nodes on show, as the display and the selection have them."""
    result, mode = snapshot.result, snapshot.display.color_mode
    cloud = snapshot.workspace.geometries.of_nodes(result.tree.plan, snapshot.nodes, coarse)
    labels = np.ascontiguousarray(
        np.concatenate([node.labels for node in snapshot.nodes])[:: cloud.stride]
    )
    if mode == "rgb":
        painted = Painted(cloud.colors, None)
    elif mode == "instance" or not is_available(mode, result):
        painted = Painted(paint(snapshot.table, labels), labels)
    else:
        vertices, on_scene = cloud.nearest_vertices(result.scene), scene_colors(snapshot, mode)
        painted = Painted(paint(on_scene.colors, vertices), None)
    return _selected(snapshot, Layer(cloud.geometry, *painted), labels)


def dimmed(colors: Colors, background: Rgb | None, highlighted: Flags | None = None) -> Colors:
    """(N, 3) colours faded to a grey that suits the background, except where `highlighted`."""
    grey = 70 if background and sum(background) < 384 else 236
    fade = (np.arange(256) * (1 - _DIM) + grey * _DIM).astype(np.uint8)
    faded = fade.take(colors)
    if highlighted is not None:
        faded[highlighted] = colors[highlighted]
    return faded


def shown_flags(snapshot: Snapshot, labels: Labels) -> Flags | None:
    """(N,) which points are drawn; None for all."""
    display = snapshot.display
    if display.isolate and snapshot.label != UNLABELLED:
        return np.equal(labels, snapshot.label)
    hidden = {snapshot.label_of(handle) for handle in display.hidden} - {UNLABELLED}
    return ~np.isin(labels, list(hidden)) if hidden else None


def _selected(snapshot: Snapshot, layer: Layer, instances: Labels) -> Layer:
    colors = layer.colors
    if snapshot.label != UNLABELLED and (highlighted := instances == snapshot.label).any():
        colors = dimmed(colors, snapshot.display.style.background, highlighted)
    elif (matched := matched_flags(snapshot, instances)) is not None:
        # Matches can be small, pale and far apart, so the rest also loses most of its colour.
        muted = np.where(matched[:, None], colors, colors // 4 + np.uint8(GREY[0] * 3 // 4))
        colors = dimmed(muted, snapshot.display.style.background, matched)
    return Layer(layer.geometry, colors, layer.labels, shown_flags(snapshot, instances))
