"""A COLMAP model with its images, and depth from its dense stereo or in a folder."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from sam3d.common.arrays import Array
from sam3d.scans.calibration.colmap_model import holds_model, read_model
from sam3d.scans.images.files import (
    COLOR_SUFFIXES,
    DEPTH_SUFFIXES,
    ImageFile,
    reading,
    require_size,
)
from sam3d.scans.layouts.generic import COLOR_FOLDERS, DEPTH_FOLDERS, pose_sources
from sam3d.scans.listing import Entry, Listing, files_in
from sam3d.scans.names import Folder, natural
from sam3d.scans.pairing import match_files

_MODEL_FOLDERS = ("sparse", "colmap", "model", "0")
_STEREO_NOTE = (
    "Depth from COLMAP's stereo is in the model's units, which are taken as metres. If they are "
    "not, give the units per metre as both --depth-scale and --pose-scale."
)


@dataclass(frozen=True)
class _StereoDepth(ImageFile):
    """A depth map of COLMAP's: width&height&channels& and then float32 rows."""

    def values(self) -> Array:
        with reading(self):
            width, height, _, pixels = self.content().split(b"&", 3)
            require_size((int(width), int(height)), self)
            return np.frombuffer(pixels, "<f4").reshape(int(height), int(width))


def matches(folder: Folder) -> bool:
    """A scan with poses of its own keeps them. A log here is more likely COLMAP's than poses."""
    has_poses = any(
        path.suffix.lower() != ".log" or "traj" in path.name.lower()
        for path in pose_sources(folder)
    )
    return not has_poses and _workspace(folder) is not None


def read(folder: Folder) -> Listing:
    workspace = _workspace(folder) or folder
    model = _model(workspace) or workspace
    images = sorted(read_model(model), key=lambda image: natural(image.name))
    paths = [PurePosixPath(image.name.replace("\\", "/")) for image in images]
    photos = _files(workspace.folders(*COLOR_FOLDERS)[0], paths, COLOR_SUFFIXES)
    depth_folder = workspace.folder(*DEPTH_FOLDERS)
    if depth_folder:
        depths = _files(depth_folder, paths, DEPTH_SUFFIXES)
    else:
        depths = [_stereo_depth(_depth_maps(workspace), path) for path in paths]
    is_unique = max(Counter(path.stem for path in paths).values(), default=1) == 1
    entries = [
        Entry(
            path.stem if is_unique else "_".join((*path.parent.parts, path.stem)),
            photo,
            depth,
            image.pose,
            image.camera,
        )
        for image, path, photo, depth in zip(images, paths, photos, depths, strict=True)
    ]
    return Listing(
        "colmap",
        entries,
        None,
        pose_convention="world-to-camera",
        mesh=workspace.file("meshed-poisson.ply", "meshed-delaunay.ply", "fused.ply"),
        notes=() if depth_folder else (_STEREO_NOTE,),
    )


def _workspace(folder: Folder) -> Folder | None:
    """The folder that has images, depth and a model: this one, its dense/, or its dense/0/."""
    has_depth = folder.folder(*DEPTH_FOLDERS) or _depth_maps(folder).is_dir()
    if has_depth and folder.folder(*COLOR_FOLDERS) and _model(folder):
        return folder
    inner = folder.folder("dense", *(["0"] if folder.path.name.lower() == "dense" else []))
    return _workspace(Folder(inner)) if inner else None


def _model(folder: Folder, levels: int = 3) -> Folder | None:
    if holds_model(folder):
        return folder
    inner = folder.folders(*_MODEL_FOLDERS) if levels else []
    return next(filter(None, (_model(Folder(path), levels - 1) for path in inner)), None)


def _depth_maps(folder: Folder) -> Path:
    return folder.path / "stereo" / "depth_maps"


def _files(
    root: Path, paths: list[PurePosixPath], suffixes: tuple[str, ...]
) -> list[ImageFile | None]:
    """Each image's file under `root`, named like it with or without its own suffix."""
    found: dict[PurePosixPath, ImageFile] = {}
    for parent in {path.parent for path in paths}:
        files = files_in(root / parent if (root / parent).is_dir() else root, suffixes)
        siblings = {path.stem: path for path in paths if path.parent == parent}
        matched = match_files(siblings, files)
        for stem, path in siblings.items():
            if file := files.get(path.name) or matched.get(stem):
                found[path] = ImageFile(file)
    return [found.get(path) for path in paths]


def _stereo_depth(root: Path, image: PurePosixPath) -> ImageFile | None:
    """The geometric map is the one that has been filtered against other views."""
    paths = (root / f"{image}.{kind}.bin" for kind in ("geometric", "photometric"))
    return next((_StereoDepth(path) for path in paths if path.is_file()), None)
