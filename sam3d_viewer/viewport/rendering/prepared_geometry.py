"""Geometry in the form that the rendering kernels need, computed once and cached."""

import weakref
from dataclasses import dataclass, field

import numpy as np

from sam3d.common.arrays import Array, Flags, Indices
from sam3d.common.parallel import kernel
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Geometry
from sam3d_viewer.viewport.framing import bulk, unit
from sam3d_viewer.viewport.style import Style

_FARTHEST_M = 1e12


def kernel_array(values: Array, dtype: type) -> Array:
    """`values` as contiguous and writable, so that numba compiles each kernel only once."""
    return np.require(values, dtype, ["C", "W"])


@dataclass(frozen=True, eq=False)
class VisibleFaces:
    """The faces of a mesh that are neither hidden nor above the height cut."""

    vertices: Array
    """N×3 float32, relative to the geometry's origin."""
    faces: Indices
    """F×3."""
    face_ids: Indices
    """(F,): each face's row in the whole mesh."""
    planes: Array
    """F×4: a point p is in front of a face if `(p, 1) · plane` is positive."""


@dataclass(eq=False)
class PreparedGeometry:
    """A `Geometry` in single precision, relative to an origin among its points."""

    origin: Array
    """(3,), in world metres."""
    points: Array
    """N×3 float32; NaN where unusable."""
    normals: Array
    """N×3 float32, unit or zero; no rows if the geometry has none."""
    faces: Indices
    """F×3; no rows for a point cloud."""
    spacing_m: float
    _thinned: dict[int, Indices] = field(default_factory=dict)
    _surfaces: list[tuple[object, VisibleFaces]] = field(default_factory=list)

    def to_camera(self, camera: Camera) -> Array:
        """The 3×4 transform from `points` to the camera's frame."""
        rotation = camera.rotation
        return np.ascontiguousarray(np.c_[rotation, rotation @ (self.origin - camera.eye)])

    def cut_plane(self, style: Style) -> Array:
        """The height cut, (4,): a point p is cut away if `(p, 1) · plane` is positive."""
        up = unit(style.up)
        return np.append(up, -1e30 if style.cut is None else self.origin @ up - style.cut)

    def thinned(self, limit: int) -> tuple[Indices, float]:
        """The rows of at most `limit` evenly spread points, and their spacing in metres."""
        rows, step = np.empty(0, np.int32), 1
        while step == 1 or (len(rows) > limit and step < 64):
            source = rows if step > 1 else np.arange(len(self.points), dtype=np.int32)
            step *= 2
            if step not in self._thinned:
                self._thinned[step] = _one_per_cell(self.points, source, step * self.spacing_m)
            rows = self._thinned[step]
        return rows, 1.25 * step * self.spacing_m

    def surface(self, visible: Flags | None, style: Style) -> VisibleFaces:
        """The faces to draw, given (N,) `visible` and the cut. The last three are cached."""
        cut_plane = self.cut_plane(style)
        key = (flags_key(visible), cut_plane.tobytes())
        for known, surface in self._surfaces:
            if known == key:
                return surface
        shown = np.empty(0, np.bool_) if visible is None else kernel_array(visible, np.bool_)
        surface = VisibleFaces(*_trim(self.points, self.normals, self.faces, shown, cut_plane))
        self._surfaces = [(key, surface), *self._surfaces[:2]]
        return surface


_prepared: weakref.WeakKeyDictionary[Geometry, PreparedGeometry] = weakref.WeakKeyDictionary()


def prepared(geometry: Geometry) -> PreparedGeometry:
    """The prepared form of `geometry`, cached for as long as that lives."""
    if geometry not in _prepared:
        _prepared[geometry] = _prepare(geometry)
    return _prepared[geometry]


def flags_key(flags: Flags | None) -> bytes | None:
    """(N,) `flags` as a hashable cache key."""
    return None if flags is None else np.packbits(flags).tobytes()


def _prepare(geometry: Geometry) -> PreparedGeometry:
    points = kernel_array(geometry.points, np.float64).reshape(-1, 3)
    typical = bulk(points)
    origin = np.median(typical, axis=0) if len(typical) else np.zeros(3)
    local = _localise(points, origin)
    faces = kernel_array(np.empty((0, 3)) if geometry.faces is None else geometry.faces, np.int32)
    if faces.size and not 0 <= faces.min() <= faces.max() < len(points):
        raise ValueError("a face names a vertex that the geometry lacks")
    if geometry.normals is not None:
        if len(geometry.normals) != len(points):
            raise ValueError("a geometry needs one normal per point")
        normals = np.array(geometry.normals, np.float32, order="C").reshape(-1, 3)
    else:
        normals = _winding_normals(local, faces) if faces.size else np.empty((0, 3), np.float32)
    _normalise(normals)
    spacing_m = float(geometry.spacing_m) if 0 < geometry.spacing_m < np.inf else 0.01
    return PreparedGeometry(origin, local, normals, faces.reshape(-1, 3), spacing_m)


