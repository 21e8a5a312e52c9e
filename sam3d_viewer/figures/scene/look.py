"""A scene as one figure draws it: cropped, and with walls, floor and ceiling muted."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial import KDTree

from sam3d.common.arrays import UNLABELLED, Colors, Flags, Indices, Labels, Points
from sam3d.common.memo import Memo, lazy
from sam3d.common.swatches import paint
from sam3d.errors import Sam3dError
from sam3d.surface.scene import Scene
from sam3d_viewer.figures.panel_camera import PanelCamera, PanelFramer
from sam3d_viewer.figures.scene.base import base_slab
from sam3d_viewer.figures.scene.cropping import floaters, inside_box
from sam3d_viewer.figures.scene.structure import LOW_M, Structure, find_structure
from sam3d_viewer.state.panes.coloring import scene_colors, shown_flags
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import FigureRow
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.camera import Camera, Vector
from sam3d_viewer.viewport.content import Geometry, Layer, Pane
from sam3d_viewer.viewport.framing import bulk

_MUTED = {False: (229, 235, 244), True: (104, 110, 123)}
"""By whether the background is dark."""
_KEPT_TINT = 0.07
"""A muted label keeps this much of its colour, so that a wall in pieces still shows as one."""
_TALLEST_FURNITURE_M = 2.0
_BASE_LIGHT = 0.95
_STRUCTURE_NAMES = ("wall", "floor", "ceiling")

_structures: WeakKeyDictionary[Scene, Memo[Structure]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class SceneLook:
    """Makes a figure's panes of one scene, all without the same vertices."""

    snapshot: Snapshot
    recipe: Recipe
    objects: tuple[int, ...] = ()
    """Instances that are never muted, nor hidden as floaters."""
    eye: Vector | None = None
    """Where a still picture is seen from. What is left of the near walls counts as floaters."""

    @property
    def geometry(self) -> Geometry:
        return self.snapshot.workspace.geometries.of_scene(self.snapshot.result.scene)

    @lazy
    def visible(self) -> Flags | None:
        """(V,) the vertices that are drawn; None for all."""
        snapshot, recipe, scene = self.snapshot, self.recipe, self.snapshot.result.scene
        points, unhidden = scene.surface.points, shown_flags(snapshot, snapshot.result.labels)
        visible = np.ones(len(points), bool) if unhidden is None else unhidden
        if recipe.crop:
            visible = visible & inside_box(points, recipe.crop, snapshot.display.style.up)
            if not visible.any():
                raise Sam3dError("Nothing of the scene is inside the crop box. Make it larger.")
        if recipe.hides_floaters:
            unwanted = np.zeros(len(points), bool)
            if self.eye and snapshot.display.style.hide_backfaces:
                unwanted = self._in_the_way(self.eye)
            unwanted |= floaters(scene, visible & ~unwanted, snapshot.display.style.up)
            visible = visible & (~unwanted | np.isin(snapshot.result.labels, self.objects))
        return None if visible.all() else visible

    @lazy
    def points(self) -> Points:
        """The vertices that an automatic view frames."""
        points = self.snapshot.result.points
        return points[self.visible] if self.visible is not None and self.visible.any() else points

    @lazy
    def size_m(self) -> float:
        """The diagonal of what is drawn, without far outliers."""
        return float(np.linalg.norm(np.ptp(bulk(self.points), axis=0))) or 1.0

    @lazy
    def structure(self) -> Structure:
        scene, up = self.snapshot.result.scene, self.snapshot.display.style.up
        colors = scene_colors(self.snapshot, "rgb").colors
        return _structures.setdefault(scene, Memo(1)).get(
            up,
            lambda: find_structure(
                scene.surface.points, scene.graph.normals, colors, scene.spacing_m, up
            ),
        )

    @lazy
    def rgb(self) -> Pane:
        return self.pane(*scene_colors(self.snapshot, "rgb"))

    @lazy
    def outline(self) -> Layer:
        """The scene in faint grey, as the surrounding of a part."""
        grey = np.full(self.geometry.points.shape, self.grey, np.uint8)
        return Layer(self.geometry, grey, visible=self.visible, faint=True)

    @lazy
    def instances(self) -> Pane:
        """The result's own instances."""
        labels = self.snapshot.result.labels
        return self.labelling(labels, self.snapshot.table)

    @lazy
    def muted_instances(self) -> Flags:
        """By label: which instances are structure. A typed name or a chosen colour decides."""
        snapshot = self.snapshot
        muted = self.muted(snapshot.result.labels, len(snapshot.table))
        for label, name in snapshot.result.names.items():
            muted[label] = name.casefold() in _STRUCTURE_NAMES
        recolored = (snapshot.label_of(handle) for handle, _ in snapshot.display.recolored)
        muted[[label for label in (*recolored, *self.objects) if label >= 0]] = False
        return muted

    def pane(self, colors: Colors, labels: Labels | None) -> Pane:
        layer = Layer(self.geometry, colors, labels, self.visible)
        backs = [replace(layer, visible=self._furniture, two_sided=True)] if self.eye else []
        return Pane((layer, *backs, *self.base))

    def labelling(self, labels: Labels, table: Colors) -> Pane:
        """Any (V,) labels of the vertices, in the colours of `table`."""
        is_own = np.array_equal(labels, self.snapshot.result.labels)
        is_own = is_own and len(table) == len(self.snapshot.table)
        muted = self.muted_instances if is_own else self.muted(labels, len(table))
        if not self.recipe.mute:
            return self.pane(paint(table, labels), labels)
        if self.recipe.is_overview:  # Borders within the structure would only distract here.
            labels = np.where(np.append(muted, True)[labels], UNLABELLED, labels).astype(np.int32)
        return self.pane(self.paint(table, labels, muted), labels)

    def muted(
        self, labels: Labels, count: int, vertices: Indices | None = None, spacing_m: float = 0
    ) -> Flags:
        """(count,): which labels are structure. A cloud gives its nearest vertices and spacing."""
        if vertices is None:
            every = np.arange(len(labels), dtype=np.int32)
            return self.structure.flags(labels, every, self.geometry.spacing_m, count)
        # A few frames see too little of a wall to tell, so the result's instances help.
        is_plain = self.structure.is_plain | ~self._is_object
        return replace(self.structure, is_plain=is_plain).flags(labels, vertices, spacing_m, count)

    def paint(
        self, table: Colors, labels: Labels, muted: Flags, tint: float = _KEPT_TINT
    ) -> Colors:
        """Each label's colour. Structure and unlabelled points are muted, if the recipe says so."""
        if not self.recipe.mute:
            return paint(table, labels)
        tinted = table * tint + np.multiply(self.grey, 1 - tint)
        colors = np.vstack([np.where(muted[:, None], tinted, table), self.grey])
        return np.asarray(colors.astype(np.uint8).take(labels, axis=0))

    @property
    def grey(self) -> tuple[int, int, int]:
        return _MUTED[self.recipe.background == "dark"]

    def nearest_vertices(self, points: Points, reach_m: float) -> Indices:
        """(N,) each point's nearest vertex within reach, or -1."""
        distances, rows = self._tree.query(points, distance_upper_bound=reach_m, workers=-1)
        return np.where(np.isfinite(distances), rows, -1).astype(np.int32)

    def view(
        self, framer: PanelFramer, row: FigureRow, camera: Camera | None = None
    ) -> PanelCamera:
        return framer.view(row, self.snapshot.display, self.points, [self.rgb], camera)

    def _in_the_way(self, eye: Vector) -> Flags:
        """(V,) the near walls. An object goes with them whole, if it hangs on them, or stays."""
        labels, sizes = self.snapshot.result.labels, self.snapshot.result.sizes
        inside = self.structure.in_the_way(self.geometry.points, eye)
        hanging = inside & ((self.structure.planes >= 0) | (self.structure.heights > LOW_M))
        is_mostly_inside = np.bincount(labels + 1, hanging, len(sizes) + 1)[1:] > 0.4 * sizes
        return np.where(self._is_object, np.append(is_mostly_inside, False)[labels], inside)

    @lazy
    def _is_object(self) -> Flags:
        """(V,)."""
        return ~np.append(self.muted_instances, True)[self.snapshot.result.labels]

    @lazy
    def _furniture(self) -> Flags:
        """(V,) what is drawn from behind too: a scan seldom has the back of a sofa."""
        structure = self.structure
        is_object = self._is_object & (structure.planes < 0)
        is_object &= structure.heights < _TALLEST_FURNITURE_M
        return np.asarray(is_object if self.visible is None else is_object & self.visible)

    @lazy
    def base(self) -> tuple[Layer, ...]:
        if not self.recipe.has_base or self.structure.floor is None:
            return ()
        slab = base_slab(self.points, self.structure.floor)
        return (
            Layer(slab, np.full(slab.points.shape, np.multiply(self.grey, _BASE_LIGHT), np.uint8)),
        )

    @lazy
    def _tree(self) -> KDTree:
        return KDTree(self.snapshot.result.points, balanced_tree=False, compact_nodes=False)
