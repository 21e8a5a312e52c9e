"""A picture of the demo's room, which fills the 3D view while a first start gets that ready."""

from PySide6.QtCore import QEvent, QObject, QRect, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QWidget

from sam3d.common.storage import resource
from sam3d.demo import demo_is_ready
from sam3d_viewer.state.document import Document
from sam3d_viewer.viewport.widget.canvas import Canvas

_USUAL_START_MS = 2500
_MARGIN = 24
_CAPTION = (
    "A picture of the demo's room. The 3D view takes its place once the room is generated and the "
    "kernels are compiled, which is done only once."
)


class DemoPicture(QWidget):
    """Covers the canvas from the request for the demo until the canvas draws, or that fails."""

    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._picture = QPixmap(resource("demo_room.png"))
        canvas.installEventFilter(self)
        canvas.frame_shown.connect(self.deleteLater)
        document.scan.opening_changed.connect(self.deleteLater)
        self._watch = QTimer(self, interval=250)
        self._watch.timeout.connect(lambda: self.deleteLater() if canvas.failure else None)
        self._watch.start()
        self.setGeometry(canvas.rect())
        self.setVisible(not demo_is_ready())
        QTimer.singleShot(_USUAL_START_MS, self, self.show)  # An update compiles the kernels again.

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.setGeometry(watched.rect())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.rect().adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        above = area.adjusted(0, 0, 0, -3 * self.fontMetrics().height())
        size = self._picture.size().scaled(above.size(), Qt.AspectRatioMode.KeepAspectRatio)
        place = QRect(above.topLeft(), size)
        place.moveCenter(above.center())
        flags = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(place, self._picture)
            painter.setPen(self.palette().text().color())
            painter.drawText(area, flags | Qt.TextFlag.TextWordWrap, _CAPTION)
