"""Stray Scanner's iPhone recordings: a video, LiDAR depth with its confidence, and odometry."""

from pathlib import Path

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.cameras import Calibration, camera_from_numbers
from sam3d.scans.calibration.poses import StoredPose
from sam3d.scans.calibration.trajectory import LocatedPose
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import DEPTH_SUFFIXES, ImageFile
from sam3d.scans.images.video import video_frames
from sam3d.scans.listing import Entry, Listing, with_confidence
from sam3d.scans.names import Folder
from sam3d.scans.text import below_headings, read_rows

_COLUMNS = ["timestamp", "frame", "x", "y", "z", "qx", "qy", "qz", "qw"]
_POSE = _COLUMNS[2:]
_CAMERA = ("fx", "fy", "cx", "cy")


def matches(folder: Folder) -> bool:
    return bool(folder.file("odometry.csv") and folder.file("rgb.mp4") and folder.folder("depth"))


def read(folder: Folder) -> Listing:
    odometry = folder.files("odometry.csv")[0]
    rows = _odometry(odometry)
    video = video_frames(folder.files("rgb.mp4")[0])
    depths = Folder(folder.folders("depth")[0]).by_stem(DEPTH_SUFFIXES)
    names = {int(stem): stem for stem in depths if stem.isdecimal()}
    absent = Unusable(f"{odometry} has no pose for it."), None
    entries = []
    for number in sorted({*names, *rows}):
        name = names.get(number, f"{number:06}")
        color = video[number] if number < len(video) else None
        depth = ImageFile(depths[name]) if name in depths else None
        entries.append(Entry(name, color, depth, *rows.get(number, absent)))
    entries = with_confidence(entries, folder.folder("confidence"))
    return Listing("stray-scanner", entries, folder.file("camera_matrix.csv"))


def _odometry(path: Path) -> dict[int, tuple[StoredPose, Calibration | None]]:
    """Each frame's pose and camera. Later versions add columns, and leave some empty."""
    rows = read_rows(path)
    body = below_headings(rows)
    headings = ([field.lower() for field in row.fields] for row in rows[: len(rows) - len(body)])
    usual = _POSE if body and max(len(row.fields) for row in body) == len(_POSE) else _COLUMNS
    columns = next((heading for heading in headings if set(_POSE) <= set(heading)), usual)
    found: dict[int, tuple[StoredPose, Calibration | None]] = {}
    number = -1
    for row in body:
        if row.is_heading:
            if "frame" in columns or row is body[-1]:
                continue
            raise Sam3dError(f"{row.problem(path)} Fix it, or start the line with #.")
        values = row.named(columns)
        is_whole = {*_POSE, *{"frame"} & {*columns}} <= set(values)
        is_whole &= columns is _COLUMNS or len(row.fields) <= len(columns)
        # The oldest version has no frame column, and a damaged row's cannot be trusted.
        stated = values.get("frame", -1.0) if is_whole else -1.0
        number = int(stated) if stated >= 0 and stated.is_integer() else number + 1
        if is_whole:
            pose = LocatedPose((values[key] for key in _POSE), f"{path}, line {row.line}")
            found[number] = pose, _camera(values, path)
        else:
            found.setdefault(number, (Unusable(row.problem(path, len(columns))), None))
    if not any(isinstance(pose, list) for pose, _ in found.values()):
        raise Sam3dError(f"{path} has no poses. Its columns should be {', '.join(_COLUMNS)}.")
    return found


def _camera(row: dict[str, float], path: Path) -> Calibration | None:
    numbers = [row.get(key, 0) for key in _CAMERA]
    return camera_from_numbers(numbers, path) if all(n > 0 for n in numbers) else None
