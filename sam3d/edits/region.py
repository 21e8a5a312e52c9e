"""Sets of vertices that also hold on another mesh of the same scene."""

import hashlib
import zlib
from dataclasses import dataclass, field

import numpy as np

from sam3d.common.arrays import NO_MATCH, Array, Flags, Indices, Points

_MOST_CELLS = 300_000
_MOST_CELLS_FROM_CENTRE = 1 << 19
_REACH = 2.5
"""How far a cell reaches on another mesh, in the larger of its size and that mesh's spacing."""


@dataclass(frozen=True)
class SurfaceGrid:
    """The grid cells that a mesh or cloud occupies. They stand for it when it is gone."""

    digest: str
    """Its `points_digest`."""
    vertex_count: int
    cell_count: int
    cell_m: float
    origin: tuple[float, float, float]
    """The centre of cell (0, 0, 0)."""
    shape: tuple[int, int, int]
    packed_cells: bytes = field(repr=False)
    """zlib of the gaps between the cells' ascending flat indices: uint64, one byte plane each."""

    @classmethod
    def of(cls, points: Points, spacing_m: float) -> tuple["SurfaceGrid", Array]:
        """The grid of N×3 `points`, and the first point in each of its cells."""
        centre, cell_m = np.median(points, axis=0), spacing_m
        while True:
            limit = _MOST_CELLS_FROM_CENTRE
            cells = np.round((points - centre) / cell_m).clip(-limit, limit).astype(np.int64)
            low = cells.min(axis=0)
            shape = tuple((cells.max(axis=0) - low + 1).tolist())
            flat = np.ravel_multi_index(tuple((cells - low).T), shape)
            keys, firsts = np.unique(flat, return_index=True)
            if len(keys) <= _MOST_CELLS:
                break
            cell_m *= max(1.15, (len(keys) / _MOST_CELLS) ** 0.5)
        planes = np.diff(keys, prepend=0).astype("<u8").view(np.uint8).reshape(-1, 8).T
        origin = tuple((centre + low * cell_m).tolist())
        packed = zlib.compress(planes.tobytes())
        grid = cls(points_digest(points), len(points), len(keys), cell_m, origin, shape, packed)
        return grid, firsts

    def centres(self) -> Points:
        """(C, 3). Raises ValueError if the cells are damaged."""
        planes = _inflated(self.packed_cells, 8 * self.cell_count).reshape(8, -1)
        keys = np.ascontiguousarray(planes.T).view("<i8").ravel().cumsum()
        cells = np.column_stack(np.unravel_index(keys, self.shape))
        return np.asarray(cells * self.cell_m + self.origin, np.float64)

    def nearest_cells(self, points: Points, spacing_m: float) -> Indices:
        """For each vertex of another mesh, its nearest cell; NO_MATCH if that is out of reach."""
        from scipy.spatial import KDTree

        reach_m = _REACH * max(self.cell_m, spacing_m)
        tree = KDTree(self.centres(), balanced_tree=False)
        distances, cells = tree.query(points, distance_upper_bound=reach_m)
        return np.where(np.isfinite(distances), cells, NO_MATCH).astype(np.int32)


@dataclass(frozen=True)
class Region:
    """A part of a scene's surface: exact on the mesh of `grid`, and by its cells on any other."""

    grid: SurfaceGrid = field(repr=False)
    packed_vertices: bytes = field(repr=False)
    packed_cells: bytes = field(repr=False)

    @classmethod
    def of(cls, flags: Flags, grid: SurfaceGrid, firsts: Array) -> "Region":
        """A cell goes with its first vertex, so that regions which adjoin do so on any mesh."""
        return cls(grid, _packed(flags), _packed(flags[firsts]))

    def vertices(self) -> Flags:
        """One flag per vertex of its own mesh. Raises ValueError if they are damaged."""
        return _unpacked(self.packed_vertices, self.grid.vertex_count)

    def cells(self) -> Flags:
        """One flag per cell of its grid. Raises ValueError if they are damaged."""
        return _unpacked(self.packed_cells, self.grid.cell_count)


def points_digest(points: Points) -> str:
    """Equal for the same vertices in the same order."""
    return hashlib.sha256(np.ascontiguousarray(points, "<f8").data).hexdigest()[:32]


def _packed(flags: Flags) -> bytes:
    return zlib.compress(np.packbits(flags).tobytes())


def _unpacked(packed: bytes, count: int) -> Flags:
    return np.unpackbits(_inflated(packed, -(-count // 8)), count=count).view(bool)


def _inflated(packed: bytes, size: int) -> Array:
    stream = zlib.decompressobj()
    try:
        content = stream.decompress(packed, size + 1)
    except zlib.error as error:
        raise ValueError("it cannot be decompressed") from error
    if len(content) != size or not stream.eof:
        raise ValueError("it has the wrong length")
    return np.frombuffer(content, np.uint8)
