"""The sweep's line plot."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from sam3d.common.arrays import Array
from sam3d.scoring.metrics import Metric
from sam3d_viewer.widgets.basics import column, label, tooltip
from sam3d_viewer.widgets.plots import AXIS_COLOR, plot

_RAMP = pyqtgraph.ColorMap(None, [(70, 130, 230), (170, 100, 210), (230, 90, 120), (240, 160, 40)])


def row_colors(count: int) -> list[QColor]:
    """A colour for each curve, from a ramp that is legible on both themes."""
    return list(_RAMP.map(np.linspace(0, 1, count), "qcolor"))


class Curves(QWidget):
    """A plot of one score against a parameter, with a curve for each row of a heat map."""

    def __init__(self) -> None:
        super().__init__()
        self.title = label(role="hint", wrap=False)
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.title.setMinimumWidth(40)
        self.plot = plot(height=36)
        self.plot.getAxis("left").setWidth(self.fontMetrics().horizontalAdvance("00.0%") + 4)
        self._name, self._places = "", np.zeros(0)
        self.lines: list[pyqtgraph.PlotDataItem] = []
        pen = pyqtgraph.mkPen(AXIS_COLOR, style=Qt.PenStyle.DotLine)
        self._rule = pyqtgraph.InfiniteLine(pen=pen)
        self.plot.addItem(self._rule, ignoreBounds=True)
        layout = column(self.title, (self.plot, 1))
        layout.setSpacing(0)
        self.setLayout(layout)

    def set_axis(self, name: str, places: Sequence[float], texts: Sequence[str]) -> None:
        """The columns' positions along the plot, and what they are called."""
        self._name, self._places = name, np.array(places, float)
        named = sorted({0, len(places) // 2, len(places) - 1})
        self.plot.getAxis("bottom").setTicks([[(places[i], texts[i]) for i in named]])
        self.plot.setXRange(places[0], places[-1], padding=0.1 if len(places) > 4 else 0.25)

    def show_curves(self, metric: Metric, values: Array, span: tuple[float, float]) -> None:
        """`values` is curves × columns, with NaN where there is none yet."""
        self.title.setText(f"{metric.label} by {self._name}")
        self.setToolTip(tooltip(metric.help))
        if len(self.lines) != len(values):
            for line in self.lines:
                self.plot.removeItem(line)
            self.lines = [
                self.plot.plot(
                    pen=pyqtgraph.mkPen(color, width=1.5),
                    symbol="o",
                    symbolSize=4,
                    symbolBrush=color,
                    symbolPen=None,
                    antialias=True,
                )
                for color in row_colors(len(values))
            ]
        for line, row in zip(self.lines, values, strict=True):
            known = np.isfinite(row)
            line.setData(self._places[known], row[known])
        ticks = [(value, format(value, metric.format.replace("d", ".0f"))) for value in set(span)]
        self.plot.getAxis("left").setTicks([ticks])
        self.plot.setYRange(*span, padding=0.14)

    def mark(self, place: float | None) -> None:
        self._rule.setVisible(place is not None)
        self._rule.setValue(place or 0)
