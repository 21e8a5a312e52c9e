"""What a pane shows. Plain values that know neither Qt, Open3D nor the merge tree."""

from dataclasses import dataclass

from sam3d.common.arrays import Array, Colors, Flags, Indices, Labels, Normals, Points

Rgb = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Geometry:
    """A point cloud or mesh, without colours.

    The renderer caches it by identity, so keep the same object while only colours change.
    """

    points: Points
    """N×3."""
    spacing_m: float
    """Typical distance between neighbouring points."""
    normals: Normals | None = None
    """N×3."""
    faces: Indices | None = None
    """F×3; None for a point cloud."""


@dataclass(frozen=True, eq=False)
class Layer:
    """A geometry of N points, and how each point is shown."""

    geometry: Geometry
    colors: Colors
    """N×3."""
    labels: Labels | None = None
    """(N,). Where given, colours never blend between labels and borders are drawn."""
    visible: Flags | None = None
    """(N,); None shows every point."""
    faint: bool = False
    """A faint layer is context: it lies behind the others and cannot be picked."""
    two_sided: bool = False
    """Its back faces are drawn, whatever the style says."""


@dataclass(frozen=True, eq=False)
class Lines:
    """Line segments, M×2×3 in world metres, drawn over the layers."""

    segments: Array
    color: Rgb
    opacity_on_layers: float = 1.0
    """Where they cross a layer that is not faint. At 0 they pass behind it."""


@dataclass(frozen=True, eq=False)
class Marker:
    """A dot with a short text, drawn over everything."""

    position: Array
    """(3,), in world metres."""
    text: str
    color: Rgb


@dataclass(frozen=True, eq=False)
class Pane:
    """The content of one picture: its layers, and what is drawn over them."""

    layers: tuple[Layer, ...]
    title: str = ""
    lines: tuple[Lines, ...] = ()
    markers: tuple[Marker, ...] = ()
