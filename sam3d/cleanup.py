"""Removing unfinished files, also those of a child process that is killed."""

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


def clean(cleanup: Cleanup) -> None:
    """A cleanup that fails must not hide the error that made it necessary."""
    with suppress(OSError):
        cleanup()
