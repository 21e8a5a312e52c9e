"""The merge tree as an icicle chart: frames along the bottom, the scene on top."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QGraphicsRectItem

from sam3d.common.arrays import NO_MATCH, Array
from sam3d.explain.report import Junction
from sam3d.merging.decisions import Outcome
from sam3d.merging.tree import Site, TreeShape
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import Choices, column, label, row, tooltip
from sam3d_viewer.widgets.plots import plot

_NEAR_SHARE, _NEAR_OVERLAP = 0.8, 10
_SHADE, _NO_MERGE = (58, 124, 222), (140, 148, 160, 55)
_CURRENT = (226, 60, 90)
_LEAST_PIXELS = 5
"""Narrower nodes get no border."""


def _joins(junction: Junction) -> float:
    return float(np.count_nonzero(junction.decisions.outcome == Outcome.JOINED))


def _near_misses(junction: Junction) -> float:
    assert junction.merge
    rows = junction.decisions
    near = (rows.ratio >= _NEAR_SHARE * junction.merge.criterion.delta) & (
        rows.overlap >= _NEAR_OVERLAP
    )
    return float(np.count_nonzero(near & (rows.outcome == Outcome.UNDER_DELTA)))


def _overlap(junction: Junction) -> float:
    assert junction.merge
    smaller = min(junction.merge.left_matches, junction.merge.right_matches, key=len)
    return 100 * np.count_nonzero(smaller != NO_MATCH) / max(len(smaller), 1)


_MEASURES: dict[str, tuple[Callable[[Junction], float], str, str]] = {
    "Joins": (_joins, "{:.0f} joins", "Pairs of masks that joined"),
    "Near misses": (
        _near_misses,
        "{:.0f} near misses",
        "Pairs with σ of 10 or more and a ratio of 0.8 δ to δ",
    ),
    "Overlap": (_overlap, "{:.0f}% overlap", "The share of the smaller cloud that has a match"),
}


class TreePanel(ResultPanel[Array]):
    """The merge tree as an icicle chart, with each merge shaded by a measure.

    Its content is a (levels + 1, frames) array of the measure, NaN where there is no merge.
    """

    def __init__(self, document: Document) -> None:
        super().__init__(document, "The merge tree appears here.")
        self.values = np.zeros((0, 0))
        self._measure = next(iter(_MEASURES))
        self.measures = Choices({name: name for name in _MEASURES})
        self.measures.chosen.connect(self._on_measure_chosen)
        for name, made in self.measures.buttons.items():
            made.setToolTip(tooltip(_MEASURES[name][2]))
        self.pointed = label("Click a node; the wheel zooms.", "hint", wrap=False)
        self.plot = plot(height=60)
        self.plot.hideAxis("bottom")
        self.plot.setMouseEnabled(x=True, y=False)
        self.plot.getAxis("left").setStyle(tickLength=0, hideOverlappingLabels=False)
        self.plot.getAxis("left").setPen((0, 0, 0, 0))
        self._image = pyqtgraph.ImageItem(axisOrder="row-major", levels=(0, 255))
        self._borders = pyqtgraph.PlotCurveItem(connect="pairs")
        self._current = QGraphicsRectItem()
        self._current.setPen(pyqtgraph.mkPen(_CURRENT, width=2))
        for item in (self._image, self._borders, self._current):
            self.plot.addItem(item)
        self.plot.scene().sigMouseClicked.connect(self._on_clicked)
        self.plot.scene().sigMouseMoved.connect(self._on_pointed)
        self.plot.getViewBox().sigXRangeChanged.connect(self._draw_borders)
        self.plot.getViewBox().sigResized.connect(self._draw_borders)
        self.set_content(column(row((self.measures, 1), self.pointed), (self.plot, 1)))
        document.selection.site_changed.connect(self._mark)
        document.display.background_changed.connect(self.refresh)

    def gather(self, snapshot: Snapshot, progress: Progress) -> Array:
        measure, result = _MEASURES[self._measure][0], snapshot.result
        values = np.full((len(result.tree.levels) + 1, len(result.masks.frames)), np.nan)
        for junction in snapshot.explainer.junctions:
            frames = result.tree.shape.frames(junction.site)
            values[junction.level, frames.start : frames.stop] = measure(junction)
        return values

    def present(self, snapshot: Snapshot, content: Array) -> None:
        is_new, self.values = content.shape != self.values.shape, content
        levels, frames = content.shape
        # A last stage's counts are far larger than the tree's, so they do not set the scale.
        share = np.nan_to_num(content / np.nanmax(content[:-1], initial=1)).clip(0, 1)
        picture = np.empty((levels, frames, 4), np.uint8)
        picture[..., :3], picture[..., 3] = _SHADE, 35 + 220 * share
        picture[np.isnan(content)] = _NO_MERGE
        self._image.setImage(picture, autoLevels=False)
        last = snapshot.result.stage.kind.name if snapshot.result.stage else "scene"
        names = {
            0: "frames",
            **{level: str(level) for level in range(2, levels - 2, 2)},
            levels - 1: last,
        }
        self.plot.getAxis("left").setTicks([[(level + 0.5, name) for level, name in names.items()]])
        if is_new:
            self.plot.setLimits(xMin=0, xMax=frames, minXRange=min(frames, 8))
            self.plot.setRange(xRange=(0, frames), yRange=(-0.1, levels + 0.1), padding=0)
        self._draw_borders()
        self._mark()

    def _draw_borders(self) -> None:
        (levels, frames), view = self.values.shape, self.plot.getViewBox()
        low, high = view.viewRange()[0]
        lines = [np.array([[0, level, frames, level] for level in range(levels + 1)])]
        for level in range(levels):
            if (
                step := TreeShape(frames).frames_per_node(level)
            ) * view.width() >= _LEAST_PIXELS * (high - low):
                xs = np.arange(max(int(low) // step, 1) * step, min(high, frames), step)
                lines.append(np.column_stack([xs, 0 * xs + level, xs, 0 * xs + level + 1]))
        ends = np.concatenate(lines).reshape(-1, 2).astype(float)
        self._borders.setData(*ends.T, pen=self.palette().window().color())

    def _mark(self) -> None:
        if snapshot := self.document.snapshot:
            site = snapshot.site or snapshot.explainer.last_site
            frames = snapshot.result.tree.shape.frames(site)
            first, end = frames.start, frames.stop
            self._current.setRect(first, site.level, end - first, 1)
            low, high = self.plot.viewRange()[0]
            if end <= low or first >= high:
                self.plot.getViewBox().translateBy(x=(first + end - low - high) / 2)

    def _site_at(self, position: QPointF) -> tuple[Site, int] | None:
        """The node under the pointer, and the frame."""
        place, (levels, frames) = self.plot.getViewBox().mapSceneToView(position), self.values.shape
        if not (0 <= place.x() < frames and 0 <= place.y() < levels):
            return None
        return Site.over(int(place.x()), int(place.y())), int(place.x())

    def _on_clicked(self, event: Any) -> None:
        found = self._site_at(event.scenePos())
        if found and self.live and event.button() == Qt.MouseButton.LeftButton:
            navigation.show_node(self.document, found[0])

    def _on_pointed(self, position: QPointF) -> None:
        if (found := self._site_at(position)) and (snapshot := self.live):
            site, frame = found
            value, is_top = self.values[site.level, frame], site == snapshot.explainer.last_site
            text = "the scene" if is_top and np.isnan(value) else snapshot.explainer.site_name(site)
            measured = "" if np.isnan(value) else ": " + _MEASURES[self._measure][1].format(value)
            self.pointed.setText(text + measured)

    def _on_measure_chosen(self, name: str) -> None:
        self._measure = name
        self.refresh()
