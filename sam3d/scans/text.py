"""Files of numbers as people save them: any line ending, separator, comment or heading."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sam3d.errors import Sam3dError
from sam3d.scans.limits import MAX_TEXT_BYTES, require_within

_CELL_ERROR = r"DIV/0!|N/A\b|VALUE!|REF!|NUM!|NAME\?|NULL!"
_COMMENT = re.compile(rf"""(?:^|(?<=[\s,;"]))(?:#(?!{_CELL_ERROR})|%|//).*""")
_FIELD = re.compile(r"""[^\s,;|"'\[\]()]+""")
_SPACED_FIELD = re.compile(r"""[^\s;|"]+""")
_COMMA_DECIMAL = re.compile(r"[-+]?(\d+(,\d+)?(e[-+]?\d+)?|inf|nan)", re.IGNORECASE)
_WINDOWS_NAN = re.compile(r"1\.#(INF|IND|QNAN)\d*|nan\(ind\)")
_SPREADSHEET_NEGATIVE = re.compile(r"\(([\d.]+)\)")


class TextRow(NamedTuple):
    """A line that holds something. `numbers` is empty unless every field is a number."""

    line: int
    fields: list[str]
    numbers: list[float]

    @classmethod
    def of(cls, line: int, fields: list[str]) -> "TextRow":
        try:
            return cls(line, fields, list(map(float, fields)))
        except ValueError:
            return cls(line, fields, [])

    def number(self, column: int) -> float:
        """The field in this column; NaN if it is no number."""
        return float(self.fields[column]) if _is_number(self.fields[column]) else math.nan

    @property
    def is_heading(self) -> bool:
        return not self.numbers and 2 * sum(map(_is_number, self.fields)) <= len(self.fields)

    def named(self, columns: list[str]) -> dict[str, float]:
        """The fields that are numbers, by the names of their columns."""
        cells = zip(columns, self.fields, strict=False)
        return {column: float(field) for column, field in cells if _is_number(field)}

    def problem(self, path: Path, width: int = 0) -> str:
        """Why this is no row of `width` numbers."""
        word = next((field for field in self.fields if not _is_number(field)), None)
        if word is None:
            return f"{path}, line {self.line}, has {len(self.fields)} numbers, not {width}."
        return f"{path}, line {self.line}: {word!r:.40} is not a number."


def read_text(path: Path) -> str:
    try:
        size = path.stat().st_size
        require_within(size, MAX_TEXT_BYTES, "bytes", path, "Check that it is the right file.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise Sam3dError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if "\0" in text:
        raise Sam3dError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    return text


def read_json(path: Path) -> dict[str, Any]:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: object) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Sam3dError(f"{path} is not valid JSON ({error}). Fix or replace it.") from error
    if not isinstance(content, dict):
        raise Sam3dError(f"{path} does not hold a JSON object. Check that it is the right file.")
    return content


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line's number and text, without comments and blank lines."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if content := _COMMENT.sub("", line).strip():
            yield number, content


def read_rows(path: Path) -> list[TextRow]:
    """The rows of a file, headings included."""
    split = ((number, split_fields(line)) for number, line in read_lines(path))
    return [TextRow.of(number, fields) for number, fields in split if fields]


def below_headings(rows: list[TextRow]) -> list[TextRow]:
    return rows[next((i for i, row in enumerate(rows) if not row.is_heading), len(rows)) :]


def read_numbers(path: Path) -> list[float]:
    """Every number of a file, in reading order."""
    numbers = []
    for row in below_headings(read_rows(path)):
        if not row.numbers:
            raise Sam3dError(f"{row.problem(path)} Fix it, or start the line with #.")
        numbers += row.numbers
    return numbers


def split_fields(line: str) -> list[str]:
    line = _WINDOWS_NAN.sub("nan", line.replace("−", "-"))
    line = _SPREADSHEET_NEGATIVE.sub(r"-\1", line)
    if "," in line and "." not in line:
        # A comma within a number is a decimal mark where something else parts the numbers.
        spaced = _SPACED_FIELD.findall(line)
        if len(spaced) > 1 and all(map(_COMMA_DECIMAL.fullmatch, spaced)):
            return [field.replace(",", ".") for field in spaced]
    return _FIELD.findall(line)


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
