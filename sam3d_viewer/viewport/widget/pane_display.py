"""The display half of the 3D view. `Canvas` adds the pointer and the framing."""

import math
from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from sam3d.common.arrays import Array
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.process.backend_choice import BACKENDS
from sam3d_viewer.viewport.process.launch import MOST_PIXELS, RendererProcess
from sam3d_viewer.viewport.process.messages import Detail, ReadDepth, RenderImage, RenderScene
from sam3d_viewer.viewport.style import Style
from sam3d_viewer.viewport.widget.overlay_text import paint_hint, paint_pane_text, text_color
from sam3d_viewer.viewport.widget.render_scheduler import RenderedView, RenderScheduler

_WAITING = "Preparing the 3D view…\nThis takes longer the first time, while it is compiled."


class PaneDisplay(QWidget):
    """A widget that requests pictures of its panes, and paints the latest ones side by side."""

    camera_changed = Signal()
    frame_shown = Signal()
    """A picture has arrived, at any level of detail."""
    message = Signal(str)
    _posted = Signal(object)

    def __init__(self, parent: QWidget | None = None, renderer: RendererProcess | None = None):
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(160, 120)
        self._panes: tuple[Pane, ...] = ()
        self._camera, self._style, self._hint = Camera(), Style(), ""
        self._scene: RenderScene | None = None
        self._rendered: RenderedView | None = None
        self._failure, self._queued, self._moving = "", False, False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        scheduler = RenderScheduler(
            renderer, self._posted.emit, self._on_rendered, self._on_failure, self._on_message
        )
        self._scheduler = scheduler
        self.destroyed.connect(lambda: scheduler.close())

    @property
    def panes(self) -> tuple[Pane, ...]:
        return self._panes

    @property
    def camera(self) -> Camera:
        return self._camera

    @property
    def view_style(self) -> Style:
        return self._style

    @property
    def is_current(self) -> bool:
        """Whether the newest request is on screen, if only as a draft."""
        if self._queued:
            return False
        return self._scene is None or (
            self._rendered is not None and self._rendered.scene is self._scene
        )

    @property
    def is_idle(self) -> bool:
        """Whether the newest request is on screen at full detail."""
        return self.is_current and (
            self._rendered is None or self._rendered.drawn.detail is Detail.FINAL
        )

    @property
    def failure(self) -> str:
        """Why the newest request cannot be drawn, if so. The view then never becomes idle."""
        return self._failure

    def set_panes(self, panes: Sequence[Pane]) -> None:
        self._panes = tuple(panes)
        self._redraw()

    def set_style(self, style: Style) -> None:
        if style != self._style:
            self._style = style
            self._redraw()

    def set_hint(self, text: str) -> None:
        """Shown while there are no panes."""
        self._hint = text
        self.update()

    def set_backend(self, choice: str) -> None:
        if choice not in ("auto", *BACKENDS):
            raise ValueError(f"there is no back end called {choice!r}")
        self._scheduler.set_backend(choice)
        self._redraw()

    def thumbnail(
        self, pane: Pane, width: int, height: int, callback: Callable[[QImage], None]
    ) -> None:
        """Draw `pane` from the present camera when nothing else waits. Sizes are in pixels."""
        scene = RenderScene((pane,), self._camera, self._style, width, height)
        self._scheduler.ask(RenderImage(scene), lambda picture: callback(_image(picture).copy()))

    def read_depth(self, callback: Callable[[RenderScene, Array], None]) -> None:
        """Give the first pane's H×W depth in metres, with the scene that it is of."""
        self._submit()
        if scene := self._scene:
            self._scheduler.ask(ReadDepth(scene), lambda depth_m: callback(scene, depth_m))

    def shutdown(self) -> None:
        """End the renderer's process. Nothing more is drawn."""
        self._scheduler.close()

    def pane_area(self, index: int) -> QRectF:
        """In the widget's coordinates, on whole device pixels."""
        ratio = self.devicePixelRatioF()
        count, gap = max(1, len(self._panes)), math.ceil(ratio)
        width = max(1, math.ceil((self.width() * ratio - gap * (count - 1)) / count))
        height = max(1, math.ceil(self.height() * ratio))
        return QRectF(index * (width + gap) / ratio, 0, width / ratio, height / ratio)

    def sizeHint(self) -> QSize:
        return QSize(800, 600)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self._redraw()
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw(moving=self._rendered is not None)

    def paintEvent(self, event: QPaintEvent) -> None:
        chosen = self._style.background
        background = QColor(*chosen) if chosen else self.palette().base().color()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), background)
            if self._rendered is None:
                text = self._failure or (_WAITING if self._panes else self._hint)
                paint_hint(painter, QRectF(self.rect()), text, background)
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            scene, rule = self._rendered.scene, text_color(background)
            rule.setAlpha(45)
            for index, pane in enumerate(scene.panes[: len(self._panes)]):
                area = self.pane_area(index)
                painter.setClipRect(area)
                # While the size changes, the last picture keeps its proportions.
                target = QRectF(0, 0, area.height() * scene.width / scene.height, area.height())
                target.moveCenter(area.center())
                painter.drawImage(target, _image(self._rendered.pictures[index], scene.style))
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                paint_pane_text(painter, area, pane, scene.camera, background)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
                painter.setClipping(False)
                painter.fillRect(QRectF(area.right(), 0, 1, area.height()), rule)

    def _move_camera(self, camera: Camera, moving: bool = False) -> None:
        if camera != self._camera:
            self._camera = camera
            self._redraw(moving)
            self.camera_changed.emit()

    def _redraw(self, moving: bool = False) -> None:
        """Changes made in one turn of the event loop become one request."""
        self._moving = moving
        if not self._queued:
            self._queued = True
            self._posted.emit(self._submit)

    def _submit(self) -> None:
        if not self._queued:
            return
        self._queued, self._scene, self._failure = False, None, ""
        if self._panes:
            size = self.pane_area(0).size() * self.devicePixelRatioF()
            pixels = (size.width() + 2) * (size.height() + 2) * len(self._panes)
            size *= min(1.0, math.sqrt(MOST_PIXELS / pixels))
            width, height = max(1, round(size.width())), max(1, round(size.height()))
            self._scene = RenderScene(self._panes, self._camera, self._style, width, height)
        else:
            self._rendered = None
        self._scheduler.show(self._scene, self._moving)
        if self._rendered is None:
            self.update()

    def _on_rendered(self, rendered: RenderedView) -> None:
        if self._scene is not None:
            self._rendered = rendered
            self.update()
            self.frame_shown.emit()

    def _on_failure(self, scene: RenderScene, text: str) -> None:
        if scene is self._scene:
            self._rendered, self._failure = None, text
            self.update()

    def _on_message(self, text: str) -> None:
        self.message.emit(text)

    def _call(self, function: Callable[[], None]) -> None:
        function()


def _image(picture: Array, style: Style | None = None) -> QImage:
    """A QImage that shares the memory of H×W×4 `picture`, which must outlive it."""
    opaque = style is not None and style.background is not None
    layout = QImage.Format.Format_RGBX8888 if opaque else QImage.Format.Format_RGBA8888
    return QImage(picture.data, picture.shape[1], picture.shape[0], picture.strides[0], layout)
