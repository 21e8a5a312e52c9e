"""Polycam's raw data: keyframes/ with images, depth, confidence and one camera file per frame."""

from typing import Any

from sam3d.scans.images.files import COLOR_SUFFIXES, DEPTH_SUFFIXES
from sam3d.scans.layouts.phones.frame_files import with_pose_and_camera
from sam3d.scans.listing import Listing, files_in, pair_images, with_confidence
from sam3d.scans.names import Folder, FrameFiles

_CAMERAS = ("corrected_cameras", "cameras")


def matches(folder: Folder) -> bool:
    keyframes = _keyframes(folder)
    cameras = keyframes.folder(*_CAMERAS)
    return bool(
        keyframes.folder("corrected_images", "images")
        and keyframes.folder("depth")
        and cameras
        and Folder(cameras).file("[0-9]*.json")
        and not keyframes.files("*pose*", "*traj*")
        and not keyframes.folders("*pose*")
    )


def read(folder: Folder) -> Listing:
    keyframes = _keyframes(folder)
    # Optimised and raw poses drift apart, so a scan takes all of its poses from one kind.
    cameras = files_in(keyframes.folder("corrected_cameras"), (".json",))
    photos = files_in(keyframes.folder("corrected_images"), COLOR_SUFFIXES) if cameras else {}
    cameras = cameras or files_in(keyframes.folder("cameras"), (".json",))
    photos = photos or files_in(keyframes.folder("images"), COLOR_SUFFIXES)
    entries = pair_images(photos, files_in(keyframes.folder("depth"), DEPTH_SUFFIXES))
    files = FrameFiles(cameras)
    entries = [with_pose_and_camera(entry, files.find(entry.name), _pose) for entry in entries]
    entries = with_confidence(entries, keyframes.folder("confidence"))
    # raw.glb is turned to the room's axes, out of the poses' frame, and so is not the mesh.
    return Listing("polycam", entries, None, pose_convention="opengl")


def _keyframes(folder: Folder) -> Folder:
    inner = folder.folder("keyframes")
    return Folder(inner) if inner else folder


def _pose(content: dict[str, Any]) -> object:
    return [content.get(f"t_{row}{column}") for row in range(3) for column in range(4)]
