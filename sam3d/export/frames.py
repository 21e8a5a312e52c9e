"""The final labels drawn back into each frame."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from sam3d.common.arrays import NO_MATCH, Array, Colors, Labels, Points
from sam3d.common.storage import write_table
from sam3d.errors import Sam3dError
from sam3d.export.job import NAME_COLUMNS, ExportJob
from sam3d.progress import Progress, counted, silent
from sam3d.scans.model import Frame, Surface

VertexFinder = Callable[[Points, Points, Array], Array]
"""Finds the vertex that each of N rays sees, or NO_MATCH.

It takes the eye (3,), the rays at a depth of 1 (N×3), and the measured depths (N,), 0 for none.
"""

_LARGEST_VALUE = 65534  # 65535 would read as -1
_HIDDEN_M, _HIDDEN_SHARE = 0.1, 0.05
_CLOUD_RADIUS_M = 0.075
_OPACITY = 0.6


def write_frames(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """`labels/<frame>.png`, 16-bit with 0 unlabelled, and `overlays/<frame>.jpg`, at colour size.

    A pixel's value is its instance plus one, unless that overflows; `values.csv` always tells.
    """
    ids = np.array(job.instances, np.int64)
    if len(ids) > _LARGEST_VALUE:
        raise Sam3dError(f"{len(ids):,} instances do not fit a 16-bit image. Raise --min-size.")
    values = 1 + (ids if ids.max(initial=0) < _LARGEST_VALUE else np.arange(len(ids)))
    by_vertex = np.append(0, values)[np.searchsorted(ids, np.append(job.labels, -1), "right")]
    scene = job.result.scene.surface, by_vertex, job.colors
    with job.folder(path, "frames").rewritten() as folder:
        job.call(_draw, folder, job.scan.frames, *scene, progress=progress)
        rows = ([v, i, *job.name_cells(i)] for v, i in np.c_[values, ids].tolist())
        write_table(folder / "values.csv", ("value", "instance", *NAME_COLUMNS), rows)


def _draw(
    folder: Path,
    frames: Sequence[Frame],
    surface: Surface,
    by_vertex: Array,
    colors: Colors,
    progress: Progress,
) -> None:
    """`by_vertex` holds each vertex's pixel value, and a last 0 for pixels that show none."""
    progress("Drawing labels into frames", 0, len(frames))
    find_vertices = _mesh_finder(surface) if len(surface.faces) else _cloud_finder(surface)
    step = counted(progress, "Drawing labels into frames", len(frames))
    (folder / "labels").mkdir()
    (folder / "overlays").mkdir()
    for frame in frames:
        seen = _seen_vertices(frame, find_vertices)
        image = by_vertex[seen].astype(np.uint16)
        Image.fromarray(image).save(folder / "labels" / f"{frame.name}.png")
        overlay = _overlay(frame.read_color(), image, colors[seen])
        Image.fromarray(overlay).save(folder / "overlays" / f"{frame.name}.jpg", quality=92)
        step()


def _seen_vertices(frame: Frame, find_vertices: VertexFinder) -> Labels:
    """H×W: the vertex that each colour pixel shows, or NO_MATCH."""
    c, d = frame.color_intrinsics, frame.depth_intrinsics
    x, y = frame.color_rays(np.arange(c.width)[None], np.arange(c.height)[:, None])
    columns, rows = d.project(x, y)
    columns = np.floor(columns + 0.5).clip(-1, d.width).astype(int)
    rows = np.floor(rows + 0.5).clip(-1, d.height).astype(int)
    depth_m = np.pad(frame.read_depth().metres, 1)[rows + 1, columns + 1]
    pose = frame.camera_to_world
    rays = x[..., None] * pose[:3, 0] + y[..., None] * pose[:3, 1] + pose[:3, 2]
    return find_vertices(pose[:3, 3], rays.reshape(-1, 3), depth_m.ravel()).reshape(depth_m.shape)


def _mesh_finder(surface: Surface) -> VertexFinder:
    """Takes the nearest corner of the first face hit, unless the frame's depth is much nearer."""
    import open3d as o3d

    origin = surface.points.mean(axis=0)  # Open3D casts in float32.
    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles(
        (surface.points - origin).astype(np.float32), surface.faces.astype(np.uint32)
    )

    def find_vertices(eye: Points, rays: Points, depth_m: Array) -> Array:
        lines = np.empty((len(rays), 6), np.float32)
        lines[:, :3], lines[:, 3:] = eye - origin, rays
        hits = scene.cast_rays(lines)
        hit_m, (u, v) = hits["t_hit"].numpy(), hits["primitive_uvs"].numpy().T
        hidden = (depth_m > 0) & (hit_m > depth_m * (1 + _HIDDEN_SHARE) + _HIDDEN_M)
        visible = np.isfinite(hit_m) & ~hidden
        faces = np.where(visible, hits["primitive_ids"].numpy(), 0)
        corners = np.argmax([1 - u - v, u, v], axis=0)
        return np.where(visible, surface.faces[faces, corners], NO_MATCH)

    return find_vertices


def _cloud_finder(surface: Surface) -> VertexFinder:
    """A cloud has no faces to hit, so each pixel takes the point nearest to its lifted depth."""
    from scipy.spatial import KDTree

    tree = KDTree(surface.points, balanced_tree=False)

    def find_vertices(eye: Points, rays: Points, depth_m: Array) -> Array:
        seen, valid = np.full(len(rays), NO_MATCH), depth_m > 0
        lifted = eye + rays[valid] * depth_m[valid, None]
        nearest = tree.query(lifted, distance_upper_bound=_CLOUD_RADIUS_M, workers=-1)[1]
        seen[valid] = np.where(nearest < tree.n, nearest, NO_MATCH)
        return seen

    return find_vertices


def _overlay(photo: Colors, values: Array, colors: Colors) -> Colors:
    """The photo tinted by instance, with solid borders."""
    border = np.zeros(values.shape, bool)
    for flags, image in ((border, values), (border.T, values.T)):
        differs = image[1:] != image[:-1]
        flags[1:] |= differs
        flags[:-1] |= differs
    opacity = (np.where(border, np.float32(1), np.float32(_OPACITY)) * (values > 0))[..., None]
    mixed: Colors = (photo * (1 - opacity) + colors * opacity + 0.5).astype(np.uint8)
    return mixed
