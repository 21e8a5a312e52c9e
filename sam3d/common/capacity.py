"""Refusing work that would not fit in the free memory or on the disk."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from sam3d.errors import Sam3dError

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}
"""By controller, for cgroups 2 and 1: the limit's file, and the usage's name in memory.stat."""


def free_memory() -> int:
    """Bytes that this process can take without swapping, within any container's or job's limit."""
    return max(min([int(psutil.virtual_memory().available), *_free_in_cgroups()]), 0)


def require_memory(needed_bytes: float, work: str, remedy: str) -> None:
    if needed_bytes > (free := free_memory()):
        raise Sam3dError(
            f"{work} needs at least {_format_size(needed_bytes)} of memory, "
            f"and {_format_size(free)} is free. {remedy}"
        )


def require_space(needed_bytes: float, folder: Path, work: str, remedy: str) -> None:
    """`folder` need not exist yet."""
    folder = folder.absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if needed_bytes > (free := shutil.disk_usage(existing).free):
        raise Sam3dError(
            f"{work} needs {_format_size(needed_bytes)} of disk space, "
            f"and {_format_size(free)} is free. {remedy}"
        )


def _free_in_cgroups() -> Iterator[int]:
    """What is left of each limit on this process's group or above it. Only Linux has any."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text(errors="surrogateescape").splitlines():
            _, controller, name = line.split(":", 2)
            if controller not in _CGROUP_FILES:
                continue
            limit, usage = _CGROUP_FILES[controller]
            group = Path(name.lstrip("/"))
            for folder in (_CGROUP_ROOT / controller / up for up in (group, *group.parents)):
                with suppress(OSError, ValueError):  # no limit reads as "max"
                    words = (folder / "memory.stat").read_text().split()
                    yield int((folder / limit).read_text()) - int(words[words.index(usage) + 1])


def _format_size(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.0f} MB"
