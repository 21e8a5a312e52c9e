"""The output of Open3D's reconstruction system: scene/trajectory.log and scene/integrated.ply."""

import glob
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from sam3d.scans.calibration.cameras import Calibration
from sam3d.scans.layouts import generic
from sam3d.scans.listing import Listing
from sam3d.scans.names import Folder
from sam3d.scans.options import ScanOptions
from sam3d.scans.text import read_json

_PRIMESENSE = Calibration(525, 525, 319.5, 239.5, (640, 480))


def matches(folder: Folder) -> bool:
    return bool(
        generic.matches(folder) and _result(folder, "trajectory.log")
    ) and not generic.pose_sources(folder)


def read(folder: Folder) -> Listing:
    listing = generic.read(folder, ScanOptions(poses=_result(folder, "trajectory.log")))
    config = _settings(folder.file("config.json"))
    # The configuration's path is from wherever the system was run, so only its name is of use.
    named = PureWindowsPath(str(config.get("path_intrinsic") or "")).name
    camera = folder.file(glob.escape(named.lower())) or listing.camera
    scale = config.get("depth_scale") or _settings(camera).get("depth_scale")
    if isinstance(scale, int | float) and 1 < scale < 1e9:
        listing = replace(listing, depth_scale=scale)
    listing = replace(
        listing, layout="open3d", camera=camera, mesh=_result(folder, "integrated.ply")
    )
    if camera or named:
        return listing
    note = f"The folder has no intrinsics, so Open3D's default ones are used: {_PRIMESENSE}."
    return replace(listing, camera=_PRIMESENSE, camera_note=note)


def _result(folder: Folder, name: str) -> Path | None:
    scene = folder.folder("scene")
    return Folder(scene).file(name) if scene else None


def _settings(path: object) -> dict[str, Any]:
    return read_json(path) if isinstance(path, Path) and path.suffix.lower() == ".json" else {}
