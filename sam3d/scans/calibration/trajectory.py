"""Files of many poses, and which pose is which frame's."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import NO_MATCH, Array
from sam3d.errors import Sam3dError
from sam3d.scans.calibration.poses import StoredPose, read_pose
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import COLOR_SUFFIXES
from sam3d.scans.names import Folder
from sam3d.scans.pairing import (
    SAME_MOMENT_S,
    are_times,
    in_seconds,
    match_files,
    nearest_in_time,
    stamp_in,
)
from sam3d.scans.text import TextRow, below_headings, read_rows, read_text, split_fields

POSE_SUFFIXES = (".txt", ".csv")

_POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_TIME_COLUMNS = ("timestamp", "time", "t", "stamp")
_ID_COLUMNS = ("frame", "frameid", "index", "id", "image", "name", "filename")
_UNIT_TOLERANCE = 0.01


class LocatedPose(list[float]):
    """A pose's numbers, with the file and the place in it that they come from."""

    def __init__(self, numbers: Iterable[float], source: str) -> None:
        super().__init__(numbers)
        self.source = source


def checked_pose(stored: StoredPose) -> Array:
    """A rigid 4×4. If the pose is unusable, the reason says where it is written."""
    try:
        return read_pose(stored)
    except Unusable as fault:
        if isinstance(stored, LocatedPose):
            raise Unusable(f"{stored.source}: {fault}") from fault
        raise


def pose_from_json(value: Any, source: object, sizes: Sequence[int] = (12, 16)) -> StoredPose:
    """A pose from numbers in nested lists, of which there must be one of `sizes`."""
    try:
        numbers = np.array(value, np.float64).ravel().tolist()
    except (TypeError, ValueError, OverflowError):
        numbers = []
    if len(numbers) not in sizes:
        return Unusable(f"{source} has no pose of {sizes[-1]} numbers for it.")
    return LocatedPose(numbers, str(source))


@dataclass(frozen=True)
class Trajectory:
    """A file's poses. A line that cannot be read keeps its place, so that no pose shifts."""

    path: Path
    poses: list[StoredPose]
    stamps: list[float]
    """Each pose's time, or else its frame number; NaN where it has none."""
    ambiguity: str = ""
    """The problem with a line, before the last, that may or may not stand for a frame."""
    may_stop_early: bool = False
    """Whether the file shows that any missing poses are the last ones."""
    has_words: bool = False
    """Whether a line of words, which may be no frame's, lies among the poses."""
    ids: list[float] = field(default_factory=list)
    """Each pose's frame number, if the file has these as well as times."""

    def at(self, index: int) -> StoredPose:
        if 0 <= index < len(self.poses):
            return self.poses[index]
        return Unusable(f"{self.path} has no pose for it.")

    def filled_stamps(self) -> list[float]:
        """The stamps, with each unreadable one estimated from its neighbours."""
        known = np.flatnonzero(np.isfinite(self.stamps))
        if not len(known):
            return self.stamps
        filled = np.interp(np.arange(len(self.stamps)), known, np.take(self.stamps, known))
        return list(filled.tolist())

    def at_stamps(self, wanted: Sequence[float], stamps: Sequence[float]) -> list[StoredPose]:
        """The pose for each wanted time or id. `stamps` is the column in which to look."""
        within = f"within {SAME_MOMENT_S * 1000:.0f} ms of" if are_times(stamps) else "for"
        none = Unusable(f"{self.path} has no pose {within} it.")

        def missing_pose(value: float, near: int) -> StoredPose:
            """A line with no readable stamp, if it stands where the pose should be."""
            beside = near + (1 if value > stamps[near] else -1)
            if near != NO_MATCH and 0 <= beside < len(stamps) and math.isnan(stamps[beside]):
                damaged = self.poses[beside]
                if isinstance(damaged, LocatedPose):
                    return Unusable(f"{damaged.source}: Its time or id is not a number.")
                return damaged
            return none

        places, nearest = nearest_in_time(wanted, stamps), nearest_in_time(wanted, stamps, math.inf)
        return [
            missing_pose(value, near) if place == NO_MATCH else self.poses[place]
            for value, place, near in zip(wanted, places, nearest, strict=True)
        ]

    def of_frames(self, names: Sequence[str]) -> list[StoredPose]:
        """Each frame's pose: by time or id if the file and the names have them, else by line."""
        numbers = in_seconds([stamp_in(name) for name in names])
        if all(np.isfinite(numbers)) and len(set(numbers)) == len(numbers):
            for stamps in (in_seconds(self.ids), in_seconds(self.stamps)):
                if _are_stamps_of(numbers, stamps):
                    return self.at_stamps(numbers, stamps)
        return [self.at(index) for index in _lines_of(numbers, self)]


