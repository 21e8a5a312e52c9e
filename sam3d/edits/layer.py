"""Edits as they lie on one mesh, and the labels that they give over the method's."""

from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from sam3d.common.arrays import NO_MATCH, UNLABELLED, Array, Flags, Indices, Labels
from sam3d.common.label_ops import count_labels, look_up
from sam3d.common.memo import Memo, lazy
from sam3d.edits.dust import nearest_outside
from sam3d.edits.edit import Edit
from sam3d.edits.region import Region, SurfaceGrid, points_digest
from sam3d.surface.scene import Scene

UNEDITED = -2
_KEPT_VERTICES = 2e7


@dataclass(frozen=True, eq=False)
class EditLayer:
    """The sum of some edits on one mesh. It depends on no parameter but the mesh's own."""

    assigned: Labels
    """(V,) the label that the edits give, or UNEDITED."""
    follows: Indices
    """(V,) the vertex whose label an unedited one takes from the method: itself, or a neighbour."""
    last_edit: Indices
    """(V,) the index of the last edit whose region holds the vertex; NO_MATCH if none does."""
    instances: frozenset[int]
    """The ids of the edited instances that have a vertex here."""
    id_limit: int
    """No edit has used an id from this one on."""
    names: Mapping[int, str]
    checked: frozenset[int]
    lost: int
    """How many edits have a region that misses this mesh."""

    def over(self, labels: Labels, label_count: int) -> "EditedLabels":
        """Lay the edits over the method's (V,) `labels`, which are below `label_count`.

        An edited instance keeps its id. If the method now uses that id elsewhere, as it may under
        other parameters, the method's instance gets an unused one.
        """
        free = self._free
        theirs = labels.take(self.follows.take(free))
        ids = np.arange(label_count, dtype=np.int32)
        taken = np.array(sorted(id for id in self.instances if id < label_count), np.int32)
        displaced = taken[count_labels(theirs, 0, label_count)[taken] > 0]
        first_unused = max(label_count, self.id_limit)
        ids[displaced] = first_unused + np.arange(len(displaced))
        edited = self.assigned.copy()
        edited[free] = look_up(ids, theirs, 0)
        return EditedLabels(edited, first_unused + len(displaced), displaced)

    @lazy
    def _free(self) -> Array:
        return np.flatnonzero(self.assigned == UNEDITED)


@dataclass(frozen=True, eq=False)
class EditedLabels:
    """The labels with the edits in them."""

    labels: Labels
    label_count: int
    displaced: Labels
    """The method's ids of the instances that hold the last `len(displaced)` ids here."""


class EditableSurface:
    """A scene's vertices, as edits are made and placed on them. Each region is placed once."""

    def __init__(self, scene: Scene) -> None:
        self._points, self._edges = scene.surface.points, scene.graph.edges
        self._spacing_m = scene.spacing_m
        self._digest = points_digest(self._points)
        self._cells: Memo[Indices] = Memo(8)
        self._placed: Memo[Array] = Memo(_KEPT_VERTICES, len)
        self._neighbours: Memo[Indices] = Memo(_KEPT_VERTICES, len)
        self._layers: Memo[EditLayer] = Memo(3)

    def region(self, flags: Flags) -> Region:
        return Region.of(flags, *self._grid)

    def layer(self, edits: tuple[Edit, ...]) -> EditLayer:
        return self._layers.get(edits, lambda: self._sum(edits))

    @lazy
    def _grid(self) -> tuple[SurfaceGrid, Array]:
        return SurfaceGrid.of(self._points, self._spacing_m)

    def _sum(self, edits: tuple[Edit, ...]) -> EditLayer:
        count = len(self._points)
        assigned, follows = np.full(count, UNEDITED, np.int32), np.arange(count, dtype=np.int32)
        last_edit, lost = np.full(count, NO_MATCH, np.int32), 0
        for index, edit in enumerate(edits):
            if not edit.region:
                continue
            inside = self._vertices(edit.region)
            last_edit[inside] = index
            lost += not len(inside)
            if edit.kind == "dissolve":
                nearest = self._nearest_outside(edit.region)
                assigned[inside] = np.where(nearest == NO_MATCH, UNLABELLED, assigned[nearest])
                follows[inside] = follows[nearest]
            else:
                assigned[inside] = edit.instance
        id_limit = max((edit.instance for edit in edits), default=UNLABELLED) + 1
        held = frozenset(np.flatnonzero(count_labels(assigned, 0, id_limit)).tolist())
        own = [edit for edit in edits if edit.instance in held]
        names = {edit.instance: edit.name for edit in own if edit.name is not None}
        marks = {edit.instance: edit.checked for edit in own if edit.checked is not None}
        names = {instance: name for instance, name in sorted(names.items()) if name}
        checked = frozenset(instance for instance, mark in marks.items() if mark)
        return EditLayer(assigned, follows, last_edit, held, id_limit, names, checked, lost)

    def _vertices(self, region: Region) -> Array:
        def place() -> Array:
            grid = region.grid
            if (grid.digest, grid.vertex_count) == (self._digest, len(self._points)):
                return np.flatnonzero(region.vertices())
            cells = self._cells.get(grid, lambda: grid.nearest_cells(self._points, self._spacing_m))
            return np.flatnonzero(np.append(region.cells(), False)[cells])

        return self._placed.get(region, place)

    def _nearest_outside(self, region: Region) -> Indices:
        return self._neighbours.get(
            region, lambda: nearest_outside(self._vertices(region), self._points, self._edges)
        )


_surfaces: WeakKeyDictionary[Scene, EditableSurface] = WeakKeyDictionary()


def editable(scene: Scene) -> EditableSurface:
    """The same object for as long as the scene lives."""
    return _surfaces.get(scene) or _surfaces.setdefault(scene, EditableSurface(scene))
