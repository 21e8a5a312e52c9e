"""Getting ready, while the user looks, for what they may do next."""

import time
from collections.abc import Iterator

import numba.core.event

from sam3d.progress import Progress
from sam3d_viewer.state import heap
from sam3d_viewer.state.clouds import KEPT_POINTS
from sam3d_viewer.state.snapshot import Snapshot

_PAUSE_SECONDS = 0.6
"""A slider that is still moving cancels the work before it starts."""


def warm_up(snapshot: Snapshot, progress: Progress) -> None:
    """Load or compile the kernels behind the switches, and pool the clouds behind the levels."""
    for _ in _steps(snapshot):
        progress("Getting ready", 0, 0)
    heap.give_back()


def _steps(snapshot: Snapshot) -> Iterator[object]:
    tree, resume = snapshot.result.tree, time.monotonic() + _PAUSE_SECONDS
    while time.monotonic() < resume:
        time.sleep(0.05)
        yield None
    heap.give_back()
    yield snapshot.result.segments
    for place in tree.plan.levels[0]:
        yield place.leaf and place.leaf.appearance
    room = KEPT_POINTS
    for level in reversed(tree.levels):
        if (room := room - sum(node.place.size for node in level)) > 0 or len(level) == 1:
            yield snapshot.workspace.clouds.of_nodes(tree.plan, level)


class CompileWatch(numba.core.event.Listener):  # type: ignore[misc]
    """Knows whether numba is compiling, which it does only when its cache on disk is empty."""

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
