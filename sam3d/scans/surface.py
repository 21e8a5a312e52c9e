"""Meshes and point clouds, in their files' own vertex order."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from sam3d.errors import Sam3dError
from sam3d.scans.limits import MAX_DISTANCE_M, MAX_VERTICES, require_within
from sam3d.scans.mesh_formats.contents import SurfaceFile, color_bytes, read_content
from sam3d.scans.mesh_formats.gltf import read_gltf
from sam3d.scans.mesh_formats.las import read_las
from sam3d.scans.mesh_formats.obj import read_obj
from sam3d.scans.mesh_formats.open3d_formats import OPEN3D_SUFFIXES, read_with_open3d
from sam3d.scans.mesh_formats.ply import Ply, parse_ply
from sam3d.scans.mesh_formats.ply_surface import read_ply_surface
from sam3d.scans.mesh_formats.pointcept import COORDINATES, read_pointcept
from sam3d.scans.model import Surface

_READERS: dict[str, Callable[[Path], SurfaceFile]] = {
    ".ply": read_ply_surface,
    ".obj": read_obj,
    **dict.fromkeys((".glb", ".gltf"), read_gltf),
    **dict.fromkeys((".las", ".laz"), read_las),
    **dict.fromkeys(OPEN3D_SUFFIXES, read_with_open3d),
}
SURFACE_SUFFIXES = tuple(_READERS)


def bare_surface(path: Path) -> Path | None:
    """The mesh or cloud file that `path` is, or the `coord.npy` that it holds; else None."""
    file = path / COORDINATES if os.path.isdir(path) else path  # noqa: PTH112 - never raises
    return file if _reader(file) and os.path.isfile(file) else None  # noqa: PTH113


def read_surface(path: Path | str, units_per_metre: float | None = None) -> Surface:
    """Polygons are cut into triangles; no vertex is merged or dropped."""
    file = read_surface_file(Path(path), units_per_metre)
    return Surface(file.points, file.faces, file.colors)


def read_surface_file(path: Path, units_per_metre: float | None = None) -> SurfaceFile:
    """Checked, in metres, and with the colours of any texture on the vertices too."""
    path = bare_surface(path) or path
    if not (reader := _reader(path)):
        raise Sam3dError(f"{path} is not a mesh or point cloud. Use {', '.join(SURFACE_SUFFIXES)}.")
    with np.errstate(invalid="ignore", over="ignore"):
        file = reader(path)
        points = np.ascontiguousarray(file.points, dtype=np.float64)
        points = points / (units_per_metre or file.units_per_metre)
    if not len(points):
        raise Sam3dError(f"{path} has no vertices: it is empty or damaged. Export it again.")
    require_within(len(points), MAX_VERTICES, "vertices", path, "Simplify it.")
    if not (np.abs(points) <= MAX_DISTANCE_M).all():
        raise Sam3dError(f"{path} has vertices at NaN or out of all range. Remove them.")
    if not ((file.faces >= 0) & (file.faces < len(points))).all():
        raise Sam3dError(f"{path} has faces on vertices that it lacks. Export it again.")
    faces = file.faces.astype(np.int32)
    colors = None if file.colors is None else color_bytes(file.colors)
    if file.texture:
        colors = file.texture.vertex_colors(faces, colors, len(points))
    return replace(file, points=points, faces=faces, colors=colors, units_per_metre=1)


def read_ply(path: Path) -> Ply:
    return parse_ply(read_content(path), path)


def _reader(path: Path) -> Callable[[Path], SurfaceFile] | None:
    return read_pointcept if path.name == COORDINATES else _READERS.get(path.suffix.lower())
