"""Geometry for the 3D view. The renderer caches by identity, so each is made once and kept."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sam3d.arrays import Array, Colors, Indices
from sam3d.memo import Memo, lazy
from sam3d.merging.plan import Place, Plan
from sam3d.merging.tree import Node
from sam3d.parallel import parallel_map
from sam3d.surface.scene import Scene
from sam3d_viewer.viewport.content import Geometry

KEPT_POINTS = 1_600_000


@dataclass(frozen=True, eq=False)
class NodeCloud:
    """One or more nodes of a level, end to end. Node i's points begin at `starts[i]`."""

    geometry: Geometry
    places: tuple[Place, ...]
    starts: Array

    @lazy
    def colors(self) -> Colors:
        return np.concatenate(parallel_map(Place.colors, self.places))

    @lazy
    def _nearest(self) -> Memo[Indices]:
        return Memo(1)

    def nearest_vertices(self, scene: Scene) -> Indices:
        """Each point's nearest scene vertex within two voxels, or -1."""

        def search() -> Indices:
            from scipy.spatial import KDTree

            tree = KDTree(scene.surface.points, balanced_tree=False)
            reach_m = 2 * self.geometry.spacing_m
            distance, index = tree.query(self.geometry.points, distance_upper_bound=reach_m)
            return np.where(np.isfinite(distance), index, -1).astype(np.int32)

        return self._nearest.get(scene, search)


class Clouds:
    def __init__(self) -> None:
        self._nodes: weakref.WeakKeyDictionary[Plan, Memo[NodeCloud]] = weakref.WeakKeyDictionary()
        self._scenes: weakref.WeakKeyDictionary[Scene, Geometry] = weakref.WeakKeyDictionary()

    def of_nodes(self, plan: Plan, nodes: Sequence[Node]) -> NodeCloud:
        places = tuple(node.place for node in nodes)

        def make() -> NodeCloud:
            points = np.concatenate(parallel_map(Place.points, places))
            normals = np.concatenate(parallel_map(Place.normals, places))
            starts = np.cumsum([0, *(place.size for place in places)])
            return NodeCloud(Geometry(points, plan.layout.voxel_size, normals), places, starts)

        if plan not in self._nodes:
            self._nodes.clear()
        empty: Memo[NodeCloud] = Memo(KEPT_POINTS, lambda cloud: cloud.starts[-1])
        return self._nodes.setdefault(plan, empty).get(places, make)

    def of_scene(self, scene: Scene) -> Geometry:
        if scene not in self._scenes:
            surface, graph = scene.surface, scene.graph
            faces = surface.faces if len(surface.faces) else None
            self._scenes.setdefault(
                scene, Geometry(surface.points, scene.spacing_m, graph.normals, faces)
            )
        return self._scenes[scene]
