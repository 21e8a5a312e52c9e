"""The 3D view's pointer controls and automatic framing. It takes no keys."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QNativeGestureEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from sam3d.common.arrays import Array, Points
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.framing import sample, shown_points
from sam3d_viewer.viewport.process.launch import RendererProcess
from sam3d_viewer.viewport.process.messages import Pick
from sam3d_viewer.viewport.style import Style
from sam3d_viewer.viewport.widget.pane_display import PaneDisplay

_ORBIT_DEG_PER_PIXEL = 0.35
_ZOOM_PER_NOTCH = 1.2
_FLY_FILL = 0.55
"""The share of the picture that the target of `fly_to` fills, so that its surroundings show."""


class Canvas(PaneDisplay):
    """The 3D view: panes side by side under one camera, which the pointer moves.

    Left drag orbits; right, middle or shift-left drag pans; the wheel zooms to the pointer.

    The first panes are fitted unless a camera was set. A fitted view follows the size of the panes
    until the camera is next moved.
    """

    picked = Signal(int, int, int, object)
    """Pane, layer, point and modifier keys of a click. Layer and point are -1 on background."""
    right_clicked = Signal(int, int, int)
    """Pane, layer and point."""

    def __init__(self, parent: QWidget | None = None, renderer: RendererProcess | None = None):
        super().__init__(parent, renderer)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.shift_orbits = False
        """For while a plain left drag is taken by a tool."""
        self._placed = False
        self._framing: Callable[[float], Camera] | None = None
        self._pointer: QPointF | None = None
        self._dragged = False

    def set_panes(self, panes: Sequence[Pane]) -> None:
        count_changed = len(panes) != len(self._panes)
        super().set_panes(panes)
        if not self._placed:
            self.fit()
        elif count_changed and panes:
            self._reframe()

    def set_style(self, style: Style) -> None:
        turned = style.up != self._style.up
        super().set_style(style)
        if turned:
            self._reframe()

    def set_camera(self, camera: Camera) -> None:
        self._set_user_camera(camera, moving=False)

    def fit(self, points: Points | None = None, normals: Array | None = None) -> None:
        """An upright three-quarter view of N×3 `points`, or of all that is shown: `Camera.fit`."""
        self._frame(partial(Camera.fit, normals=normals), points)

    def top_view(self) -> None:
        self._frame(Camera.top_view, None)

    def fly_to(self, points: Points) -> None:
        """Frame N×3 `points`, keeping the direction of view."""
        area = self.pane_area(0)
        self.set_camera(self._camera.frame(points, area.width() / area.height(), _FLY_FILL))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._reframe()
        super().resizeEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() == event.button():
            self._pointer, self._dragged = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pointer is None or not event.buttons():
            return
        step = event.position() - self._pointer
        if not self._dragged and step.manhattanLength() < QApplication.startDragDistance() / 2:
            return
        self._pointer, self._dragged = event.position(), True
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.buttons() == Qt.MouseButton.LeftButton and (self.shift_orbits or not shifted):
            step *= _ORBIT_DEG_PER_PIXEL
            self._set_user_camera(self._camera.orbit(-step.x(), step.y(), self._style.up))
        else:
            self._set_user_camera(self._camera.pan(step.x(), step.y(), self.height()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.buttons() or self._pointer is None:
            return
        self._pointer = None
        if self._dragged:
            self._submit()
            self._scheduler.camera_stopped()
        elif event.button() == Qt.MouseButton.LeftButton:
            modifiers = event.modifiers()
            self._pick(event.position(), lambda *hit: self.picked.emit(*hit, modifiers))
        elif event.button() == Qt.MouseButton.RightButton:
            self._pick(event.position(), self.right_clicked.emit)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        def pivot(pane: int, layer: int, point: int) -> None:
            if point >= 0:
                target = self._panes[pane].layers[layer].geometry.points[point]
                self.set_camera(self._camera.pivot_on(target))

        if event.button() == Qt.MouseButton.LeftButton:
            self._pointer = None
            self._pick(event.position(), pivot)
        else:
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom(event.position(), _ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120))

    def event(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self._zoom(event.position(), math.exp(event.value()))
            return True
        return super().event(event)

    def _set_user_camera(self, camera: Camera, moving: bool = True) -> None:
        self._placed, self._framing = True, None
        self._move_camera(camera, moving)

    def _frame(self, method: Callable[..., Camera], points: Points | None) -> None:
        chosen = shown_points(self._panes) if points is None else sample(points)
        if len(chosen):
            self._placed = True
            self._framing = lambda aspect: method(self._camera, chosen, self._style.up, aspect)
            self._reframe()

    def _reframe(self) -> None:
        if self._framing:
            area = self.pane_area(0)
            self._move_camera(self._framing(area.width() / area.height()))

    def _locate(self, position: QPointF) -> tuple[int, float, float]:
        """The pane at `position`, and the place in it as shares of its width and height."""
        count = max(1, len(self._panes))
        index = min(count - 1, max(0, int(position.x() * count / self.width())))
        area = self.pane_area(index)
        return index, (position.x() - area.left()) / area.width(), position.y() / area.height()

    def _zoom(self, position: QPointF, factor: float) -> None:
        index, x, y = self._locate(position)
        camera, area = self._camera, self.pane_area(index)
        width, height = area.width(), area.height()
        if (
            self._rendered
            and self._rendered.scene is self._scene
            and not (self._queued or camera.orthographic)
        ):
            # With the pivot at the surface's depth, zooming neither stalls nor passes through.
            depths = self._rendered.drawn.depths[index]
            row, column = (np.clip((y, x), 0, 0.999) * depths.shape).astype(int)
            if np.isfinite(depth_m := float(depths[row, column])):
                camera = replace(camera, pivot=camera.unproject(0.5, 0.5, 1, 1, depth_m))
        self._set_user_camera(
            camera.zoom(factor, camera.unproject(x * width, y * height, width, height))
        )

    def _pick(self, position: QPointF, callback: Callable[[int, int, int], None]) -> None:
        self._submit()
        scene = self._scene
        if scene is None:
            return
        index, x, y = self._locate(position)

        def answer(hit: tuple[int, int]) -> None:
            if scene.panes is self._panes:
                callback(index, *hit)
            else:
                self._pick(position, callback)

        self._scheduler.ask(Pick(scene, index, int(x * scene.width), int(y * scene.height)), answer)
