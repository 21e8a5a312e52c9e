"""Decoded images, kept so that each is decoded once. Nothing here travels with a pickled scan."""

from collections.abc import Callable

from sam3d.common.arrays import Array
from sam3d.common.memo import Memo

images: Memo[Array] = Memo(250e6, lambda image: image.nbytes)


def decoded(key: str, decode: Callable[[], Array]) -> Array:
    """The image under `key`. It is shared, and so read-only."""
    image = images.get(key, decode)
    image.flags.writeable = False
    return image
