"""PLY files through trimesh, with every vertex property and polygons of any size.

Open3D's reader drops unknown properties, gives up on bent quads and prints from C.
"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.limits import MAX_VERTICES, require_within

_CORNERS = ("vertex_indices", "vertex_index")
_VERTICES = "points"
"""Under another name than vertex, trimesh returns the elements as stored and builds no mesh."""
_LIST = ", ($LIST,)"
"""What stands between a list's length type and its item type in trimesh's properties."""

_Columns = dict[str, Any]
"""An element's values by property. A list property is a 2D array, or one array per row."""


@dataclass(frozen=True, eq=False)
class Ply:
    """A PLY file's vertices and polygons, in the file's order."""

    vertices: dict[str, Array]
    """A column for each property."""
    corner_counts: Array
    corners: Array
    """The polygons' vertex indices, end to end."""
    polygons: dict[str, Any] = field(default_factory=dict)
    """The polygons' properties. A list property is a 2D array, or one array per polygon."""
    texture_names: tuple[str, ...] = ()


def parse_ply(content: bytes, path: Path) -> Ply:
    try:
        with np.errstate(invalid="ignore"):
            return _parse(content, path)
    except (ValueError, LookupError, TypeError, OverflowError, EOFError) as error:
        raise Sam3dError(f"{path} is truncated, damaged or no PLY file. Copy it again.") from error


def _parse(content: bytes, path: Path) -> Ply:
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", content[:1_000_000])
    if end is None or not content.removeprefix(b"\xef\xbb\xbf").startswith(b"ply"):
        raise ValueError("no header")
    lines = content[: end.start()].decode("latin-1").splitlines()
    kept = (line.strip() for line in lines if re.match(r"\s*(format|element|property)\s", line))
    header = re.sub(r"element\s+vertex\b", f"element {_VERTICES}", "\n".join(kept))
    counts = {name: int(n) for name, n in re.findall(r"element\s+(\S+)\s+(\d+)", header)}
    require_within(counts.get(_VERTICES, 0), MAX_VERTICES, "vertices", path, "Simplify it.")
    body = content[end.end() :]
    if max(counts.values(), default=0) > len(body):
        raise ValueError("cut short")
    is_text = re.match(r"format\s+ascii", header)
    elements = _text_elements(header, body) if is_text else _binary_elements(header, body)

    vertices = {}
    for name, column in elements.get(_VERTICES, {}).items():
        if np.asarray(column).dtype != object and np.size(column) == counts[_VERTICES]:
            vertices[name] = np.ravel(column)
    if not counts.get("face"):
        return Ply(vertices, np.zeros(0, np.int64), np.zeros(0, np.int64))
    polygons = elements["face"][_CORNERS[_CORNERS[0] not in elements["face"]]]
    if isinstance(polygons, np.ndarray) and polygons.dtype != object:
        corners = polygons.reshape(counts["face"], -1)
        sizes = np.full(len(corners), corners.shape[1])
    else:
        sizes, corners = np.array(list(map(len, polygons))), np.concatenate(polygons).astype(int)
    names = re.findall(rb"(?im)^comment\s+TextureFile\s+(.*\S)", content[: end.start()])
    return Ply(vertices, sizes, corners.ravel(), elements["face"], tuple(map(os.fsdecode, names)))


def _load(header: str, body: bytes) -> dict[str, dict[str, Any]]:
    """Each element's length, properties and data."""
    from trimesh.exchange.ply import load_ply

    file = io.BytesIO(f"ply\n{header}\nend_header\n".encode() + body)
    elements: dict[str, dict[str, Any]] = load_ply(file, skip_materials=True)["metadata"][
        "_ply_raw"
    ]
    return elements


def _declared(header: str) -> Iterator[tuple[str, int, dict[str, str]]]:
    """Each element's name, length and properties. In an empty text file trimesh reads no more."""
    counts = map(int, re.findall(r"element\s+\S+\s+(\d+)", header))
    empty = re.sub(r"(element\s+\S+\s+)\d+", r"\g<1>0", header)
    elements = _load(empty.replace("format", "format ascii", 1), b"")
    for (name, element), count in zip(elements.items(), counts, strict=True):
        yield name, count, element["properties"]


def _text_elements(header: str, body: bytes) -> dict[str, _Columns]:
    """One row per line, so that numbers beyond those declared shift nothing."""
    lines = list(filter(bytes.strip, body.splitlines()))
    # Text may hold more digits than the float that it is declared as.
    header = re.sub(r"property\s+float(32)?\s", "property double ", header)
    declared = [element for element in _declared(header) if element[1]]
    starts = np.cumsum([0, *(count for _, count, _ in declared)])
    if len(lines) < starts[-1]:
        raise ValueError("cut short")
    with suppress(ValueError, IndexError):
        return {
            name: _text_table(lines[start : start + count], properties)
            for (name, count, properties), start in zip(declared, starts, strict=False)
        }
    elements = _load(header, b"\n".join(lines))
    for element, _, properties in declared:
        for name, kind in properties.items():
            column = elements[element]["data"][name]
            least = 3 if name in _CORNERS else int(_LIST not in kind)
            if column.dtype == object and min(map(len, column)) < least:
                raise ValueError("a row is cut short")
    return {name: elements[name]["data"] for name, _, _ in declared}


def _text_table(lines: list[bytes], properties: dict[str, str]) -> _Columns:
    """Rows that are all alike, as nearly always. NumPy reads them far faster than trimesh."""
    table, columns, at = np.loadtxt(lines, ndmin=2), {}, 0
    for name, kind in properties.items():
        *is_list, item = kind.split(_LIST)
        length = int(table[0, at]) if is_list else 1
        if is_list and (table[:, at] != length).any():
            raise ValueError("lists of several lengths")
        at += len(is_list) + length
        if at > table.shape[1]:
            raise EOFError
        columns[name] = table[:, at - length : at].astype(item)
    return columns


def _binary_elements(header: str, body: bytes) -> dict[str, _Columns]:
    with suppress(ValueError):
        tables = {name: element["data"] for name, element in _load(header, body).items()}
        return {name: _regular_columns(table) for name, table in tables.items()}
    return _irregular_elements(header, body)


def _regular_columns(table: Array) -> _Columns:
    """trimesh takes every list to be as long as the first, which is checked here."""
    columns = {name: table[name] for name in table.dtype.names or ()}
    lists = {name: column for name, column in columns.items() if column.dtype.names}
    if any((column["f0"] != column["f0"][:1]).any() for column in lists.values()):
        raise ValueError("lists of several lengths")
    return columns | {name: column["f1"] for name, column in lists.items()}


def _irregular_elements(header: str, body: bytes) -> dict[str, _Columns]:
    """Binary rows of several lengths, such as triangles among quads, which trimesh cannot read."""
    elements: dict[str, _Columns] = {}
    offset = 0
    for element, count, properties in _declared(header):
        kinds = {name: list(map(np.dtype, kind.split(_LIST))) for name, kind in properties.items()}
        if all(len(kind) == 1 for kind in kinds.values()):
            table = np.frombuffer(body, list(properties.items()), count, offset)
            elements[element], offset = _regular_columns(table), offset + table.nbytes
            continue
        columns = elements[element] = {name: [] for name in kinds}
        for _ in range(count):
            for name, (*lengths, item) in kinds.items():
                length = int(np.frombuffer(body, lengths[0], 1, offset)[0]) if lengths else 1
                offset += sum(kind.itemsize for kind in lengths)
                columns[name].append(np.frombuffer(body, item, max(length, 0), offset))
                offset += columns[name][-1].nbytes
    return elements
