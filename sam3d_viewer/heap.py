"""Keeping glibc from holding on to memory that the window's many threads have freed."""

import ctypes
import platform

_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_arenas() -> None:
    """Limit malloc's arenas. Otherwise each thread has its own, whose gaps no other can fill."""
    if _libc:
        _libc.mallopt(_M_ARENA_MAX, 2)


def trim() -> None:
    """Return freed memory to the system."""
    if _libc:
        _libc.malloc_trim(0)
