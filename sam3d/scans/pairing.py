"""Pairing the files and poses of one frame, by their names or their times."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from sam3d.common.arrays import NO_MATCH, Array
from sam3d.scans.names import FrameFiles, numbers_in

SAME_MOMENT_S = 0.02

_LARGEST_COUNTER = 1e6
_UNIX_SECONDS = (1e8, 1e10)


def stamp_in(name: str) -> float:
    """The time or frame number in a name: its last number, or seconds_fraction. Else NaN."""
    numbers = numbers_in(name)
    if len(numbers) > 1 and _UNIX_SECONDS[0] < numbers[-2] < _UNIX_SECONDS[1]:
        fraction = name.rpartition("_")[2]
        if fraction.isdecimal() and len(fraction) in (3, 6, 9):
            return float(numbers[-2]) + float(f"0.{fraction}")
    return float(numbers[-1]) if numbers else math.nan


def in_seconds(stamps: Sequence[float]) -> list[float]:
    """Unix times in milli-, micro- or nanoseconds as seconds. Other stamps stay as they are."""
    first = next(filter(math.isfinite, stamps), 0)
    units = (unit for unit in (1e3, 1e6, 1e9) if _UNIX_SECONDS[0] < first / unit < _UNIX_SECONDS[1])
    unit = next(units, 1)
    return [stamp / unit for stamp in stamps]


def are_times(stamps: Sequence[float]) -> bool:
    """Whether these are readings of a clock rather than of a counter."""
    return any(math.isfinite(s) and (s % 1 or s > _LARGEST_COUNTER) for s in stamps)


def nearest_in_time(
    times: Sequence[float], stamps: Sequence[float], tolerance: float = SAME_MOMENT_S + 1e-6
) -> Array:
    """The index of the stamp nearest to each of N times, (N,); NO_MATCH beyond `tolerance`."""
    known = np.flatnonzero(np.isfinite(stamps))
    if not len(known):
        return np.full(len(times), NO_MATCH)
    order = known[np.argsort(np.take(stamps, known), kind="stable")]
    ordered = np.take(stamps, order)
    after = np.searchsorted(ordered, times)
    sides = np.stack([after - 1, after]).clip(0, len(order) - 1)
    with np.errstate(over="ignore"):
        gaps = np.abs(ordered[sides] - times)
    nearest = order[sides[gaps.argmin(axis=0), np.arange(len(times))]]
    return np.where(gaps.min(axis=0) <= tolerance, nearest, NO_MATCH)


def mutual_nearest(
    times: Sequence[float], stamps: Sequence[float], tolerance: float = SAME_MOMENT_S
) -> dict[int, int]:
    """For each time, the index of its nearest stamp, if it is also that stamp's nearest time."""
    back = nearest_in_time(stamps, times, tolerance)
    forth = nearest_in_time(times, stamps, tolerance).tolist()
    return {i: j for i, j in enumerate(forth) if j != NO_MATCH and back[j] == i}


def match_files(names: Iterable[str], by_stem: Mapping[str, Path]) -> dict[str, Path]:
    """The file of each name that has one: by name or number, else by the times in their names.

    Two times are one moment if they are closer than half the faster stream's usual interval.
    """
    names = list(names)
    found = FrameFiles(by_stem).match(names)
    if len(found) == min(len(names), len(by_stem)):
        return found
    times, stamps = (in_seconds([stamp_in(name) for name in side]) for side in (names, by_stem))
    if are_times(times) and are_times(stamps):
        files, used = list(by_stem.values()), set(found.values())
        interval = min(filter(None, map(_usual_interval, (times, stamps))), default=0)
        for i, j in mutual_nearest(times, stamps, interval / 2 or SAME_MOMENT_S).items():
            if files[j] not in used:
                found.setdefault(names[i], files[j])
    return found


def _usual_interval(times: Sequence[float]) -> float:
    steps = np.diff(np.unique([time for time in times if math.isfinite(time)]))
    return float(np.median(steps)) if len(steps) else 0