@kernel
def _localise(points: Array, origin: Array) -> Array:
    local = np.empty(points.shape, np.float32)
    for i in range(len(points)):
        usable = abs(points[i, 0]) + abs(points[i, 1]) + abs(points[i, 2]) < _FARTHEST_M
        for k in range(3):
            local[i, k] = points[i, k] - origin[k] if usable else np.nan
    return local


@kernel
def _normalise(normals: Array) -> None:
    for i in range(len(normals)):
        length = np.sqrt(normals[i, 0] ** 2 + normals[i, 1] ** 2 + normals[i, 2] ** 2)
        for k in range(3):
            normals[i, k] = normals[i, k] / length if 0 < length < np.inf else 0


@kernel
def _face_normal(points: Array, a: int, b: int, c: int) -> tuple[float, float, float]:
    ux, uy, uz = (
        points[b, 0] - points[a, 0],
        points[b, 1] - points[a, 1],
        points[b, 2] - points[a, 2],
    )
    vx, vy, vz = (
        points[c, 0] - points[a, 0],
        points[c, 1] - points[a, 1],
        points[c, 2] - points[a, 2],
    )
    return uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx


@kernel
def _winding_normals(points: Array, faces: Indices) -> Array:
    normals = np.zeros(points.shape, np.float32)
    for f in range(len(faces)):
        normal = _face_normal(points, faces[f, 0], faces[f, 1], faces[f, 2])
        if not np.isnan(normal[0]):
            for corner in range(3):
                for k in range(3):
                    normals[faces[f, corner], k] += normal[k]
    return normals


@kernel
def _trim(
    points: Array, normals: Array, faces: Indices, visible: Flags, cut_plane: Array
) -> tuple[Array, Indices, Indices, Array]:
    """The fields of `VisibleFaces`. Corners above the cut are projected down onto it."""
    vertices = np.zeros(points.shape, np.float32)
    above = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        rise = cut_plane[3]
        for k in range(3):
            rise += points[i, k] * cut_plane[k]
        above[i] = rise > 0
        if not np.isnan(rise):
            for k in range(3):
                vertices[i, k] = points[i, k] - max(rise, 0.0) * cut_plane[k]
    kept, face_ids = np.empty(faces.shape, np.int32), np.empty(len(faces), np.int32)
    planes, count = np.empty((len(faces), 4), np.float32), 0
    for f in range(len(faces)):
        a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
        normal = _face_normal(points, a, b, c)
        if np.isnan(normal[0]) or (above[a] and above[b] and above[c]):
            continue
        if len(visible) and not (visible[a] and visible[b] and visible[c]):
            continue
        agreement, offset = 0.0, 0.0
        for k in range(3):
            agreement += normal[k] * (normals[a, k] + normals[b, k] + normals[c, k])
            offset -= normal[k] * points[a, k]
        side = -1.0 if agreement < 0 else 1.0
        for k in range(3):
            kept[count, k], planes[count, k] = faces[f, k], side * normal[k]
        face_ids[count], planes[count, 3] = f, side * offset
        count += 1
    return vertices, kept[:count], face_ids[:count], planes[:count]


@kernel
def _one_per_cell(points: Array, rows: Indices, cell_m: float) -> Indices:
    """The first of `rows` in each voxel, found with an open-addressing hash table."""
    bits = int(np.log2(1.3 * len(rows) + 2)) + 1
    size = 1 << bits
    table, kept, count = np.zeros(size, np.int64), np.empty(len(rows), np.int32), 0
    for i in rows:
        if np.isnan(points[i, 0]):
            continue
        key = 1
        for k in range(3):
            key = (key << 20) | (int(np.floor(points[i, k] / cell_m)) & 0xFFFFF)
        slot = np.int64(np.uint64(key) * np.uint64(0x2545F4914F6CDD1D) >> np.uint64(64 - bits))
        while table[slot] != 0 and table[slot] != key:
            slot = (slot + 1) & (size - 1)
        if table[slot] == 0:
            table[slot], kept[count] = key, i
            count += 1
    return kept[:count].copy()
