"""What the panels that show a result have in common."""

from collections.abc import Hashable
from typing import Generic, TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QStackedLayout, QWidget

from sam3d.progress import Progress
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import SPACING, boxed, label

T = TypeVar("T")

_DELAY_MS = 40
"""The 3D view goes first."""


class ResultPanel(QWidget, Generic[T]):
    """Gathers its content off the GUI thread, only while it is in sight and only when it changed.

    A subclass calls `set_content`, and gives `key`, `gather` and `present`.
    """

    def __init__(self, document: Document, hint: str) -> None:
        super().__init__()
        self.document = document
        self._worker = document.workers.new(quiet=True)
        self._key: Hashable = None
        self._in_sight = True
        self._presented: Snapshot | None = None
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self._gather)
        self._pages = QStackedLayout(self)
        waiting = label(hint, "hint")
        waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        waiting.setMargin(12)
        self._pages.addWidget(waiting)
        document.opened.connect(self._blank)
        document.changed.connect(self.refresh)

    @property
    def is_current(self) -> bool:
        return not self._timer.isActive() and not self._worker.is_busy

    @property
    def live(self) -> Snapshot | None:
        """The document's snapshot, if the panel's rows are about its result and may be acted on."""
        now, shown = self.document.snapshot, self._presented
        return now if now and shown and now.explained is shown.explained else None

    def set_content(self, layout: QLayout) -> None:
        layout.setContentsMargins(SPACING, SPACING, SPACING, SPACING)
        self._pages.addWidget(boxed(layout))

    def key(self, snapshot: Snapshot) -> Hashable:
        """All that the content depends on, beside the result. It must be instant."""
        return None

    def gather(self, snapshot: Snapshot, progress: Progress) -> T:
        """Runs off the GUI thread, so it must not touch a widget."""
        raise NotImplementedError

    def present(self, snapshot: Snapshot, content: T) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        if not self.document.snapshot:
            self._blank()
        elif self._in_sight and self.isVisible() and not self._timer.isActive():
            self._timer.start()
        elif not self._in_sight and not self.live:  # an old result may be gigabytes
            self._key = self._presented = None

    def set_in_sight(self, in_sight: bool) -> None:
        """A dock behind another's tab still counts as visible, so the window says."""
        self._in_sight = in_sight
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _blank(self) -> None:
        self._worker.drop()
        self._key = self._presented = None
        self._pages.setCurrentIndex(0)

    def _gather(self) -> None:
        snapshot = self.document.snapshot
        if not snapshot or not self._in_sight:
            return
        key = (snapshot.explained, self.key(snapshot))
        if key != self._key:
            self._key = key
            self._worker.submit(
                lambda progress: self.gather(snapshot, progress),
                lambda content: self._present(snapshot, content),
            )

    def _present(self, snapshot: Snapshot, content: T) -> None:
        self._presented = None  # turning the page moves the focus, which may choose an old row
        self._pages.setCurrentIndex(1)
        self._presented = snapshot
        self.present(snapshot, content)
