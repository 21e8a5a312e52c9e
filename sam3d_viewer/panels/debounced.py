"""A base for panels whose content costs as much as the result itself."""

from typing import TypeVar

from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.state.document import Document

T = TypeVar("T")

_REST_MS = 150


class DebouncedPanel(ResultPanel[T]):
    """Gathers once the parameters have come to rest, so that it takes no time from a slider."""

    def __init__(self, document: Document, hint: str) -> None:
        super().__init__(document, hint)
        self._timer.setInterval(_REST_MS)
        document.edited.connect(self._give_way)

    def _give_way(self) -> None:
        self._timer.stop()
        self._worker.drop()
        self._key = None
