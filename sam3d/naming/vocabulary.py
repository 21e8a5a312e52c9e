"""The list of names that the model chooses from: the default one, or the user's."""

import csv
import functools
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from sam3d.common.storage import resource
from sam3d.errors import Sam3dError
from sam3d.scans.text import read_lines
from sam3d.scans.truth.classes import normal_name, parse_class_list

DEFAULT = "default"
"""In a list of names, this word stands for the whole default list."""

_MOST_NAMES = 5000
_HEADINGS = ("name", "names", "label", "labels", "category", "categories", "class", "classes")
_FILE_NAME = re.compile(r"[^,]*\.(txt|csv|tsv|json|lst|list|names|xlsx?)|[./~][^,]*", re.IGNORECASE)


def default_names() -> tuple[str, ...]:
    """Common things indoors."""
    return tuple(typical_sizes())


@functools.cache
def typical_sizes() -> Mapping[str, tuple[float, float]]:
    """The horizontal length and the height, in metres, that go with each default name."""
    rows = csv.DictReader(line for _, line in read_lines(resource("names.csv")))
    return {row["name"]: (float(row["length_m"]), float(row["height_m"])) for row in rows}


def expanded(names: Iterable[str]) -> tuple[str, ...]:
    """With the default list in place of `DEFAULT`, and each name once."""
    groups = (default_names() if normal_name(name) == DEFAULT else [name] for name in names)
    return distinct(name for group in groups for name in group)


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Each name once, in its first spelling."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(normal_name(name), name)
    return tuple(spellings.values())


def read_names(text: str) -> tuple[str, ...]:
    """The names in a comma-separated list, or in the text, CSV or JSON file that `text` names."""
    if os.path.isfile(text) or _FILE_NAME.fullmatch(text):  # noqa: PTH113 - any length
        lines = [_with_commas(line) for _, line in read_lines(Path(text).expanduser())]
        column = _name_column(lines)
        return _checked(parse_class_list(lines) if column is None else column, text)
    return _checked(parse_class_list(_with_commas(text).splitlines()), "The list of names")


def _with_commas(text: str) -> str:
    return re.sub("[;\t]", ",", text)


def _name_column(lines: list[str]) -> list[str] | None:
    """The cells under a table's heading; None for a plain list. Only `name` may follow a title."""
    with suppress(csv.Error):
        rows = list(csv.reader(lines, skipinitialspace=True))
        for place, row in enumerate(rows):
            cells = [*map(normal_name, row)]
            for heading in _HEADINGS[: 1 if place else None]:
                if heading in cells and (len(rows) > 1 or len(cells) == 1):
                    column = cells.index(heading)
                    return [cell for below in rows[place + 1 :] for cell in below[column:][:1]]
    return None


def _checked(cells: Iterable[str], source: str) -> tuple[str, ...]:
    names = tuple(" ".join(cell.split()) for cell in cells if cell.strip())
    remedy = f"Give names alone, with commas or one per line, or the word {DEFAULT}."
    if not names:
        raise Sam3dError(f"{source} is empty. {remedy}")
    if len(names) > _MOST_NAMES:
        raise Sam3dError(f"{source} has {len(names):,} names. Give at most {_MOST_NAMES:,}.")
    for name in names:
        if "\ufffd" in name:
            raise Sam3dError(f"{source} is not UTF-8 text, at {name!r:.40}. Save it as UTF-8.")
        if not any(map(str.isalpha, name)) or re.search("[{}]", name):
            raise Sam3dError(f"{source} has {name!r:.40}, which is no name. {remedy}")
    return names
