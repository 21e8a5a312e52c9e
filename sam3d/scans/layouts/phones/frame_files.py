"""One JSON file per frame, holding its pose and its intrinsics."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.camera_files import stored_camera
from sam3d.scans.calibration.trajectory import pose_from_json
from sam3d.scans.errors import Unusable
from sam3d.scans.listing import Entry
from sam3d.scans.text import read_json


def with_pose_and_camera(
    entry: Entry, path: Path | None, find_pose: Callable[[dict[str, Any]], object]
) -> Entry:
    """The entry with what its file holds, or with the reason why that cannot be read."""
    try:
        if path is None:
            raise Unusable(f"Its camera file, {entry.name}.json, is missing.")
        content = read_json(path)
    except Sam3dError as error:
        fault = Unusable(str(error))
        return replace(entry, pose=fault, camera=fault)
    pose = pose_from_json(find_pose(content), path)
    return replace(entry, pose=pose, camera=stored_camera(content, path))
