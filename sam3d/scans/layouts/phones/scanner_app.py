"""3D Scanner App's All Data export: frame_N.jpg, frame_N.json, depth_N.png and conf_N.png."""

from typing import Any

from sam3d.scans.errors import NEEDS, UnknownLayout
from sam3d.scans.images.files import COLOR_SUFFIXES, DEPTH_SUFFIXES, ImageFile
from sam3d.scans.layouts.phones.frame_files import with_pose_and_camera
from sam3d.scans.listing import Entry, Listing
from sam3d.scans.names import Folder, FrameFiles, natural


def matches(folder: Folder) -> bool:
    return bool(folder.file("frame_[0-9]*.json") and folder.file("depth_[0-9]*", "export.obj"))


def read(folder: Folder) -> Listing:
    photos = folder.by_stem(COLOR_SUFFIXES, "frame_[0-9]")
    cameras = FrameFiles(folder.by_stem((".json",), "frame_[0-9]"))
    depths = FrameFiles(folder.by_stem(DEPTH_SUFFIXES, "depth_[0-9]"))
    confidences = FrameFiles(folder.by_stem(DEPTH_SUFFIXES, "conf_[0-9]"))
    if not depths.by_stem:
        raise UnknownLayout(
            f"{folder.path} is a 3D Scanner App export with no depth images. {NEEDS} Scan in a "
            "LiDAR mode that saves depth, and share it as All Data."
        )
    entries = []
    for name in sorted(photos, key=natural):
        depth, confidence = (
            ImageFile(path) if (path := files.find(name)) else None
            for files in (depths, confidences)
        )
        if depth or cameras.find(name):
            entry = Entry(name, ImageFile(photos[name]), depth, confidence=confidence)
            entries.append(with_pose_and_camera(entry, cameras.find(name), _pose))
    # The app saves a photo for only some frames, so the others are not faults.
    without = len(depths.by_stem) - sum(entry.depth is not None for entry in entries)
    note = f"{without} of the {len(depths.by_stem)} depth frames have no photo, and are not used."
    return Listing(
        "3d-scanner-app",
        entries,
        None,
        pose_convention="opengl",
        mesh=folder.file("export.obj"),
        notes=(note,) if without else (),
    )


def _pose(content: dict[str, Any]) -> object:
    return content.get("cameraPoseARFrame")
