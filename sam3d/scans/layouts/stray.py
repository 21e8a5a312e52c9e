"""Stray Scanner's iPhone recordings: a video, LiDAR depth with its confidence, and odometry."""

from pathlib import Path

from sam3d.errors import Sam3dError
from sam3d.scans.cameras import Camera, camera_from_numbers
from sam3d.scans.faults import Unusable
from sam3d.scans.listing import Entry, Listing
from sam3d.scans.names import Folder, FrameFiles
from sam3d.scans.pictures import DEPTH_SUFFIXES, ImageFile
from sam3d.scans.text import read_rows
from sam3d.scans.video import video_frames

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
    confidence = folder.folder("confidence")
    confidences = FrameFiles(Folder(confidence).by_stem(DEPTH_SUFFIXES) if confidence else {})
    entries = []
    for number in sorted({*names, *rows}):
        name, row = names.get(number, f"{number:06}"), rows.get(number)
        trust = confidences.find(name)
        entries.append(
            Entry(
                name,
                video[number] if number < len(video) else None,
                ImageFile(depths[name]) if name in depths else None,
                [row[key] for key in _POSE] if row else Unusable(f"{odometry} has no pose for it."),
                _camera(row, odometry) if row else None,
                ImageFile(trust) if trust else None,
            )
        )
    camera = folder.file("camera_matrix.csv") or next((e.camera for e in entries if e.camera), None)
    return Listing("stray-scanner", entries, camera)


def _odometry(path: Path) -> dict[int, dict[str, float]]:
    """Each frame's values by column name. Later versions add columns, and leave some empty."""
    columns, found = _COLUMNS, {}
    for row in read_rows(path):
        heading = [field.lower() for field in row.fields]
        if set(_COLUMNS[1:]) <= set(heading):
            columns = heading
        values = row.named(columns)
        if (
            set(_COLUMNS[1:]) <= set(values)
            and values["frame"].is_integer()
            and values["frame"] >= 0
        ):
            found[int(values["frame"])] = values
    if not found:
        raise Sam3dError(f"{path} has no poses. Its columns should be {', '.join(_COLUMNS)}.")
    return found


def _camera(row: dict[str, float], path: Path) -> Camera | None:
    numbers = [row.get(key, 0) for key in _CAMERA]
    return camera_from_numbers(numbers, path) if all(n > 0 for n in numbers) else None
