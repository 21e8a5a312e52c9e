"""Small facts about this machine, kept in the cache because they are slow to find."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from sam3d.common.storage import atomic_path, cache_folder
from sam3d.errors import Sam3dError


def recall(subject: str, pattern: str) -> str | None:
    """The note on `subject`, if there is one and it matches `pattern`."""
    with suppress(OSError, ValueError):
        if re.fullmatch(pattern, text := _path(subject).read_text("ascii")):
            return text
    return None


def note(subject: str, text: str) -> None:
    """Notes only save time, so a cache that cannot be written is no reason to stop."""
    with suppress(Sam3dError), atomic_path(_path(subject)) as scratch:
        scratch.write_text(text, "ascii")


def _path(subject: str) -> Path:
    return cache_folder() / "notes" / hashlib.sha256(ascii(subject).encode()).hexdigest()[:32]
