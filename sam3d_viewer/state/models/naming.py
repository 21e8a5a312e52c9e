"""Suggested names and the search, kept up with the result in the background."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal

from sam3d.errors import Cancelled
from sam3d.naming import weights
from sam3d.naming.model import Siglip
from sam3d.naming.namer import Namer
from sam3d.progress import Progress, silent
from sam3d_viewer.state.background.subprocess_jobs import Subprocess
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.models.base import SignalQueue, ValueModel
from sam3d_viewer.state.models.results import ResultsModel
from sam3d_viewer.state.models.scan import ScanModel
from sam3d_viewer.state.models.view import DisplayModel
from sam3d_viewer.state.naming import Naming
from sam3d_viewer.state.workspace import ExplainedResult

_PAUSE_SECONDS = 0.4
"""A slider that is still moving replaces the work before it starts."""


class NamingModel(ValueModel[Naming]):
    """The current `Naming`, for the display's `name_list` and the text that is searched for.

    The model runs in a child process, which stays so that the next query is quick.
    """

    suggested_changed = Signal()
    matches_changed = Signal()
    searched = Signal()
    """`wanted_query` is new."""
    download_needed = Signal()
    """Nothing is computed until `answer_download` is called."""

    def __init__(
        self,
        signals: SignalQueue,
        workers: Workers,
        scan: ScanModel,
        results: ResultsModel,
        display: DisplayModel,
    ) -> None:
        super().__init__(signals, Naming())
        self.wanted_query = ""
        self._scan, self._results, self._display = scan, results, display
        self._worker = workers.new()
        self._process = Subprocess()
        self._may_download = False
        scan.opened.connect(self._on_opened)
        results.changed.connect(lambda: self._update(_PAUSE_SECONDS))
        display.name_list_changed.connect(self._update)

    def suggest(self, name_list: Sequence[str] | None) -> None:
        """Suggest names from this list, or with None no longer."""
        self._display.update(name_list=tuple(name_list) if name_list else None)

    def search(self, text: str) -> None:
        """Light the best matches for `text`, or with none end the search."""
        if (query := " ".join(text.split())) != self.wanted_query:
            self.wanted_query = query
            self._update()
            self._signals.send(self.searched)

    def answer_download(self, is_allowed: bool) -> None:
        self._may_download = is_allowed
        if is_allowed:
            self._update()
        else:
            self._on_stopped(Cancelled())

    def close(self) -> None:
        self._process.close()

    def _on_opened(self) -> None:
        self._worker.drop()
        self.set(Naming())
        self.search("")

    def _update(self, pause_seconds: float = 0) -> None:
        name_list, query = self._display.current.name_list, self.wanted_query
        shown, workspace, naming = self._results.shown, self._scan.workspace, self.current
        self._worker.drop()
        if naming.suggested and not name_list:
            self.set(replace(self.current, suggested={}))
        if naming.query and not query:
            self.set(replace(self.current, query="", matches=()))
        if not (workspace and isinstance(shown, ExplainedResult) and (name_list or query)):
            return
        if not (namer := naming.namer):
            if not (self._may_download or weights.is_downloaded()):
                self._signals.send(self.download_needed)
                return
            call = partial(self._process.call, progress=silent)
            namer = Namer(workspace.scan, Siglip(workspace.scan.options.device, call))
            self.set(replace(self.current, namer=namer))

        def work(progress: Progress) -> Naming:
            time.sleep(pause_seconds)
            progress("Searching" if query else "Naming", 0, 0)
            return Naming.of(namer, shown.result, name_list, query, progress)

        self._worker.submit(work, self.set, self._on_stopped)

    def _on_stopped(self, reason: Exception) -> None:
        """Give up what has shown nothing yet. Names on show resume with the next result."""
        with self._signals.batch():
            if not self.current.suggested:
                self.suggest(None)
            self.wanted_query = ""
            self.set(replace(self.current, query="", matches=()))
            self._signals.send(self.searched)
