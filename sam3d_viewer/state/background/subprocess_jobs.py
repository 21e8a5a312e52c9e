"""Running work in a child process: torch and Open3D hold the GIL, and keep their memory."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from sam3d.common import cleanup
from sam3d.errors import Sam3dError
from sam3d.progress import Progress

T = TypeVar("T")

_POLL_SECONDS = 0.05


def run_in_subprocess(function: Callable[..., T], *arguments: Any, progress: Progress) -> T:
    """`function(*arguments, progress)` in a child, which is killed if `progress` raises.

    The files that it leaves unfinished are then removed.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(theirs,), daemon=True)
    child.start()
    theirs.close()
    status = ("Starting", 0, 0)
    cleanups: list[cleanup.Cleanup] = []
    try:
        progress(*status)
        ours.send((function, arguments))
        while True:
            if ours.poll(_POLL_SECONDS):
                kind, value = ours.recv()
                if kind == "answer":
                    return cast(T, value)
                if kind == "error":
                    raise value
                if kind == "cleanup":
                    cleanups.append(value)
                else:
                    status = value
            progress(*status)
    except (EOFError, ConnectionError) as error:
        raise Sam3dError(
            f"The background process ended during “{status[0]}”, perhaps for lack of memory. "
            "Try again, with a smaller model or a coarser mesh if it recurs."
        ) from error
    finally:
        child.kill()
        child.join()
        child.close()
        cleanups += _unread_cleanups(ours)
        ours.close()
        for pending in reversed(cleanups):
            cleanup.clean(pending)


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
    function, arguments = pipe.recv()
    try:
        send("answer", function(*arguments, lambda *status: send("progress", status)))
    except Sam3dError as error:
        send("error", error)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
