"""Rays against the room's triangles, and the light that reaches each vertex."""

from dataclasses import dataclass

import numpy as np
import open3d as o3d

from sam3d.common.arrays import Array, Flags
from sam3d.common.parallel import parallel_map
from sam3d.demo.builder import Room
from sam3d.demo.shapes import smoothed

_AMBIENT = np.array([0.5, 0.49, 0.5], np.float32)
_AMBIENT_RAYS = 12
_AMBIENT_REACH_M = 0.55


@dataclass(frozen=True, eq=False)
class Hits:
    """What each ray hit. The arrays' leading axes (…) are those of the rays."""

    distance: Array
    """(…), in lengths of the ray's direction; infinite for a miss."""
    face: Array
    """(…)."""
    barycentric: Array
    """…×2."""
    normal: Array
    """…×3."""


class RayCaster:
    """Open3D's ray caster. A query uses every core but holds the GIL, so each is kept short."""

    def __init__(self, points: Array, faces: Array) -> None:
        self._scene = o3d.t.geometry.RaycastingScene()
        self._scene.add_triangles(_tensor(points), o3d.core.Tensor(faces.astype(np.uint32)))

    def cast(self, origins: Array, directions: Array) -> Hits:
        """`directions` is …×3, and `origins` broadcasts to it."""
        hits = self._scene.cast_rays(_rays(origins, directions))
        names = ("t_hit", "primitive_ids", "primitive_uvs", "primitive_normals")
        return Hits(*(hits[name].numpy() for name in names))

    def clear(self, origins: Array, steps: Array) -> Flags:
        """Whether nothing lies between each origin and the end of its step."""
        blocked = self._scene.test_occlusions(_rays(origins, steps), tfar=1)
        return ~np.asarray(blocked.numpy(), bool)

    def nearest_faces(self, points: Array) -> Array:
        """The face nearest to each of N×3 `points`."""
        found = self._scene.compute_closest_points(_tensor(points))
        return np.asarray(found["primitive_ids"].numpy())


def light_vertices(room: Room, caster: RayCaster) -> Array:
    """N×3 RGB brightness: many small lamps for soft shadows, and occluded ambient light."""
    normals = room.normals
    origins = room.points + np.float32(0.004) * normals
    tangents = np.cross(normals, np.array([0.36, 0.48, 0.8], np.float32))
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-9
    bitangents = np.cross(normals, tangents)

    def direct(lamp: Array) -> Array:
        steps = lamp[:3] - origins
        squared = np.einsum("ij,ij->i", steps, steps)
        # A softened inverse square, which stands in for the light that walls bounce about.
        strength = np.einsum("ij,ij->i", steps, normals) / np.sqrt(squared) / (0.9 + 0.55 * squared)
        lit = np.flatnonzero(strength * lamp[3] > 0.002)
        share = np.zeros(len(origins), np.float32)
        share[lit] = strength[lit] * caster.clear(origins[lit], steps[lit])
        return share

    def sees_ambient_light(ray: int) -> Flags:
        out, angle = np.sqrt((ray + 0.5) / _AMBIENT_RAYS), 2.4 * ray
        weights = np.array([out * np.cos(angle), out * np.sin(angle), np.sqrt(1 - out**2)])
        a, b, c = (weights * _AMBIENT_REACH_M).tolist()
        return caster.clear(origins, a * tangents + b * bitangents + c * normals)

    light = np.einsum("ln,lc->nc", parallel_map(direct, room.lamps), room.lamps[:, 3:])
    openness = np.mean(parallel_map(sees_ambient_light, range(_AMBIENT_RAYS)), axis=0)
    # Smoothing hides the steps between the lamps' shadows.
    light = smoothed(light + np.outer(0.1 + 0.9 * openness, _AMBIENT), room.faces)
    shown = (1.36 * np.tanh(light * 0.92)) ** 0.66
    return np.asarray(shown + room.glow[:, None] * (1.1 - shown), np.float32)


def _rays(origins: Array, directions: Array) -> o3d.core.Tensor:
    rays = np.empty((*directions.shape[:-1], 6), np.float32)
    rays[..., :3], rays[..., 3:] = origins, directions
    return _tensor(rays)


def _tensor(values: Array) -> o3d.core.Tensor:
    return o3d.core.Tensor.from_numpy(np.ascontiguousarray(values, np.float32))