@dataclass(frozen=True)
class _Columns:
    """Which of a row's `width` fields hold its pose, its time and its frame number."""

    width: int
    pose: Sequence[int]
    time: int | None = None
    frame: int | None = None


def read_trajectory(path: Path, pose_width: int | None = None) -> Trajectory:
    """One pose per line, or matrices one under another, each perhaps below a .log header.

    With `pose_width`, every line is a time and then that many numbers, whatever they mean.
    """
    rows = below_headings([_with_file_as_number(row) for row in read_rows(path)])
    if pose_width:
        columns: _Columns | None = _Columns(1 + pose_width, range(1, 1 + pose_width), 0)
    else:
        columns = _named_columns(rows, path)
    if columns is None or not rows:
        widths = Counter(len(row.numbers) for row in rows if row.numbers)
        width = max(widths, key=lambda width: (widths[width], width), default=0)
        if not width:
            fault = rows[0].problem(path) if rows else f"{path} holds no poses."
            raise Sam3dError(f"{fault} Give it one pose per line, in numbers only.")
        if width == 4:
            return _read_matrices(path, rows)
        columns = _usual_columns([row.numbers for row in rows if len(row.numbers) == width], path)

    def pose(row: TextRow) -> StoredPose:
        if len(row.fields) == columns.width:
            with suppress(ValueError):
                numbers = [float(row.fields[column]) for column in columns.pose]
                return LocatedPose(numbers, f"{path}, line {row.line}")
        return Unusable(row.problem(path, columns.width))

    def values(column: int | None) -> list[float]:
        """A row of another length may have shifted, so that only its first field is known."""
        return [
            row.number(column)
            if column is not None and (column == 0 or len(row.fields) == columns.width)
            else math.nan
            for row in rows
        ]

    poses = list(map(pose, rows))
    stamps = values(columns.frame if columns.time is None else columns.time)
    ids = [] if None in (columns.time, columns.frame) else values(columns.frame)
    words = [row.problem(path) for row in rows[:-1] if row.is_heading]
    ambiguity = words[0] if words else _ambiguity(poses)
    cut_short = 0 < len(rows[-1].numbers) < columns.width
    return Trajectory(path, poses, stamps, ambiguity, cut_short, bool(words), ids)


def poses_of(names: Sequence[str], source: Path) -> list[StoredPose]:
    """The pose of each frame, from a folder of matrices or from one file."""
    if source.is_dir():
        files = match_files(names, Folder(source).by_stem(POSE_SUFFIXES))
        return [
            files.get(name) or Unusable(f"Its pose is missing from {source}.") for name in names
        ]
    return read_trajectory(source).of_frames(names)


def _are_stamps_of(numbers: list[float], stamps: list[float]) -> bool:
    """Whether a column of a pose file holds the times or numbers that name the frames."""
    if not (numbers and stamps):
        return False
    first = next((stamp - i for i, stamp in enumerate(stamps) if math.isfinite(stamp)), None)
    if first in (0, 1) and all(math.isnan(s) or s == first + i for i, s in enumerate(stamps)):
        # It counts the lines, and the frames may be counted from elsewhere or in other steps.
        if set(numbers) <= {first + i for i in range(len(stamps))}:
            return True
        unbroken = max(numbers) - min(numbers) + 1 == len(numbers)
        return min(numbers) == first and unbroken
    matched = set(nearest_in_time(numbers, stamps)) - {NO_MATCH}
    if are_times(numbers) and are_times(stamps):
        return len(matched) > 0.5 * min(len(stamps), len(numbers))
    return len(matched) > max(1, 0.75 * min(len(stamps), len(numbers)))


def _lines_of(numbers: list[float], trajectory: Trajectory) -> Sequence[int]:
    """Each frame's index in the file. If that is ambiguous, the file is refused."""
    count = len(trajectory.poses)
    if count == len(numbers):
        return range(count)
    if trajectory.ambiguity:
        raise Sam3dError(f"{trajectory.ambiguity} Fix it, or start the line with #.")
    if all(number.is_integer() for number in numbers) and len(set(numbers)) == len(numbers) > 0:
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
        f"{trajectory.path} has {count} poses for {len(numbers)} frames, and their names do not "
        "tell which is whose. Give it one pose per frame, with nan for a lost one."
    )


