"""One module a layout. Each has `matches(folder)`, and `read(folder)` that gives a `Listing`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sam3d.errors import Sam3dError
from sam3d.scans.faults import NEEDS, UnknownLayout
from sam3d.scans.layouts import nerfstudio, parts, replica, sens, seven_scenes, stray, tum
from sam3d.scans.layouts.phones import scanner_app
from sam3d.scans.listing import Listing
from sam3d.scans.names import Folder
from sam3d.scans.options import ScanOptions
from sam3d.scans.surface import SURFACE_SUFFIXES
from sam3d.scans.trajectory import poses_of

# The most particular first: several layouts also have folders of colour and of depth.
_LAYOUTS = (tum, stray, scanner_app, replica, seven_scenes, nerfstudio, parts, sens)
_CLOUDS = (*SURFACE_SUFFIXES, ".las", ".laz", ".e57")


def is_scan(path: Path) -> bool:
    """Whether the names of its files are those of a known layout. Nothing is read."""
    if path.is_file():
        return path.suffix.lower() == ".sens"
    with suppress(Sam3dError):
        folder = Folder(path)
        return any(layout.matches(folder) for layout in _LAYOUTS)
    return False


def list_scan(path: Path, options: ScanOptions) -> Listing:
    if path.is_dir():
        folder = Folder(path)
        layout = next((layout for layout in _LAYOUTS if layout.matches(folder)), None)
        if layout is parts or options.color_folder or options.depth_folder:
            return parts.read(folder, options)
        if layout is None:
            raise _unknown(folder)
        listing: Listing = layout.read(folder)
    else:
        listing = _from_file(path)
    if options.poses:
        poses = poses_of([entry.name for entry in listing.entries], options.poses)
        entries = [replace(e, pose=pose) for e, pose in zip(listing.entries, poses, strict=True)]
        return replace(listing, entries=entries)
    return listing


def _from_file(path: Path) -> Listing:
    suffix = path.suffix.lower()
    if suffix == ".sens":
        return sens.read_file(path)
    if suffix == ".json" and path.name.lower().startswith("transforms"):
        return nerfstudio.read_file(path)
    if suffix in _CLOUDS:
        raise Sam3dError(
            f"{path} is a mesh or point cloud, with no images. {NEEDS} Open the folder of frames, "
            "and give this file with --mesh."
        )
    if is_scan(path.parent):
        raise Sam3dError(f"{path} is one file of a scan. Open its folder, {path.parent}.")
    raise Sam3dError(f"{path} is not a scan. Open a scan's folder or a .sens file. {NEEDS}")


def _unknown(folder: Folder) -> Sam3dError:
    path = folder.path
    if inner := [child.name for child in folder.folders("*")[:50] if is_scan(child)]:
        return Sam3dError(f"{path} holds scans, such as {inner[0]}. Open one of them.")
    if folder.folder("sparse") or folder.file("cameras.bin", "points3d.*", "database.db"):
        fault = "is a COLMAP model, with no depth images"
    elif folder.file(*(f"*{suffix}" for suffix in _CLOUDS)) and not folder.folder("*"):
        fault = "has a mesh or point cloud, but no depth images"
    elif "color_folder" in parts.find_parts(path) and not folder.folder("*depth*"):
        fault = "has colour images, but no depth images"
    elif is_scan(path.parent):
        fault = f"is only a part of the scan {path.parent}"
    else:
        fault = "is not a scan in a known layout"
    return UnknownLayout(
        f"{path} {fault}. {NEEDS} If you have them, name them with --color-folder, "
        "--depth-folder, --poses and --intrinsics."
    )
