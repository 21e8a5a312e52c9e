"""Meshes and point clouds, in their files' own vertex order."""

import io
import re
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array, Colors
from sam3d.errors import Sam3dError
from sam3d.scans.limits import MAX_DISTANCE_M, MAX_SURFACE_BYTES, MAX_VERTICES, require_within
from sam3d.scans.model import Surface
from sam3d.scans.ply import Ply, parse_ply
from sam3d.scans.text import read_text

_OPEN3D_MESHES = (".off", ".stl", ".glb", ".gltf")
_OPEN3D_CLOUDS = (".pcd", ".pts", ".xyz", ".xyzn", ".xyzrgb")
SURFACE_SUFFIXES = (".ply", ".obj", *_OPEN3D_MESHES, *_OPEN3D_CLOUDS)
_OBJ_GEOMETRY = re.compile(r"^[ \t]*([vf])[ \t]+([^#\n]*)", re.MULTILINE)
_OBJ_CORNERS = re.compile(r"(?:-?0*[1-9]\d*(?:\s+|$)){3,}")
_PROMISED_LINES = {
    ".off": rb"(?m)^\s*(\d{1,18})\s+(\d{1,18})\s+\d+",
    ".pcd": rb"POINTS\s+(\d{1,18})\s+DATA\s+ascii",
    ".pts": rb"^\s*(\d{1,18})\s",
}


def read_surface(path: Path | str) -> Surface:
    """Polygons are cut into triangles; no vertex is moved, merged or dropped."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in SURFACE_SUFFIXES:
        raise Sam3dError(f"{path} is not a mesh or point cloud. Use {', '.join(SURFACE_SUFFIXES)}.")
    reader = {".ply": _from_ply, ".obj": _from_obj}.get(suffix, _from_open3d)
    points, faces, colors = reader(path)
    if not len(points):
        raise Sam3dError(f"{path} has no vertices: it is empty or damaged. Export it again.")
    require_within(len(points), MAX_VERTICES, "vertices", path, "Simplify it.")
    if not (np.abs(points) <= MAX_DISTANCE_M).all():
        raise Sam3dError(f"{path} has vertices at NaN or out of all range. Remove them.")
    if not ((faces >= 0) & (faces < len(points))).all():
        raise Sam3dError(f"{path} has faces on vertices that it lacks. Export it again.")
    points = np.ascontiguousarray(points, dtype=np.float64)
    return Surface(points, faces.astype(np.int32), None if colors is None else _bytes(colors))


def read_ply(path: Path) -> Ply:
    try:
        require_within(path.stat().st_size, MAX_SURFACE_BYTES, "bytes", path, "Simplify it.")
        return parse_ply(path.read_bytes(), path)
    except OSError as error:
        raise Sam3dError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _from_ply(path: Path) -> tuple[Array, Array, Array | None]:
    ply = read_ply(path)

    def columns(*names: str) -> Array | None:
        present = all(name in ply.vertices for name in names)
        return np.column_stack([ply.vertices[name] for name in names]) if present else None

    points = columns("x", "y", "z")
    if points is None:
        raise Sam3dError(f"{path} has no vertices with x, y and z. Export it again.")
    with np.errstate(invalid="ignore"):
        points = points.astype(np.float64)
    return points, _fans(ply.corner_counts, ply.corners), columns("red", "green", "blue")


def _from_obj(path: Path) -> tuple[Array, Array, Array | None]:
    """Through trimesh, since Open3D renumbers an OBJ's vertices."""
    from trimesh.exchange.obj import load_obj

    try:
        with np.errstate(invalid="ignore"):
            loaded = load_obj(io.StringIO(_obj_geometry(read_text(path))), maintain_order=True)
        mesh = next(iter(loaded.get("geometry", {}).values()), loaded)
        points = mesh.get("vertices", np.zeros((0, 3)))
        polygons = mesh.get("faces", np.zeros((0, 3), np.int64))
        if points.shape[1] != 3 or polygons.shape[1] < 3:
            raise ValueError("a row is cut short")
    except (ValueError, IndexError, OverflowError) as error:
        raise Sam3dError(f"{path} is truncated or damaged. Export it again.") from error
    counts = np.full(len(polygons), polygons.shape[1])
    return points, _fans(counts, polygons.ravel()), mesh.get("vertex_colors")


def _obj_geometry(text: str) -> str:
    """Only the vertices and the faces' absolute vertex indices.

    trimesh splits a mesh by material, drops vertices that no texture uses, and counts a negative
    index from the end of the file rather than from its own line.
    """
    vertices: list[str] = []
    faces = []
    for kind, values in _OBJ_GEOMETRY.findall(re.sub(r"/\S*|\\\n", " ", text)):
        if kind == "v":
            vertices.append(f"v {values}")
            continue
        if not _OBJ_CORNERS.fullmatch(values):
            raise ValueError("no polygon")
        if "-" in values:
            indices = (i + len(vertices) + 1 if i < 0 else i for i in map(int, values.split()))
            values = " ".join(map(str, indices))
        faces.append(f"f {values}")
    return "\n".join([*vertices, *faces])


def _from_open3d(path: Path) -> tuple[Array, Array, Array | None]:
    if not path.is_file():
        raise Sam3dError(f"{path} does not exist. Check the path.")
    require_within(path.stat().st_size, MAX_SURFACE_BYTES, "bytes", path, "Simplify it.")
    _require_promised_lines(path)
    import open3d as o3d

    try:
        with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
            if path.suffix.lower() in _OPEN3D_MESHES:
                mesh = o3d.io.read_triangle_mesh(str(path))
                points, faces, colors = mesh.vertices, mesh.triangles, mesh.vertex_colors
            else:
                cloud = o3d.io.read_point_cloud(str(path))
                points, faces, colors = cloud.points, np.zeros((0, 3)), cloud.colors
    except (RuntimeError, ValueError, IndexError, MemoryError) as error:
        raise Sam3dError(f"{path} is truncated or damaged. Export it again.") from error
    return np.array(points), np.array(faces), np.array(colors) if len(colors) else None


def _require_promised_lines(path: Path) -> None:
    """Open3D fills the rest of a text file that is cut short with whatever was in memory."""
    if pattern := _PROMISED_LINES.get(path.suffix.lower()):
        try:
            content = path.read_bytes()
        except OSError as error:
            raise Sam3dError(f"Cannot read {path}: {error.strerror}.") from error
        header = re.search(pattern, content[:10_000])
        if header and len(content[header.end() :].strip().splitlines()) < sum(
            map(int, header.groups())
        ):
            raise Sam3dError(f"{path} is truncated. Copy it again.")


def _fans(counts: Array, corners: Array) -> Array:
    """The triangles of each polygon in turn, all from its first corner."""
    triangles = np.maximum(counts - 2, 0)
    first = np.repeat(np.cumsum(counts) - counts, triangles)
    turn = np.arange(len(first)) - np.repeat(np.cumsum(triangles) - triangles, triangles)
    faces: Array = corners[np.column_stack([first, first + turn + 1, first + turn + 2])]
    return faces


def _bytes(colors: Array) -> Colors:
    with np.errstate(invalid="ignore"):
        values = np.nan_to_num(colors.astype(np.float64))
    if colors.dtype.kind == "f" and values.max() <= 1:
        values = values.clip(0) * 255
    elif values.max() > 255:
        values = values / 257
    result: Colors = values.round().clip(0, 255).astype(np.uint8)
    return result
