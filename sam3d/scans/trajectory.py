"""Files of many poses, and which pose is which frame's."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sam3d.arrays import NO_MATCH, Array
from sam3d.errors import Sam3dError
from sam3d.scans.faults import Unusable
from sam3d.scans.names import Folder, FrameFiles, numbers_in
from sam3d.scans.poses import StoredPose
from sam3d.scans.text import Row, below_headings, read_rows, read_text, split_fields

SAME_MOMENT_S = 0.02
POSE_SUFFIXES = (".txt", ".csv")

_STAMPED_WIDTHS = (8, 13, 17)
_TUM_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_TIME_COLUMNS = ("timestamp", "time", "t", "stamp", "frame", "index", "id")


@dataclass(frozen=True)
class Trajectory:
    """A file's poses. A line that cannot be read keeps its place, so that no pose shifts."""

    path: Path
    poses: list[StoredPose]
    stamps: list[float]
    """Each pose's time or frame number, NaN where it has none."""
    doubt: str = ""
    """A line in the middle that may or may not stand for a frame."""
    may_stop_early: bool = False
    """Whether the file shows that any missing poses are the last ones."""
    has_words: bool = False
    """Whether a line of words, which may be no frame's, lies among the poses."""

    def at(self, index: int) -> StoredPose:
        if 0 <= index < len(self.poses):
            return self.poses[index]
        return Unusable(f"{self.path} has no pose for it.")


def read_trajectory(path: Path) -> Trajectory:
    """One pose a line, or matrices one under another, each perhaps below a .log header."""
    rows = below_headings(read_rows(path))
    rows = _in_tum_order(rows, path)
    widths = Counter(len(row.numbers) for row in rows if row.numbers)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    if not width:
        fault = rows[0].complaint(path) if rows else f"{path} holds no poses."
        raise Sam3dError(f"{fault} Give it one pose a line, in numbers only.")
    if width == 4:
        return _read_matrices(path, rows)
    if width not in (12, 16, *_STAMPED_WIDTHS):
        raise Sam3dError(
            f"{path} has {width} numbers a line. A line should hold one pose: 16 or 12 numbers "
            "of a matrix, or the 8 of time tx ty tz qx qy qz qw."
        )
    stamped = width in _STAMPED_WIDTHS
    poses: list[StoredPose] = []
    for row in rows:
        if len(row.numbers) == width:
            poses.append(row.numbers[stamped:])
        elif row.numbers:
            count = len(row.numbers)
            poses.append(Unusable(f"{path}, line {row.line}, has {count} numbers, not {width}."))
        else:
            poses.append(Unusable(row.complaint(path)))
    stamps = [row.numbers[0] if stamped and row.numbers else math.nan for row in rows]
    words = [row.complaint(path) for row in rows[:-1] if row.is_heading]
    doubt = words[0] if words else _doubt(poses)
    cut_short = 0 < len(rows[-1].numbers) < width
    return Trajectory(path, poses, stamps, doubt, cut_short, bool(words))


def poses_of(names: Sequence[str], source: Path) -> list[StoredPose]:
    """The pose of each frame, from a folder of matrices or from one file."""
    if source.is_dir():
        files = FrameFiles(Folder(source).by_stem(POSE_SUFFIXES)).match(names)
        return [
            files.get(name) or Unusable(f"Its pose is missing from {source}.") for name in names
        ]
    trajectory = read_trajectory(source)
    return [trajectory.at(index) for index in _places(names, trajectory)]


def nearest_in_time(times: Sequence[float], stamps: Sequence[float]) -> Array:
    """The index of the stamp nearest to each time; NO_MATCH beyond SAME_MOMENT_S."""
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
    return np.where(gaps.min(axis=0) <= SAME_MOMENT_S + 1e-6, nearest, NO_MATCH)


def _places(names: Sequence[str], trajectory: Trajectory) -> Sequence[int]:
    """Each frame's place in the file. Where the files leave that open, nothing is guessed."""
    count = len(trajectory.poses)
    numbers = [float(found[-1]) if (found := numbers_in(name)) else math.nan for name in names]
    numbered = all(np.isfinite(numbers)) and len(set(numbers)) == len(numbers)
    merely_counts = trajectory.stamps in (list(range(count)), list(range(1, count + 1)))
    if numbered and not merely_counts:
        by_stamp = nearest_in_time(numbers, trajectory.stamps)
        if len(set(by_stamp) - {NO_MATCH}) > max(1, 0.75 * min(count, len(names))):
            return list(by_stamp)
    if count == len(names):
        return range(count)
    if trajectory.doubt:
        raise Sam3dError(f"{trajectory.doubt} Mend it, or start the line with #.")
    if numbered and all(number.is_integer() for number in numbers):
        whole = [int(number) for number in numbers]
        first, last = min(whole), max(whole)
        step = math.gcd(*(number - first for number in whole)) or 1
        places = [(number - first) // step for number in whole]
        if max(places) + 1 == count:
            return places
        if last < count:
            return whole
        if first == 0 and max(places) < count:
            return places
        if trajectory.may_stop_early and count <= max(places):
            return places
    raise Sam3dError(
        f"{trajectory.path} has {count} poses for {len(names)} frames, and their names do not "
        "tell which is whose. Give it one pose a frame, with nan for a lost one."
    )


def _in_tum_order(rows: list[Row], path: Path) -> list[Row]:
    """Follow a heading that names the columns: some tools write qw first, or no time."""
    if not rows:
        return rows
    width = Counter(len(row.fields) for row in rows).most_common(1)[0][0]
    for heading in read_text(path).split("\n", rows[0].line)[: rows[0].line - 1]:
        names = split_fields(heading.lower().replace("#", " ").replace("_", ""))
        columns = [re.sub(r"^(t|p|pos)(?=[xyz]$)", "", name) for name in names]
        columns = columns[-width:]
        if set(_TUM_COLUMNS) <= set(columns):
            break
    else:
        return rows

    def ordered(index: int, row: Row) -> Row:
        values = row.named(columns)
        if len(row.fields) != len(columns) or not set(_TUM_COLUMNS) <= set(values):
            return row._replace(numbers=row.numbers and [math.nan] * 8)
        time = next((values[name] for name in _TIME_COLUMNS if name in values), index)
        return row._replace(numbers=[time, *(values[name] for name in _TUM_COLUMNS)])

    return [ordered(index, row) for index, row in enumerate(rows)]


def _read_matrices(path: Path, rows: list[Row]) -> Trajectory:
    logged = len(rows[0].numbers) == 3
    if logged:
        starts = [i for i, row in enumerate(rows) if len(row.numbers) == 3]
    else:
        starts = list(range(0, len(rows), 4))
    poses: list[StoredPose] = []
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
        block = rows[start + logged : stop]
        if [len(row.numbers) for row in block] == [4] * 4:
            poses.append([number for row in block for number in row.numbers])
        else:
            poses.append(Unusable(f"{path}, line {rows[start].line}, starts no 4×4 matrix."))
    stamps = [rows[start].numbers[0] if logged else math.nan for start in starts]
    unbroken = stamps == list(range(len(stamps))) or isinstance(poses[-1], Unusable)
    return Trajectory(path, poses, stamps, _doubt(poses), unbroken)


def _doubt(poses: list[StoredPose]) -> str:
    return next((str(pose) for pose in poses[:-1] if isinstance(pose, Unusable)), "")
