"""Pictures of a sweep's cells from the view's camera, drawn one at a time."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from sam3d.params import Params
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.sweeping import Sweep
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.widget.canvas import Canvas

SIZE = 300, 212
_MOST_KEPT = 130
_DEBOUNCE_MS = 300


class Thumbnails(QObject):
    """Pictures of a sweep's cells. After the camera moves, each stays until it is redrawn."""

    drawn = Signal()

    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__(document)
        self._document, self._canvas = document, canvas
        self._worker = document.workers.new(quiet=True)
        self.images: dict[Params, QImage] = {}
        self._sweep: Sweep | None = None
        self._wanted: Sequence[Params] = ()
        self._fresh: set[Params] = set()
        self._job: object = None
        self._debounce = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce.timeout.connect(self._draw_next)
        canvas.camera_changed.connect(self._on_look_changed)
        document.display.style_changed.connect(self._on_look_changed)
        document.display.swatches_changed.connect(self._on_look_changed)

    @property
    def is_current(self) -> bool:
        return self._fresh.issuperset(self._wanted)

    def want(self, sweep: Sweep | None, cells: Sequence[Params]) -> None:
        """Draw these cells, most urgent first, in place of any requested before."""
        if sweep is not self._sweep:
            self._sweep, self.images = sweep, {}
            self._forget()
        self._wanted = cells[:_MOST_KEPT]
        self._draw_next()

    def _on_look_changed(self) -> None:
        self._forget()
        self._debounce.start()

    def _forget(self) -> None:
        self._worker.drop()
        self._fresh, self._job = set(), None

    def _draw_next(self) -> None:
        sweep, swatches = self._sweep, self._document.display.current.swatches
        params = next((cell for cell in self._wanted if cell not in self._fresh), None)
        if not sweep or not params or self._job or self._debounce.isActive():
            return
        job = self._job = object()

        def draw(pane: Pane) -> None:
            self._canvas.thumbnail(pane, *SIZE, lambda image: self._on_drawn(job, params, image))

        self._worker.submit(lambda progress: sweep.pane(params, swatches, progress), draw)

    def _on_drawn(self, job: object, params: Params, image: QImage) -> None:
        if job is not self._job:
            return
        self._job, self.images[params] = None, image
        self._fresh.add(params)
        if len(self.images) > _MOST_KEPT:
            spare = next((cell for cell in self.images if cell not in self._wanted), params)
            del self.images[spare]
            self._fresh.discard(spare)
        self.drawn.emit()
        self._draw_next()
