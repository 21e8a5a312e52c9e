"""Which vertices a figure leaves out: those outside its crop box, and floaters."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sam3d.common.arrays import Flags, Points
from sam3d.surface.scene import Scene
from sam3d_viewer.state.project.recipe_parts import CropBox
from sam3d_viewer.viewport.camera import Vector
from sam3d_viewer.viewport.framing import bulk, room_axes

_SPECK_M2 = 0.25
_SPECK_SHARE, _SMALL_SHARE = 0.004, 0.05
"""Of the largest component."""
_SLACK = 0.02
"""The extent comes from a sample, so a box reaches this much beyond its ends."""


def inside_box(points: Points, box: CropBox, up: Vector) -> Flags:
    """(N,). The box follows the walls. Its shares are of the extent without far outliers."""
    typical = bulk(points)
    axes = np.array(room_axes(typical, up, 1))
    along = typical @ axes.T
    shares = (points @ axes.T - along.min(axis=0)) / np.maximum(np.ptp(along, axis=0), 1e-9)
    low, high = np.transpose([box.length, box.width, box.height])
    low, high = low - _SLACK * (low == 0), high + _SLACK * (high == 1)
    return np.asarray(((shares >= low) & (shares <= high)).all(axis=1))


def floaters(scene: Scene, among: Flags, up: Vector) -> Flags:
    """(V,): the connected components of some vertices that are specks, or small and outside."""
    points, edges = scene.surface.points, scene.graph.edges
    ends = edges[among[edges[:, 0]] & among[edges[:, 1]]].T
    graph = coo_array((np.ones(ends.shape[1], bool), ends), (len(points), len(points)))
    components = connected_components(graph, directed=False)[1]
    sizes = np.bincount(components)
    is_speck = sizes < min(_SPECK_M2 / scene.spacing_m**2, _SPECK_SHARE * sizes.max())
    is_small = sizes < _SMALL_SHARE * sizes.max()
    main = bulk(points[~is_small[components]])
    level = np.array(room_axes(main, up, 1)[:2]).T
    low, high = np.quantile(main @ level, (0.002, 0.998), axis=0)
    outside = np.bincount(
        components, (np.abs(points @ level - (low + high) / 2) > (high - low) / 2).any(1)
    )
    return np.asarray((is_speck | (is_small & (2 * outside > sizes)))[components])
