"""Arguments that several commands share, and reading the lists that they take."""

import os
import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from sam3d.errors import Sam3dError

_MAX_RANGE = 1000

Source = Annotated[
    Path,
    typer.Argument(
        metavar="SCAN|PROJECT", help="A scan's folder, a .sens or .r3d file, or a saved project."
    ),
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
Exports = Annotated[
    list[str] | None,
    typer.Option(
        "--export",
        metavar="NAME",
        help="Also write instances, scannet, pth, node, decisions or frames. Repeat it for more.",
    ),
]
Classes = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,…|FILE",
        help="Score only these classes of ScanNet's ground truth. A file may be text or CSV.",
    ),
]


def words(*texts: str) -> tuple[str, ...]:
    """The items of comma-separated lists."""
    return tuple(word for text in texts for part in text.split(",") if (word := part.strip()))


def numbers(text: str | None, option: str) -> list[float]:
    """A list such as 0.3,0.5. An item FIRST:LAST:STEP stands for a range with both ends."""
    found: list[float] = []
    for item in words(text or ""):
        try:
            parts = [Decimal(part) for part in item.split(":")]
            first, last, step = parts if len(parts) > 1 else (parts[0], parts[0], Decimal(1))
            if not 0 <= (last - first) / step < _MAX_RANGE:
                raise ValueError(item)
            found += [float(first + i * step) for i in range(int((last - first) / step) + 1)]
        except (ArithmeticError, ValueError):
            raise Sam3dError(
                f"{option} cannot be {item!r}. Write numbers such as 0.3,0.5, or a range "
                f"FIRST:LAST:STEP of at most {_MAX_RANGE:,}."
            ) from None
    return found


def number_pair(text: str, option: str, form: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*([0-9]{1,9})\s*[,x×]\s*([0-9]{1,9})\s*", text)):
        raise Sam3dError(f"{option} cannot be {text!r}. Write two whole numbers, as {form}.")
    return int(found[1]), int(found[2])


def class_names(text: str | None) -> tuple[str, ...] | None:
    """The names in a comma-separated list, or in the file that `text` names."""
    from sam3d.scans.text import read_lines
    from sam3d.scans.truth.classes import parse_class_list

    if text is None:
        return None
    if text.lower().endswith(".tsv"):
        raise Sam3dError(f"{text} is no list of classes. Give a label map with --label-map.")
    if os.path.isfile(text) or text.lower().endswith((".txt", ".csv")):  # noqa: PTH113 - any length
        return parse_class_list(line for _, line in read_lines(Path(text)))
    return parse_class_list(text.splitlines())
