"""Gathering shapes into one mesh, with an object and a material for each vertex."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from sam3d.common.arrays import Array, Colors
from sam3d.demo import shapes
from sam3d.demo.shapes import Profile, Shape, Triple

T = TypeVar("T")


@dataclass(frozen=True)
class Material:
    """A surface's look: a texture tile, tinted by `color`.

    The tile repeats every `period_m`, or with 0 is fitted to a side. `glow` is emitted light.
    """

    tile: int
    color: Triple = (1, 1, 1)
    period_m: float = 0
    glow: float = 0


@dataclass(frozen=True, eq=False)
class Room:
    """A room's true mesh of N vertices, in metres, with +Z up and the floor's centre at 0."""

    size: Triple
    points: Array
    """N×3."""
    normals: Array
    """N×3."""
    faces: Array
    """F×3."""
    uv: Array
    """N×2: texture coordinates, in tiles."""
    tints: Array
    """N×3: RGB from 0 to 1."""
    glow: Array
    """(N,): emitted light, from 0 to 1."""
    tiles: Array
    """(N,): each vertex's tile in `atlas`."""
    objects: Array
    """(N,): each vertex's index into `classes`."""
    classes: tuple[str, ...]
    atlas: Colors
    """H×W×3: the texture tiles, one under another."""
    lamps: Array
    """L×6: each point light's position, then its RGB power."""


class Builder:
    """Builds a `Room` from parts, which are placed in a movable coordinate frame.

    A part belongs to the object that was last begun.
    """

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self._to_room = np.eye(4)
        self._classes: list[str] = []
        self._tiles: list[Array] = []
        self._lamps: list[Array] = []
        self._vertices: list[Array] = []
        self._faces: list[Array] = []
        self._count = 0

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.rng.random() * len(options))]

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return [options[index] for index in np.argsort(self.rng.random(len(options)))]

    def begin(self, label: str) -> None:
        """Start a new object of this class."""
        self._classes.append(label)

    def tile(self, picture: Array) -> int:
        """Add a square RGB texture, from 0 to 1, to the atlas. Returns its index."""
        self._tiles.append((np.clip(picture, 0, 1) * 255).astype(np.uint8))
        return len(self._tiles) - 1

    def lamp(self, position: Triple, power: Triple) -> None:
        self._lamps.append(np.concatenate([self.in_room(np.array(position)), power]))

    def in_room(self, points: Array) -> Array:
        return np.asarray(points @ self._to_room[:3, :3].T + self._to_room[:3, 3])

    @contextmanager
    def at(
        self, x: float = 0, y: float = 0, z: float = 0, turn: float = 0, tilt: float = 0
    ) -> Iterator[None]:
        """Move the frame, turn it about Z, then tilt it about its X; angles are in degrees."""
        step = np.eye(4)
        about_z, about_x = np.radians([[0, 0, turn], [tilt, 0, 0]])
        step[:3, :3] = cv2.Rodrigues(about_z)[0] @ cv2.Rodrigues(about_x)[0]
        step[:3, 3] = x, y, z
        before, self._to_room = self._to_room, self._to_room @ step
        yield
        self._to_room = before

    def box(self, material: Material, size: Triple, foot: Triple, radius: float = 0) -> None:
        """A box, the middle of whose underside is at `foot`."""
        self.add(material, shapes.rounded_box(size, radius), (*foot[:2], foot[2] + size[2] / 2))

    def revolved(self, material: Material, profile: Profile, foot: Triple = (0, 0, 0)) -> None:
        widest = max(radius for radius, _ in profile)
        self.add(material, shapes.revolved(profile, 32 if widest > 0.12 else 16), foot)

    def disc(self, material: Material, radius: float, height: float, z: float = 0) -> None:
        self.revolved(material, [(0, z), (radius, z), (radius, z + height), (0, z + height)])

    def ball(self, material: Material, radii: Triple, centre: Triple) -> None:
        self.add(material, shapes.sphere(12 if max(radii) < 0.1 else 16), centre, np.diag(radii))

    def rod(
        self, material: Material, start: Triple, end: Triple, radius: float, taper: float = 1
    ) -> None:
        axis = np.subtract(end, start)
        length = float(np.linalg.norm(axis))
        shape = shapes.revolved([(radius, 0), (radius * taper, length)], 8)
        mirror = axis / length + (0, 0, 1)
        half_turn = 2 * np.outer(mirror, mirror) / (mirror @ mirror) - np.eye(3)
        self.add(material, shape, start, half_turn)

    def add(
        self, material: Material, shape: Shape, offset: Triple, linear: Array | None = None
    ) -> None:
        points, normals = shape.points, shape.normals
        if linear is not None:
            points, normals = points @ linear.T, normals @ np.linalg.inv(linear)
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        rows = np.empty((len(points), 14), np.float32)
        rows[:, :3] = self.in_room(points + offset)
        rows[:, 3:6] = normals @ self._to_room[:3, :3].T
        shift = 0.37 * len(self._faces) % 1  # so that no two boards share their grain
        rows[:, 6:8] = shape.uv_m / material.period_m + shift if material.period_m else shape.uv_fit
        rows[:, 8:] = *material.color, material.glow, material.tile, len(self._classes) - 1
        self._vertices.append(rows)
        self._faces.append(shape.faces + self._count)
        self._count += len(rows)

    def finish(self, size: Triple) -> Room:
        rows = np.concatenate(self._vertices)
        return Room(
            size=size,
            points=rows[:, :3].copy(),
            normals=rows[:, 3:6].copy(),
            faces=np.concatenate(self._faces),
            uv=rows[:, 6:8],
            tints=rows[:, 8:11],
            glow=rows[:, 11],
            tiles=rows[:, 12],
            objects=rows[:, 13].astype(np.int32),
            classes=tuple(self._classes),
            atlas=np.concatenate(self._tiles),
            lamps=np.array(self._lamps, np.float32),
        )
