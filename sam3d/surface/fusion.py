"""A mesh for a scan that has none: TSDF fusion of its depth frames."""

import hashlib
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import Array, Indices, Points
from sam3d.common.capacity import require_memory
from sam3d.common.parallel import batched_map
from sam3d.common.storage import atomic_path, cache_folder
from sam3d.errors import Sam3dError
from sam3d.merging.grid import Grid
from sam3d.merging.lifting import lift_frame
from sam3d.merging.plan import scan_grid
from sam3d.progress import Progress, silent
from sam3d.scans.images.files import reduced_colors
from sam3d.scans.model import Frame, Surface

_TRUNCATION_VOXELS = 4.0
_BLOCK_VOXELS = 8
_BLOCK_BYTES = _BLOCK_VOXELS**3 * 36  # with what extraction adds
_TILE_BLOCKS = 60_000
"""The most blocks that are fused at once. A room is one tile."""
_VERTEX_BYTES = 450  # through a whole run, refinement included
_BLOCK_VERTICES = 16  # few, as in far and sparse depth; the true number is checked tile by tile
_TASK = "Fusing a mesh"
_MIN_WEIGHT = 0.5  # one view is enough: Open3D's default of 3 drops most of a sparse scan
_KEPT_MESHES = 32


def fuse_surface(
    frames: Sequence[Frame],
    resolution_m: float,
    max_depth_m: float | None = None,
    progress: Progress = silent,
) -> Surface:
    """The fused mesh, in an order that does not depend on Open3D's threads.

    It is fused tile by tile, so memory grows with the surface and not with the volume around it.
    """
    grid = scan_grid(tuple(frames), resolution_m)
    touched, blocks = _touched_blocks(frames, grid, max_depth_m, progress)
    tiles = [_in_tile(touched, tile) for tile in _tiles(blocks)]
    done, total = 0, sum(map(len, tiles))

    def step() -> None:
        nonlocal done
        progress(_TASK, total + 2 * done, 3 * total)
        done += 1

    points, faces, colors, count = [], [], [], 0
    for tile in tiles:
        if mesh := _fuse_tile(tile, grid, max_depth_m, step):
            points.append(mesh[0])
            faces.append(mesh[1] + count)
            colors.append(mesh[2])
            count += len(mesh[0])
            _require_memory(count * _VERTEX_BYTES, resolution_m)
    if not count:
        near = f" within --max-depth {max_depth_m:g}" if max_depth_m else ""
        raise Sam3dError(
            f"The scene is empty: the depth{near} gives no surface at a mesh resolution of "
            f"{resolution_m:g} m. Check --max-depth, --depth-scale and --mesh-resolution."
        )
    return _in_fixed_order(np.concatenate(points), np.concatenate(faces), np.concatenate(colors))


def _touched_blocks(
    frames: Sequence[Frame], grid: Grid, max_depth_m: float | None, progress: Progress
) -> tuple[dict[Frame, Array], Array]:
    """The N×3 blocks near each frame's depth, and their union. Too many are refused early."""
    import open3d as o3d

    volume, touched = _new_volume(grid, 1), {}
    union, recent = np.empty((0, 3), np.int32), list[Array]()
    clouds = batched_map(lambda frame: lift_frame(frame, grid, max_depth_m).cloud, frames)
    for done, (frame, lifted) in enumerate(zip(frames, clouds, strict=True)):
        progress(_TASK, done, 3 * len(frames))
        seen = lifted.points - grid.origin
        if len(seen):
            cloud = o3d.t.geometry.PointCloud(o3d.core.Tensor(seen.astype(np.float32)))
            found = volume.compute_unique_block_coordinates(cloud, _TRUNCATION_VOXELS)
            touched[frame] = found.numpy().copy()
            recent.append(touched[frame])
        if sum(map(len, recent)) > len(union) or done == len(frames) - 1:
            union, recent = _distinct([union, *recent]), []
            mesh_bytes = len(union) * _BLOCK_VERTICES * _VERTEX_BYTES
            tile_bytes = min(len(union), _TILE_BLOCKS) * _BLOCK_BYTES
            _require_memory(max(mesh_bytes, tile_bytes), grid.voxel_size)
    return touched, union


def _require_memory(needed_bytes: int, resolution_m: float) -> None:
    require_memory(
        needed_bytes,
        f"A fused mesh of this scan at {resolution_m:g} m",
        "Leave far depth out with --max-depth, use a larger --mesh-resolution, or give a --mesh.",
    )


def _distinct(parts: list[Array]) -> Array:
    blocks = np.concatenate(parts)
    distinct: Array = blocks[np.unique(blocks @ (1 << 42, 1 << 21, 1), return_index=True)[1]]
    return distinct


def _tiles(blocks: Array) -> Iterator[tuple[Array, Array]]:
    """The lowest and highest block of boxes that cover `blocks`, with few in each.

    Neighbouring boxes share a layer, so that every cube of eight voxels lies wholly in some box.
    """
    if not len(blocks):
        return
    low, high = blocks.min(axis=0), blocks.max(axis=0)
    if len(blocks) <= _TILE_BLOCKS:
        yield low, high
        return
    axis = (high - low).argmax()
    layer = np.clip(int(np.median(blocks[:, axis])), low[axis] + 1, high[axis] - 1)
    yield from _tiles(blocks[blocks[:, axis] <= layer])
    yield from _tiles(blocks[blocks[:, axis] >= layer])


