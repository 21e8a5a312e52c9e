"""Writing into folders that may also hold other people's files."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sam3d.errors import Sam3dError
from sam3d.storage import write_json

_PREFIX = ".sam3d-"


@dataclass(frozen=True)
class OutputFolder:
    """One kind of output in a folder. A hidden list there says which files are its own."""

    path: Path
    kind: str

    def files(self) -> dict[Path, int]:
        """What the last writing left, or meant to, with each file's size in bytes."""
        with suppress(OSError, ValueError, AttributeError):
            listed, root = json.loads(self._list.read_bytes()), self.path.resolve()
            sizes = {self.path / name: size for name, size in listed.items()}
            return {p: size for p, size in sizes.items() if p.parent.resolve().is_relative_to(root)}
        return {}

    @property
    def is_complete(self) -> bool:
        sizes = self.files().items()
        return bool(sizes) and all(p.is_file() and p.stat().st_size == size for p, size in sizes)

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
        """Yield an empty folder, whose files replace the earlier ones if the block succeeds."""
        self.require_free([])
        draft, is_new = self.path / f"{_PREFIX}{self.kind}.partial", not self.path.exists()
        try:
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            yield draft
            self._adopt(draft)
        except OSError as error:
            raise Sam3dError(
                f"Cannot write to {self.path}: {error.strerror or error}. "
                "Free some space or choose another folder."
            ) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    self.path.rmdir()

    @property
    def _list(self) -> Path:
        return self.path / f"{_PREFIX}{self.kind}.json"

    def _adopt(self, draft: Path) -> None:
        """In this order, a kill never leaves old files beside new ones, or any unlisted."""
        names = sorted(p.relative_to(draft).as_posix() for p in draft.rglob("*") if p.is_file())
        self.require_free(names)
        listed = draft / self._list.name
        write_json(listed, {name: (draft / name).stat().st_size for name in names})
        old = self.files()
        for file in old:
            file.unlink(missing_ok=True)
        folders = {up for file in old for up in file.parents if self.path in up.parents}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        listed.replace(self._list)
        for name in names:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(self.path / name)
