"""Compiled loops, and the threads that run them side by side.

Kernels are serial and release the GIL. Work is split into independent tasks whose results are
gathered in order, so no result depends on the number of threads.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

THREADS: int = numba.config.NUMBA_NUM_THREADS
_NAME = "sam3d-worker"
_pool = ThreadPoolExecutor(THREADS, thread_name_prefix=_NAME)


def kernel(function: F) -> F:
    """Compile `function` on first use, keep the code on disk, and run it without the GIL."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: F) -> F:
    """Leave `function` as plain Python, and let kernels compile it into themselves.

    numba's disk cache misses an edit to it from a kernel in another file: delete `__pycache__`.
    """
    return cast(F, register_jitable(error_model="numpy")(function))


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`function` of each item, in order. Inside a task it runs serially, so it cannot deadlock."""
    items = list(items)
    if len(items) < 2 or threading.current_thread().name.startswith(_NAME):
        return [function(item) for item in items]
    return list(_pool.map(function, items))


def batched_map(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`parallel_map`, a few items at a time, for results that are too large to hold all at once."""
    for start in range(0, len(items), 4 * THREADS):
        yield from parallel_map(function, items[start : start + 4 * THREADS])
