"""Whether a scan's mesh lies on its frames' depth."""

import numpy as np

from sam3d.common.arrays import Array, Points
from sam3d.scans.calibration.reprojection import AGREEING, DepthSample, sample_images
from sam3d.scans.check.fault import Fault
from sam3d.scans.model import Surface

NEAR_M = 0.08
_SOUND = 0.7  # A mesh that was turned about the vertical still has its floor in place.
_SURFACE_SAMPLES = 200_000
_PROJECTED_SAMPLES = 5_000


def find_mesh_fault(surface: Surface, sample: DepthSample) -> Fault | None:
    """A mesh of only a part of the scene is sound, as long as the frames do not see through it."""
    spots = surface_spots(surface)
    share = float(is_near(sample.near_points(), spots).mean())
    if share >= _SOUND:
        return None
    agreeing, seen_through = _count_in_view(spots[:: len(spots) // _PROJECTED_SAMPLES + 1], sample)
    if agreeing > _SOUND * (agreeing + seen_through):
        return None
    cause = (
        f"The mesh does not lie on the frames: {share:.0%} of their depth is near it. Use one in "
        "the poses' own coordinates, not an axis-aligned or rescaled copy, or move it out of the "
        "scan so that one is fused."
    )
    return Fault("mesh", cause, (sample.frames[len(sample.frames) // 2],))


def surface_spots(surface: Surface) -> Points:
    """The vertices, and points on large faces: a coarse mesh has no vertex within a wall."""
    if not len(surface.faces):
        return surface.points
    rng = np.random.default_rng(0)
    faces = surface.faces[:: -(-len(surface.faces) // _SURFACE_SAMPLES)]
    a, b, c = surface.points[faces.T]
    wanted = np.linalg.norm(np.cross(b - a, c - a), axis=1) * 2 / NEAR_M**2
    counts = (wanted * min(1, _SURFACE_SAMPLES / max(wanted.sum(), 1))).astype(np.int64)
    face = np.repeat(np.arange(len(faces)), counts)
    u, v = np.sort(rng.random((2, len(face), 1)), axis=0)
    return np.concatenate([surface.points, u * a[face] + (v - u) * b[face] + (1 - v) * c[face]])


def is_near(points: Points, spots: Points) -> Array:
    """For each point, whether a spot lies within about NEAR_M."""

    def cells(places: Array) -> Array:
        whole = np.floor((places - points[:1].sum(axis=0)) / NEAR_M).astype(np.int64)
        keys: Array = (whole[..., 0] << 42) + (whole[..., 1] << 21) + whole[..., 2]
        return keys

    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * NEAR_M
    return np.asarray(np.isin(cells(points[:, None] + corners), cells(spots)).any(axis=1))


def _count_in_view(spots: Points, sample: DepthSample) -> tuple[int, int]:
    """Over all frames: the spots that lie on the depth, and those in front of it."""
    poses = np.linalg.inv(sample.as_read.camera_to_world)
    x, y, z = (poses[:, :3, :3] @ spots.T + poses[:, :3, 3:]).transpose(1, 0, 2)
    z = np.where(z > 1e-9, z, np.nan)
    frames = np.arange(len(poses))
    seen = sample_images(sample.depth_m, frames, *sample.cameras.project(x / z, y / z))
    tolerance = np.maximum(NEAR_M, AGREEING * seen)
    return int((np.abs(z - seen) < tolerance).sum()), int((z - seen <= -tolerance).sum())
