"""Replica as NICE-SLAM rendered it: results/frameN.jpg, results/depthN.png and traj.txt."""

from dataclasses import replace

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.camera_files import camera_from_keys, find_camera_files
from sam3d.scans.calibration.cameras import Calibration
from sam3d.scans.calibration.trajectory import read_trajectory
from sam3d.scans.images.files import COLOR_SUFFIXES, DEPTH_SUFFIXES
from sam3d.scans.listing import Listing, pair_images
from sam3d.scans.names import Folder, numbers_in
from sam3d.scans.text import read_json

_CAMERA = Calibration(600, 600, 599.5, 339.5, (1200, 680))
_DEPTH_SCALE = 6553.5


def matches(folder: Folder) -> bool:
    results = folder.folder("results")
    return bool(folder.file("traj.txt") and results and Folder(results).file("depth[0-9]*"))


def read(folder: Folder) -> Listing:
    results = Folder(folder.folders("results")[0])
    colors = results.by_stem(COLOR_SUFFIXES, "frame[0-9]")
    depths = results.by_stem(DEPTH_SUFFIXES, "depth[0-9]")
    trajectory = read_trajectory(folder.files("traj.txt")[0])
    if trajectory.has_words:
        raise Sam3dError(f"{trajectory.ambiguity} Fix it, or start the line with #.")
    entries = [
        replace(entry, pose=trajectory.at(int(numbers_in(entry.name)[0])))
        for entry in pair_images(colors, depths)
    ]
    mesh = folder.path.parent / f"{folder.path.name}_mesh.ply"
    listing = Listing(
        "replica", entries, _CAMERA, None, _DEPTH_SCALE, mesh=mesh if mesh.is_file() else None
    )
    path = folder.file("cam_params.json") or folder.path.parent / "cam_params.json"
    own, color = find_camera_files(folder)
    if not path.is_file():
        if own:
            return replace(listing, camera=own, color_camera=color)
        note = f"There is no cam_params.json, so Replica's usual intrinsics are used: {_CAMERA}."
        return replace(listing, camera_note=note)
    content = read_json(path)
    camera = own or camera_from_keys(content, path)
    inner = content.get("camera")
    scale = (inner if isinstance(inner, dict) else content).get("scale", _DEPTH_SCALE)
    if not isinstance(scale, int | float) or not 0 < scale < 1e9:
        raise Sam3dError(
            f"{path} gives a scale of {scale!r:.40}. It should be depth units a metre."
        )
    return replace(listing, camera=camera, color_camera=color, depth_scale=scale)
