"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (what is going on, steps done, steps in all); 0 steps in all means unknown.

It may be called from any thread, and may raise `Cancelled` to stop the work.
"""


def silent(task: str, done: int, total: int) -> None:
    """The `Progress` that reports nothing."""