def _in_tile(touched: dict[Frame, Array], tile: tuple[Array, Array]) -> dict[Frame, Array]:
    low, high = tile
    inside = {f: b[((low <= b) & (b <= high)).all(axis=1)] for f, b in touched.items()}
    return {frame: blocks for frame, blocks in inside.items() if len(blocks)}


def _new_volume(grid: Grid, blocks: int) -> Any:
    import open3d as o3d

    names, widths = ("tsdf", "weight", "color"), ((1,), (1,), (3,))
    kinds = (o3d.core.float32,) * 3
    return o3d.t.geometry.VoxelBlockGrid(
        names, kinds, widths, grid.voxel_size, _BLOCK_VOXELS, blocks
    )


def _fuse_tile(
    touched: dict[Frame, Array], grid: Grid, max_depth_m: float | None, step: Callable[[], None]
) -> tuple[Points, Indices, Array] | None:
    """Vertices, faces and colours from 0 to 1; None if there is no surface."""
    import open3d as o3d

    tensor, parts = o3d.core.Tensor, list(touched.values())
    # Room for every block is made first: a volume that grows by doubling takes thrice the memory.
    volume = _new_volume(grid, len(_distinct(parts)) + max(map(len, parts)))
    images = batched_map(_images, list(touched))
    for (frame, blocks), (depth_m, color) in zip(touched.items(), images, strict=True):
        step()
        pose = frame.camera_to_world.copy()
        pose[:3, 3] -= grid.origin
        camera = frame.depth_intrinsics
        volume.integrate(
            tensor(blocks),
            o3d.t.geometry.Image(tensor.from_numpy(depth_m)),
            o3d.t.geometry.Image(tensor.from_numpy(color)),
            # Open3D truncates to a pixel where we round.
            tensor([[camera.fx, 0, camera.cx + 0.5], [0, camera.fy, camera.cy + 0.5], [0, 0, 1]]),
            tensor(np.linalg.inv(pose)),
            1.0,
            float(max_depth_m or 1e6),
            _TRUNCATION_VOXELS,
        )
    mesh = volume.extract_triangle_mesh(_MIN_WEIGHT)
    del volume
    if mesh.is_empty():
        return None
    points = mesh.vertex.positions.numpy().astype(np.float64) + grid.origin
    return points, mesh.triangle.indices.numpy(), mesh.vertex.colors.numpy()


def _images(frame: Frame) -> tuple[Array, Array]:
    """Depth in metres, and colour from 0 to 1 on the depth's grid, both in float32."""
    size = frame.depth_intrinsics.width, frame.depth_intrinsics.height
    color = frame.on_depth_grid(reduced_colors(frame.read_color, size), outside=128)
    depth_m = frame.read_depth().metres.astype(np.float32, order="C")
    return depth_m, np.divide(color, 255, dtype=np.float32, order="C")


def _in_fixed_order(points: Points, faces: Indices, colors: Array) -> Surface:
    colors = (colors * 255).round().clip(0, 255).astype(np.uint8)
    order = np.lexsort((*colors.T, *points.T))
    is_new = np.r_[True, np.diff(points[order], axis=0).any(axis=1)]
    renamed = np.empty(len(order), np.int32)
    renamed[order] = np.cumsum(is_new) - 1
    faces = renamed[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    faces = faces[np.lexsort(faces.T)]
    faces = faces[np.diff(faces, axis=0, prepend=np.int32(-1)).any(axis=1)]  # tiles overlap
    return Surface(points[order[is_new]], faces, colors[order[is_new]])


def cached_surface(
    frames: Sequence[Frame], resolution_m: float, max_depth_m: float | None
) -> Surface | None:
    """The mesh that `fused_surface` kept, unless it is gone or damaged."""
    damage = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
    with suppress(*damage), np.load(_cache_path(frames, resolution_m, max_depth_m)) as kept:
        if len(points := kept["points"]):  # earlier versions kept empty meshes too
            return Surface(points, kept["faces"], kept["colors"])
    return None


def fused_surface(
    frames: Sequence[Frame], resolution_m: float, max_depth_m: float | None, progress: Progress
) -> Surface:
    """`fuse_surface`, through a cache of the most recent meshes."""
    if not all(frame.fingerprint for frame in frames):  # nothing would tell their images apart
        return fuse_surface(frames, resolution_m, max_depth_m, progress)
    if kept := cached_surface(frames, resolution_m, max_depth_m):
        return kept
    path = _cache_path(frames, resolution_m, max_depth_m)
    surface = fuse_surface(frames, resolution_m, max_depth_m, progress)
    with suppress(Sam3dError, OSError):  # a cache that cannot be written costs only time
        with atomic_path(path) as scratch:
            np.savez(scratch, **vars(surface))
        meshes = sorted(path.parent.glob("[!.]*.npz"), key=lambda mesh: mesh.stat().st_mtime)
        for old in meshes[:-_KEPT_MESHES]:
            old.unlink()
    return surface


def _cache_path(frames: Sequence[Frame], resolution_m: float, max_depth_m: float | None) -> Path:
    inputs = [
        (f.fingerprint, f.camera_to_world.tolist(), f.depth_intrinsics, f.color_intrinsics)
        for f in frames
    ]
    key = hashlib.sha256(repr((inputs, resolution_m, max_depth_m)).encode()).hexdigest()
    return cache_folder() / "meshes" / f"{key[:32]}.npz"
