"""From a mesh or cloud file to its views: check the units, find up, choose cameras and draw."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array, Colors, Points
from sam3d.common.point_clouds import bounds
from sam3d.errors import Sam3dError
from sam3d.progress import Progress
from sam3d.scans.mesh_formats.contents import SurfaceFile
from sam3d.scans.options import ScanOptions
from sam3d.scans.rendered.candidates import CAMERA
from sam3d.scans.rendered.coverage import ChosenViews, choose_views
from sam3d.scans.rendered.discs import Discs, cloud_discs
from sam3d.scans.rendered.gravity import find_up
from sam3d.scans.rendered.raster import RenderedPixels
from sam3d.scans.rendered.samples import SurfaceSamples, sample_surface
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
    is_inside: bool
    farthest_m: float
    """No camera is farther than this from the surface, but for stray points."""
    notes: tuple[str, ...]
    files: tuple[Path, ...]
    """The other files that the views depend on, such as textures."""


@dataclass(frozen=True, eq=False)
class _Subject:
    """What is drawn, in coordinates about `centre`, so that a far origin costs no precision."""

    drawn: Triangles | Discs
    samples: SurfaceSamples
    centre: Array
    size_m: Array
    spacing_m: float = 0
    """Between a cloud's points; 0 for a mesh."""


def plan_rendering(path: Path, options: ScanOptions, progress: Progress) -> Rendering:
    progress("Reading the mesh", 0, 0)
    file = _to_draw(read_surface_file(path, options.mesh_scale))
    progress("Estimating normals", 0, 0)
    subject = _mesh(file) or _cloud(path, file.points, file.colors)
    if not options.mesh_scale:
        _require_metres(path, subject.size_m, subject.spacing_m)
    if options.up:
        up = _AXES[options.up.rjust(2, "+")]
    else:
        up = find_up(subject.samples, _AXES[file.usual_up])
    views = choose_views(subject.samples, up, options.views, progress, options.room_views)

    poses = views.poses.copy()
    poses[:, :3, 3] += subject.centre
    farthest_m = np.linalg.norm(views.poses[:, :3, 3], axis=1).max() + np.linalg.norm(
        subject.size_m
    )
    return Rendering(
        poses,
        lambda view: subject.drawn.draw(views.poses[view], CAMERA),
        up,
        views.is_inside,
        float(farthest_m),
        tuple(_notes(file, subject, views, up)),
        file.named_files,
    )


def _to_draw(file: SurfaceFile) -> SurfaceFile:
    """Without transparent splats, and with no colours if they are all the same."""
    if file.colors is None or file.texture:
        return file
    if file.is_opaque is not None and file.is_opaque.any():
        file = replace(file, points=file.points[file.is_opaque], colors=file.colors[file.is_opaque])
    assert file.colors is not None
    return replace(file, colors=None) if (file.colors == file.colors[0]).all() else file


def _mesh(file: SurfaceFile) -> _Subject | None:
    """None if the file has no face with an area."""
    if not len(file.faces):
        return None
    centre = np.mean(bounds(file.points), axis=0)
    mesh = Triangles(file.points - centre, file.faces, file.colors, file.texture)
    if not (samples := mesh.samples()):
        return None
    # A few vertices may span most of the area, and a few samples may stand for many vertices.
    size_m = np.ptp([*bounds(mesh.points), *bounds(samples.points)], axis=0)
    return _Subject(mesh, samples, centre, size_m)


def _cloud(path: Path, points: Points, colors: Colors | None) -> _Subject:
    low, high = bounds(points)
    centre, size_m = (low + high) / 2, high - low
    discs = (
        cloud_discs(points - centre, colors, size_m.max() / _CELLS_ACROSS) if size_m.any() else None
    )
    if not discs or len(discs.centres) < _LEAST_POINTS:
        raise Sam3dError(
            f"{path} has no faces, and too few distinct points to be drawn as a surface. "
            f"Give a cloud of at least {_LEAST_POINTS}."
        )
    low, high = bounds(discs.centres)
    reach_m = (high - low).max()
    if reach_m < size_m.max() / 2:  # Stray points, which got no disc, set the size.
        is_near = (np.abs(points - centre - (low + high) / 2) < 0.6 * reach_m).all(axis=1)
        return _cloud(path, points[is_near], None if colors is None else colors[is_near])
    samples = sample_surface(discs.centres, discs.normals, discs.areas_m2)
    return _Subject(discs, samples, centre, size_m, float(np.sqrt(np.median(discs.areas_m2))))


def _notes(file: SurfaceFile, subject: _Subject, views: ChosenViews, up: Array) -> Iterator[str]:
    spacing_m, size_m = subject.spacing_m, subject.size_m
    kind = f"cloud, whose points are {100 * spacing_m:.2g} cm apart" if spacing_m else "mesh"
    yield (
        f"The views are rendered from {'inside' if views.is_inside else 'around'} the {kind}. "
        f"It measures {_spell(size_m)} m, and up is {_axis_name(up)}."
    )
    if file.colors is None:
        yield "The file has no colours, so its views are shaded grey."
    if missing := [named.name for named in filterfalse(os.path.isfile, file.named_files)]:
        yield f"The file's colours are incomplete without {', '.join(missing)}."
    if size_m.max() < _SMALL_M:
        voxel_m = max(size_m.max() / 60, 1.5 * spacing_m, 0.002)
        yield f"For something so small, --voxel-size {voxel_m:.1g} gives finer borders."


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
