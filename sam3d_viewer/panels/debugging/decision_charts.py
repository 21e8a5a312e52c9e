"""The two charts under the decisions: the ratios with δ, and a mask's best partners."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QWidget

from sam3d.common.arrays import Array
from sam3d.merging.decisions import Decisions, Outcome
from sam3d_viewer.state.panes.merge_views import MATCHED
from sam3d_viewer.widgets.basics import column, tooltip
from sam3d_viewer.widgets.plots import AXIS_COLOR, plot

_MOST_RATIO, _BINS = 1.5, 30
_WIDTH = _MOST_RATIO / _BINS
_LINE_COLOR = (226, 60, 90)
_OTHER_COLOR = (140, 148, 160, 120)


def ratio_counts(rows: Decisions) -> Array:
    """(2, bins) counts of pairs of different masks and of joins. Both ends are open."""
    bins = np.minimum(rows.ratio.clip(0, _MOST_RATIO) / _WIDTH, _BINS - 1).astype(int)
    chosen = rows.outcome != Outcome.SAME_MASK, rows.merged
    return np.array([np.bincount(bins[flags], minlength=_BINS) for flags in chosen])


class RatioHistogram(QWidget):
    """A histogram of overlap ratios, with δ as a line that can be dragged."""

    dragged = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.plot = plot()
        self.plot.hideAxis("left")
        self.plot.setXRange(0, _MOST_RATIO, padding=0.04)
        self.plot.getAxis("bottom").setTicks([[(0, "0"), (0.5, "0.5"), (1, "1"), (1.45, "1.5+")]])
        self.setToolTip(tooltip("Ratios, on a square-root scale; joins are green. Drag δ."))
        centres = (np.arange(_BINS) + 0.5) * _WIDTH
        self._bars = [
            pyqtgraph.BarGraphItem(
                x=centres, height=0 * centres, width=_WIDTH * 0.85, brush=color, pen=(0, 0, 0, 0)
            )
            for color in (_OTHER_COLOR, MATCHED)
        ]
        self.line = pyqtgraph.InfiniteLine(
            movable=True,
            bounds=(0, _MOST_RATIO),
            pen=pyqtgraph.mkPen(_LINE_COLOR, width=2),
            hoverPen=pyqtgraph.mkPen(_LINE_COLOR, width=4),
            label="δ",
            labelOpts={"position": 0.9, "color": _LINE_COLOR},
        )
        self.line.sigDragged.connect(lambda: self.dragged.emit(round(self.line.value(), 2)))
        for item in (*self._bars, self.line):
            self.plot.addItem(item)
        self.setLayout(column(self.plot))

    def show_counts(self, counts: Array, threshold: float) -> None:
        for bars, heights in zip(self._bars, np.sqrt(counts), strict=True):
            bars.setOpts(height=heights)
        self.plot.setYRange(0, max(np.sqrt(counts.max()), 1), padding=0.02)
        if not self.line.moving:
            with QSignalBlocker(self.line):
                self.line.setValue(threshold)


class Partner(NamedTuple):
    """A mask that overlaps the selected one: one bar of the `PartnersChart`."""

    row: int
    text: str
    ratio: float
    merged: bool


class PartnersChart(QWidget):
    """A bar chart of a mask's partners: → where it is the source, ← where it is the target."""

    chosen = Signal(int)
    ROWS = 6

    def __init__(self) -> None:
        super().__init__()
        self.partners: Sequence[Partner] = ()
        self.plot = plot()
        self.plot.hideAxis("left")
        self.plot.hideAxis("bottom")
        self.plot.invertY()
        self.plot.setYRange(-0.5, self.ROWS - 0.5, padding=0)
        self.setToolTip(tooltip("→ the mask chose among these; ← these had it to choose."))
        self._bars = pyqtgraph.BarGraphItem(x0=[0], y=[0], height=0.86, width=[0], pen=(0, 0, 0, 0))
        self._line = pyqtgraph.InfiniteLine(pen=pyqtgraph.mkPen(_LINE_COLOR))
        self._texts = [pyqtgraph.TextItem(anchor=(0, 0.5)) for _ in range(self.ROWS)]
        for item in (self._bars, self._line, *self._texts):
            self.plot.addItem(item)
        for place, text in enumerate(self._texts):
            text.setPos(0, place)
            text.setFont(self.plot.getAxis("left").style["tickFont"])
        self.plot.scene().sigMouseClicked.connect(self._on_clicked)
        self.setLayout(column(self.plot))

    def show_partners(self, partners: Sequence[Partner], delta: float) -> None:
        self.partners = partners
        ratios = [partner.ratio for partner in partners] or [0]
        brushes = [(*MATCHED, 130) if p.merged else _OTHER_COLOR for p in partners] or [
            _OTHER_COLOR
        ]
        self._bars.setOpts(
            x0=np.zeros(len(ratios)), y=np.arange(len(ratios)), width=ratios, brushes=brushes
        )
        self._line.setValue(delta)
        self._line.setVisible(bool(partners))
        self.plot.setXRange(0, max(*ratios, 1.0), padding=0.01)
        texts = [partner.text for partner in partners] or ["", "", "Select a decision."]
        for item, text in zip(self._texts, [*texts, *[""] * self.ROWS], strict=False):
            item.setText(text, self.palette().text().color() if partners else AXIS_COLOR)

    def _on_clicked(self, event: Any) -> None:
        place = round(self.plot.getViewBox().mapSceneToView(event.scenePos()).y())
        if 0 <= place < len(self.partners):
            self.chosen.emit(self.partners[place].row)
