"""Wavefront OBJ files, with their materials.

trimesh reads only the vertices. It splits a mesh by material, drops vertices that no texture uses,
and counts a negative index from the end of the file rather than from its own line.
"""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array, Colors
from sam3d.scans.mesh_formats.contents import SurfaceFile, color_bytes, damaged, triangle_corners
from sam3d.scans.mesh_formats.textures import Texture, named_file, read_texture
from sam3d.scans.text import read_text

_STATEMENT = r"(?m)^[ \t]*({})[ \t]+([^#\n]*)"
_MAP_OPTIONS = re.compile(r"^(?:-[a-z]+\s+(?:(?:on|off|[-+.\d]+)\s+)+)*")


@dataclass
class _Statements:
    """The lines of an OBJ file that matter here."""

    vertices: list[str] = field(default_factory=list)
    uvs: list[str] = field(default_factory=list)
    polygons: list[list[str]] = field(default_factory=list)
    states: list[tuple[int, int, int]] = field(default_factory=list)
    """At each polygon: the vertices and the texture coordinates so far, and the material."""
    materials: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)


def read_obj(path: Path) -> SurfaceFile:
    found = _statements(read_text(path))
    try:
        points, colors = _vertices(found.vertices)
        counts = np.array(list(map(len, found.polygons)), np.int64)
        if (counts < 3).any():
            raise ValueError("no polygon")
        fields = [f"{corner}/".split("/") for polygon in found.polygons for corner in polygon]
        states = np.array(found.states, np.int64).reshape(-1, 3).repeat(counts, axis=0)
        corners = triangle_corners(counts)
        faces = _from_zero([int(each[0]) for each in fields], states[:, 0])[corners]

        libraries = [file for line in found.libraries for file in _library_files(path, line)]
        images, image_files = _material_images(libraries)
        texture = None
        if used := [name for name in dict.fromkeys(found.materials) if name in images]:
            places = [used.index(name) if name in images else -1 for name in found.materials]
            uv_indices = _from_zero([int(each[1] or 0) for each in fields], states[:, 1])
            uvs = np.array([f"{row} 0".split()[:2] for row in [*found.uvs, "0"]], np.float32)
            texture = Texture(
                tuple(images[name] for name in used),
                np.array([*places, -1], np.int32)[states[corners[:, 0], 2]],
                uvs[uv_indices[corners]],
            )
    except (ValueError, IndexError, OverflowError) as error:
        raise damaged(path) from error
    if texture and colors is not None and all(image.size == 3 for image in texture.images):
        texture = None  # Programs write a grey material beside vertex colours.
    return SurfaceFile(points, faces, colors, texture, (*libraries, *image_files), usual_up="+y")


def _statements(text: str) -> _Statements:
    found = _Statements()
    pattern = _STATEMENT.format("v|vt|f|usemtl|mtllib")
    lists = {
        "v": found.vertices,
        "vt": found.uvs,
        "usemtl": found.materials,
        "mtllib": found.libraries,
    }
    for kind, values in re.findall(pattern, text.replace("\\\n", " ")):
        if kind == "f":
            found.polygons.append(values.split())
            found.states.append((len(found.vertices), len(found.uvs), len(found.materials) - 1))
        else:
            lists[kind].append(values.strip())
    return found


def _vertices(rows: Sequence[str]) -> tuple[Array, Array | None]:
    from trimesh.exchange.obj import load_obj

    with np.errstate(invalid="ignore"):
        loaded = load_obj(io.StringIO("".join(f"v {row}\n" for row in rows)))
    points = loaded.get("vertices", np.zeros((0, 3)))
    if points.shape != (len(rows), 3):
        raise ValueError("a row is cut short")
    return points, loaded.get("vertex_colors")


def _from_zero(written: Sequence[int], so_far: Array) -> Array:
    """OBJ counts from 1, or back from the current line. 0, which is no index, gives -1."""
    indices = np.array(written, np.int64)
    return np.where(indices < 0, indices + so_far, indices - 1)


def _library_files(path: Path, line: str) -> list[Path]:
    """A line names one file, perhaps with spaces in its name, or several."""
    names = re.findall(r"(?i)\S.*?\.mtl(?!\S)", line) or [line]
    return [named_file(path, name) for name in names]


def _material_images(libraries: Sequence[Path]) -> tuple[dict[str, Colors], list[Path]]:
    """Each material's diffuse image, or else its diffuse colour; and the images' files."""
    plain: dict[str, Colors] = {}
    files: dict[str, Path] = {}
    for library in filter(Path.is_file, libraries):
        name = ""
        for kind, values in re.findall(_STATEMENT.format("newmtl|Kd|map_Kd"), read_text(library)):
            if kind == "newmtl":
                name = values.strip()
            elif kind == "map_Kd":
                files[name] = named_file(library, _MAP_OPTIONS.sub("", values.strip()))
            elif re.fullmatch(r"(\s*\d*\.?\d+(e-?\d+)?){3}\s*", values):
                plain[name] = color_bytes(np.resize(np.array(values.split(), float), (1, 1, 3)))
    read = {file: read_texture(file) for file in set(files.values()) if file.is_file()}
    images = {name: read[file] for name, file in files.items() if file in read}
    return plain | images, list(dict.fromkeys(files.values()))
