"""What a camera sees of a surface, and the picture that is made of it."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Colors
from sam3d.common.parallel import kernel
from sam3d.scans.mesh_formats.textures import PLAIN_GREY

_BACKGROUND = 255
_LIGHT = np.array([-0.35, -0.6, -0.72])
"""Towards the light, in the camera's frame: above the camera and to its left."""
_SHADING_OF_COLOUR, _SHADING_OF_GREY = 0.25, 0.9


@dataclass(frozen=True, eq=False)
class RenderedPixels:
    """The nearest surface at each pixel of a view."""

    depth_m: Array
    """HW; 0 where there is none."""
    normals: Array
    """HW3, in the camera's frame and towards it; of any length."""
    colors: Array | None
    """HW3, from 0 to 255."""

    def picture(self) -> Colors:
        """HW3 RGB. Colours are shaded lightly, which shows edges between things of one colour."""
        base = PLAIN_GREY if self.colors is None else self.colors
        shading = _SHADING_OF_GREY if self.colors is None else _SHADING_OF_COLOUR
        lengths = np.maximum(np.sqrt(np.square(self.normals).sum(axis=2)), 1e-9)
        lit = (0.5 + 0.5 * (self.normals * _LIGHT.astype(np.float32)).sum(axis=2) / lengths) ** 2
        shaded = base * (1 + shading * (lit[..., None] - 0.8)) * np.ones(3, np.float32)
        if self.colors is None:
            shaded *= _outlines(self.depth_m)[..., None]
        shaded[self.depth_m == 0] = _BACKGROUND
        picture: Colors = shaded.round().clip(0, 255).astype(np.uint8)
        return picture


def _outlines(depth_m: Array) -> Array:
    """HW brightness, under 1 where the pixels around are nearer: in creases and behind edges."""
    from scipy.ndimage import uniform_filter

    # Inverse depth is linear across a plane, so its mean differs only where the surface bends.
    inverse = np.where(depth_m > 0, 1 / np.maximum(depth_m, 1e-6), 0)
    nearer = sum(uniform_filter(inverse, size) - inverse for size in (3, 7)) * depth_m
    brightness: Array = 0.85 - 0.5 * np.tanh(40 * np.maximum(nearer, 0))
    return brightness


@kernel
def to_camera(points: Array, rotation: Array, eye: Array) -> Array:
    """N×3 float32: `points` in the frame of a camera at `eye`, whose axes are the columns."""
    moved = np.empty((len(points), 3), np.float32)
    for i in range(len(points)):
        x, y, z = points[i, 0] - eye[0], points[i, 1] - eye[1], points[i, 2] - eye[2]
        for axis in range(3):
            moved[i, axis] = x * rotation[0, axis] + y * rotation[1, axis] + z * rotation[2, axis]
    return moved


@kernel
def row_of(values: Array, i: int) -> tuple[float, float, float]:
    return np.float64(values[i, 0]), np.float64(values[i, 1]), np.float64(values[i, 2])
