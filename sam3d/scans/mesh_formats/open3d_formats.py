"""The formats that Open3D reads for us."""

import re
from pathlib import Path

import numpy as np

from sam3d.errors import Sam3dError
from sam3d.scans.mesh_formats.contents import SurfaceFile, damaged, read_content

_MESHES = (".off", ".stl")
OPEN3D_SUFFIXES = (*_MESHES, ".pcd", ".pts", ".xyz", ".xyzn", ".xyzrgb")
_PROMISED_LINES = {
    ".off": rb"(?m)^\s*(\d{1,18})\s+(\d{1,18})\s+\d+",
    ".pcd": rb"POINTS\s+(\d{1,18})\s+DATA\s+ascii",
    ".pts": rb"^\s*(\d{1,18})\s",
}


def read_with_open3d(path: Path) -> SurfaceFile:
    _require_promised_lines(path)
    import open3d as o3d

    try:
        with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
            if path.suffix.lower() in _MESHES:
                mesh = o3d.io.read_triangle_mesh(str(path))
                points, faces, colors = mesh.vertices, mesh.triangles, mesh.vertex_colors
            else:
                cloud = o3d.io.read_point_cloud(str(path))
                points, faces, colors = cloud.points, np.zeros((0, 3)), cloud.colors
    except (RuntimeError, ValueError, IndexError, MemoryError) as error:
        raise damaged(path) from error
    return SurfaceFile(np.array(points), np.array(faces), np.array(colors) if len(colors) else None)


def _require_promised_lines(path: Path) -> None:
    """Open3D fills the rest of a text file that is cut short with whatever was in memory."""
    content, pattern = read_content(path), _PROMISED_LINES.get(path.suffix.lower())
    if header := pattern and re.search(pattern, content[:10_000]):
        lines = content[header.end() :].strip().splitlines()
        if len(lines) < sum(map(int, header.groups())):
            raise Sam3dError(f"{path} is truncated. Copy it again.")
