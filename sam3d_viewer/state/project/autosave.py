"""Unsaved work, kept on disk against a crash. Each window has a file, and a lock on it."""

import uuid
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile

from sam3d.errors import Sam3dError
from sam3d.project import SUFFIX
from sam3d_viewer.state.project.saved import SavedProject


class Autosave:
    """One window's autosave file, with a lock that marks it as in use.

    The lock file outlives a crash, but Qt sees that its process is gone.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = QLockFile(f"{path}.lock")
        self._lock.setStaleLockTime(0)  # A lock is never stale by its age alone.

    @classmethod
    def new(cls, folder: Path) -> "Autosave":
        return cls(folder / f"{uuid.uuid4().hex}{SUFFIX}")

    @classmethod
    def abandoned(cls, folder: Path) -> "tuple[Autosave, SavedProject] | None":
        """Lock and read the latest autosave that no running window holds."""
        written = {}
        for path in folder.glob(f"*{SUFFIX}"):
            with suppress(OSError):  # its window has just closed
                written[path] = path.stat().st_mtime
        for path in sorted(written, key=written.__getitem__, reverse=True):
            found = cls(path)
            if found._lock.tryLock(0):
                with suppress(Sam3dError):
                    return found, SavedProject.read(path)
                found.release()
        return None

    def write(self, saved: SavedProject) -> None:
        with suppress(OSError):  # Writing then says what is wrong.
            self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)
        saved.write(self.path)

    def release(self) -> None:
        """Leave the file for a later start."""
        self._lock.unlock()

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()
        self.release()
