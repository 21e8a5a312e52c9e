"""What a mesh or point cloud file holds, and the steps that several formats share."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array, Colors, Flags
from sam3d.errors import Sam3dError
from sam3d.scans.limits import MAX_SURFACE_BYTES, require_within
from sam3d.scans.mesh_formats.textures import Texture


@dataclass(frozen=True, eq=False)
class SurfaceFile:
    """The contents of a mesh or point cloud file, in its own vertex order."""

    points: Array
    """N×3."""
    faces: Array = field(default_factory=lambda: np.zeros((0, 3), np.int32))
    colors: Array | None = None
    """N×3, as floats up to 1, or in 8 or 16 bits."""
    texture: Texture | None = None
    named_files: tuple[Path, ...] = ()
    """The materials, images and buffers that the file names, whether or not they exist."""
    is_opaque: Flags | None = None
    """For Gaussian splats: the points that are solid enough to be drawn."""
    usual_up: str = "+z"
    """The axis that points up in most files of this kind."""
    units_per_metre: float = 1


def read_content(path: Path) -> bytes:
    """A file's bytes, if they are within the limit for a mesh."""
    try:
        require_within(path.stat().st_size, MAX_SURFACE_BYTES, "bytes", path, "Simplify it.")
        return path.read_bytes()
    except OSError as error:
        raise Sam3dError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def damaged(path: Path) -> Sam3dError:
    return Sam3dError(f"{path} is truncated or damaged. Export it again.")


def triangle_corners(counts: Array) -> Array:
    """T×3 places in a list of polygons' corners: each polygon's fan from its first corner."""
    triangles = np.maximum(counts - 2, 0)
    first = np.repeat(np.cumsum(counts) - counts, triangles)
    turn = np.arange(len(first)) - np.repeat(np.cumsum(triangles) - triangles, triangles)
    return np.column_stack([first, first + turn + 1, first + turn + 2])


def color_bytes(colors: Array) -> Colors:
    """From floats up to 1, or from 8 or 16 bits."""
    if colors.dtype == np.uint8:
        return np.ascontiguousarray(colors)
    with np.errstate(invalid="ignore"):
        values = np.nan_to_num(colors.astype(np.float64), copy=False)
    if colors.dtype.kind == "f" and values.max() <= 1:
        values *= 255
    elif values.max() > 255:
        values /= 257
    result: Colors = values.round().clip(0, 255).astype(np.uint8)
    return result
