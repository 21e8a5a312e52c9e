"""The figure's preview. A click in a panel places the inset."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from sam3d_viewer.panels.figure.preview_worker import Proof

_MARGIN = 14
_SQUARE = 8


class FigurePreview(QWidget):
    resized = Signal()
    inset_placed = Signal(int, object)
    """A row, and a place in its panels as shares, or None to remove its inset."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(320, 240)
        self.proof: Proof | None = None
        squares = QImage(2, 2, QImage.Format.Format_RGB32)
        squares.fill(QColor("white"))
        for place in (0, 1):
            squares.setPixelColor(place, place, QColor(226, 226, 226))
        self._chequers = QBrush(squares.scaled(2 * _SQUARE, 2 * _SQUARE))

    @property
    def room(self) -> tuple[int, int]:
        """For the figure, in device pixels."""
        size = self.size() * self.devicePixelRatioF()
        margins = round(2 * _MARGIN * self.devicePixelRatioF())
        return size.width() - margins, size.height() - margins

    def show_proof(self, proof: Proof | None) -> None:
        self.proof = proof
        self.update()

    def area(self) -> QRectF:
        """Where the figure stands."""
        assert self.proof
        size = self.proof.image.size()
        scale = min(self.room[0] / size.width(), self.room[1] / size.height())
        scale = 1 if 1 <= scale < 1.02 else scale  # pixel for pixel, once it is drawn to fit
        shown = size.toSizeF() * scale / self.devicePixelRatioF()
        corner = (self.width() - shown.width()) // 2, (self.height() - shown.height()) // 2
        return QRectF(QPointF(*corner), shown)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(128, 134, 145, 60))
            if self.proof:
                painter.fillRect(self.area(), self._chequers)
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(self.area(), self.proof.image)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.proof:
            return
        area = self.area()
        pixel = (event.position() - area.topLeft()) * self.proof.image.width() / area.width()
        for box, row in self.proof.panels:
            x, y = (pixel.x() - box.x()) / box.width(), (pixel.y() - box.y()) / box.height()
            if 0 <= x <= 1 and 0 <= y <= 1:
                is_placing = event.button() == Qt.MouseButton.LeftButton
                self.inset_placed.emit(row, (round(x, 4), round(y, 4)) if is_placing else None)
