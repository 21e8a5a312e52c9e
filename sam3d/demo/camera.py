"""A simulated hand-held RGB-D camera: its path round the room, its images and their noise."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from sam3d.common.arrays import Array, Colors
from sam3d.demo.builder import Room
from sam3d.demo.ray_casting import Hits, RayCaster, light_vertices
from sam3d.demo.textures import TILE
from sam3d.scans.model import Intrinsics

_POSE_NOISE_M = 0.003
_POSE_NOISE_DEGREES = 0.1


@dataclass(frozen=True, eq=False)
class SyntheticFrame:
    """One rendered RGB-D frame, with the slightly wrong pose that a tracker would report."""

    color: Colors
    """H×W×3."""
    depth_mm: Array
    """H×W uint16; 0 where there is no reading."""
    camera_to_room: Array
    """4×4."""
    faces: Array
    """H×W: the room's face at each pixel."""


def demo_intrinsics(width: int, height: int) -> Intrinsics:
    """A centred pinhole camera with a horizontal field of view of 67 degrees."""
    return Intrinsics(0.75 * width, 0.75 * width, (width - 1) / 2, (height - 1) / 2, width, height)


def camera_path(room: Room, frames: int, rng: Generator) -> list[Array]:
    """4×4 camera-to-room poses of one lap, looking across the middle and sweeping up and down."""
    start, sway, nod, bob = rng.random(4) * 2 * np.pi
    poses = []
    for lap in np.arange(frames) / frames * 2 * np.pi:
        angle = start + lap
        reach = 0.255 + 0.02 * np.sin(3 * lap + bob)
        position = [reach * room.size[0] * np.cos(angle), reach * room.size[1] * np.sin(angle)]
        tremor = np.radians(rng.random(3) * 2 - 1)
        yaw = angle + np.pi + 0.16 * np.sin(2 * lap + sway) + tremor[0]
        pitch = np.radians(-21 + 10 * np.sin(5 * lap + nod)) + tremor[1]
        forward = np.array([np.cos(yaw), np.sin(yaw), np.tan(pitch)]) * np.cos(pitch)
        right = np.array([np.sin(yaw), -np.cos(yaw), 0])
        roll = cv2.Rodrigues(np.array([0, 0, 1.5 * tremor[2]]))[0]
        pose = np.eye(4)
        pose[:3, :3] = np.column_stack([right, np.cross(forward, right), forward]) @ roll
        pose[:3, 3] = *position, 1.52 + 0.06 * np.sin(4 * lap + bob)
        poses.append(pose)
    return poses


class SyntheticCamera:
    """Renders frames of one room. `capture` may be called from several threads."""

    def __init__(self, room: Room, intrinsics: Intrinsics) -> None:
        self._atlas = room.atlas
        self._caster = RayCaster(room.points, room.faces)
        shade = room.tints * light_vertices(room, self._caster)
        corners = np.column_stack([room.uv, shade, room.tiles * TILE])[room.faces]
        corners[:, 1:] -= corners[:, :1]
        self._face_values = np.ascontiguousarray(corners.transpose(2, 1, 0))
        k = intrinsics
        x, y = np.meshgrid(*k.unproject(np.arange(k.width), np.arange(k.height)))
        self._rays = np.dstack([x, y, np.ones_like(x)]).astype(np.float32)
        self._vignette = (1 - 0.12 * (x**2 + y**2)).astype(np.float32)

    def capture(self, camera_to_room: Array, rng: Generator) -> SyntheticFrame:
        directions = cv2.transform(self._rays, camera_to_room[:3, :3])
        hits = self._caster.cast(camera_to_room[:3, 3], directions)
        faces = np.where(np.isfinite(hits.distance), hits.face, 0).astype(np.intp)
        error = np.eye(4)
        error[:3, :3] = cv2.Rodrigues(np.radians(rng.normal(0, _POSE_NOISE_DEGREES, 3)))[0]
        error[:3, 3] = rng.normal(0, _POSE_NOISE_M, 3)
        color = self._color(hits, faces, rng)
        return SyntheticFrame(
            color, _depth_mm(hits, directions, rng), camera_to_room @ error, faces
        )

    def _color(self, hits: Hits, faces: Array, rng: Generator) -> Colors:
        a, b = cv2.split(hits.barycentric)
        u, v, *shade = (
            first.take(faces) + a * second.take(faces) + b * third.take(faces)
            for first, second, third in self._face_values[:5]
        )
        column = (u - np.floor(u)) * (TILE - 1)
        row = (v - np.floor(v)) * (TILE - 1) + self._face_values[5, 0].take(faces)
        texels = cv2.remap(self._atlas, column, row, cv2.INTER_LINEAR)
        exposure = self._vignette * rng.uniform(0.97, 1.03)
        exposure += 0.035 * (rng.random(faces.shape, np.float32) - 0.5)
        light = cv2.merge([channel * exposure for channel in shade])
        sharp = cv2.multiply(texels, light, dtype=cv2.CV_8U)
        blurred = cv2.GaussianBlur(sharp, (5, 5), rng.uniform(0.65, 1.1), sigmaY=0.65)
        return np.asarray(blurred, np.uint8)


def _depth_mm(hits: Hits, directions: Array, rng: Generator) -> Array:
    """Noise that grows with distance squared; holes at edges, at grazing angles and in patches."""
    height, width = hits.distance.shape

    def noise(grain: int) -> Array:
        coarse = rng.standard_normal((height // grain + 2, width // grain + 2), np.float32)
        return cv2.resize(coarse, (width, height))

    depth = np.where(np.isfinite(hits.distance), hits.distance, 0)
    fine, broad = noise(3), noise(24)
    facing = np.abs(np.einsum("ijk,ijk->ij", hits.normal, directions))
    step = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    lost = (facing < 0.12 + 0.04 * fine) | ((step > 0.04 * depth) & (fine > -0.3))
    lost |= noise(12) > 2.3
    measured = depth + (0.001 + 0.00045 * depth**2) * (fine + 0.6 * broad)
    return np.where(lost | (depth == 0), 0, 1000 * measured + 0.5).astype(np.uint16)
