"""The 3D view's legend."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from sam3d_viewer.viewport.content import Rgb

_PAD = 8


class Legend(QWidget):
    """A list of colours and their meanings, over the bottom left corner of another widget."""

    def __init__(self, over: QWidget) -> None:
        super().__init__()
        self.entries: Sequence[tuple[str, Rgb]] = ()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        corner = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom
        QVBoxLayout(over).addWidget(self, alignment=corner)
        self.hide()

    def show_entries(self, entries: Sequence[tuple[str, Rgb]]) -> None:
        self.entries, metrics = entries, self.fontMetrics()
        width = max((metrics.horizontalAdvance(text) for text, _ in entries), default=0)
        self.setFixedSize(width + 2 * _PAD + 16, len(entries) * metrics.height() + _PAD)
        self.setVisible(bool(entries))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        line, backing = self.fontMetrics().height(), self.palette().window().color()
        backing.setAlpha(215)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(backing)
            painter.drawRoundedRect(self.rect(), 5, 5)
            for place, (text, color) in enumerate(self.entries):
                top = _PAD // 2 + place * line
                painter.fillRect(_PAD, top + line // 2 - 5, 10, 10, QColor(*color))
                painter.setPen(self.palette().text().color())
                painter.drawText(_PAD + 16, top + self.fontMetrics().ascent(), text)
