"""Titles, markers' texts and hints, painted over the panes. They are never read as rich text."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Pane

_MARGIN = 8
_PADDING = 6


def text_color(background: QColor) -> QColor:
    return QColor(35, 38, 44) if background.lightness() > 127 else QColor(228, 231, 236)


def paint_pane_text(
    painter: QPainter, area: QRectF, pane: Pane, camera: Camera, background: QColor
) -> None:
    taken: list[QRectF] = []
    if pane.title:
        taken.append(_paint_tag(painter, area, area.topLeft(), pane.title, background, taken))
    for marker in pane.markers:
        x, y, _ = camera.project(marker.position, area.width(), area.height())
        if marker.text and 0 <= x <= area.width() and 0 <= y <= area.height():
            corner = area.topLeft() + QPointF(x + 9, y - painter.fontMetrics().height() - 9)
            taken.append(_paint_tag(painter, area, corner, marker.text, background, taken))


def paint_hint(painter: QPainter, area: QRectF, text: str, background: QColor) -> None:
    color = text_color(background)
    color.setAlpha(170)
    painter.setPen(color)
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(area.adjusted(40, 20, -40, -20), flags, text)


def _paint_tag(
    painter: QPainter,
    area: QRectF,
    corner: QPointF,
    text: str,
    background: QColor,
    taken: list[QRectF],
) -> QRectF:
    """One line on a rounded background, kept inside `area` and below any tag in its way."""
    metrics, room = (
        QFontMetricsF(painter.font()),
        area.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN),
    )
    line = " ".join(text.split())
    line = metrics.elidedText(line, Qt.TextElideMode.ElideRight, room.width() - 2 * _PADDING)
    plate = QRectF(0, 0, metrics.horizontalAdvance(line) + 2 * _PADDING, metrics.height() + 5)
    plate.moveLeft(max(room.left(), min(corner.x(), room.right() - plate.width())))
    plate.moveTop(max(room.top(), corner.y()))
    for other in sorted(taken, key=QRectF.top):
        if plate.intersects(other):
            plate.moveTop(other.bottom() + 2)
    fill = QColor(background)
    fill.setAlpha(215)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawRoundedRect(plate, 4, 4)
    painter.setPen(text_color(background))
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, line)
    return plate
