"""Reading any file or folder of labels, ours or another method's."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import Points
from sam3d.errors import Sam3dError
from sam3d.scans.images.files import map_array
from sam3d.scans.names import Folder
from sam3d.scans.text import read_json
from sam3d.scans.truth.benchmark_predictions import lists_masks, read_benchmark_predictions
from sam3d.scans.truth.labelled_clouds import carried_onto, read_instance_files, read_labelled_ply
from sam3d.scans.truth.mask_matrices import from_arrays
from sam3d.scans.truth.predictions import Predictions, checked_ids, read_text_ids
from sam3d.scans.truth.torch_files import read_torch_file

Vertices = Points | int | None
"""What is known of the scene: its V×3 vertices, their number, or nothing."""


def read_predictions(path: Path | str, vertices: Vertices = None) -> Predictions:
    """The instances in a file, or in a folder that holds one scene's."""
    path = Path(path)
    scene = vertices if isinstance(vertices, np.ndarray) else None
    count = len(vertices) if isinstance(vertices, np.ndarray) else vertices
    found = _read(_labels_in(path) if path.is_dir() else path, scene, count)
    if count is not None and len(found.labels) != count:
        raise Sam3dError(
            f"{path} is for {len(found.labels):,} vertices, but the scene has {count:,}. "
            "Give the mesh that it was made for, with --mesh."
        )
    return found


def _read(path: Path, scene: Points | None, count: int | None) -> Predictions:
    if path.name == "instances.csv":
        return read_instance_files(path.parent, scene)
    match path.suffix.lower():
        case ".json":
            if "segIndices" not in (content := read_json(path)):
                raise Sam3dError(f"{path} has no segIndices. Give the mesh's segs.json.")
            return Predictions(checked_ids(content["segIndices"], path))
        case ".pkl":
            raise Sam3dError(
                f"{path} is a pickle, which can run code and so is never opened. Save its ids as "
                ".npy."
            )
        case ".pth" | ".pt":
            return from_arrays(read_torch_file(path), path, count)
        case ".npy" | ".npz":
            return _read_numpy(path, scene, count)
        case ".ply":
            return read_labelled_ply(path, scene)
    return (
        read_benchmark_predictions(path) if lists_masks(path) else Predictions(read_text_ids(path))
    )


def _labels_in(path: Path) -> Path:
    folder = Folder(path)
    if named := folder.file("labels.npy", "instance.npy", "instances.csv"):
        return named
    files = folder.files("*.pth", "*.pt", "*.npz") or [*filter(lists_masks, folder.files("*.txt"))]
    if len(files) > 1:
        raise Sam3dError(f"{path} has several files of labels. Give one, such as {files[0]}.")
    if not files:
        raise Sam3dError(f"{path} has no labels.npy. Give a run's folder, or a file of labels.")
    return files[0]


def _read_numpy(path: Path, scene: Points | None, count: int | None) -> Predictions:
    content: Any
    try:
        if path.suffix.lower() == ".npy":
            return from_arrays(map_array(path), path, count)
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as content:
            found = from_arrays(content, path, count)
            if scene is None or len(found.labels) == count or "points" not in content:
                return found
            points = content["points"].reshape(len(found.labels), 3)
            return carried_onto(scene, points, found.labels, path)
    except OSError as error:
        raise Sam3dError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise Sam3dError(
            f"{path} is damaged or holds Python objects. Save one array of integers."
        ) from error
