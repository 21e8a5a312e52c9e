"""The scene: the vertices that take the final labels, and what is known about them."""

from collections.abc import Collection

import numpy as np

from sam3d.common.arrays import Array, Labels, Normals
from sam3d.common.memo import Memo, lazy
from sam3d.errors import Sam3dError
from sam3d.params import SCANNET_SEGMENTS
from sam3d.progress import Progress
from sam3d.scans.model import Scan, Surface
from sam3d.scans.surface import read_surface
from sam3d.scans.truth.annotations import Truth, read_segments, read_truth
from sam3d.scans.up import estimate_up
from sam3d.surface.fusion import fused_surface
from sam3d.surface.overseg import SurfaceGraph, over_segment, surface_graph


def load_surface(
    scan: Scan, resolution_m: float, max_depth_m: float | None, progress: Progress
) -> Surface:
    """The scan's own mesh or cloud, or else a fused mesh."""
    if scan.mesh:
        progress("Reading the mesh", 0, 0)
        return read_surface(scan.mesh, scan.options.mesh_scale)
    if annotation := scan.segments or scan.truth:
        raise Sam3dError(
            f"{annotation} labels the vertices of a mesh, but the scan has none. "
            "Give that mesh with --mesh."
        )
    return fused_surface(scan.scene_frames, resolution_m, max_depth_m, progress)


class Scene:
    """The surface that takes the final labels, with its segments and ground truth.

    Files of another vertex count are refused at once.
    """

    def __init__(self, scan: Scan, surface: Surface) -> None:
        self.surface = surface
        self._scan = scan
        self._segments: Memo[Labels] = Memo(4)
        self._truths: Memo[Truth] = Memo(2)
        self._given_segments: Labels | None = None
        if scan.segments:
            given = read_segments(scan.segments, len(surface.points))
            self._given_segments = np.unique(given, return_inverse=True)[1].astype(np.int32)
        self.truth()

    @lazy
    def graph(self) -> SurfaceGraph:
        return surface_graph(self.surface, self._camera_centres)

    @lazy
    def inward_normals(self) -> Normals:
        """The graph's normals, on the cameras' side whichever way the mesh's faces are wound."""
        from scipy.spatial import KDTree

        normals, step = self.graph.normals, len(self.graph.normals) // 10_000 + 1
        points = self.surface.points[::step]
        towards = self._camera_centres[KDTree(self._camera_centres).query(points)[1]] - points
        return normals if np.sign((towards * normals[::step]).sum(axis=1)).sum() >= 0 else -normals

    @property
    def is_fused(self) -> bool:
        return not self._scan.mesh

    @property
    def _camera_centres(self) -> Array:
        return np.array([frame.camera_to_world[:3, 3] for frame in self._scan.scene_frames])

    @lazy
    def up(self) -> Array:
        return estimate_up(self._scan)

    @lazy
    def spacing_m(self) -> float:
        """The length of a mesh's median edge, or of a cloud's longer ones, from a sample."""
        edges = self.graph.edges
        ends = self.surface.points[edges[:: len(edges) // 10_000 + 1]]
        lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
        percent = 50 if len(self.surface.faces) else 85
        return float(np.percentile(lengths[lengths > 0], percent)) if lengths.any() else 0.01

    def segments(self, k: float = 0.01, min_size: int = 20) -> Labels:
        """Numbered from 0. The scan's own segments stand for ScanNet's settings, the defaults."""
        if self._given_segments is not None and (k, min_size) == SCANNET_SEGMENTS:
            return self._given_segments
        return self._segments.get(
            (k, min_size), lambda: over_segment(self.surface, k, min_size, self.graph)
        )

    def truth(self, classes: Collection[str] | None = None) -> Truth | None:
        """The ground truth, if the scan has one; with `classes`, all others are void."""
        path, points = self._scan.truth, self.surface.points
        if not path:
            return None
        label_map = self._scan.options.label_map
        return self._truths.get(
            None if classes is None else frozenset(classes),
            lambda: read_truth(path, points, self._scan.segments, classes, label_map),
        )
