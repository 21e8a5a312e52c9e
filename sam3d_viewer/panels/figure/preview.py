"""The figure's preview. A click in a panel places the inset."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from sam3d_viewer.panels.figure.preview_worker import DrawnFigure

_MARGIN = 14
_SQUARE = 8


class FigurePreview(QWidget):
    """A widget that shows the drawn figure. A click in a panel places the inset."""

    resized = Signal()
    inset_placed = Signal(int, object)
    """A row, and a place in its panels as shares, or None to remove its inset."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(320, 240)
        self.figure: DrawnFigure | None = None
        squares = QImage(2, 2, QImage.Format.Format_RGB32)
        squares.fill(QColor("white"))
        for place in (0, 1):
            squares.setPixelColor(place, place, QColor(226, 226, 226))
        self._checkerboard = QBrush(squares.scaled(2 * _SQUARE, 2 * _SQUARE))

    @property
    def available_size(self) -> tuple[int, int]:
        """The width and height that the figure may have, in device pixels."""
        size = self.size() * self.devicePixelRatioF()
        margins = round(2 * _MARGIN * self.devicePixelRatioF())
        return size.width() - margins, size.height() - margins

    def show_figure(self, figure: DrawnFigure | None) -> None:
        self.figure = figure
        self.update()

    def area(self) -> QRectF:
        """Where the figure stands."""
        assert self.figure
        size = self.figure.image.size()
        scale = min(self.available_size[0] / size.width(), self.available_size[1] / size.height())
        scale = 1 if 1 <= scale < 1.02 else scale  # pixel for pixel, once it is drawn to fit
        shown = size.toSizeF() * scale / self.devicePixelRatioF()
        corner = (self.width() - shown.width()) // 2, (self.height() - shown.height()) // 2
        return QRectF(QPointF(*corner), shown)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(128, 134, 145, 60))
            if self.figure:
                painter.fillRect(self.area(), self._checkerboard)
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(self.area(), self.figure.image)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.figure:
            return
        area = self.area()
        pixel = (event.position() - area.topLeft()) * self.figure.image.width() / area.width()
        for box, row in self.figure.panels:
            x, y = (pixel.x() - box.x()) / box.width(), (pixel.y() - box.y()) / box.height()
            if 0 <= x <= 1 and 0 <= y <= 1:
                is_placing = event.button() == Qt.MouseButton.LeftButton
                self.inset_placed.emit(row, (round(x, 4), round(y, 4)) if is_placing else None)
