"""The sweep's heat map."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyqtgraph
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QWidget

from sam3d.common.arrays import Array
from sam3d_viewer.widgets.basics import column
from sam3d_viewer.widgets.plots import AXIS_COLOR, plot

Place = tuple[int, int]
"""A row, from the bottom, and a column."""

_PICTURE_ROOM = QSizeF(170, 140)  # smaller, and instances cannot be told apart
_KEY_PX = 9
_MARK_COLOR = QColor(226, 60, 90)
_RAMP = pyqtgraph.ColorMap(None, [(40, 48, 96), (50, 112, 160), (104, 184, 180), (218, 238, 206)])
_MOVES = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Up: (1, 0),
    Qt.Key.Key_Down: (-1, 0),
}


class HeatMap(QWidget):
    """A grid of coloured cells, each with a number and, given the room, a picture.

    pyqtgraph draws the colours and axes. This widget paints over them, and takes the pointer and
    the arrow keys.
    """

    chosen = Signal(int, int)
    hovered = Signal(object)
    """A `Place`, or None."""
    resized = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.plot = plot(height=50)
        self.plot.getAxis("left").setStyle(tickLength=0, tickTextOffset=_KEY_PX + 3)
        self.plot.getAxis("bottom").setStyle(tickLength=0)
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setPen(QPen(Qt.PenStyle.NoPen))
        self.image = pyqtgraph.ImageItem(axisOrder="row-major")
        self.plot.addItem(self.image)
        self.plot.getViewBox().sigResized.connect(self._on_laid_out)
        self.setLayout(column(self.plot))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.plot.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._overlay = _Overlay(self)
        self.texts: dict[Place, str] = {}
        self.pictures: Mapping[Place, QImage] = {}
        self.current: Place | None = None
        self.pointed: Place | None = None
        self._colors: Array = np.zeros((0, 0, 4), np.uint8)
        self._row_colors: Sequence[QColor] = ()
        self._columns: Sequence[str] = ()

    @property
    def has_room_for_pictures(self) -> bool:
        cell = self.area((0, 0))
        return cell.width() >= _PICTURE_ROOM.width() and cell.height() >= _PICTURE_ROOM.height()

    def set_axes(self, columns: Sequence[str], rows: Sequence[str], keys: Sequence[QColor]) -> None:
        """`keys` are the rows' colours in other plots."""
        self._columns, self._row_colors = columns, keys
        self.plot.getAxis("left").setTicks([[(i + 0.5, text) for i, text in enumerate(rows)]])
        widest = max(map(self.fontMetrics().horizontalAdvance, rows))
        self.plot.getAxis("left").setWidth(widest + _KEY_PX + 3)
        self.plot.setRange(xRange=(0, len(columns)), yRange=(0, len(rows)), padding=0)
        self._on_laid_out()

    def show_values(self, levels: Array, texts: dict[Place, str], current: Place | None) -> None:
        """`levels` is rows × columns, from 0 to 1, with NaN where there is no value yet."""
        colors = _RAMP.map(np.nan_to_num(levels), "byte")
        colors[np.isnan(levels)] = (*AXIS_COLOR.toTuple()[:3], 40)  # type: ignore[index]
        self._colors, self.texts, self.current = colors, texts, current
        self.image.setImage(colors, levels=(0, 255))
        self._overlay.update()

    def show_pictures(self, pictures: Mapping[Place, QImage]) -> None:
        self.pictures = pictures
        self._overlay.update()

    def area(self, place: Place) -> QRectF:
        whole = self._whole()
        width = whole.width() / max(len(self._columns), 1)
        height = whole.height() / max(len(self._row_colors), 1)
        corner = whole.bottomLeft() + QPointF(place[1] * width, -(place[0] + 1) * height)
        return QRectF(corner, QSizeF(width, height))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._overlay.resize(self.size())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._place_at(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        place = self._place_at(event.position())
        if place and event.button() == Qt.MouseButton.LeftButton:
            self.chosen.emit(*place)

    def event(self, event: QEvent) -> bool:
        is_override = event.type() == QEvent.Type.ShortcutOverride
        if is_override and isinstance(event, QKeyEvent) and event.key() in _MOVES:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in _MOVES or not self._colors.size:
            super().keyPressEvent(event)
            return
        place = np.add(self.current, _MOVES[Qt.Key(event.key())]) if self.current else (0, 0)
        self.chosen.emit(*np.clip(place, 0, np.subtract(self._colors.shape[:2], 1)).tolist())

    def paint_cells(self, painter: QPainter) -> None:
        font, roomy = self.font(), self.has_room_for_pictures
        if self.area((0, 0)).width() < 1.3 * self.fontMetrics().horizontalAdvance("00.0%"):
            font.setPointSizeF(font.pointSizeF() * 0.85)
        painter.setFont(font)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for row, column_ in np.ndindex(self._colors.shape[:2]):
            self._paint_cell(painter, (row, column_), roomy)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for row, color in enumerate(self._row_colors):
            first = self.area((row, 0))
            painter.setBrush(color)
            painter.drawEllipse(QPointF(first.left() - _KEY_PX / 2 - 1, first.center().y()), 3, 3)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if self.pointed:
            painter.setPen(QPen(self.palette().text().color(), 1))
            painter.drawRect(self.area(self.pointed).adjusted(1, 1, -1, -1))
        if self.current:
            painter.setPen(QPen(_MARK_COLOR, 2.5))
            painter.drawRect(self.area(self.current).adjusted(1, 1, -1, -1))

    def _paint_cell(self, painter: QPainter, place: Place, roomy: bool) -> None:
        area, metrics = self.area(place), painter.fontMetrics()
        strip = QRectF(area)
        if roomy and (picture := self.pictures.get(place)):
            strip.setBottom(area.top() + metrics.height() + 4)
            below = QRectF(strip.bottomLeft(), area.bottomRight())
            # A narrow cell gives up the picture's sides, down to a square.
            aspect, whole = below.width() / below.height(), picture.size()
            width = round(np.clip(aspect * whole.height(), whole.height(), whole.width()))
            picture = picture.copy((whole.width() - width) // 2, 0, width, whole.height())
            size = QSizeF(picture.size()).scaled(below.size(), Qt.AspectRatioMode.KeepAspectRatio)
            target = QRectF(QPointF(), size)
            target.moveCenter(below.center())
            painter.fillRect(below, self.palette().base())
            pixels = (size * self.devicePixelRatioF()).toSize()
            smooth = Qt.TransformationMode.SmoothTransformation
            painter.drawImage(target, picture.scaled(pixels, mode=smooth))
        painter.setPen(self.palette().window().color())
        painter.drawRect(area)
        text = self.texts.get(place, "")
        if metrics.horizontalAdvance(text) > strip.width() - 2:
            text = text.removesuffix("%")
        if metrics.horizontalAdvance(text) < strip.width() and metrics.ascent() <= strip.height():
            is_light = self._colors[place][:3] @ (0.3, 0.59, 0.11) > 140
            painter.setPen(QColor("black" if is_light else "white"))
            painter.drawText(strip, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)

    def _whole(self) -> QRectF:
        box = self.plot.getViewBox()
        return QRectF(box.mapRectToScene(box.rect()))

    def _place_at(self, position: QPointF) -> Place | None:
        whole, (rows, columns) = self._whole(), self._colors.shape[:2]
        row = (whole.bottom() - position.y()) / max(whole.height(), 1) * rows
        across = (position.x() - whole.left()) / max(whole.width(), 1) * columns
        return (int(row), int(across)) if 0 <= row < rows and 0 <= across < columns else None

    def _point_at(self, place: Place | None) -> None:
        if place != self.pointed:
            self.pointed = place
            self._overlay.update()
            self.hovered.emit(place)

    def _on_laid_out(self) -> None:
        """Columns are named as often as their names fit."""
        widest = max(map(self.fontMetrics().horizontalAdvance, self._columns), default=0)
        step = int(widest / max(self.area((0, 0)).width(), 1)) + 1
        ticks = [(place + 0.5, text) for place, text in enumerate(self._columns)]
        self.plot.getAxis("bottom").setTicks([ticks[::step]])
        self.resized.emit()


class _Overlay(QWidget):
    def __init__(self, heat_map: HeatMap) -> None:
        super().__init__(heat_map)
        self._heat_map = heat_map
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._heat_map.paint_cells(painter)
