"""What the benchmarks share."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import psutil

from sam3d.demo import is_synthetic, write_demo


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def median_seconds(function, values):
    """The median time of `function(value)`."""
    return statistics.median(seconds(lambda value=value: function(value)) for value in values)


@contextmanager
def empty_cache():
    """An empty cache in place of the user's, for this process and its children."""
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, SAM3D_CACHE=cache):
        yield


def plain_seconds(plain: Path, scan: Path, masks: Path, voxel_size: float, runs: int = 3) -> float:
    """The median `total_s` of the plain NumPy implementation."""
    command = [sys.executable, plain, scan, masks, "--voxel-size", str(voxel_size)]
    lines = (subprocess.check_output(command).splitlines()[-1] for _ in range(runs))
    return statistics.median(json.loads(line)["total_s"] for line in lines)


def large_scan(folder: Path) -> Path:
    """1,000 frames of 640×480 over ten rooms, with their true masks. Made once."""
    if not is_synthetic(folder):
        write_demo(folder, 10, frames=1000, rooms=10, mesh=False, true_masks=True)
    return folder


def report(name: str, value: float, unit: str, at_least=None, at_most=None, note: str = "") -> None:
    verdict = ""
    if at_least or at_most:
        met = value >= at_least if at_least else value <= at_most
        verdict = f"target {at_least or at_most:g}: {'met' if met else 'MISSED'}"
    print(
        f"{name:<58}{value:>9.{2 if value < 10 else 0}f} {unit:<3} {verdict:<20}{note}", flush=True
    )


class PeakMemory:
    """The most resident memory, in GB, that this process and its children held at once."""

    def __enter__(self):
        self.gb, self._done = 0.0, threading.Event()
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _watch(self):
        while not self._done.wait(0.05):
            self.gb = max(self.gb, resident_gb())


def resident_gb() -> float:
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        try:
            total += process.memory_info().rss
        except psutil.Error:
            continue
    return total / 1e9
