"""Finding a scan's files, and telling which belong to one frame, however they are spelt."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path

from sam3d.errors import Sam3dError

_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")


def numbers_in(name: str) -> tuple[Decimal, ...]:
    return tuple(map(Decimal, _NUMBER.findall(name)))


def words_in(name: str) -> tuple[str, ...]:
    return tuple(_NUMBER.split(name.casefold())[::2])


def natural(name: str) -> tuple[str | Decimal, ...]:
    """A sort key that ignores case and padding, and puts 2 before 10."""
    parts = _NUMBER.split(name.casefold())
    return tuple(Decimal(part) if i % 2 else part for i, part in enumerate(parts))


class Folder:
    """A folder's visible entries, listed once and searched without regard to case."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._entries = [entry for entry in path.iterdir() if not entry.name.startswith(".")]
        except OSError as error:
            raise Sam3dError(f"Cannot open {path}: {error.strerror}. Check the path.") from error

    def files(self, *patterns: str) -> list[Path]:
        """The files that match lower-case `patterns`, those of the first pattern first."""
        return [path for path in self._matching(patterns) if path.is_file()]

    def folders(self, *patterns: str) -> list[Path]:
        return [path for path in self._matching(patterns) if path.is_dir()]

    def file(self, *patterns: str) -> Path | None:
        return next(iter(self.files(*patterns)), None)

    def folder(self, *patterns: str) -> Path | None:
        return next(iter(self.folders(*patterns)), None)

    def by_stem(self, suffixes: Sequence[str], start: str = "") -> dict[str, Path]:
        """The files with these suffixes. Of two with one stem, the earlier suffix wins."""
        found: dict[str, Path] = {}
        for path in self._matching([f"{start}*{suffix}" for suffix in suffixes]):
            found.setdefault(path.stem, path)
        return found

    def _matching(self, patterns: Sequence[str]) -> list[Path]:
        found: list[Path] = []
        for pattern in patterns:
            matches = [p for p in self._entries if fnmatchcase(p.name.lower(), pattern)]
            found += sorted(matches, key=lambda path: (natural(path.stem), path.name))
        return list(dict.fromkeys(found))


class FrameFiles:
    """Files looked up by frame name: as spelt, else in any case and padding, else by number."""

    def __init__(self, by_stem: Mapping[str, Path]) -> None:
        self.by_stem = dict(by_stem)
        self._spellings = _unambiguous((natural(stem), path) for stem, path in by_stem.items())
        self._numbers = _unambiguous((numbers_in(stem), path) for stem, path in by_stem.items())

    def find(self, name: str) -> Path | None:
        return self._named(name) or self._numbers.get(numbers_in(name))

    def match(self, names: Iterable[str]) -> dict[str, Path]:
        """The file of each name that has one. A file found only by number serves one name."""
        found = {name: path for name in names if (path := self.find(name))}
        claims = Counter(found.values())
        return {n: path for n, path in found.items() if claims[path] == 1 or self._named(n)}

    def _named(self, name: str) -> Path | None:
        return self.by_stem.get(name) or self._spellings.get(natural(name))


def safe_names(names: Iterable[str]) -> list[str]:
    """The names, made fit for file names on any system, and unique whatever their case."""
    taken: set[str] = set()
    safe = []
    for name in names:
        stem = candidate = re.sub(r"[^\w.+ ()-]", "_", name)[:120].strip(". ") or "frame"
        while candidate.casefold() in taken:
            candidate = f"{stem}_{len(taken)}"
            stem = candidate
        taken.add(candidate.casefold())
        safe.append(candidate)
    return safe


def _unambiguous(pairs: Iterable[tuple[tuple[object, ...], Path]]) -> dict[object, Path]:
    pairs = list(pairs)
    counts = Counter(key for key, _ in pairs)
    return {key: path for key, path in pairs if key and counts[key] == 1}
