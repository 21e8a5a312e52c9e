"""pyqtgraph plots that follow the theme and leave the pointer to their owner."""

import pyqtgraph
from PySide6.QtGui import QColor

AXIS_COLOR = QColor(128, 136, 148)
"""Reads on both themes, so a plot need not be redrawn when the theme changes."""


def plot(bottom: str = "", left: str = "", height: int = 70) -> pyqtgraph.PlotWidget:
    """A fixed, transparent plot with these axis titles."""
    widget = pyqtgraph.PlotWidget(background=None, enableMenu=False)
    widget.setMouseEnabled(False, False)
    widget.hideButtons()
    widget.setMinimumHeight(height)
    widget.setStyleSheet("background: transparent; border: none")
    font = widget.font()
    font.setPointSizeF(font.pointSizeF() * 0.88)
    for side, title in (("bottom", bottom), ("left", left)):
        axis = widget.getAxis(side)
        axis.setPen(AXIS_COLOR)
        axis.setTextPen(AXIS_COLOR)
        axis.setStyle(tickFont=font, tickLength=-3, maxTickLevel=0)
        axis.enableAutoSIPrefix(False)
        if title:
            axis.setLabel(title)
    return widget
