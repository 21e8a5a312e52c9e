"""The base classes of the panels that show a result."""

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
"""A panel waits this long, so that the 3D view is updated first."""
_DEBOUNCE_MS = 150


class ResultPanel(QWidget, Generic[T]):
    """A panel whose content is gathered off the GUI thread, and only while it can be seen.

    A subclass calls `set_content` and gives `gather` and `present`. A new result reloads it. It
    connects the signals of anything else that it shows to `refresh` or `reload`.
    """

    def __init__(self, document: Document, hint: str) -> None:
        super().__init__()
        self.document = document
        self.has_new_rows = True
        """During `present`: whether a `reload` led to it, so that tables must be filled again."""
        self._worker = document.workers.new(quiet=True)
        self._needs_refresh = self._needs_reload = True
        self._is_exposed = True
        self._presented: Snapshot | None = None
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self._gather)
        self._pages = QStackedLayout(self)
        waiting = label(hint, "hint")
        waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        waiting.setMargin(12)
        self._pages.addWidget(waiting)
        document.scan.opened.connect(self._blank)
        document.results.changed.connect(self.reload)

    @property
    def is_current(self) -> bool:
        """Whether it has no update left to make."""
        return not self._timer.isActive() and not self._worker.is_busy

    @property
    def live(self) -> Snapshot | None:
        """The document's snapshot, if the panel's rows are about its result and may be acted on."""
        now, shown = self.document.snapshot, self._presented
        return now if now and shown and now.explained is shown.explained else None

    def set_content(self, layout: QLayout) -> None:
        layout.setContentsMargins(SPACING, SPACING, SPACING, SPACING)
        self._pages.addWidget(boxed(layout))

    def gather(self, snapshot: Snapshot, progress: Progress) -> T:
        """Compute the content. This runs off the GUI thread, so it must not touch a widget."""
        raise NotImplementedError

    def present(self, snapshot: Snapshot, content: T) -> None:
        """Put the content into the widgets."""
        raise NotImplementedError

    def present_no_result(self) -> None:
        """Show that there is no result yet."""
        self._blank()

    def refresh(self) -> None:
        """Gather and present the content again, soon."""
        self._needs_refresh = True
        self._schedule()

    def reload(self) -> None:
        """A `refresh` in which the rows of tables change too, and not just which is selected."""
        self._needs_reload = True
        self.refresh()

    def set_exposed(self, is_exposed: bool) -> None:
        """Whether its tab is in front. Qt counts a dock behind another's tab as visible."""
        self._is_exposed = is_exposed
        self._schedule()

    def showEvent(self, event: QShowEvent) -> None:
        self._schedule()

    def _schedule(self) -> None:
        if not self.document.snapshot:
            self.present_no_result()
        elif not self._is_exposed:
            if not self.live:  # an old result may be gigabytes
                self._presented = None
        elif self._needs_refresh and self.isVisible() and not self._timer.isActive():
            self._timer.start()

    def _blank(self) -> None:
        self._worker.drop()
        self._presented = None
        self._pages.setCurrentIndex(0)

    def _gather(self) -> None:
        snapshot = self.document.snapshot
        if not snapshot or not self._is_exposed:
            return
        self.has_new_rows |= self._needs_reload
        self._needs_refresh = self._needs_reload = False
        self._worker.submit(
            lambda progress: self.gather(snapshot, progress),
            lambda content: self._present(snapshot, content),
        )

    def _present(self, snapshot: Snapshot, content: T) -> None:
        self._presented = None  # turning the page moves the focus, which may choose an old row
        self._pages.setCurrentIndex(1)
        self._presented = snapshot
        self.present(snapshot, content)
        self.has_new_rows = False


class DebouncedPanel(ResultPanel[T]):
    """A panel whose content is so costly that it waits until the parameters stop changing."""

    def __init__(self, document: Document, hint: str) -> None:
        super().__init__(document, hint)
        self._timer.setInterval(_DEBOUNCE_MS)
        document.inputs.edited.connect(self._on_inputs_edited)
        document.results.stopped.connect(self._schedule)

    def _on_inputs_edited(self) -> None:
        """Leave the cores to the next result."""
        self._timer.stop()
        self._worker.drop()
        self._needs_refresh = True
