"""Computing values on first use and keeping them, safely from any thread."""

import importlib
import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Generic, TypeVar, cast

V = TypeVar("V")


class Memo(Generic[V]):
    """A thread-safe cache that drops the least recently used values.

    It keeps values whose weights sum to at most `capacity`, and always the latest one.
    """

    def __init__(self, capacity: float, weigh: Callable[[V], float] = lambda value: 1) -> None:
        self._capacity = capacity
        self._weigh = weigh
        self._values: dict[Hashable, tuple[V, float]] = {}
        self._held: float = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], V]) -> V:
        """The value under `key`. Computing holds no lock, so a slow miss delays no other call."""
        with self._lock:
            if key in self._values:
                self._values[key] = self._values.pop(key)
                return self._values[key][0]
            self._trim(keep=0)  # an oversized value goes before its successor is built
        value = compute()
        weight = self._weigh(value)
        with self._lock:
            self._held += weight * (key not in self._values)
            value = self._values.setdefault(key, (value, weight))[0]
            self._trim(keep=1)
        return value

    @property
    def weight(self) -> float:
        """Of all the values that are held."""
        return self._held

    def resize(self, capacity: float) -> None:
        with self._lock:
            self._capacity = capacity
            self._trim(keep=1)

    def clear(self) -> None:
        with self._lock:
            self._values, self._held = {}, 0

    def _trim(self, keep: int) -> None:
        while len(self._values) > keep and self._held > self._capacity:
            self._held -= self._values.pop(next(iter(self._values)))[1]


class lazy(Generic[V]):
    """A `cached_property` with no lock: Python 3.11's makes all instances wait for each other."""

    def __init__(self, compute: Callable[[Any], V]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> V:
        if instance is None:
            return cast(V, self)
        return cast(V, vars(instance).setdefault(self._compute.__name__, self._compute(instance)))


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], object]:
    """A package's `__getattr__` that imports each name on first use, from its module in `homes`."""

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{homes[name]}"), name)

    return load
