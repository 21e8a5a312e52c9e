"""Geometry for the 3D view. The renderer caches by identity, so each is made once and kept."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Colors, Indices
from sam3d.common.memo import Memo, lazy
from sam3d.common.parallel import parallel_map
from sam3d.merging.plan import NodeGeometry, Plan
from sam3d.merging.tree import Node
from sam3d.surface.scene import Scene
from sam3d_viewer.viewport.content import Geometry

_KEPT_POINTS = 1_200_000
_COARSE_POINTS = 100_000
_MOST_LEVEL_POINTS = 3_000_000  # more than a view has pixels
_LEAST_STRIDE = 3  # a cloud that would be thinned less than this is sent in full


@dataclass(frozen=True, eq=False)
class NodeCloud:
    """The points of one or more nodes of a level, concatenated.

    A coarse cloud, which is a lower level of detail, has only every `stride`-th point. So has
    the full cloud of a long scan's lowest levels.
    """

    geometry: Geometry
    places: tuple[NodeGeometry, ...]
    stride: int
    is_coarse: bool

    @lazy
    def colors(self) -> Colors:
        """(N, 3) RGB."""
        return _gathered(self.places, NodeGeometry.colors, self.stride, np.uint8)

    @lazy
    def _nearest(self) -> Memo[Indices]:
        return Memo(1)

    def nearest_vertices(self, scene: Scene) -> Indices:
        """(N,) each point's nearest scene vertex within two voxels, or -1."""

        def search() -> Indices:
            from scipy.spatial import KDTree

            tree = KDTree(scene.surface.points, balanced_tree=False)
            reach_m = 2 * self.geometry.spacing_m
            distance, index = tree.query(self.geometry.points, distance_upper_bound=reach_m)
            return np.where(np.isfinite(distance), index, -1).astype(np.int32)

        return self._nearest.get(scene, search)


class GeometryCache:
    """The geometry of scenes and nodes, made once so that the renderer can cache it too."""

    def __init__(self) -> None:
        self._nodes: weakref.WeakKeyDictionary[Plan, tuple[Memo[NodeCloud], ...]] = (
            weakref.WeakKeyDictionary()
        )
        """Full and coarse clouds have a memo each, since one full level can fill a memo."""
        self._scenes: weakref.WeakKeyDictionary[Scene, Geometry] = weakref.WeakKeyDictionary()

    def of_nodes(self, plan: Plan, nodes: Sequence[Node], coarse: bool = False) -> NodeCloud:
        """With `coarse`, a large cloud is thinned, so that it is on the screen at once."""
        places = tuple(node.geometry for node in nodes)
        count = sum(place.size for place in places)
        coarse = coarse and count // _COARSE_POINTS >= _LEAST_STRIDE
        full_stride = 1 + count // _MOST_LEVEL_POINTS if len(places) > 1 else 1
        stride = count // _COARSE_POINTS if coarse else full_stride

        def make() -> NodeCloud:
            points = _gathered(places, NodeGeometry.points, stride, np.float64)
            normals = _gathered(places, NodeGeometry.normals, stride, np.float32)
            spacing_m = plan.config.voxel_size * stride**0.4  # overlapping nodes fill the gaps
            return NodeCloud(Geometry(points, spacing_m, normals), places, stride, coarse)

        if plan not in self._nodes:
            self._nodes.clear()
        kept = self._nodes.setdefault(plan, (_cloud_memo(), _cloud_memo()))
        return kept[coarse].get(places, make)

    def of_scene(self, scene: Scene) -> Geometry:
        if scene not in self._scenes:
            surface, graph = scene.surface, scene.graph
            faces = surface.faces if len(surface.faces) else None
            self._scenes.setdefault(
                scene, Geometry(surface.points, scene.spacing_m, graph.normals, faces)
            )
        return self._scenes[scene]


def _cloud_memo() -> Memo[NodeCloud]:
    return Memo(_KEPT_POINTS, lambda cloud: len(cloud.geometry.points))


def _gathered(
    places: Sequence[NodeGeometry], read: Callable[[NodeGeometry], Array], stride: int, dtype: type
) -> Array:
    """(N, 3) every `stride`-th row of the nodes' values, without concatenating them all first."""
    starts = np.cumsum([0, *(place.size for place in places)])
    firsts = -(-starts // stride)
    rows: Array = np.empty((firsts[-1], 3), dtype)

    def fill(i: int) -> None:
        rows[firsts[i] : firsts[i + 1]] = read(places[i])[-starts[i] % stride :: stride]

    parallel_map(fill, range(len(places)))
    return rows
