"""From a mesh or cloud file to its views: check the units, find up, choose cameras and draw."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.point_clouds import bounds
from sam3d.errors import Sam3dError
from sam3d.progress import Progress
from sam3d.scans.options import ScanOptions
from sam3d.scans.rendered.candidates import CAMERA
from sam3d.scans.rendered.coverage import choose_views
from sam3d.scans.rendered.discs import Discs, cloud_discs
from sam3d.scans.rendered.gravity import find_up
from sam3d.scans.rendered.raster import RenderedPixels
from sam3d.scans.rendered.samples import sample_surface
from sam3d.scans.rendered.triangles import Triangles
from sam3d.scans.surface import read_surface_file

_LEAST_POINTS = 100
_SIZES_M = (0.02, 100.0)
_MOST_HEIGHT_M, _MOST_SPACING_M = 25.0, 0.25
_SMALL_M = 1.0
_UNITS = {"millimetres": 1000, "centimetres": 100, "inches": 39.37, "feet": 3.281}
_CELLS_ACROSS = 2000
_AXES = {
    f"{sign}{name}": float(f"{sign}1") * axis + 0.0
    for sign in "+-"
    for name, axis in zip("xyz", np.eye(3), strict=True)
}


class UnlikelyUnits(Sam3dError):
    """The refusal of a mesh or cloud whose size is unlikely to be in metres."""


@dataclass(frozen=True, eq=False)
class Rendering:
    """A file's views, ready to be drawn."""

    poses: Array
    """N×4×4, camera to world, with OpenCV's axes."""
    draw: Callable[[int], RenderedPixels]
    up: Array
    farthest_m: float
    """No camera is farther than this from the surface, but for stray points."""
    notes: tuple[str, ...]
    files: tuple[Path, ...]
    """The other files that the views depend on, such as textures."""


def plan_rendering(path: Path, options: ScanOptions, progress: Progress) -> Rendering:
    progress("Reading the mesh", 0, 0)
    file = read_surface_file(path, options.mesh_scale)
    points, colors = file.points, file.colors
    if colors is not None and not file.texture and (colors == colors[0]).all():
        colors = None
    if file.is_opaque is not None and colors is not None and file.is_opaque.any():
        points, colors = points[file.is_opaque], colors[file.is_opaque]
    low, high = bounds(points)
    centre, size = (low + high) / 2, high - low
    if not size.any():
        raise Sam3dError(f"{path} has nearly all its points in one place. Export it again.")
    points = points - centre

    progress("Estimating normals", 0, 0)
    mesh = Triangles(points, file.faces, colors, file.texture)
    drawn: Triangles | Discs = mesh
    samples = mesh.samples() if len(file.faces) else None
    spacing_m = 0.0
    if samples is None:
        drawn = cloud_discs(points, colors, size.max() / _CELLS_ACROSS)
        if len(drawn.centres) < _LEAST_POINTS:
            raise Sam3dError(
                f"{path} has no faces, and too few distinct points to be drawn as a surface. "
                f"Give a cloud of at least {_LEAST_POINTS}."
            )
        samples = sample_surface(drawn.centres, drawn.normals, drawn.areas_m2)
        spacing_m = float(np.sqrt(np.median(drawn.areas_m2)))
    if not options.mesh_scale:
        _require_metres(path, size, spacing_m)

    up = _AXES[options.up.rjust(2, "+")] if options.up else find_up(samples, _AXES[file.usual_up])
    views = choose_views(samples, up, options.views, progress)
    poses = views.poses.copy()
    poses[:, :3, 3] += centre
    notes = [
        f"{len(poses)} views are rendered from {'inside' if views.is_inside else 'around'} the "
        f"{f'cloud, whose points are {100 * spacing_m:.2g} cm apart' if spacing_m else 'mesh'}. "
        f"It measures {_spell(size)} m, and up is {_axis_name(up)}."
    ]
    if colors is None:
        notes.append("The file has no colours, so its views are shaded grey.")
    files = file.named_files
    if missing := [named.name for named in files if not os.path.isfile(named)]:  # noqa: PTH113
        notes.append(f"The file's colours are incomplete without {', '.join(missing)}.")
    if size.max() < _SMALL_M:
        voxel_m = max(size.max() / 60, 1.5 * spacing_m, 0.002)
        notes.append(f"For something so small, give --voxel-size {voxel_m:.1g}.")
    farthest_m = np.linalg.norm(views.poses[:, :3, 3], axis=1).max() + np.linalg.norm(size)
    return Rendering(
        poses,
        lambda i: drawn.draw(views.poses[i], CAMERA),
        up,
        float(farthest_m),
        tuple(notes),
        files,
    )


def _axis_name(up: Array) -> str:
    named = (name for name, axis in _AXES.items() if (axis == up).all())
    return next(named, f"({', '.join(f'{value:.2f}' for value in up)})")


def _spell(size: Array) -> str:
    return " × ".join(
        np.format_float_positional(side, 3, fractional=False, trim="-") for side in size
    )


def _require_metres(path: Path, size: Array, spacing: float) -> None:
    """Refuse a size that no object, room or building has in metres."""

    def is_too_large(scale: float) -> bool:
        limits = _SIZES_M[1], _MOST_HEIGHT_M, _MOST_SPACING_M
        return bool((np.array([size.max(), size.min(), spacing]) / scale > limits).any())

    if size.max() < _SIZES_M[0]:
        advice = "0.001 if it is in kilometres"
    elif is_too_large(1):
        fitting = [
            f"{scale:g} if it is in {name} ({size.max() / scale:.3g} m long)"
            for name, scale in _UNITS.items()
            if not is_too_large(scale) and size.max() / scale >= _SIZES_M[0]
        ]
        advice = ", ".join(fitting) or "such as 1000 for millimetres"
    else:
        return
    apart = f", with points {spacing:.2g} apart" if spacing else ""
    raise UnlikelyUnits(
        f"{path} measures {_spell(size)}{apart}, which is unlikely to be metres. Give its units "
        f"per metre with --mesh-scale: {advice}, or 1 if it is in metres after all."
    )
