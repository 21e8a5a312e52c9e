"""The content of the figures that are not tables: the teaser and the method overview."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sam3d.common.arrays import Array
from sam3d.merging.shape import Site
from sam3d_viewer.figures.table import Caption, Cell, Content, FigureTable
from sam3d_viewer.viewport.content import Rgb


class Callout(NamedTuple):
    """A label on a leader line. `anchor` is its object's place, in shares of the panel."""

    caption: Caption
    color: Rgb
    anchor: tuple[float, float]


@dataclass(frozen=True, eq=False)
class LabelledRoom:
    """The segmented room, with its cameras and labels."""

    cell: Cell
    callouts: Sequence[Callout]
    clutter: Array
    """H×W over the panel: what a label would hide there, from 0 for nothing to 1 for an object."""
    frusta: Sequence[Array] = ()
    """For each photo, 5×3 in world metres: the camera's centre, and the corners of its image."""


@dataclass(frozen=True, eq=False)
class Teaser(Content):
    """Photos with their masks, beside the room that they were taken in."""

    photos: Sequence[Cell]
    photos_caption: Caption
    photos_note: str
    room: LabelledRoom
    error_map: Cell | None

    @property
    def cells(self) -> Iterator[Cell]:
        yield from filter(None, [*self.photos, self.room.cell, self.error_map])

    @property
    def headings(self) -> Sequence[Caption | None]:
        photos = self.photos_caption if self.photos else None
        return [photos, *(callout.caption for callout in self.room.callouts)]


class MergeCells(NamedTuple):
    """The panels of one merge. Each pair is its left and its right side."""

    frames: tuple[Cell, Cell]
    masks: tuple[Cell, Cell]
    clouds: tuple[Cell, Cell]
    passes: Sequence[tuple[Cell, Cell]]
    merged: Cell


@dataclass(frozen=True, eq=False)
class Method(Content):
    """The steps of the method, from two frames to the segmented scene."""

    merge: MergeCells
    merge_site: Site
    level_sizes: Sequence[int]
    """How many nodes each level of the tree has, from the frames up."""
    nodes: Mapping[Site, Cell]
    """Pictures of the nodes of the highest levels."""
    result: Cell
    error_map: Cell | None
    titles: Mapping[str, Caption]

    @property
    def cells(self) -> Iterator[Cell]:
        merge = self.merge
        for pair in (merge.frames, merge.masks, merge.clouds, *merge.passes):
            yield from pair
        yield from filter(None, [merge.merged, *self.nodes.values(), self.result, self.error_map])

    @property
    def headings(self) -> Sequence[Caption | None]:
        return list(self.titles.values())


Figure = FigureTable | Teaser | Method
