"""Background threads. A worker's newest job wins, and a stale answer is never delivered."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from sam3d.errors import Cancelled, Sam3dError
from sam3d.progress import Progress

T = TypeVar("T")

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Job:
    work: Callable[[Progress], Any]
    done: Callable[[Any], None]
    stopped: Callable[[Exception], None] | None
    status: tuple[str, int, int] | None = None


class Workers(QObject):
    """A document's background workers, for showing their progress and stopping them all."""

    failed = Signal(object)
    """An exception that a job raised, unless it was cancelled."""
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._workers: list[Worker] = []
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def new(self, quiet: bool = False) -> "Worker":
        """A quiet worker's progress is not shown, and the Cancel button leaves it alone."""
        self._workers.append(Worker(self, quiet))
        return self._workers[-1]

    @property
    def is_idle(self) -> bool:
        return not any(worker.is_busy for worker in self._workers)

    @property
    def status(self) -> tuple[str, int, int] | None:
        """The latest progress of the first busy worker that has reported any."""
        return next(
            (worker.status for worker in self._workers if worker.status and not worker.quiet), None
        )

    def post(self, function: Callable[[], None]) -> None:
        """Call `function` on the GUI thread, from any thread."""
        self._posted.emit(function)

    def cancel(self) -> None:
        for worker in self._workers:
            if not worker.quiet:
                worker.cancel()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        for worker in self._workers:
            worker.join()

    def _call(self, function: Callable[[], None]) -> None:
        function()


class Worker:
    """A thread that runs the newest job given to it. A job is cancelled through its `Progress`."""

    def __init__(self, workers: Workers, quiet: bool) -> None:
        self.quiet = quiet
        self._pool = workers
        self._wanted: _Job | None = None
        self._waiting: _Job | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._closed = False

    @property
    def is_busy(self) -> bool:
        return self._wanted is not None

    @property
    def status(self) -> tuple[str, int, int] | None:
        return self._wanted.status if self._wanted else None

    def submit(
        self,
        work: Callable[[Progress], T],
        done: Callable[[T], None],
        stopped: Callable[[Exception], None] | None = None,
    ) -> None:
        """On the GUI thread, `done` gets the answer; `stopped` gets an error or `Cancelled`.

        A job that a newer one replaces calls neither.
        """
        if self._closed:
            return
        with self._lock:
            self._wanted = self._waiting = _Job(work, done, stopped)
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="worker", daemon=True)
                self._thread.start()

    def drop(self) -> None:
        """Forget the job, as if a newer one had replaced it."""
        with self._lock:
            self._wanted = self._waiting = None

    def cancel(self) -> None:
        job = self._wanted
        self.drop()
        if job and job.stopped:
            job.stopped(Cancelled())

    def close(self) -> None:
        self._closed = True
        self.drop()

    def join(self) -> None:
        if thread := self._thread:
            thread.join()

    def _serve(self) -> None:
        while True:
            with self._lock:
                job, self._waiting = self._waiting, None
                if job is None:
                    self._thread = None
                    return
            self._run(job)

    def _run(self, job: _Job) -> None:
        def progress(task: str, done: int, total: int) -> None:
            if job is not self._wanted:
                raise Cancelled
            job.status = task, done, total

        answer, failure = None, None
        try:
            answer = job.work(progress)
        except Exception as error:
            if not isinstance(error, Sam3dError | Cancelled):
                _log.exception("A background job failed")
            failure = error.with_traceback(None)
        if job is self._wanted:
            self._pool.post(lambda: self._deliver(job, answer, failure))

    def _deliver(self, job: _Job, answer: object, failure: Exception | None) -> None:
        if job is not self._wanted:
            return
        self._wanted = None
        if failure is None:
            job.done(answer)
            return
        if job.stopped:
            job.stopped(failure)
        if not isinstance(failure, Cancelled):
            self._pool.failed.emit(failure)
