"""What a pane shows. Plain values that know neither Qt, Open3D nor the merge tree."""

from dataclasses import dataclass

from sam3d.common.arrays import Array, Colors, Flags, Indices, Labels, Normals, Points

Rgb = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Geometry:
    """Points, or a mesh. Renderers cache by identity: keep one object while only colours change."""

    points: Points
    spacing_m: float
    """Typical distance between neighbouring points."""
    normals: Normals | None = None
    faces: Indices | None = None


@dataclass(frozen=True, eq=False)
class Layer:
    """A geometry with one colour a point."""

    geometry: Geometry
    colors: Colors
    labels: Labels | None = None
    """Where given, colours never blend between labels and borders are drawn."""
    visible: Flags | None = None
    faint: bool = False
    """A faint layer is context: it lies behind the others and cannot be picked."""


@dataclass(frozen=True, eq=False)
class Lines:
    """Line segments, M×2×3 in world metres, drawn over the layers."""

    segments: Array
    color: Rgb


@dataclass(frozen=True, eq=False)
class Marker:
    """A dot with a short text, drawn over everything."""

    position: Array
    text: str
    color: Rgb


@dataclass(frozen=True, eq=False)
class Pane:
    layers: tuple[Layer, ...]
    title: str = ""
    lines: tuple[Lines, ...] = ()
    markers: tuple[Marker, ...] = ()
