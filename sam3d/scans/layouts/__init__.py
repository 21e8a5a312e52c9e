"""One module a layout. Each has `matches(folder)`, and `read(folder)` that gives a `Listing`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sam3d.errors import Sam3dError
from sam3d.progress import Progress, silent
from sam3d.scans.calibration.camera_files import find_camera_files
from sam3d.scans.calibration.trajectory import poses_of
from sam3d.scans.errors import NEEDS, UnknownLayout
from sam3d.scans.layouts import (
    colmap,
    generic,
    nerfstudio,
    open3d_system,
    replica,
    rtabmap,
    sens,
    seven_scenes,
    tum,
)
from sam3d.scans.layouts.phones import (
    arkitscenes,
    polycam,
    record3d,
    scanner_app,
    scannet_plus_plus,
    stray,
)
from sam3d.scans.listing import Listing
from sam3d.scans.names import Folder
from sam3d.scans.options import ScanOptions
from sam3d.scans.rendered.store import list_views
from sam3d.scans.surface import SURFACE_SUFFIXES, bare_surface

# The most particular first: several layouts also have folders of colour and of depth.
_LAYOUTS = (
    *(tum, stray, scanner_app, scannet_plus_plus, record3d, arkitscenes, replica, seven_scenes),
    *(nerfstudio, colmap, polycam, rtabmap, open3d_system, generic),
)
_LIKE_PLAIN = (record3d, colmap, polycam, rtabmap)
_RECORDINGS = {".sens": sens.read_file, ".r3d": record3d.read_file}
"""Scans that are one file."""
SCAN_SUFFIXES = (*_RECORDINGS, *SURFACE_SUFFIXES)


def is_scan(path: Path) -> bool:
    """Whether the names of its files are those of a known layout. Nothing is read."""
    if bare_surface(path):
        return True
    if path.is_file():
        return path.suffix.lower() in _RECORDINGS
    with suppress(Sam3dError):
        folder = Folder(path)
        return any(layout.matches(folder) for layout in _LAYOUTS) or is_one_recording(folder)
    return False


def recordings_in(folder: Folder) -> list[Path]:
    """The files that are each a whole scan."""
    return folder.files(*(f"*{suffix}" for suffix in _RECORDINGS))


def surfaces_in(folder: Folder) -> list[Path]:
    """The meshes and point clouds."""
    return folder.files(*(f"*{suffix}" for suffix in SURFACE_SUFFIXES))


def is_one_recording(folder: Folder) -> bool:
    return len(recordings_in(folder)) == 1


def list_scan(path: Path, options: ScanOptions, progress: Progress = silent) -> Listing:
    if surface := bare_surface(path):
        return list_views(surface, options, progress)
    if path.is_dir():
        folder = Folder(path)
        layout = next((layout for layout in _LAYOUTS if layout.matches(folder)), None)
        named = options.color_folder or options.depth_folder
        if layout is generic or named or (layout in _LIKE_PLAIN and _is_complete(folder, options)):
            return generic.read(folder, options)
        if layout is None and not is_one_recording(folder):
            raise _unknown(folder)
        listing: Listing = layout.read(folder) if layout else _from_file(recordings_in(folder)[0])
    else:
        listing = _from_file(path)
    if options.poses:
        poses = poses_of([entry.name for entry in listing.entries], options.poses)
        entries = [replace(e, pose=pose) for e, pose in zip(listing.entries, poses, strict=True)]
        # nerfstudio's users write poses in its convention; other layouts' own are particular.
        convention = (
            listing.pose_convention if listing.layout == "nerfstudio" else "camera-to-world"
        )
        return replace(listing, entries=entries, pose_convention=convention)
    return listing


def _is_complete(folder: Folder, options: ScanOptions) -> bool:
    """Whether the user's poses make this a plain scan, with no need of its layout's other files."""
    camera = options.intrinsics or options.intrinsics_file or find_camera_files(folder)[0]
    return bool(options.poses and camera and generic.matches(folder))


def _from_file(path: Path) -> Listing:
    suffix = path.suffix.lower()
    if suffix in _RECORDINGS:
        return _RECORDINGS[suffix](path)
    if suffix == ".zip":
        raise Sam3dError(f"{path} is an archive. Unzip it, and open the folder.")
    if suffix == ".json" and path.name.lower().startswith("transforms"):
        return nerfstudio.read_file(path)
    if suffix in (".e57", ".fbx", ".usdz", ".splat", ".spz"):
        raise Sam3dError(f"{path} is in a format that cannot be read. Convert it to PLY.")
    if is_scan(path.parent):
        raise Sam3dError(f"{path} is one file of a scan. Open its folder, {path.parent}.")
    raise Sam3dError(
        f"{path} is not a scan. Open a scan's folder, a .sens or .r3d file, or a mesh or point "
        f"cloud ({', '.join(SURFACE_SUFFIXES)})."
    )


def _unknown(folder: Folder) -> Sam3dError:
    path = folder.path
    children = [*folder.folders("*")[:50], *recordings_in(folder)]
    if inner := [child.name for child in children if is_scan(child)]:
        return Sam3dError(f"{path} holds scans, such as {inner[0]}. Open one of them.")
    if archive := folder.file("sequence.zip"):
        return Sam3dError(f"{path} has its frames in {archive.name}. Unzip it into sequence/.")
    if (surfaces := surfaces_in(folder)) and not folder.folder("*"):
        return Sam3dError(
            f"{path} has a mesh or point cloud, but no depth images. Open the file itself, such as "
            f"{surfaces[0]}, to segment it from rendered views."
        )
    if folder.folder("sparse") or folder.file("cameras.bin", "points3d.*", "database.db"):
        fault = "is a COLMAP model, with no depth images"
    elif "color_folder" in generic.find_parts(path) and not folder.folder("*depth*"):
        fault = "has colour images, but no depth images"
    elif is_scan(path.parent):
        fault = f"is only a part of the scan {path.parent}"
    else:
        fault = "is not a scan in a known layout"
    return UnknownLayout(
        f"{path} {fault}. {NEEDS} If you have them, name them with --color-folder, "
        "--depth-folder, --poses and --intrinsics."
    )
