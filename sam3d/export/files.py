"""Writing into folders that may also hold other people's files."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sam3d.common.cleanup import cleaned_by
from sam3d.common.storage import FolderInUse, explain_write_error, locked, write_json
from sam3d.errors import Sam3dError

_PREFIX = ".sam3d-"
_NEW, _OLD, _PENDING = "new", "old", "pending.json"
"""In the draft folder: the new files, the old ones once moved aside, and the new list."""


@dataclass(frozen=True)
class OutputFolder:
    """A folder, as written by one kind of output. A hidden list there names that output's files."""

    path: Path
    kind: str

    def files(self) -> dict[Path, int]:
        """The files of the latest write, finished or not, with each one's size in bytes."""
        return self._read_list(self._list) | self._read_list(self._draft / _PENDING)

    @property
    def is_complete(self) -> bool:
        sizes = {} if (self._draft / _PENDING).exists() else self.files()
        return bool(sizes) and all(
            p.is_file() and p.stat().st_size == size for p, size in sizes.items()
        )

    @property
    def is_used_by_others(self) -> bool:
        """Whether it has files, and none of this program's outputs."""
        names = [path.name for path in self.path.iterdir()] if self.path.is_dir() else []
        visible = any(not name.startswith(".") for name in names)
        return visible and not any(name.startswith(_PREFIX) for name in names)

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse to write files that would replace someone else's."""
        if self.path.exists() and not self.path.is_dir():
            raise Sam3dError(f"{self.path} is a file. Choose a folder.")
        own = self.files()
        for path in (self.path / name for name in names):
            if path not in own and os.path.lexists(path):
                raise Sam3dError(
                    f"{path} exists and is not from an earlier {self.kind} output. "
                    "Move it, or choose another folder."
                )

    @contextmanager
    def rewritten(self) -> Iterator[Path]:
        """Yield an empty folder, whose files replace the earlier ones if the block succeeds.

        Either all are replaced or none is. A second writer of this kind is refused meanwhile.
        """
        self.require_free([])
        try:
            with cleaned_by(partial(self._clean_up, not self.path.exists())), locked(self._lock):
                self._discard_draft()  # of a process that was killed
                try:
                    (self._draft / _NEW).mkdir(parents=True)
                    yield self._draft / _NEW
                    with self._moving():
                        self._commit()
                finally:
                    self._discard_draft()
        except OSError as error:
            is_earlier = isinstance(error.filename, str) and Path(error.filename) in self.files()
            what = f"replace {error.filename}" if is_earlier else f"write to {self.path}"
            raise Sam3dError(f"Cannot {what}: {explain_write_error(error)}") from error

    @property
    def _list(self) -> Path:
        return self.path / f"{_PREFIX}{self.kind}.json"

    @property
    def _lock(self) -> Path:
        return self.path / f"{_PREFIX}{self.kind}.lock"

    @property
    def _draft(self) -> Path:
        return self.path / f"{_PREFIX}{self.kind}.partial"

    def _moving(self) -> AbstractContextManager[None]:
        """Outputs of all kinds take turns to move their files, since some share names."""
        return locked(self.path / f"{_PREFIX}lock", wait=True)

    def _read_list(self, file: Path) -> dict[Path, int]:
        with suppress(OSError, ValueError, AttributeError):
            listed, root = json.loads(file.read_bytes()).items(), self.path.resolve()
            plain = ((Path(name), size) for name, size in listed if ".." not in Path(name).parts)
            sizes = {self.path / name: size for name, size in plain if not name.anchor}
            return {p: size for p, size in sizes.items() if p.parent.resolve().is_relative_to(root)}
        return {}

    def _commit(self) -> None:
        """Move the old files aside, then the new ones in. The list moves last, which commits."""
        new, old = self._draft / _NEW, self.files()
        names = _names_in(new)
        self.require_free(names)
        write_json(self._draft / _PENDING, {name: (new / name).stat().st_size for name in names})
        for file in old:
            if file.is_file():
                _move(file, self._draft / _OLD / file.relative_to(self.path))
        self._remove_emptied_folders(old)
        for name in names:
            _move(new / name, self.path / name)
        (self._draft / _PENDING).replace(self._list)

    def _discard_draft(self) -> None:
        if (self._draft / _PENDING).exists():
            with self._moving():
                self._roll_back()
        shutil.rmtree(self._draft, ignore_errors=True)

    def _roll_back(self) -> None:
        """Undo an unfinished `_commit`. This can itself be interrupted and repeated."""
        draft = self._draft
        arrived = self._read_list(draft / _PENDING)
        for file in arrived:
            source = draft / _NEW / file.relative_to(self.path)
            if not source.exists() and file.is_file():
                _move(file, source)
        self._remove_emptied_folders(arrived)
        for name in _names_in(draft / _OLD):
            _move(draft / _OLD / name, self.path / name)
        (draft / _PENDING).unlink()

    def _clean_up(self, was_absent: bool) -> None:
        """After the writer has ended, however it did."""
        if self._draft.exists():
            with suppress(FolderInUse), locked(self._lock):
                self._discard_draft()
        if was_absent:
            self.path.rmdir()  # only if it is empty

    def _remove_emptied_folders(self, files: Iterable[Path]) -> None:
        folders = {up for file in files for up in file.parents if self.path in up.parents}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def _names_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return sorted(file.relative_to(folder).as_posix() for file in files)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
