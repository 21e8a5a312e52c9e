"""A list whose rows show thumbnails of the masks that they name."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from sam3d.common.arrays import Colors
from sam3d.common.memo import Memo
from sam3d.explain.history import History
from sam3d.explain.photos import Photo
from sam3d.progress import Progress
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.panes.photos import draw_thumbnail
from sam3d_viewer.widgets.basics import wrap_items
from sam3d_viewer.widgets.picture import to_image

_SCALE, _GAP = 2, 2
"""Thumbnails are drawn at twice their size, and stand this many pixels apart."""
_KEPT_THUMBNAILS = 300


class PhotoList(QListWidget):
    """Rows of thumbnails and text. Only the rows in sight have their photos read."""

    chosen = Signal(int)
    """The user moved to a row, or clicked it."""

    def __init__(self, document: Document, lines: float = 3.6) -> None:
        """A thumbnail is as high as so many `lines` of text."""
        super().__init__()
        wrap_items(self)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.photos: list[Sequence[Photo]] = []
        self._side = int(lines * self.fontMetrics().height())
        self._history: History | None = None
        self._undrawn: set[int] = set()
        self._thumbnails: Memo[Colors] = Memo(_KEPT_THUMBNAILS)
        self._worker = document.workers.new(quiet=True)
        self.itemSelectionChanged.connect(self._on_moved)
        self.itemClicked.connect(lambda item: self.chosen.emit(self.row(item)))
        self.verticalScrollBar().valueChanged.connect(self._draw_rows_in_sight)
        document.scan.opened.connect(self._thumbnails.clear)

    def fill(self, history: History, rows: Sequence[tuple[str, Sequence[Photo]]]) -> None:
        self._worker.drop()
        self._history, self.photos = history, [photos for _, photos in rows]
        self._undrawn = set()
        across = max(map(len, self.photos), default=0)
        self.setIconSize(QSize(across * (self._side + _GAP), self._side))
        blank = QPixmap(self.iconSize())
        blank.fill(Qt.GlobalColor.transparent)
        with QSignalBlocker(self):
            self.clear()
            for text, photos in rows:
                QListWidgetItem(
                    QIcon(blank) if photos else QIcon(), history.masks.brief(text), self
                )
        self._undrawn = {row for row, photos in enumerate(self.photos) if photos}
        self._draw_rows_in_sight()

    def mark(self, row: int) -> None:
        """Highlight a row, or with -1 none, without emitting `chosen`."""
        with QSignalBlocker(self):
            self.setCurrentRow(row)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._draw_rows_in_sight()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._draw_rows_in_sight()

    def _on_moved(self) -> None:
        """Gaining the focus makes the first row current too, but selects nothing."""
        if (row := self.currentRow()) >= 0 and self.selectedItems():
            self.chosen.emit(row)

    def _draw_rows_in_sight(self) -> None:
        history, sight = self._history, self.viewport().rect()
        due = [
            row for row in self._undrawn if self.visualItemRect(self.item(row)).intersects(sight)
        ]
        if not (history and due and self.isVisible()):
            return
        wanted, width = {row: self.photos[row] for row in due}, self.iconSize().width()

        def work(progress: Progress) -> dict[int, QImage]:
            strips = {}
            for row, photos in wanted.items():
                progress("Drawing thumbnails", 0, 0)
                strips[row] = self._strip(history, photos, width)
            return strips

        self._worker.submit(work, self._show)

    def _strip(self, history: History, photos: Sequence[Photo], width: int) -> QImage:
        side, count = _SCALE * self._side, len(history.masks)
        strip = np.zeros((side, _SCALE * width, 4), np.uint8)
        for place, photo in enumerate(photos):
            has_segment = any(member >= count for member, _ in photo.outlines)
            key = history.masks.key, has_segment and history.result.params, photo[:2]
            left = place * (side + _SCALE * _GAP)
            strip[:, left : left + side, 3] = 255
            strip[:, left : left + side, :3] = self._thumbnails.get(
                key, partial(draw_thumbnail, history, photo, side)
            )
        return to_image(strip)

    def _show(self, strips: dict[int, QImage]) -> None:
        for row, strip in strips.items():
            pixmap = QPixmap.fromImage(strip)
            icon = QIcon(pixmap)
            icon.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt would tint it
            self.item(row).setIcon(icon)
        self._undrawn -= strips.keys()
        self._draw_rows_in_sight()
