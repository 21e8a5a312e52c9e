"""Computing ahead, while the user looks at a result, what they may ask for next."""

import time
from collections.abc import Iterator
from contextlib import suppress

from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.result import Result
from sam3d_viewer import heap
from sam3d_viewer.state.clouds import GeometryCache

_PAUSE_SECONDS = 0.6
"""A slider that is still moving cancels the work before it starts."""


def prefetch(result: Result, geometries: GeometryCache, progress: Progress) -> None:
    """Compute the over-segmentation, the frames' colours and normals, and each level's cloud."""
    pause(progress)
    for _ in _steps(result, geometries):
        progress("Getting ready", 0, 0)
    heap.trim()


def prefetch_scene(pipeline: Pipeline, params: Params, progress: Progress) -> None:
    """Read or fuse the mesh. A failure is reported when a result needs it."""
    pause(progress)
    with suppress(Sam3dError):
        pipeline.scene(params, progress)


def pause(progress: Progress) -> None:
    """Wait, so that work which is not urgent does not delay the picture of a new result."""
    resume = time.monotonic() + _PAUSE_SECONDS
    while time.monotonic() < resume:
        time.sleep(0.05)
        progress("Getting ready", 0, 0)


def _steps(result: Result, geometries: GeometryCache) -> Iterator[object]:
    """Yields wherever the work may be cancelled."""
    tree = result.tree
    heap.trim()
    yield result.segments
    for place in tree.plan.levels[0]:
        yield place.leaf and place.leaf.appearance
    for level in reversed(tree.levels):
        yield geometries.of_nodes(tree.plan, level, coarse=True)
