"""Paths that still hold when a project is moved together with its files."""

import os
from pathlib import Path


def joined_path(folder: Path, relative: Path | str) -> Path:
    return Path(os.path.normpath(folder / relative))


def relative_path(path: Path, folder: Path) -> Path:
    try:
        return Path(os.path.relpath(path, folder))
    except ValueError:  # on another drive
        return path


def portable_path(path: Path, folder: Path) -> str:
    """Links on the way are kept, unless `..` would then lead elsewhere."""
    path = path.expanduser().absolute()
    relative = relative_path(path, folder)
    if joined_path(folder.resolve(), relative).resolve() != path.resolve():
        relative = relative_path(path.parent.resolve() / path.name, folder.resolve())
    return relative.as_posix()
