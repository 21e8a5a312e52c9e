"""Running work in a child process: torch and Open3D hold the GIL, and keep their memory."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from multiprocessing.context import SpawnProcess
from typing import Any, TypeVar, cast

from sam3d.common import cleanup
from sam3d.errors import Cancelled, Sam3dError
from sam3d.progress import Progress

T = TypeVar("T")

_POLL_SECONDS = 0.05


class Subprocess:
    """A child that starts with the first call, and serves one call at a time until closed."""

    def __init__(self) -> None:
        self._child: tuple[SpawnProcess, Connection] | None = None
        self._cleanups: list[cleanup.Cleanup] = []
        self._calling = threading.Lock()
        self._is_closed = False

    def call(self, function: Callable[..., T], *arguments: Any, progress: Progress) -> T:
        """`function(*arguments, progress)` in the child, which is killed if `progress` raises.

        The files that it leaves unfinished are then removed.
        """
        with self._calling:
            try:
                return cast(T, self._ask(function, arguments, progress))
            except BaseException:
                self._stop()
                raise

    def close(self) -> None:
        """From any thread. A call that is under way raises `Cancelled`."""
        self._is_closed = True
        with self._calling:
            self._stop()

    def _ask(self, function: Callable[..., Any], arguments: object, progress: Progress) -> object:
        status = ("Starting", 0, 0)
        try:
            pipe = self._started()
            progress(*status)
            pipe.send((function, arguments))
            while not self._is_closed:
                if pipe.poll(_POLL_SECONDS):
                    kind, value = pipe.recv()
                    if kind == "answer":
                        return value
                    if kind == "error":
                        raise value
                    if kind == "cleanup":
                        self._cleanups.append(value)
                    else:
                        status = value
                progress(*status)
        except (EOFError, ConnectionError) as error:
            raise Sam3dError(
                f"The background process ended during “{status[0]}”, perhaps for lack of memory. "
                "Try again, with a smaller model or a coarser mesh if it recurs."
            ) from error
        raise Cancelled

    def _started(self) -> Connection:
        if not self._child:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._child = process, ours
        return self._child[1]

    def _stop(self) -> None:
        if not self._child:
            return
        (process, pipe), self._child = self._child, None
        process.kill()
        process.join()
        process.close()
        self._cleanups += _unread_cleanups(pipe)
        pipe.close()
        while self._cleanups:
            cleanup.clean(self._cleanups.pop())


def run_in_subprocess(function: Callable[..., T], *arguments: Any, progress: Progress) -> T:
    """One `Subprocess.call`, in a child of its own."""
    with closing(Subprocess()) as child:
        return child.call(function, *arguments, progress=progress)


def _unread_cleanups(pipe: Connection) -> list[cleanup.Cleanup]:
    messages = []
    with suppress(EOFError, OSError):
        while pipe.poll():
            messages.append(pipe.recv())
    return [value for kind, value in messages if kind == "cleanup"]


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Threads that spin while they wait would double SAM's time whenever the window draws.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    if hasattr(os, "nice"):
        os.nice(5)  # the window stays responsive while SAM uses every core
    lock = threading.Lock()

    def send(kind: str, value: object) -> None:
        with lock:
            pipe.send((kind, value))

    cleanup.observers.append(lambda pending: send("cleanup", pending))
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:  # the parent has gone
            return
        try:
            send("answer", function(*arguments, lambda *status: send("progress", status)))
        except Sam3dError as error:
            send("error", error)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
