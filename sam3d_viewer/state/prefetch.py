"""Getting ready, while the user looks, for what they may do next."""

import time
from collections.abc import Iterator

from sam3d.progress import Progress
from sam3d_viewer import heap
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
    for level in reversed(tree.levels):
        yield snapshot.workspace.clouds.of_nodes(tree.plan, level, coarse=True)
