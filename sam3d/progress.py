"""Progress reports from long work."""

import itertools
from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (what is going on, steps done, steps in all); 0 steps in all means unknown.

It may be called from any thread, and may raise `Cancelled` to stop the work.
"""


def silent(task: str, done: int, total: int) -> None:
    """The `Progress` that reports nothing."""


def counted(progress: Progress, task: str, total: int) -> Callable[[], None]:
    """A function to call, from any thread, as each of `total` steps ends."""
    done = itertools.count(1)
    return lambda: progress(task, next(done), total)
