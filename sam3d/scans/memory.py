"""Decoded images, kept so that each is decoded once. Nothing here travels with a pickled scan."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from sam3d.arrays import Array


class ImageMemory:
    """The most recently used images, read-only, up to `capacity` bytes."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.held_bytes = 0
        self._images: OrderedDict[str, Array] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str, decode: Callable[[], Array]) -> Array:
        with self._lock:
            if key in self._images:
                self._images.move_to_end(key)
                return self._images[key]
        image = decode()
        image.flags.writeable = False
        with self._lock:
            if key not in self._images:
                self._images[key] = image
                self.held_bytes += image.nbytes
            while self.held_bytes > self.capacity:
                self.held_bytes -= self._images.popitem(last=False)[1].nbytes
        return image

    def clear(self) -> None:
        with self._lock:
            self._images.clear()
            self.held_bytes = 0


decoded = ImageMemory(250_000_000)
