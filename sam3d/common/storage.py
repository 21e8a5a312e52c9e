"""Where the program keeps its own files, how it writes any file, and relative paths."""

import csv
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from sam3d.common.cleanup import cleaned_by
from sam3d.errors import Sam3dError


def cache_folder() -> Path:
    """Everything here can be recomputed. `SAM3D_CACHE` moves it."""
    return Path(os.environ.get("SAM3D_CACHE") or platformdirs.user_cache_dir("sam3d"))


def resource(name: str) -> Path:
    """A file or folder of `resources/`, which a wheel carries inside this package."""
    package = Path(__file__).parents[1]
    shipped = package / "resources"
    return (shipped if shipped.is_dir() else package.parent / "resources") / name


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with cleaned_by(scratch.unlink):
            yield scratch
            scratch.replace(path)
    except OSError as error:
        raise Sam3dError(f"Cannot write {path}: {explain_write_error(error)}") from error


def explain_write_error(error: OSError) -> str:
    """The system's reason and a remedy. Windows denies access to a file that is open elsewhere."""
    denied = isinstance(error, PermissionError)
    remedy = "Close any program that has it open," if denied else "Free some space"
    return f"{error.strerror or error}. {remedy} or choose another folder."


class FolderInUse(Sam3dError):
    """The error for an output folder that another command or window is writing."""


@contextmanager
def locked(lock: Path, wait: bool = False) -> Iterator[None]:
    """Hold a lock file against other threads and processes. It ends with its process."""
    import filelock

    held = filelock.FileLock(lock)
    try:
        held.acquire(blocking=wait)
    except filelock.Timeout:
        raise FolderInUse(
            f"Another command or window is writing to {lock.parent}. "
            "Wait until it ends, or choose another folder."
        ) from None
    try:
        yield
    finally:
        if isinstance(held, filelock.UnixFileLock):  # the other kinds remove their own file
            with suppress(OSError):
                lock.unlink()
        held.release()


def write_json(path: Path, content: Any) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, default=str) + "\n", encoding="utf-8")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """CSV. Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if risky else cell

    with (
        atomic_path(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(inert, row) for row in rows)


def joined_path(folder: Path, relative: Path | str) -> Path:
    return Path(os.path.normpath(folder / relative))


def relative_path(path: Path, folder: Path) -> Path:
    try:
        return Path(os.path.relpath(path, folder))
    except ValueError:  # on another drive
        return path


def portable_path(path: Path, folder: Path) -> str:
    """`path` relative to `folder`, so that it holds when both are moved together.

    Links on the way are kept, unless `..` would then lead elsewhere.
    """
    path = path.expanduser().absolute()
    relative = relative_path(path, folder)
    if joined_path(folder.resolve(), relative).resolve() != path.resolve():
        relative = relative_path(path.parent.resolve() / path.name, folder.resolve())
    return relative.as_posix()
