"""TUM RGB-D: lists of colour, depth and poses, each on its own clock."""

import math
import re
from pathlib import Path

from sam3d.common.arrays import NO_MATCH
from sam3d.errors import Sam3dError
from sam3d.scans.calibration.camera_files import find_camera_files
from sam3d.scans.calibration.cameras import Calibration
from sam3d.scans.calibration.poses import StoredPose
from sam3d.scans.calibration.trajectory import read_trajectory
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import ImageFile
from sam3d.scans.listing import Entry, Listing
from sam3d.scans.names import Folder
from sam3d.scans.pairing import nearest_in_time
from sam3d.scans.text import read_lines

_FREIBURG3 = Calibration(535.4, 539.2, 320.1, 247.6, (640, 480))
_RECOMMENDED = Calibration(525, 525, 319.5, 239.5, (640, 480))
_ROW = re.compile(r"""["']?(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)["'\s,;|]+(.*[^"'\s,;|])""")


def matches(folder: Folder) -> bool:
    return bool(folder.file("rgb.txt") and folder.file("depth.txt"))


def read(folder: Folder) -> Listing:
    color_times, colors = _images(folder.files("rgb.txt")[0])
    depth_times, depths = _images(folder.files("depth.txt")[0])
    partners = nearest_in_time(color_times, depth_times)
    # It is the depth that gets lifted, so the pose is that of the depth's moment.
    moments = [
        t if i == NO_MATCH else depth_times[i] for t, i in zip(color_times, partners, strict=True)
    ]
    entries = [
        Entry(color.stem, ImageFile(color), None if i == NO_MATCH else ImageFile(depths[i]), pose)
        for color, i, pose in zip(colors, partners, _poses(folder, moments), strict=True)
    ]
    camera, color_camera = find_camera_files(folder)
    if camera:
        return Listing("tum", entries, camera, color_camera, depth_scale=5000)
    known = re.search(r"(freiburg|\bfr)_?3", folder.path.name.lower())
    assumed, whose = (
        (_FREIBURG3, "those of TUM's freiburg3 camera")
        if known
        else (_RECOMMENDED, "TUM's recommended ones")
    )
    note = (
        f"The folder has no intrinsics, so {whose} are used: {assumed}. --intrinsics changes them."
    )
    return Listing("tum", entries, assumed, depth_scale=5000, camera_note=note)


def _images(path: Path) -> tuple[list[float], list[Path]]:
    found = set()
    for _, line in read_lines(path):
        if row := _ROW.match(line):
            time = float(row[1].replace(",", "."))
            found.add((time, path.parent / row[2].replace("\\", "/")))
    rows = sorted(row for row in found if math.isfinite(row[0]))
    if not rows:
        raise Sam3dError(f"{path} lists no images. Each line should be a time and a file's path.")
    return [time for time, _ in rows], [image for _, image in rows]


def _poses(folder: Folder, times: list[float]) -> list[StoredPose]:
    path = folder.file("groundtruth.txt", "*traj*.txt", "*pose*.txt")
    if path is None:
        return [Unusable("groundtruth.txt is missing. Name the poses with --poses.")] * len(times)
    trajectory = read_trajectory(path)
    return trajectory.at_stamps(times, trajectory.stamps)
