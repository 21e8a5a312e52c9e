"""Two labellings of the scene, A and B, and the panes that compare them."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from sam3d.common.arrays import UNLABELLED, Colors, Labels
from sam3d.common.memo import Memo, lazy
from sam3d.common.settings import declared
from sam3d.common.swatches import GREY, distinct_table, paint
from sam3d.compare import Change, Difference, difference, resample
from sam3d.params import Params
from sam3d.scans.truth.annotations import read_truth
from sam3d.scoring.ap import Verdict
from sam3d.scoring.sizes import small_ids
from sam3d.surface.scene import Scene
from sam3d_viewer.state.panes import coloring
from sam3d_viewer.state.panes.merge_views import Legend
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.state.snapshot import Snapshot, nearest
from sam3d_viewer.state.workspace import ExplainedResult
from sam3d_viewer.viewport.content import Layer, Pane, Rgb

Arrangement = Literal["sides", "difference", "all"]
ARRANGEMENTS: dict[Arrangement, str] = {
    "sides": "Side by side",
    "difference": "Difference",
    "all": "Sides and difference",
}
CHANGES: dict[Change, tuple[str, Rgb]] = {
    Change.SAME: ("Same", (222, 226, 232)),
    Change.SPLIT: ("Split off", coloring.VERDICT_COLORS[Verdict.SPLIT]),
    Change.JOINED: ("Joined", coloring.VERDICT_COLORS[Verdict.MERGED]),
    Change.MOVED: ("Moved", (120, 84, 200)),
    Change.GAINED: ("Only in B", (30, 170, 150)),
    Change.LOST: ("Only in A", (60, 140, 230)),
}


@dataclass(frozen=True, eq=False)
class Labelling:
    """One id for each vertex of `scene`. With an `explained`, it is that result's."""

    name: str
    scene: Scene
    labels: Labels
    explained: ExplainedResult | None = None

    @classmethod
    def of(cls, explained: ExplainedResult, name: str) -> "Labelling":
        return cls(name, explained.result.scene, explained.result.labels, explained)

    @classmethod
    def from_file(cls, path: Path, scene: Scene) -> "Labelling":
        return cls(path.name, scene, small_ids(read_truth(path, len(scene.surface.points)).labels))

    @lazy
    def _resampled(self) -> Memo[Labels]:
        return Memo(1)

    def on(self, snapshot: Snapshot) -> Labels:
        """On the current scene, which is another mesh once it has been fused differently."""
        scene = snapshot.result.scene
        if scene is self.scene:
            return self.labels
        reach_m = 2 * max(scene.spacing_m, self.scene.spacing_m)
        points, onto = self.scene.surface.points, scene.surface.points
        return self._resampled.get(scene, lambda: resample(self.labels, points, onto, reach_m))


Side = Labelling | Literal["current", "truth"]
"""The named sides follow the document."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The document's `Rival`. Methods that take a snapshot may take a while."""

    a: Side
    b: Side = "current"
    arrangement: Arrangement = "sides"
    _tables: Memo[Colors] = field(default_factory=lambda: Memo(2), init=False)
    _differences: Memo[Difference] = field(default_factory=lambda: Memo(1), init=False)

    @property
    def legend(self) -> Legend:
        return () if self.arrangement == "sides" else (*CHANGES.values(), ("Neither", GREY))

    def sides(self, snapshot: Snapshot) -> tuple[Labelling, Labelling]:
        return _resolved(self.a, snapshot), _resolved(self.b, snapshot)

    def difference(self, snapshot: Snapshot) -> Difference:
        """On the current scene. Where the ground truth is a side, its void is left out."""

        def compute() -> Difference:
            a, b = (side.on(snapshot) for side in self.sides(snapshot))
            void = a < 0 if self.a == "truth" else b < 0 if self.b == "truth" else None
            return difference(a, b, void)

        return self._differences.get((snapshot.explained, snapshot.display.classes), compute)

    def panes(self, snapshot: Snapshot, own: Pane) -> tuple[Pane, ...]:
        panes: list[Pane] = []
        if self.arrangement != "difference":
            a, b = self.sides(snapshot)
            like = snapshot.result.labels, snapshot.table
            for letter, side, given in (("A", a, self.a), ("B", b, self.b)):
                layer = own.layers[0]
                if given != "current":
                    table = self._table(letter, side, snapshot, like)
                    layer = _layer(side, table, snapshot, layer)
                    like = like if self.b == "current" else (side.on(snapshot), table)
                other = b if side is a else a
                panes.append(Pane((layer,), f"{letter}: {caption(side, other)}"))
        if self.arrangement != "sides":
            found = self.difference(snapshot)
            table = np.array([color for _, color in CHANGES.values()], np.uint8)
            layer = replace(own.layers[0], colors=paint(table, found.changes), labels=found.pieces)
            panes.append(Pane((layer,), "From A to B"))
        return tuple(panes)

    def _table(
        self, letter: str, side: Labelling, snapshot: Snapshot, like: tuple[Labels, Colors]
    ) -> Colors:
        """Each instance borrows the colour of the one in `like` that it overlaps best."""

        def compute() -> Colors:
            edges, swatches = snapshot.result.scene.graph.edges, snapshot.explained.palette.swatches
            table = distinct_table(side.on(snapshot), edges, swatches, like)
            unseen = np.arange(len(table), side.labels.max(initial=-1) + 1)
            return np.concatenate([table, swatches[unseen % len(swatches)]])

        display = snapshot.display
        key = letter, snapshot.explained, display.recolored, display.classes
        return self._tables.get(key, compute)


def caption(side: Labelling, other: Labelling) -> str:
    """A side's name, with the settings in which two results differ."""
    if not (side.explained and other.explained):
        return side.name
    ours, theirs = side.explained.inputs, other.explained.inputs
    parts = [
        f"{setting.shown.label} {_in_words(value, setting.shown.unit)}"
        for setting in declared(Params)
        if (value := getattr(ours.params, setting.name)) != getattr(theirs.params, setting.name)
    ]
    if ours.pins != theirs.pins:
        parts.append(f"{len(ours.pins)} pin" + "s" * (len(ours.pins) != 1))
    return f"{side.name} · {', '.join(parts)}" if parts else side.name


def _in_words(value: float | str | None, unit: str) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return f"{value:g} {unit}".strip()
    return value or "auto"


def _resolved(side: Side, snapshot: Snapshot) -> Labelling:
    if isinstance(side, Labelling):
        return side
    if side == "current":
        return Labelling.of(snapshot.explained, "Current result")
    truth = snapshot.result.scene.truth(snapshot.display.classes)
    assert truth
    return Labelling("Ground truth", snapshot.result.scene, small_ids(truth.labels))


def _layer(side: Labelling, table: Colors, snapshot: Snapshot, own: Layer) -> Layer:
    """A side in the display's colour mode, with its own instance lit at the selected place."""
    display, geometry = snapshot.display, snapshot.workspace.clouds.of_scene(side.scene)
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
    lit = (side.labels == label) & (label != UNLABELLED)
    colors = coloring.dimmed(layer.colors, display.style.background, lit)
    return replace(layer, colors=colors, visible=lit if display.isolate else layer.visible)
