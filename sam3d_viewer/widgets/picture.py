"""Showing an image array in a widget."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from sam3d.common.arrays import Colors


def to_image(picture: Colors) -> QImage:
    """A copy of an H×W×3 or H×W×4 uint8 array. Any thread may call it."""
    rows = np.ascontiguousarray(picture)
    layout = QImage.Format.Format_RGBA8888 if rows.shape[2] == 4 else QImage.Format.Format_RGB888
    return QImage(rows.data, rows.shape[1], rows.shape[0], rows.strides[0], layout).copy()


class PictureView(QWidget):
    """An image with a caption, scaled to fit. It reports which pixel was clicked."""

    clicked = Signal(int, int)
    """x and y in the image's pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.image, self.caption = QImage(), ""
        self.setMinimumSize(80, 70)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def show_image(self, image: QImage, caption: str) -> None:
        self.image, self.caption = image, caption
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        area, metrics = self._area(), self.fontMetrics()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(area, self.image)
            painter.setPen(self.palette().placeholderText().color())
            text = metrics.elidedText(self.caption, Qt.TextElideMode.ElideMiddle, self.width())
            line = QRectF(0, area.bottom(), self.width(), metrics.height())
            painter.drawText(line, Qt.AlignmentFlag.AlignCenter, text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.image.isNull() and (area := self._area()).contains(event.position()):
            pixel = (event.position() - area.topLeft()) * self.image.width() / area.width()
            x, y = min(pixel.x(), self.image.width() - 1), min(pixel.y(), self.image.height() - 1)
            self.clicked.emit(int(x), int(y))

    def _area(self) -> QRectF:
        room = QSizeF(self.width(), self.height() - self.fontMetrics().height())
        size = QSizeF(self.image.size()).scaled(room, Qt.AspectRatioMode.KeepAspectRatio)
        spare = (room - size) / 2
        return QRectF(QPointF(spare.width(), spare.height()), size)
