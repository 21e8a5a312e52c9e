"""A folder of colour images, a folder of depth images, poses and intrinsics.

ScanNet's export, Redwood's and most people's own scans are this, under different names.
"""

from dataclasses import replace
from pathlib import Path

from sam3d.errors import Sam3dError
from sam3d.scans.calibration.camera_files import CAMERA_SUFFIXES, find_camera_files
from sam3d.scans.calibration.trajectory import poses_of
from sam3d.scans.errors import NEEDS, UnknownLayout
from sam3d.scans.images.files import COLOR_SUFFIXES, DEPTH_SUFFIXES
from sam3d.scans.listing import Entry, Listing, files_in, pair_images
from sam3d.scans.names import Folder
from sam3d.scans.options import ScanOptions
from sam3d.scans.pairing import match_files

COLOR_FOLDERS = ("color", "colour", "rgb", "images", "image", "colors", "rgbs")
DEPTH_FOLDERS = ("depth", "depths")
_POSE_FILES = (
    "trajectory.log",
    "*pose*.txt",
    "*traj*.txt",
    "*pose*.csv",
    "*traj*.csv",
    "*traj*.log",
)
_CAMERA_FOLDERS = ("intrinsic*", "calib*", "k", "camera_info")


def find_parts(path: Path) -> dict[str, Path]:
    """The parts that can be told by their names, keyed as in `ScanOptions`."""
    folder = Folder(path)
    parts = {
        "color_folder": folder.folder(*COLOR_FOLDERS),
        "depth_folder": folder.folder(*DEPTH_FOLDERS),
        "poses": next(iter(pose_sources(folder)), None),
        "intrinsics_file": find_camera_files(folder)[0],
    }
    return {name: part for name, part in parts.items() if part}


def matches(folder: Folder) -> bool:
    return bool(folder.folder(*COLOR_FOLDERS) and folder.folder(*DEPTH_FOLDERS))


def read(folder: Folder, options: ScanOptions) -> Listing:
    color = options.color_folder or folder.folder(*COLOR_FOLDERS)
    depth = options.depth_folder or folder.folder(*DEPTH_FOLDERS)
    if color is None or depth is None:
        option = "--depth-folder" if color else "--color-folder"
        raise UnknownLayout(f"{folder.path} is not a scan in a known layout. Give {option} too.")
    colors, depths = Folder(color).by_stem(COLOR_SUFFIXES), Folder(depth).by_stem(DEPTH_SUFFIXES)
    if color == depth:
        depths = {stem: path for stem, path in depths.items() if "depth" in stem.lower()}
        colors = {stem: path for stem, path in colors.items() if stem not in depths}
    for where, kind, found in ((color, "colour", colors), (depth, "depth", depths)):
        if not found:
            raise Sam3dError(f"{where} holds no {kind} images that can be read. {NEEDS}")
    source = options.poses or _only_pose_source(folder)
    entries = pair_images(colors, depths)
    poses = poses_of([entry.name for entry in entries], source)
    entries = [replace(entry, pose=pose) for entry, pose in zip(entries, poses, strict=True)]
    if source.is_dir() and folder.folder("intrinsic", "intrinsics"):
        layout = "scannet"
    else:
        layout = "redwood" if source.suffix.lower() == ".log" else "plain"
    camera, color_camera = find_camera_files(folder)
    if camera is None:
        entries = _with_own_cameras(entries, folder)
    return Listing(layout, entries, camera, color_camera)


def pose_sources(folder: Folder) -> list[Path]:
    """The folder or files that may hold the poses, judged by their names."""
    return (
        folder.folders("pose", "poses")[:1]
        or folder.files("trajectory.log")
        or folder.files(*_POSE_FILES)
        or folder.folders("*pose*")
        or folder.files("groundtruth.txt", "*.log")
    )


def _only_pose_source(folder: Folder) -> Path:
    sources = pose_sources(folder)
    if not sources:
        raise UnknownLayout(f"{folder.path} has no camera poses. Name them with --poses. {NEEDS}")
    if len(sources) > 1:
        raise UnknownLayout(
            f"{folder.path} has poses in both {sources[0].name} and {sources[1].name}. "
            "Choose with --poses."
        )
    return sources[0]


def _with_own_cameras(entries: list[Entry], folder: Folder) -> list[Entry]:
    """The entries, each with the file that is named after it in a folder of cameras."""
    for inner in folder.folders(*_CAMERA_FOLDERS):
        if files := match_files((e.name for e in entries), files_in(inner, CAMERA_SUFFIXES)):
            return [replace(entry, camera=files.get(entry.name)) for entry in entries]
    return entries
