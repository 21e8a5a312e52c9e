"""What the pointer does in Edit mode, the same over the 3D view and over a photo."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QWidget

from sam3d.common.arrays import NO_MATCH, UNLABELLED
from sam3d_viewer.state.editing import commands, selecting
from sam3d_viewer.state.editing.draft import Aim, EditState, EditStep
from sam3d_viewer.state.editing.model import EditingModel
from sam3d_viewer.state.editing.pictures import SELECTED
from sam3d_viewer.state.editing.strokes import Stroke

Locate = Callable[[EditState], int]
"""Gives the vertex under the pointer, or NO_MATCH. It runs off the GUI thread."""

_Key = Qt.KeyboardModifier
_NOTCH = 120
_BRUSH_PER_NOTCH, _BRUSH_LIMITS_PX = 1.2, (2, 200)
_REMOVED = (40, 40, 48)


class EditPointer(QWidget):
    """A clear sheet over a picture. It takes strokes and Ctrl+wheel, and draws the stroke in hand.

    The picture's own widget finds what was clicked, and passes that to `click` or `ask_for_menu`.
    """

    stroked = Signal(object)
    """A finished `Stroke`."""

    def __init__(self, editing: EditingModel, over: QWidget, area: Callable[[], QRectF]) -> None:
        """`area` tells where the picture lies in `over`."""
        super().__init__(over)
        self._editing, self._over, self._area = editing, over, area
        self._path: list[QPointF] = []
        self._hover: QPointF | None = None
        self._removes, self._turned = False, 0
        self._cursor = over.cursor()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        over.installEventFilter(self)
        editing.mode_changed.connect(self._on_tools_changed)
        editing.tools_changed.connect(self._on_tools_changed)

    @property
    def draws(self) -> bool:
        """Whether a left drag is a stroke."""
        tools = self._editing.tools
        return self._editing.is_on and tools.tool != "click" and not tools.wants_target

    def click(self, locate: Locate, keys: Qt.KeyboardModifier, aim: Aim = "") -> None:
        is_target = self._editing.tools.wants_target
        self._editing.set_tools(wants_target=False)
        self._editing.run(_clicked, locate, keys, is_target, aim)

    def ask_for_menu(self, locate: Locate) -> None:
        self._editing.run(_right_clicked, locate)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(self._over.size())
        elif event.type() == QEvent.Type.Leave and self._hover:
            self._hover = None
            self.update()
        elif isinstance(event, QWheelEvent) and self._editing.is_on:
            return self._on_wheel(event)
        elif isinstance(event, QMouseEvent) and self.draws:
            return self._on_mouse(event)
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.draws:
            return
        tools, rgb = self._editing.tools, _REMOVED if self._removes else SELECTED
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._path and tools.tool == "lasso":
                painter.setPen(QPen(QColor(*rgb), 1.5))
                painter.setBrush(QColor(*rgb, 50))
                painter.drawPolygon(self._path)
            elif self._path:
                pen = QPen(QColor(*rgb, 120), 2 * tools.brush_px)
                pen.setCapStyle(Qt.PenCapStyle.RoundCap)
                pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
                painter.setPen(pen)
                painter.drawPolyline([self._path[0] + QPointF(0.1, 0), *self._path])
            if self._hover and tools.tool == "brush":
                for color, width in ("white", 3), ("black", 1):
                    painter.setPen(QPen(QColor(color), width))
                    painter.drawEllipse(self._hover, tools.brush_px, tools.brush_px)

    def _on_wheel(self, event: QWheelEvent) -> bool:
        if not event.modifiers() & _Key.ControlModifier:
            return False
        editing, self._turned = self._editing, self._turned + event.angleDelta().y()
        notches = int(self._turned / _NOTCH)  # a touchpad turns by parts of one
        self._turned -= notches * _NOTCH
        if editing.tools.tool == "brush":
            radius = editing.tools.brush_px * _BRUSH_PER_NOTCH**notches
            editing.set_tools(brush_px=float(np.clip(radius, *_BRUSH_LIMITS_PX)))
        elif notches:
            editing.run(selecting.resize, notches)
        return True

    def _on_mouse(self, event: QMouseEvent) -> bool:
        kind, is_left = event.type(), event.button() == Qt.MouseButton.LeftButton
        self._hover = event.position()
        self.update()
        if kind == QEvent.Type.MouseButtonRelease:
            if not (is_left and self._path):
                return False
            self._finish()
        elif kind == QEvent.Type.MouseMove:
            if not self._path:
                return False
            self._path.append(event.position())
        elif is_left and not event.modifiers() & _Key.ShiftModifier:
            self._path = [event.position()]
            self._removes = bool(event.modifiers() & _Key.ControlModifier)
        else:
            return False
        return True

    def _finish(self) -> None:
        path, self._path, area, tools = self._path, [], self._area(), self._editing.tools
        if area.isEmpty():
            return
        places = np.array([(point.x() - area.left(), point.y() - area.top()) for point in path])
        radius = tools.brush_px / area.height() if tools.tool == "brush" else None
        self.stroked.emit(Stroke(places / (area.width(), area.height()), radius, self._removes))

    def _on_tools_changed(self) -> None:
        self._path = self._path if self.draws else []
        self._over.setMouseTracking(self.draws)
        if self._editing.tools.wants_target:
            self._over.setCursor(Qt.CursorShape.PointingHandCursor)
        else:
            self._over.setCursor(Qt.CursorShape.CrossCursor if self.draws else self._cursor)
        self.update()


def _clicked(
    state: EditState, locate: Locate, keys: Qt.KeyboardModifier, is_target: bool, aim: Aim
) -> EditStep:
    if (vertex := locate(state)) == NO_MATCH:
        is_plain = not (is_target or keys & (_Key.ShiftModifier | _Key.ControlModifier))
        return selecting.clear(state) if is_plain else selecting.keep(state)
    if is_target:
        return commands.add_to(state, int(state.result.labels[vertex]))
    if keys & _Key.ControlModifier:
        return selecting.exclude_click(state, vertex)
    if keys & _Key.ShiftModifier:
        return selecting.add_click(state, vertex)
    return selecting.click(state, vertex, aim)


def _right_clicked(state: EditState, locate: Locate) -> EditStep:
    """With no selection, the menu is about the instance under the pointer."""
    vertex, draft = locate(state), state.draft
    label = UNLABELLED if vertex == NO_MATCH else int(state.result.labels[vertex])
    if label != UNLABELLED and not draft.size:
        draft = selecting.of_instances(state.result, [label])
    return EditStep(draft, menu_over=label)
