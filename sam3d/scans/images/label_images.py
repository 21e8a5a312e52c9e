"""A folder of 2D masks as files: which frame each belongs to, and its stored ids."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.parallel import parallel_map
from sam3d.errors import Sam3dError
from sam3d.scans.images.files import ImageFile, single_channel
from sam3d.scans.images.image_cache import decoded
from sam3d.scans.names import Folder, FrameFiles

MINUS_ONE = 65535
"""-1, as a 16-bit image stores it."""

_SAMPLED_FILES = 128
_LAST_NUMBER = re.compile(r"[0-9]+(?=[^0-9]*$)")
_SUFFIXES = (".png", ".npy", ".tif", ".tiff", ".pgm", ".bmp")
_REMEDY = "Save one 8- or 16-bit single-channel PNG per frame: an id per pixel, 0 for unlabelled."


def list_label_images(path: Path, offset: int = 0) -> FrameFiles:
    """The files by frame name. `offset` is added to a frame's number to find its file."""
    folder = Folder(path)
    files = folder.by_stem(_SUFFIXES)
    for sequence in folder.folders("seq-*"):
        inner = Folder(sequence).by_stem(_SUFFIXES)
        files |= {f"{sequence.name}_{stem}": file for stem, file in inner.items()}
    if not files:
        lossy = " (JPEG does not keep ids)" if folder.file("*.jpg", "*.jpeg") else ""
        raise Sam3dError(f"{path} holds no label images{lossy}. {_REMEDY}")
    if offset:
        shifted = {renumbered(stem, -offset): file for stem, file in files.items()}
        files = {stem: file for stem, file in shifted.items() if stem} or files
    return FrameFiles(files)


def frame_number(name: str) -> int | None:
    """The last run of digits in a frame's name."""
    found = _LAST_NUMBER.search(name)
    return int(found[0]) if found else None


def unlabelled_value(paths: Sequence[Path]) -> tuple[int, bool]:
    """The value that means unlabelled, and whether the images hold another that might have.

    Unlabelled pixels lie between all the masks, so they have a longer border than one mask does.
    The files are spread over the whole folder, so the choice of frames does not matter.
    """

    def read(path: Path) -> Array | Sam3dError:
        try:
            return read_label_image(path)
        except Sam3dError as error:
            return error

    found = parallel_map(read, paths[:: -(-len(paths) // _SAMPLED_FILES)])
    images = [image for image in found if not isinstance(image, Sam3dError)]
    if not images:
        assert isinstance(found[0], Sam3dError)
        raise found[0]
    if not any(image.max() in (255, MINUS_ONE) for image in images):
        return 0, False
    borders = np.sum(parallel_map(_border_lengths, images[:: -(-len(images) // 32)]), axis=0)
    # 255 may as well be the white of a binary mask, or one id among many.
    if np.count_nonzero(borders[:255]) > 1 and borders.argmax() == 255:
        return 255, True
    return MINUS_ONE if 0 < borders[MINUS_ONE] >= borders[0] / 2 else 0, True


def read_label_image(path: Path) -> Array:
    """HW uint8 or uint16, read-only, with any negative id as MINUS_ONE."""
    image = ImageFile(path)
    return decoded(f"mask|{image.identity()}", lambda: _decode(image))


def _border_lengths(ids: Array) -> Array:
    """For each 16-bit value, how many sides its pixels share with other values."""
    across, down = ids[:, 1:] != ids[:, :-1], ids[1:] != ids[:-1]
    sides = [ids[:, 1:][across], ids[:, :-1][across], ids[1:][down], ids[:-1][down]]
    return np.bincount(np.concatenate(sides), minlength=MINUS_ONE + 1)


def renumbered(stem: str, amount: int) -> str | None:
    """The name with `amount` added to its `frame_number`; None if that gives no name."""
    number = frame_number(stem)
    if number is None or number + amount < 0:
        return None
    return _LAST_NUMBER.sub(str(number + amount), stem)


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
