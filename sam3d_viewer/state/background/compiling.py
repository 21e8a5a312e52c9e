"""Whether numba is compiling, so that the window can say why it is slow."""

import time

import numba.core.event


class CompileWatch(numba.core.event.Listener):  # type: ignore[misc]
    """A listener that knows whether numba is compiling, as it does when its cache is empty."""

    def __init__(self) -> None:
        self._depth = 0
        self._ended = 0.0
        numba.core.event.register("numba:compile", self)

    @property
    def is_compiling(self) -> bool:
        return self._depth > 0 or time.monotonic() - self._ended < 0.3

    def on_start(self, event: object) -> None:
        self._depth += 1

    def on_end(self, event: object) -> None:
        self._depth -= 1
        self._ended = time.monotonic()


compile_watch = CompileWatch()
