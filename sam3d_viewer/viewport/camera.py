"""The viewpoint, and the moves that change it. Pixels count from the picture's top left corner."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sam3d.common.arrays import Array, Points
from sam3d_viewer.viewport.framing import bulk, room_axes, sample, unit

Vector = tuple[float, float, float]

_FOV_DEG = 35.0
_ELEVATION = math.radians(43)
_AZIMUTH = math.radians(37)
_FILL = 0.94
_DISTANCE_LIMITS_M = (1e-3, 1e7)


def as_vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z


@dataclass(frozen=True)
class Camera:
    """A viewpoint that looks from `eye` at `pivot`, both in world metres.

    An orthographic camera shows the plane of the pivot at the same size as a perspective one.
    """

    eye: Vector = (0.0, -4.0, 3.0)
    pivot: Vector = (0.0, 0.0, 0.0)
    up: Vector = (0.0, 0.0, 1.0)
    """Roughly the picture's up."""
    fov_deg: float = _FOV_DEG
    """The vertical field of view."""
    orthographic: bool = False

    def __post_init__(self) -> None:
        # Lists from JSON and arrays become tuples, so that cameras compare and hash.
        for name in ("eye", "pivot", "up"):
            object.__setattr__(self, name, as_vector(getattr(self, name)))

    @classmethod
    def from_pose(
        cls, camera_to_world: Array, fy: float, height: float, distance_m: float = 2.0
    ) -> Self:
        """The view of a frame's 4×4 pose (x right, y down, z forward), pivoting ahead of it."""
        _, down, forward, eye = np.asarray(camera_to_world, float)[:3].T
        fov_deg = math.degrees(2 * math.atan(height / 2 / fy))
        return cls(as_vector(eye), as_vector(eye + distance_m * forward), as_vector(-down), fov_deg)

    @property
    def distance_m(self) -> float:
        return max(math.dist(self.eye, self.pivot), _DISTANCE_LIMITS_M[0])

    @property
    def rotation(self) -> Array:
        """3×3, world to camera: the rows are right, down and forward."""
        forward = unit(np.subtract(self.pivot, self.eye))
        right = np.cross(forward, self.up)
        if np.linalg.norm(right) < 1e-9:
            right = np.cross(forward, np.eye(3)[np.argmin(np.abs(forward))])
        right = unit(right)
        return np.array([right, np.cross(forward, right), forward])

    def focal(self, height: float) -> float:
        """Pixels per metre: at a depth of one metre, or at any depth if orthographic."""
        focal = height / 2 / math.tan(math.radians(self.fov_deg) / 2)
        return focal / self.distance_m if self.orthographic else focal

    def project(self, points: ArrayLike, width: float, height: float) -> Array:
        """From …×3 world points to …×3 (x, y, depth in metres); x and y are NaN behind the eye."""
        seen: Array = (np.asarray(points, float) - self.eye) @ self.rotation.T
        depth = seen[..., 2:]
        divisor = 1.0 if self.orthographic else np.where(depth > 0, depth, np.nan)
        seen[..., :2] = seen[..., :2] * self.focal(height) / divisor + (width / 2, height / 2)
        return seen

    def unproject(
        self, x: float, y: float, width: float, height: float, depth_m: float | None = None
    ) -> Vector:
        """The world point under a pixel, at the pivot's depth unless another is given."""
        depth_m = self.distance_m if depth_m is None else depth_m
        metres = (1.0 if self.orthographic else depth_m) / self.focal(height)
        seen = np.array([(x - width / 2) * metres, (y - height / 2) * metres, depth_m])
        return as_vector(seen @ self.rotation + self.eye)

    def orbit(self, yaw_deg: float, pitch_deg: float, world_up: Vector) -> Self:
        """Go anticlockwise round the pivot and rise, stopping straight above or below it."""
        right, down, forward = self.rotation
        vertical = unit(world_up)
        elevation = math.atan2(-forward @ vertical, -down @ vertical)
        limit = max(math.pi / 2, abs(elevation))
        pitch = np.clip(elevation + math.radians(pitch_deg), -limit, limit) - elevation
        turn = _rotation_about(vertical, math.radians(yaw_deg)) @ _rotation_about(right, -pitch)
        eye = self.pivot - turn @ forward * self.distance_m
        return replace(self, eye=as_vector(eye), up=as_vector(turn @ -down))

    def pan(self, dx: float, dy: float, height: float) -> Self:
        """Make things at the pivot's depth follow a pointer that moved by `dx`, `dy` pixels."""
        shift = np.subtract(self.pivot, self.unproject(dx, dy + height / 2, 0, height))
        return replace(self, eye=as_vector(shift + self.eye), pivot=as_vector(shift + self.pivot))

    def zoom(self, factor: float, towards: ArrayLike | None = None) -> Self:
        """Come `factor` times as close to a point, which keeps its place in the picture."""
        anchor = np.asarray(self.pivot if towards is None else towards, float)
        scale = np.clip(self.distance_m / factor, *_DISTANCE_LIMITS_M) / self.distance_m
        eye, pivot = anchor + (np.array([self.eye, self.pivot]) - anchor) * scale
        return replace(self, eye=as_vector(eye), pivot=as_vector(pivot))

    def pivot_on(self, point: ArrayLike) -> Self:
        """Slide sideways to centre `point` and orbit round it. Its size in the picture stays."""
        pivot, forward = np.asarray(point, float), self.rotation[2]
        depth_m = self.distance_m if self.orthographic else (pivot - self.eye) @ forward
        return replace(self, eye=as_vector(pivot - forward * depth_m), pivot=as_vector(pivot))

    def frame(self, points: Points, aspect: float = 16 / 9, fill: float = _FILL) -> Self:
        """Keep the direction and fill the picture with N×3 `points`, ignoring far outliers."""
        points = bulk(points)
        if not len(points):
            return self
        centre, rotation = points.mean(axis=0), self.rotation
        seen = (points - centre) @ rotation.T
        across, depth = seen[:, :2], seen[:, 2:]
        slope = math.tan(math.radians(self.fov_deg) / 2) * fill * np.array([aspect, 1.0])
        # Slide each side of the frustum inwards until it touches a point.
        spread = 0.0 if self.orthographic else depth * slope
        high, low = (across - spread).max(axis=0), (across + spread).min(axis=0)
        distance_m = max(
            ((high - low) / 2 / slope).max(), 0.1 - depth.min() * (np.ndim(spread) > 0)
        )
        if not self.orthographic:
            # Centre the axis that has room to spare.
            angles = (across - (high + low) / 2) / (depth + distance_m)
            high = high + (angles.max(axis=0) + angles.min(axis=0)) * distance_m
        pivot = centre + (high + low) / 2 @ rotation[:2]
        eye = pivot - rotation[2] * distance_m
        return replace(self, eye=as_vector(eye), pivot=as_vector(pivot))

    def fit(
        self, points: Points, world_up: Vector, aspect: float = 16 / 9, normals: Array | None = None
    ) -> Self:
        """An upright three-quarter view from above that N×3 `points` fill.

        Of the four such views, it is the one that most of the N×3 `normals` face.
        """
        along, across, vertical = room_axes(bulk(points), world_up, aspect)
        level = math.cos(_AZIMUTH) * across - math.sin(_AZIMUTH) * along
        if normals is not None:
            aside, facing = np.cross(vertical, level), sample(normals)
            level = max(
                (level, aside, -level, -aside),
                key=lambda way: np.maximum(-facing @ _looking_down(way, vertical), 0).sum(),
            )
        return self.facing(_looking_down(level, vertical), vertical).frame(points, aspect)

    def top_view(self, points: Points, world_up: Vector, aspect: float = 16 / 9) -> Self:
        """Straight down on N×3 `points`, with the walls along the picture's edges."""
        _, across, vertical = room_axes(bulk(points), world_up, aspect)
        return self.facing(-vertical, across).frame(points, aspect)

    def facing(self, forward: Array, up: Array) -> Self:
        """Look at the same pivot along `forward`."""
        eye = as_vector(self.pivot - unit(forward) * self.distance_m)
        return replace(self, eye=eye, up=as_vector(up), fov_deg=_FOV_DEG)


def _looking_down(level: Array, vertical: Array) -> Array:
    return math.cos(_ELEVATION) * level - math.sin(_ELEVATION) * vertical


def _rotation_about(axis: Array, angle: float) -> Array:
    """Rodrigues' rotation matrix."""
    cross = np.cross(np.eye(3), axis)
    turn: Array = np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
    return turn
