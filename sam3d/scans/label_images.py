"""A folder of 2D masks as files: which frame each belongs to, and its stored ids."""

from pathlib import Path

import numpy as np

from sam3d.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.memory import decoded
from sam3d.scans.names import Folder, FrameFiles
from sam3d.scans.pictures import ImageFile, single_channel

MINUS_ONE = 65535
"""-1, as a 16-bit image stores it."""

_SUFFIXES = (".png", ".npy", ".tif", ".tiff", ".pgm", ".bmp")
_REMEDY = "Save one 8- or 16-bit single-channel PNG a frame: an id a pixel, 0 for unlabelled."


def list_label_images(path: Path) -> FrameFiles:
    folder = Folder(path)
    files = folder.by_stem(_SUFFIXES)
    for sequence in folder.folders("seq-*"):
        inner = Folder(sequence).by_stem(_SUFFIXES)
        files |= {f"{sequence.name}_{stem}": file for stem, file in inner.items()}
    if not files:
        lossy = " (JPEG does not keep ids)" if folder.file("*.jpg", "*.jpeg") else ""
        raise Sam3dError(f"{path} holds no label images{lossy}. {_REMEDY}")
    return FrameFiles(files)


def read_label_image(path: Path) -> Array:
    """HW uint8 or uint16, read-only, with any negative id as MINUS_ONE."""
    image = ImageFile(path)
    return decoded(f"mask|{image.identity()}", lambda: _decode(image))


def _decode(image: ImageFile) -> Array:
    ids = single_channel(image.values())
    if ids is None:
        raise Sam3dError(f"{image} is a colour-coded picture of masks, not their ids. {_REMEDY}")
    if ids.dtype.kind == "f" and not (np.isfinite(ids) & (ids == ids.round())).all():
        raise Sam3dError(f"{image} holds fractions, not ids. {_REMEDY}")
    if ids.dtype not in (np.uint8, np.uint16):
        ids = np.maximum(ids.astype(np.int64), -1)
        if ids.max() > MINUS_ONE:
            # Only the order of ids matters, apart from -1 and 0.
            used = np.union1d(ids, [-1, 0])
            if len(used) > MINUS_ONE:
                raise Sam3dError(f"{image} has over {MINUS_ONE - 1:,} different ids. {_REMEDY}")
            ids = np.searchsorted(used, ids) - 1
        ids = ids.astype(np.uint16)
    return ids.astype(np.uint8) if ids.max() < 256 else ids
