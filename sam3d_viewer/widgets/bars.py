"""A small chart of counts, as horizontal bars that can be clicked."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from sam3d_viewer.viewport.content import Rgb
from sam3d_viewer.widgets.basics import SPACING

_TEXT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_FADED = 0.35


class Bar(NamedTuple):
    name: str
    value: int
    color: Rgb


class BarChart(QWidget):
    """One named bar per line. A click marks a bar, and a second click unmarks it."""

    marked_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.bars: Sequence[Bar] = ()
        self.marked: str | None = None
        """The name of the marked bar."""
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_bars(self, bars: Sequence[Bar]) -> None:
        self.bars = bars
        if self.marked not in [bar.name for bar in bars]:
            self.marked = None
        self.setAccessibleDescription(", ".join(f"{bar.name}: {bar.value}" for bar in bars))
        self.setFixedHeight(len(bars) * self._line_height)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if 0 <= (line := int(event.position().y()) // self._line_height) < len(self.bars):
            name = self.bars[line].name
            self.marked = None if name == self.marked else name
            self.update()
            self.marked_changed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bars:
            return
        advance, height = self.fontMetrics().horizontalAdvance, self._line_height
        left, most = (
            max(advance(bar.name) for bar in self.bars) + 2 * SPACING,
            max(bar.value for bar in self.bars),
        )
        room = max(self.width() - left - advance(str(most)) - SPACING, 0)
        with QPainter(self) as painter:
            painter.setPen(self.palette().text().color())
            for line, (name, value, color) in enumerate(self.bars):
                top, length = line * height, room * value / max(most, 1)
                painter.setOpacity(1 if self.marked in (None, name) else _FADED)
                painter.drawText(QRectF(2, top, left, height), _TEXT, name)
                painter.fillRect(QRectF(left, top + 3, length, height - 6), QColor(*color))
                count = QRectF(left + length + SPACING / 2, top, self.width(), height)
                painter.drawText(count, _TEXT, str(value))

    @property
    def _line_height(self) -> int:
        return self.fontMetrics().height() + 2
