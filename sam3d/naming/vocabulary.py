"""The list of names that the model chooses from: the default one, or the user's."""

import csv
import functools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from sam3d.common.storage import resource
from sam3d.errors import Sam3dError
from sam3d.scans.text import read_lines
from sam3d.scans.truth.classes import normal_name, parse_class_list

DEFAULT = "default"
"""In a list of names, this word stands for the whole default list."""

_MOST_NAMES = 5000
_HEADINGS = {"name", "names", "label", "labels", "class", "classes", "category", "categories"}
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
        names = _parsed(line for _, line in read_lines(Path(text).expanduser()))
        has_heading = bool(names) and normal_name(names[0]) in _HEADINGS
        return _checked(names[has_heading:], text)
    return _checked(_parsed(text.splitlines()), "The list of names")


def _parsed(lines: Iterable[str]) -> tuple[str, ...]:
    names = parse_class_list(re.sub("[;\t]", ",", line) for line in lines)
    return tuple(" ".join(name.split()) for name in names if name.strip())


def _checked(names: tuple[str, ...], source: str) -> tuple[str, ...]:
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
