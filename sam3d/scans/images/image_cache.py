"""Decoded images, kept so that each is decoded once. Nothing here travels with a pickled scan."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sam3d.common.arrays import Array
from sam3d.common.capacity import free_memory
from sam3d.common.memo import Memo

_LEAST_BYTES, _USUAL_BYTES, _OPENING_BYTES = 30e6, 250e6, 1e9

images: Memo[Array] = Memo(_USUAL_BYTES, lambda image: image.nbytes)


def decoded(key: str, decode: Callable[[], Array]) -> Array:
    """The image under `key`. It is shared, and so read-only."""
    image = images.get(key, decode)
    image.flags.writeable = False
    return image


@contextmanager
def keeping_images() -> Iterator[None]:
    """Keep more for a while, so that a long scan's check and its first run decode each once.

    Afterwards little is kept of a scan that is far too long to fit: each pass over its frames would
    drop every image before it came round again.
    """
    images.resize(max(min(_OPENING_BYTES, free_memory() / 4), _USUAL_BYTES))
    try:
        yield
    finally:
        images.resize(_LEAST_BYTES if images.weight > 3 * _USUAL_BYTES else _USUAL_BYTES)
