"""PLY files, with every vertex property and polygons of any size.

Open3D's reader drops unknown properties, gives up on bent quads and prints from C.
"""

import re
import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sam3d.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.limits import MAX_VERTICES, require_within

_TYPES = {
    **dict(zip(["char", "uchar", "short", "ushort", "int", "uint"], "bBhHiI", strict=True)),
    **dict(zip(["int8", "uint8", "int16", "uint16", "int32", "uint32"], "bBhHiI", strict=True)),
    **{"int64": "q", "uint64": "Q", "float": "f", "float32": "f", "double": "d", "float64": "d"},
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_CORNERS = ("vertex_indices", "vertex_index")


@dataclass(frozen=True, eq=False)
class Ply:
    vertices: dict[str, Array]
    """A column for each property, in its declared type."""
    corner_counts: Array
    corners: Array
    """The polygons' vertex indices, end to end."""


@dataclass
class _Element:
    name: str
    count: int
    properties: list[tuple[str, str, str]] = field(default_factory=list)
    """Name, type, and for a list the type of its length; types are `struct` codes."""


def parse_ply(content: bytes, path: Path) -> Ply:
    try:
        return _parse(content, path)
    except (ValueError, LookupError, TypeError, OverflowError, struct.error) as error:
        raise Sam3dError(f"{path} is truncated, damaged or no PLY file. Copy it again.") from error


def _parse(content: bytes, path: Path) -> Ply:
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", content[:1_000_000])
    if end is None or not content.removeprefix(b"\xef\xbb\xbf").startswith(b"ply"):
        raise ValueError("no header")
    form, elements = _header(content[: end.start()].decode("latin-1"))
    offset = end.end()
    if form == "ascii":
        # As doubles, text is just one more binary form.
        content, offset = np.array(content[offset:].split(), dtype=np.float64).tobytes(), 0
    vertices: dict[str, Array] = {}
    polygons: tuple[Array, Array] = (np.zeros(0, np.int64), np.zeros(0, np.int64))
    for element in elements:
        if element.name == "vertex":
            require_within(element.count, MAX_VERTICES, "vertices", path, "Simplify it.")
        columns, lists, offset = _rows(content, offset, element, form)
        if element.name == "vertex":
            vertices = columns
        elif element.name == "face" and element.count:
            polygons = lists[_CORNERS[_CORNERS[0] not in lists]]
    return Ply(vertices, *polygons)


def _header(text: str) -> tuple[str, list[_Element]]:
    form, elements = "", []
    for line in text.splitlines():
        match line.split():
            case ["format", name, *_]:
                form = name
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", "list", length, kind, name]:
                elements[-1].properties.append((name, _TYPES[kind], _TYPES[length]))
            case ["property", kind, name]:
                elements[-1].properties.append((name, _TYPES[kind], ""))
            case ["element" | "property", *_]:
                raise ValueError(line)
    return form, elements


def _rows(
    content: bytes, offset: int, element: _Element, form: str
) -> tuple[dict[str, Array], dict[str, tuple[Array, Array]], int]:
    """An element's plain columns, its lists' lengths and items, and where the next one starts."""

    def code(kind: str) -> str:
        return _BYTE_ORDERS[form] + ("d" if form == "ascii" else kind)

    def walk(count: int) -> tuple[dict[str, tuple[list[int], list[float]]], int]:
        found: dict[str, tuple[list[int], list[float]]] = {
            p[0]: ([], []) for p in element.properties
        }
        at = offset
        for _ in range(count):
            for name, kind, length_kind in element.properties:
                length = 1
                if length_kind:
                    length = int(struct.unpack_from(code(length_kind), content, at)[0])
                    at += struct.calcsize(code(length_kind))
                items = f"{code(kind)[0]}{length}{code(kind)[1]}"
                found[name][0].append(length)
                found[name][1].extend(struct.unpack_from(items, content, at))
                at += struct.calcsize(items)
        return found, at

    if not element.count or not element.properties:
        return {}, {}, offset
    if element.count > len(content) - offset:
        raise ValueError("cut short")

    # Nearly always every row is as long as the first, and the element is one array.
    first = {name: lengths[0] for name, (lengths, _) in walk(1)[0].items()}
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for name, kind, length_kind in element.properties:
        fields += [(f"{name} length", code(length_kind), ())] if length_kind else []
        fields.append((name, code(kind), (first[name],)))
    row = np.dtype(fields)
    listed = [name for name, _, length_kind in element.properties if length_kind]
    table = np.frombuffer(
        content, row, min(element.count, (len(content) - offset) // row.itemsize), offset
    )
    read: dict[str, tuple[Array, Array]]
    if len(table) == element.count and all(
        (table[f"{n} length"] == first[n]).all() for n in listed
    ):
        read = {name: (np.full(len(table), n), table[name].ravel()) for name, n in first.items()}
        end = offset + table.nbytes
    elif listed:
        found, end = walk(element.count)
        read = {name: (np.array(sizes), np.array(items)) for name, (sizes, items) in found.items()}
    else:
        raise ValueError("cut short")
    with np.errstate(invalid="ignore"):
        columns = {
            name: read[name][1] if kind in "fd" else read[name][1].astype(kind)
            for name, kind, length_kind in element.properties
            if not length_kind
        }
    return columns, {name: read[name] for name in listed}, end
