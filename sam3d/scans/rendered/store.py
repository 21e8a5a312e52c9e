"""Rendered views on disk, from where they are read like any scan's images."""

import hashlib
import io
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sam3d.common.arrays import Array
from sam3d.common.parallel import parallel_map
from sam3d.common.storage import atomic_path, cache_folder, write_json
from sam3d.progress import Progress, counted
from sam3d.scans.calibration.cameras import Calibration
from sam3d.scans.images.files import ImageFile
from sam3d.scans.listing import Entry, Listing
from sam3d.scans.model import RENDERED
from sam3d.scans.options import ScanOptions
from sam3d.scans.rendered.candidates import CAMERA
from sam3d.scans.rendered.coverage import view_scale
from sam3d.scans.rendered.rendering import plan_rendering

_VERSION = 1
"""Raise it with any change to the cameras or the pictures."""
_INDEX = "views.json"
_DEPTH_STEPS = 60_000
_LARGEST_MASK_SHARES = {True: 0.5, False: 0.9}
"""By whether the cameras are inside. One part of an object may well fill most of its view."""


@dataclass(frozen=True)
class ViewListing(Listing):
    """The listing of a mesh's or cloud's rendered views."""

    up: tuple[float, ...] | None = None
    largest_mask_share: float = 1
    named_files: list[Path] = field(default_factory=list)
    """The views' files, and textures and the like. No output may replace them."""


def list_views(path: Path, options: ScanOptions, progress: Progress) -> ViewListing:
    """The views of a mesh or cloud, which are rendered unless the cache has them."""
    folder = _folder(path, options)
    index = _read_index(folder) or _render(path, options, folder, progress)
    entries = []
    for view, pose in enumerate(index["poses"]):
        color, depth = _images(folder, view)
        entries.append(Entry(_name(view), ImageFile(color), ImageFile(depth), pose))
    return ViewListing(
        RENDERED,
        entries,
        Calibration(*CAMERA.pinhole, (CAMERA.width, CAMERA.height)),
        depth_scale=index["depth_scale"],
        mesh=path,
        notes=tuple(index["notes"]),
        up=tuple(index["up"]),
        largest_mask_share=_LARGEST_MASK_SHARES[index["is_inside"]],
        named_files=[folder / file for file, _ in index["stamps"]],
    )


def has_views(path: Path, options: ScanOptions) -> bool:
    """Whether `list_views` would only read the cache."""
    return _read_index(_folder(path, options)) is not None


def _folder(path: Path, options: ScanOptions) -> Path:
    scale = 1 if options.views else view_scale(options.room_views)
    key = ascii(
        (
            path.parent.resolve(),
            path.name,
            _stamp(path),
            options.views,
            options.mesh_scale,
            options.up,
            *([scale] if scale != 1 else []),
        )
    )
    return cache_folder() / f"views-{_VERSION}" / hashlib.sha256(key.encode()).hexdigest()[:32]


def _name(index: int) -> str:
    return f"{index:03}"


def _images(folder: Path, index: int) -> tuple[Path, Path]:
    return folder / "color" / f"{_name(index)}.png", folder / "depth" / f"{_name(index)}.png"


def _stamp(file: Path) -> list[int] | None:
    with suppress(OSError, ValueError):
        return [file.stat().st_size, file.stat().st_mtime_ns]
    return None


def _read_index(folder: Path) -> dict[str, Any] | None:
    """None if it is missing or damaged, or if an image or a texture has changed since."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        index: dict[str, Any] = json.loads((folder / _INDEX).read_bytes())
        is_whole = index.keys() >= {"poses", "depth_scale", "up", "is_inside", "notes"}
        if is_whole and all(_stamp(folder / file) == stamp for file, stamp in index["stamps"]):
            return index
    return None


def _render(path: Path, options: ScanOptions, folder: Path, progress: Progress) -> dict[str, Any]:
    rendering = plan_rendering(path, options, progress)
    views = range(len(rendering.poses))
    step = counted(progress, "Rendering views", len(views))
    depth_scale = 10.0 ** np.floor(np.log10(_DEPTH_STEPS / rendering.farthest_m)).item()

    def render(view: int) -> None:
        raster = rendering.draw(view)
        depth = (raster.depth_m * depth_scale).round()
        color_file, depth_file = _images(folder, view)
        _write_image(color_file, raster.picture())
        _write_image(depth_file, np.where(depth <= _DEPTH_STEPS, depth, 0).astype(np.uint16))
        step()

    parallel_map(render, views)
    images = [file.relative_to(folder) for view in views for file in _images(folder, view)]
    named = [file.absolute() for file in rendering.files]
    index = {
        "poses": rendering.poses.reshape(-1, 16).tolist(),
        "depth_scale": depth_scale,
        "up": rendering.up.tolist(),
        "is_inside": rendering.is_inside,
        "notes": rendering.notes,
        "stamps": [(str(file), _stamp(folder / file)) for file in (*images, *named)],
    }
    write_json(folder / _INDEX, index)
    return index


def _write_image(path: Path, image: Array) -> None:
    """A file that already holds the image stays, since another command may have it open."""
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, "PNG", compress_level=1)
    with suppress(OSError):
        if path.read_bytes() == encoded.getvalue():
            return
    with atomic_path(path) as scratch:
        scratch.write_bytes(encoded.getvalue())
