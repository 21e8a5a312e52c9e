"""The renderer's process: `python -m sam3d_viewer.viewport.process.child SHARED_MEMORY`."""

import os
import pickle
import queue
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import IO

from sam3d.errors import Sam3dError
from sam3d_viewer.viewport.content import Geometry
from sam3d_viewer.viewport.process.launch import open_shared
from sam3d_viewer.viewport.process.messages import Drop, Keep, Reply, Request


class _Unpickler(pickle.Unpickler):
    """Reads a token as the geometry or layer that is cached under it."""

    def __init__(self, file: IO[bytes], cached: dict[int, object]) -> None:
        super().__init__(file)
        self._cached = cached

    def persistent_load(self, token: int) -> object:
        return self._cached[token]


def _listen(requests: int, inbox: "queue.SimpleQueue[Request | Geometry]") -> None:
    """Queue requests, and geometries that were dropped. End the process when the parent goes."""
    cached: dict[int, object] = {}
    try:
        with os.fdopen(requests, "rb") as pipe:
            while True:
                message = _Unpickler(pipe, cached).load()
                if isinstance(message, Keep):
                    cached[message.token] = message.value
                elif isinstance(message, Drop):
                    for token in message.tokens:
                        if isinstance(value := cached.pop(token), Geometry):
                            inbox.put(value)
                else:
                    inbox.put(message)
    finally:
        os._exit(0)


def main() -> None:
    # Open3D prints to the standard output, which is the parent's pipe.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    # On Windows, SciPy's DLLs examine the standard input as they load, and hang for as long as a
    # thread is reading it (numpy issue 24290).
    requests = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    inbox: queue.SimpleQueue[Request | Geometry] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    for reply in _replies(inbox):
        pickle.dump(reply, replies, protocol=5)
        replies.flush()


def _replies(inbox: "queue.SimpleQueue[Request | Geometry]") -> Iterator[Reply]:
    try:
        from sam3d_viewer.viewport.process.render_server import RenderServer

        server = RenderServer(open_shared(sys.argv[1]))
    except (ImportError, OSError) as error:
        text = f"The 3D view cannot start: {error}. Install the packages that the README lists."
        while True:
            if isinstance(inbox.get(), Request):
                yield Reply(error=text)
    server.warm_up()
    while True:
        request = inbox.get()
        if isinstance(request, Geometry):
            server.forget(request)
            continue
        try:
            yield Reply(
                server.run(request.job, request.backend), needs_restart=server.needs_restart
            )
        except Sam3dError as error:
            yield Reply(error=str(error))
        except Exception as error:
            traceback.print_exc()
            yield Reply(error=f"The 3D view could not be drawn: {error!r}.")


if __name__ == "__main__":
    main()