def _with_file_as_number(row: TextRow) -> TextRow:
    """A row that names its image, with the image's number or time in place of the name."""
    if row.numbers:
        return row
    fields = [
        repr(stamp_in(Path(text).stem)) if text.lower().endswith(COLOR_SUFFIXES) else text
        for text in row.fields
    ]
    return TextRow.of(row.line, fields)


def _named_columns(rows: list[TextRow], path: Path) -> _Columns | None:
    """From a heading that names the columns: some tools write qw first, or no time."""
    if not rows:
        return None
    width = Counter(len(row.fields) for row in rows).most_common(1)[0][0]
    for heading in read_text(path).split("\n", rows[0].line)[: rows[0].line - 1]:
        words = split_fields(heading.lower().replace("#", " ").replace("_", ""))
        names = [re.sub(r"^(t|p|pos)(?=[xyz]$)", "", word) for word in words]
        # A heading may have other words before or after the columns' names.
        windows = (names[start : start + width] for start in range(len(names), -1, -1))
        known = {*_POSE_COLUMNS, *_TIME_COLUMNS, *_ID_COLUMNS}
        names = max(windows, key=lambda window: (len(window), len(known.intersection(window))))
        if set(_POSE_COLUMNS) <= set(names) and len(names) == width:
            time, frame = (
                next((names.index(name) for name in kind if name in names), None)
                for kind in (_TIME_COLUMNS, _ID_COLUMNS)
            )
            return _Columns(width, [names.index(name) for name in _POSE_COLUMNS], time, frame)
    return None


def _usual_columns(table: list[list[float]], path: Path) -> _Columns:
    """From the rows' length and, where that leaves a choice, from where the quaternion lies."""
    width, sample = len(table[0]), np.array(table[:: len(table) // 100 + 1])

    def quaternions_at(start: int) -> int:
        lengths = np.hypot.reduce(sample[:, start : start + 4], axis=1)
        return int((abs(lengths - 1) < _UNIT_TOLERANCE).sum())

    if width == 7 and quaternions_at(0) > quaternions_at(3):
        return _Columns(7, (4, 5, 6, 0, 1, 2, 3))
    if width in (7, 12, 16):
        return _Columns(width, range(width))
    if width in (8, 13, 17):
        return _Columns(width, range(1, width), 0)
    if width == 9 and quaternions_at(4) >= quaternions_at(5):
        return _Columns(9, range(1, 8), 0, 8)
    if width == 9:
        time = 0 if are_times(sample[:, 0].tolist()) else 1
        return _Columns(9, range(2, 9), time, 1 - time)
    raise Sam3dError(
        f"{path} has {width} numbers per line. A line should hold one pose, perhaps after its "
        "time: 16 or 12 numbers of a matrix, or tx ty tz qx qy qz qw."
    )


def _read_matrices(path: Path, rows: list[TextRow]) -> Trajectory:
    logged = len(rows[0].numbers) == 3
    starts = _log_headers(rows) if logged else list(range(0, len(rows), 4))
    poses: list[StoredPose] = []
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
        block = rows[start + logged : stop]
        if [len(row.numbers) for row in block] == [4] * 4:
            numbers = (number for row in block for number in row.numbers)
            poses.append(LocatedPose(numbers, f"{path}, line {block[0].line}"))
        elif damaged := next((row for row in block if len(row.numbers) != 4), None):
            poses.append(Unusable(damaged.problem(path, 4)))
        else:
            poses.append(Unusable(f"{path}, line {rows[start].line}, starts no 4×4 matrix."))
    stamps = [rows[start].number(0) if logged else math.nan for start in starts]
    unbroken = stamps == list(range(len(stamps))) or isinstance(poses[-1], Unusable)
    return Trajectory(path, poses, stamps, _ambiguity(poses), unbroken)


def _log_headers(rows: list[TextRow]) -> list[int]:
    """The rows of three fields, other than a matrix's row that has lost a number."""
    starts = [0]
    for index, row in enumerate(rows):
        due = starts[-1] + 5
        is_on_time = due == len(rows) or (due < len(rows) and len(rows[due].fields) == 3)
        if index and len(row.fields) == 3 and (index >= due or not is_on_time):
            starts.append(index)
    return starts


def _ambiguity(poses: list[StoredPose]) -> str:
    return next((str(pose) for pose in poses[:-1] if isinstance(pose, Unusable)), "")
