"""glTF and GLB files, through trimesh."""

import io
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from sam3d.common.arrays import Array, Colors
from sam3d.errors import Sam3dError
from sam3d.scans.images.files import require_size
from sam3d.scans.mesh_formats.contents import SurfaceFile, damaged, read_content
from sam3d.scans.mesh_formats.textures import PLAIN_GREY, Texture, named_file

_COMPRESSED = re.compile(
    rb'"extensionsRequired"\s*:\s*\[[^]]*?"(KHR_draco_mesh_compression|\w+_meshopt_compression)"'
)
_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, AssertionError),
    *(OSError, OverflowError, NotImplementedError, MemoryError),
)


class _FilesBeside:
    """Gives trimesh the files that a glTF names, and records them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.named: list[Path] = []

    def __getitem__(self, name: str) -> bytes:
        self.named.append(file := named_file(self._path, unquote(name)))
        if not file.is_file():
            raise FileNotFoundError(file)
        return read_content(file)


def read_gltf(path: Path) -> SurfaceFile:
    """The vertices of each primitive in the file's order, once for each node that places it."""
    import trimesh

    content, files = read_content(path), _FilesBeside(path)
    if compressed := _COMPRESSED.search(content):
        raise Sam3dError(
            f"{path} is compressed with {compressed[1].decode()}. Export it without compression."
        )
    try:
        kind = path.suffix.lower()[1:]
        scene = trimesh.load_scene(io.BytesIO(content), kind, resolver=files, process=False)
        placed = [
            (part, scene.graph[node][0])
            for name, part in scene.geometry.items()
            for node in scene.graph.geometry_nodes[name]
            if isinstance(part, trimesh.Trimesh | trimesh.PointCloud)
        ]
        if not placed:
            return SurfaceFile(np.zeros((0, 3)))
        parts = [part for part, _ in placed]
        points = [part.vertices @ matrix[:3, :3].T + matrix[:3, 3] for part, matrix in placed]
        faces = [np.asarray(getattr(part, "faces", ()), np.int64).reshape(-1, 3) for part in parts]
        starts = np.cumsum([0, *map(len, points)])
        return SurfaceFile(
            np.concatenate(points),
            np.concatenate([own + start for own, start in zip(faces, starts, strict=False)]),
            _colors(parts),
            _texture(path, parts, faces),
            tuple(files.named),
            usual_up="+y",
        )
    except _DAMAGE as error:
        missing = [file for file in files.named if file.suffix == ".bin" and not file.is_file()]
        if missing:
            raise Sam3dError(f"{path} needs {missing[0]}, which is missing.") from error
        raise damaged(path) from error


def _own_colors(part: Any) -> Colors | None:
    from trimesh.visual.color import to_rgba

    if part.visual.kind == "vertex":
        stored = part.visual.vertex_colors
    else:
        stored = getattr(part.visual, "vertex_attributes", {}).get("color")
    if stored is None or not len(stored):
        return None
    colors: Colors = to_rgba(stored >> 8 if stored.dtype == np.uint16 else stored)[:, :3]
    return colors


def _colors(parts: list[Any]) -> Colors | None:
    own = [_own_colors(part) for part in parts]
    if all(colors is None for colors in own):
        return None
    return np.concatenate(
        [
            np.full((len(part.vertices), 3), PLAIN_GREY if colors is None else colors, np.uint8)
            for part, colors in zip(parts, own, strict=True)
        ]
    )


def _texture(path: Path, parts: list[Any], faces: list[Array]) -> Texture | None:
    """Each part's base colour image, or if it has no vertex colours either, its base colour."""
    images: dict[tuple[int, bytes], Colors] = {}
    keys: list[tuple[int, bytes] | None] = []
    corner_uv = []
    for part, own in zip(parts, faces, strict=True):
        material, uv = getattr(part.visual, "material", None), getattr(part.visual, "uv", None)
        image = None if uv is None else getattr(material, "baseColorTexture", None)
        factor = getattr(material, "baseColorFactor", None)
        corner_uv.append(np.zeros((len(own), 3, 2)) if uv is None else uv[own])
        if image is None and (factor is None or _own_colors(part) is not None):
            keys.append(None)
            continue
        # The factor is linear, and images are sRGB.
        tint = np.ones(3) if factor is None else (factor[:3] / 255) ** (1 / 2.2)
        keys.append(key := (id(image), tint.tobytes()))
        if key not in images:
            if image is not None:
                require_size(image.size, f"A texture of {path}")
            base = np.full((1, 1, 3), 255) if image is None else np.array(image.convert("RGB"))
            images[key] = (base * tint.astype(np.float32)).round().astype(np.uint8)
    if not images:
        return None
    places = {key: place for place, key in enumerate(images)}
    face_images = np.repeat([places[key] if key else -1 for key in keys], list(map(len, faces)))
    return Texture(
        tuple(images.values()),
        face_images.astype(np.int32),
        np.concatenate(corner_uv).astype(np.float32),
    )
