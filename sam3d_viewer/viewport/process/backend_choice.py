"""Which back end "auto" means on this machine, remembered so that it is tried only once."""

import hashlib
import os
import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from sam3d.common.storage import atomic_path, cache_folder
from sam3d.errors import Sam3dError

BACKENDS = ("cpu", "gpu")


def known_backend(choice: str) -> str | None:
    """The back end that `choice`, `SAM3D_RENDERER` or an earlier GPU probe names; else None."""
    for name in (choice, os.environ.get("SAM3D_RENDERER")):
        if name in BACKENDS:
            return name
    with suppress(OSError, UnicodeError):
        if (name := _path().read_text()) in BACKENDS:
            return name
    return None


def remember(backend: str) -> None:
    with suppress(Sam3dError), atomic_path(_path()) as scratch:
        scratch.write_text(backend)


def _path() -> Path:
    """One file per machine and version, since machines may share a home folder."""
    machine = f"{platform.node()} {platform.release()} {version('open3d')}"
    return cache_folder() / "renderer" / hashlib.sha256(machine.encode()).hexdigest()[:16]
