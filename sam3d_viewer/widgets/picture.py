"""Showing an image array in a widget."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from sam3d.common.arrays import Colors

_ZOOM_PER_NOTCH, _MOST_ZOOM = 1.25, 16


def to_image(picture: Colors) -> QImage:
    """A copy of an H×W×3 or H×W×4 uint8 array. Any thread may call it."""
    rows = np.ascontiguousarray(picture)
    layout = QImage.Format.Format_RGBA8888 if rows.shape[2] == 4 else QImage.Format.Format_RGB888
    return QImage(rows.data, rows.shape[1], rows.shape[0], rows.strides[0], layout).copy()


class PictureView(QWidget):
    """An image with a caption, scaled to fit. It reports which pixel was clicked."""

    clicked = Signal(int, int)
    """x and y in the image's pixels."""
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.image, self.caption = QImage(), ""
        self.setMinimumSize(80, 70)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def show_image(self, image: QImage, caption: str) -> None:
        self.image, self.caption = image, caption
        self.update()
        self.changed.emit()

    def size_within(self, width: float, height: float) -> QSizeF:
        """The size at which a widget of this size would show the image."""
        room = QSizeF(width, max(height - self.fontMetrics().height(), 0))
        return QSizeF(self.image.size()).scaled(room, Qt.AspectRatioMode.KeepAspectRatio)

    def image_area(self) -> QRectF:
        """Where the image is drawn."""
        size = self.size_within(self.width(), self.height())
        spare = (QSizeF(self.width(), self.height() - self.fontMetrics().height()) - size) / 2
        return QRectF(QPointF(spare.width(), spare.height()), size)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        area, metrics = self.image_area(), self.fontMetrics()
        bottom = min(area.bottom(), self.height() - metrics.height())
        with QPainter(self) as painter:
            painter.setPen(self.palette().placeholderText().color())
            text = metrics.elidedText(self.caption, Qt.TextElideMode.ElideMiddle, self.width())
            line = QRectF(0, bottom, self.width(), metrics.height())
            painter.drawText(line, Qt.AlignmentFlag.AlignCenter, text)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setClipRect(QRectF(0, 0, self.width(), bottom))
            painter.drawImage(area, self.image)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.image.isNull() and (area := self.image_area()).contains(event.position()):
            pixel = (event.position() - area.topLeft()) * self.image.width() / area.width()
            x, y = min(pixel.x(), self.image.width() - 1), min(pixel.y(), self.image.height() - 1)
            self.clicked.emit(int(x), int(y))


class ZoomView(PictureView):
    """A `PictureView` that the wheel zooms and a drag pans."""

    def __init__(self) -> None:
        super().__init__()
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self._zoom, self._shift, self._pointer = 1.0, QPointF(), QPointF()

    def show_image(self, image: QImage, caption: str) -> None:
        if caption != self.caption:
            self._zoom, self._shift = 1.0, QPointF()
        super().show_image(image, caption)

    def wheelEvent(self, event: QWheelEvent) -> None:
        zoom = self._zoom * _ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120)
        zoom = min(max(zoom, 1), _MOST_ZOOM)
        pointer = event.position() - super().image_area().center()
        shift, self._zoom = pointer + (self._shift - pointer) * (zoom / self._zoom), zoom
        self._pan_to(shift)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pan_to(self._shift + event.position() - self._pointer)
        self._pointer = event.position()

    def _pan_to(self, shift: QPointF) -> None:
        """Never so far that the image leaves the place that it fills when it is not zoomed."""
        most = super().image_area().size() * ((self._zoom - 1) / 2)
        self._shift = QPointF(
            min(max(shift.x(), -most.width()), most.width()),
            min(max(shift.y(), -most.height()), most.height()),
        )
        self.update()

    def image_area(self) -> QRectF:
        fitted = super().image_area()
        area = QRectF(QPointF(), fitted.size() * self._zoom)
        area.moveCenter(fitted.center() + self._shift)
        return area
