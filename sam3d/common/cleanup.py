"""Removing unfinished files, also those of a child process that is killed."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

Cleanup = Callable[[], object]
"""It can be pickled, and is safe to call again, later and from another process."""

observers: list[Callable[[Cleanup], None]] = []
"""Each is given every cleanup before the writing that needs it starts."""


@contextmanager
def cleaned_by(cleanup: Cleanup) -> Iterator[None]:
    """Call `cleanup` however the block ends."""
    for observer in observers:
        observer(cleanup)
    try:
        yield
    finally:
        clean(cleanup)


def termination_signals() -> list[int]:
    """Those that ask a process to end, but for any that it was told to ignore, as by nohup."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


def clean(cleanup: Cleanup) -> None:
    """A cleanup that fails must not hide the error that made it necessary."""
    with suppress(OSError):
        cleanup()
