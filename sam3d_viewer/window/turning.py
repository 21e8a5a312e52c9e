"""Turning the 3D view's camera to the node, the decision or the masks that the user chooses."""

from functools import partial

from PySide6.QtCore import QObject

from sam3d_viewer.state.document import Document
from sam3d_viewer.state.panes.merge_views import TWO_PANE_STEPS
from sam3d_viewer.state.panes.selected import Sight, sight_of
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.widget.canvas import Canvas


class CameraTurner(QObject):
    """Answers `Document.turn_requested`.

    Back at the whole scene, the camera returns to where it was, unless the user has moved it since.
    """

    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._document, self._canvas = document, canvas
        self._worker = document.workers.new(quiet=True)
        self._before = self._turned = Camera()
        document.turn_requested.connect(self._on_requested)
        document.selection.step_changed.connect(self._on_step_changed)
        document.view_requested.connect(self._forget)
        document.scan.opened.connect(self._forget)

    def _on_requested(self) -> None:
        if snapshot := self._document.snapshot:
            is_split = snapshot.merge_site and snapshot.selection.step in TWO_PANE_STEPS
            panes = 2 if is_split else 1
            if snapshot.selection.true_instance is not None:
                panes = 3 if snapshot.comparison else 2
            turn = partial(self._turn, panes)
            self._worker.submit(lambda _: sight_of(snapshot), turn)

    def _on_step_changed(self) -> None:
        """Some steps show two panes, which are narrower."""
        if self._canvas.camera == self._turned:
            self._on_requested()

    def _turn(self, panes: int, sight: Sight | None) -> None:
        canvas = self._canvas
        is_untouched = canvas.camera == self._turned
        if sight:
            self._before = self._before if is_untouched else canvas.camera
            up = self._document.display.current.style.up
            aspect = canvas.width() / panes / max(canvas.height(), 1)
            self._turned = sight.camera(canvas.camera, up, aspect)
            canvas.set_camera(self._turned)
        elif is_untouched:
            canvas.set_camera(self._before)

    def _forget(self) -> None:
        self._worker.drop()
        self._turned = self._before = Camera()
