"""SigLIP 2 behind a disk cache: the features of texts and of pictures."""

import functools
import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sam3d.common.arrays import Array, Colors
from sam3d.common.memo import Memo
from sam3d.common.storage import atomic_path, cache_folder
from sam3d.errors import Sam3dError
from sam3d.naming.weights import TITLE, ModelFiles, fetch_files
from sam3d.progress import Progress, silent

if TYPE_CHECKING:
    from sam3d.naming.image_encoder import ImageEncoder
    from sam3d.naming.text_encoder import TextEncoder

FEATURE_SIZE, BATCH = 768, 8
_CACHE = "features-1"
"""Raise its number with any change of the model."""

_log = logging.getLogger(__name__)

Caller = Callable[..., Array]
"""Gives `function(*arguments, progress)`, perhaps from another process."""


def _call_here(function: Callable[..., Array], *arguments: Any) -> Array:
    return function(*arguments, silent)


def normalized(vectors: Array) -> Array:
    """Of unit length along the last axis."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)


class Siglip:
    """Features of unit length. The model loads, wherever `call` runs it, only if one is new."""

    def __init__(
        self,
        device: str | None = None,
        call: Caller = _call_here,
        tell: Callable[[str], object] = _log.warning,
    ) -> None:
        """`tell` is given a sentence before the download."""
        self._device, self._call, self._tell = device, call, tell
        self._files: ModelFiles | None = None
        self._lists: Memo[Array] = Memo(4)

    def query(self, text: str, progress: Progress = silent) -> Array:
        """(FEATURE_SIZE,) for a text that is not worth a file."""
        return normalized(self._call(_encode_texts, self._fetched(progress), [text])[0])

    def texts(self, texts: Sequence[str], progress: Progress = silent) -> Array:
        """(N, FEATURE_SIZE)."""

        def encode(rows: list[int]) -> Array:
            files = self._fetched(progress)
            progress("Encoding the names", rows[0], len(texts))
            return self._call(_encode_texts, files, [texts[row] for row in rows])

        contents = (text.encode(errors="replace") for text in texts)
        return self._lists.get(tuple(texts), lambda: _cached([*contents], encode))

    def pictures(self, pictures: Sequence[Colors], progress: Progress = silent) -> Array:
        """(N, FEATURE_SIZE) for RGB pictures of 224×224."""

        def encode(rows: list[int]) -> Array:
            batch = np.stack([pictures[row] for row in rows])
            return self._call(_encode_pictures, self._fetched(progress), self._device, batch)

        return _cached([picture.tobytes() for picture in pictures], encode)

    def _fetched(self, progress: Progress) -> ModelFiles:
        self._files = self._files or fetch_files(progress, self._tell)
        return self._files


def _cached(contents: list[bytes], encode: Callable[[list[int]], Array]) -> Array:
    """A feature for each content. `encode` gets the rows that the cache lacks, in batches."""
    digests = (hashlib.sha256(content).hexdigest() for content in contents)
    paths = [cache_folder() / _CACHE / digest[:2] / digest[2:32] for digest in digests]
    features = np.zeros((len(paths), FEATURE_SIZE), np.float32)
    missing = [row for row, path in enumerate(paths) if not _read(path, features[row])]
    for start in range(0, len(missing), BATCH):
        rows = missing[start : start + BATCH]
        features[rows] = normalized(encode(rows))
        for row in rows:
            # The cache only saves time, so one that cannot be written is no error.
            with suppress(Sam3dError), atomic_path(paths[row]) as scratch:
                scratch.write_bytes(features[row].astype("<f4").tobytes())
    return features


def _read(path: Path, feature: Array) -> bool:
    """Fill `feature` from a file. False if that is missing or damaged."""
    with suppress(OSError, ValueError), np.errstate(all="ignore"):
        feature[:] = np.frombuffer(path.read_bytes(), "<f4")
        return bool(abs(feature @ feature - 1) < 1e-4)
    return False


def _encode_texts(files: ModelFiles, texts: list[str], progress: Progress) -> Array:
    progress("Encoding text", 0, 0)
    return _text_encoder(files)(texts)


def _encode_pictures(
    files: ModelFiles, device: str | None, pictures: Colors, progress: Progress
) -> Array:
    progress("Encoding pictures", 0, 0)
    return _image_encoder(files, device)(pictures)


@functools.lru_cache(1)
def _text_encoder(files: ModelFiles) -> "TextEncoder":
    from sam3d.naming.text_encoder import TextEncoder

    return TextEncoder(files.weights, files.tokenizer)


@functools.lru_cache(1)
def _image_encoder(files: ModelFiles, device: str | None) -> "ImageEncoder":
    from sam3d.masks import hardware
    from sam3d.naming.image_encoder import ImageEncoder

    device = (device or hardware.best_device()).lower()
    precision = "bfloat16" if device == "cpu" and hardware.has_bfloat16() else "float32"
    try:
        return ImageEncoder(files.weights, device, precision)
    except (RuntimeError, AssertionError) as error:  # torch has no narrower class for a device
        raise Sam3dError(f"{TITLE} cannot run on {device!r}. Use --device cpu.") from error
