"""A mesh for a scan that has none: TSDF fusion of its depth frames."""

import hashlib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from sam3d.arrays import Array, Indices, Points
from sam3d.errors import Sam3dError
from sam3d.merging.lifting import lift_frame
from sam3d.merging.plan import scan_grid
from sam3d.progress import Progress, silent
from sam3d.scans.model import Frame, Surface
from sam3d.storage import atomic_path, cache_folder

_TRUNCATION_VOXELS = 4.0
_BLOCK_VOXELS = 8
_BLOCK_BYTES = _BLOCK_VOXELS**3 * 36  # with what extraction adds
_MIN_WEIGHT = 0.5  # one view is enough: Open3D's default of 3 drops most of a sparse scan
_KEPT_MESHES = 32


def fuse_surface(
    frames: Sequence[Frame],
    resolution_m: float,
    max_depth_m: float | None = None,
    progress: Progress = silent,
) -> Surface:
    """The fused mesh, in an order that does not depend on Open3D's threads."""
    import open3d as o3d

    tensor = o3d.core.Tensor
    grid = scan_grid(tuple(frames), resolution_m)

    def new_volume(blocks: int) -> Any:
        names, widths = ("tsdf", "weight", "color"), ((1,), (1,), (3,))
        kinds = (o3d.core.float32,) * 3
        return o3d.t.geometry.VoxelBlockGrid(
            names, kinds, widths, resolution_m, _BLOCK_VOXELS, blocks
        )

    # The blocks are counted first: a volume that grows by doubling takes three times the memory.
    volume, touched = new_volume(1), {}
    for done, frame in enumerate(frames):
        progress("Fusing a mesh", done, 3 * len(frames))
        seen = lift_frame(frame, grid, max_depth_m).cloud.points - grid.origin
        if len(seen):
            cloud = o3d.t.geometry.PointCloud(tensor(seen.astype(np.float32)))
            found = volume.compute_unique_block_coordinates(cloud, _TRUNCATION_VOXELS)
            touched[frame] = found.numpy().copy()
    keys = [blocks @ (1 << 42, 1 << 21, 1) for blocks in touched.values()]
    needed = len(np.unique(np.concatenate(keys))) + max(map(len, keys)) if keys else 1
    if (needed_bytes := needed * _BLOCK_BYTES) > psutil.virtual_memory().total:
        raise Sam3dError(
            f"Fusing a mesh at {resolution_m:g} m needs about {needed_bytes / 1e9:.0f} GB. "
            "Use a larger --mesh-resolution, a --max-depth, or give a mesh with --mesh."
        )
    volume = new_volume(needed)
    for done, (frame, blocks) in enumerate(touched.items()):
        progress("Fusing a mesh", len(frames) + 2 * done, 3 * len(frames))
        pose = frame.camera_to_world.copy()
        pose[:3, 3] -= grid.origin
        camera = frame.depth_intrinsics
        color = frame.on_depth_grid(frame.read_color(), outside=128)
        volume.integrate(
            tensor(blocks),
            o3d.t.geometry.Image(tensor(frame.read_depth().metres.astype(np.float32))),
            o3d.t.geometry.Image(tensor(color.astype(np.float32) / 255)),
            # Open3D truncates to a pixel where we round.
            tensor([[camera.fx, 0, camera.cx + 0.5], [0, camera.fy, camera.cy + 0.5], [0, 0, 1]]),
            tensor(np.linalg.inv(pose)),
            1.0,
            max_depth_m or 1e6,
            _TRUNCATION_VOXELS,
        )
    if volume.hashmap().size():
        mesh = volume.extract_triangle_mesh(_MIN_WEIGHT)
        del volume
        if not mesh.is_empty():
            points = mesh.vertex.positions.numpy().astype(np.float64) + grid.origin
            return _in_fixed_order(
                points, mesh.triangle.indices.numpy(), mesh.vertex.colors.numpy()
            )
    return Surface(np.empty((0, 3)), np.empty((0, 3), np.int32), np.empty((0, 3), np.uint8))


def _in_fixed_order(points: Points, faces: Indices, colors: Array) -> Surface:
    colors = (colors * 255).round().clip(0, 255).astype(np.uint8)
    order = np.lexsort((*colors.T, *points.T))
    is_new = np.r_[True, np.diff(points[order], axis=0).any(axis=1)]
    renamed = np.empty(len(order), np.int32)
    renamed[order] = np.cumsum(is_new) - 1
    faces = renamed[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return Surface(points[order[is_new]], faces[np.lexsort(faces.T)], colors[order[is_new]])


def cached_surface(
    frames: Sequence[Frame], resolution_m: float, max_depth_m: float | None
) -> Surface | None:
    """The mesh that `fused_surface` kept, unless it is gone or damaged."""
    damage = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
    with suppress(*damage), np.load(_cache_path(frames, resolution_m, max_depth_m)) as kept:
        return Surface(kept["points"], kept["faces"], kept["colors"])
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
