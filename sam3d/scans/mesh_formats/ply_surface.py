"""The mesh, point cloud or Gaussian splats in a PLY file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.mesh_formats.contents import SurfaceFile, damaged, read_content, triangle_corners
from sam3d.scans.mesh_formats.ply import Ply, parse_ply
from sam3d.scans.mesh_formats.textures import Texture, named_file, read_texture

_COLORS = ("red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
_UVS = ("s t", "texture_u texture_v", "u v")
_CONSTANT_HARMONIC = 0.5 / np.sqrt(np.pi)
_LEAST_OPACITY_LOGIT = -2.0
"""An opacity of 12%."""


def read_ply_surface(path: Path) -> SurfaceFile:
    ply = parse_ply(read_content(path), path)
    points = _columns(ply.vertices, "x y z")
    if points is None:
        raise Sam3dError(f"{path} has no vertices with x, y and z. Export it again.")
    if (harmonics := _columns(ply.vertices, "f_dc_0 f_dc_1 f_dc_2")) is not None:
        opacity = ply.vertices.get("opacity")
        return SurfaceFile(
            points,
            colors=(0.5 + _CONSTANT_HARMONIC * harmonics).clip(0, 1),
            is_opaque=None if opacity is None else opacity > _LEAST_OPACITY_LOGIT,
            usual_up="-y",
        )
    corners = triangle_corners(ply.corner_counts)
    files = tuple(named_file(path, name) for name in ply.texture_names)
    try:
        texture = _texture(ply, corners, files)
    except (ValueError, IndexError) as error:
        raise damaged(path) from error
    colors = _columns(ply.vertices, *_COLORS)
    return SurfaceFile(points, ply.corners[corners], colors, texture, files)


def _columns(properties: Mapping[str, Array], *spellings: str) -> Array | None:
    """The first of these lists of properties that the file has, side by side."""
    for names in map(str.split, spellings):
        if all(name in properties for name in names):
            return np.column_stack([properties[name] for name in names])
    return None


def _texture(ply: Ply, corners: Array, files: tuple[Path, ...]) -> Texture | None:
    """Texture coordinates are per corner, as MeshLab writes them, or per vertex."""
    if not (len(corners) and files and all(file.is_file() for file in files)):
        return None
    if "texcoord" in ply.polygons:
        uv = np.concatenate(ply.polygons["texcoord"]).reshape(len(ply.corners), 2)
    elif (by_vertex := _columns(ply.vertices, *_UVS)) is not None:
        uv = by_vertex[ply.corners]
    else:
        return None
    numbers = np.ravel(ply.polygons.get("texnumber", np.zeros(len(ply.corner_counts))))
    face_images = numbers.repeat(ply.corner_counts)[corners[:, 0]].astype(np.int32)
    face_images[(face_images < 0) | (face_images >= len(files))] = -1
    return Texture(tuple(map(read_texture, files)), face_images, uv[corners].astype(np.float32))
