"""Pointcept's scenes: a folder with `coord.npy`, and perhaps `color.npy`."""

from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.images.files import map_array
from sam3d.scans.limits import MAX_VERTICES, require_within
from sam3d.scans.mesh_formats.contents import SurfaceFile, damaged

COORDINATES, COLORS = "coord.npy", "color.npy"


def read_pointcept(path: Path) -> SurfaceFile:
    """`path` is the scene's `coord.npy`."""
    points, color_file = _three_columns(path), path.with_name(COLORS)
    if not color_file.is_file():
        return SurfaceFile(points)
    colors = _three_columns(color_file)
    if len(colors) != len(points):
        raise Sam3dError(
            f"{color_file} has {len(colors):,} rows, but {path.name} has {len(points):,}. "
            "Export them again."
        )
    return SurfaceFile(points, colors=colors, named_files=(color_file,))


def _three_columns(path: Path) -> Array:
    try:
        mapped = map_array(path)
    except (OSError, ValueError) as error:
        raise damaged(path) from error
    if mapped.shape[1:] != (3,) or mapped.dtype.kind not in "uif":
        raise Sam3dError(f"{path} is not an array of N × 3 numbers. Export it again.")
    require_within(len(mapped), MAX_VERTICES, "points", path, "Thin it.")
    return np.array(mapped)
