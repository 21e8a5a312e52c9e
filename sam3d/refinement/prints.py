"""Prints: posters, pictures and patterned rugs that SAM outlines in bits, or not at all.

Geometry cannot tell a print from its wall, but the scene's colours can: it is a flat, solid stretch
of busy colour in a plain surround.
"""

from collections.abc import Iterator

import numpy as np

from sam3d.common.arrays import Array, Colors, Indices, Labels, Points
from sam3d.common.swatches import to_lab
from sam3d.refinement.parts import Parts
from sam3d.surface.scene import Scene

_COPLANAR, _FLAT = 0.8, 0.95
_BUSY = 1.75  # times the median contrast of the scene's flat patches
_BUSIER = 2.5  # times the contrast of the surround
_LEAST_M2 = 0.4
_LEAST_SOLIDITY, _LEAST_ASPECT = 0.7, 1 / 3
_LEAST_BLANK = 1 / 3  # with less unlabelled, SAM's masks are the better guide


def find_prints(scene: Scene, edges: Indices, patches: Labels, parts: Parts) -> Labels:
    """Each patch's print, from 0, or -1. A scene without colours has none."""
    prints = np.full(len(parts.sizes), -1, np.int32)
    normals = parts.normals / parts.sizes[:, None]
    pairs = parts.pairs[normals[parts.pairs].prod(axis=1).sum(axis=1) > _COPLANAR]
    if scene.surface.colors is None or not len(pairs):
        return prints
    contrast = _contrast(scene.surface.colors, edges, patches)
    seen, labelled = parts.histograms.sums()
    vertex_m2 = scene.spacing_m**2
    for inside in _busy_regions(contrast, pairs, parts.sizes * vertex_m2):
        ends = inside[pairs]
        surround = pairs[~ends & ends[:, ::-1]]
        if (
            len(surround)
            and contrast[inside].mean() > _BUSIER * contrast[surround].mean()
            and np.linalg.norm(normals[inside].mean(axis=0)) > _FLAT
            and labelled[inside].sum() < (1 - _LEAST_BLANK) * seen[inside].sum()
            and _is_solid(scene.surface.points[inside[patches]], vertex_m2)
        ):
            prints[inside] = prints.max() + 1
    return prints


def _contrast(colors: Colors, edges: Indices, patches: Labels) -> Array:
    """For each patch, the mean difference in CIELAB between its vertices and their neighbours."""
    lab = to_lab(colors)
    steps = np.linalg.norm(lab[edges[:, 0]] - lab[edges[:, 1]], axis=1)
    return _means(patches[edges].ravel(), steps.repeat(2), patches.max() + 1)


def _busy_regions(contrast: Array, pairs: Array, areas_m2: Array) -> Iterator[Array]:
    """Flags over the patches, for each large connected region of high contrast."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(contrast)
    around = _means(pairs.ravel(), contrast[pairs[:, ::-1]].ravel(), count)
    # The geometric mean keeps a plain patch beside a very busy one out.
    is_busy = np.sqrt(contrast * around) > _BUSY * np.median(contrast[pairs])
    links = pairs[is_busy[pairs].all(axis=1)]
    graph = coo_array((np.ones(len(links)), tuple(links.T)), (count, count))
    regions = connected_components(graph, directed=False)[1]
    for region in np.flatnonzero(np.bincount(regions, areas_m2 * is_busy) > _LEAST_M2):
        yield regions == region


def _is_solid(points: Points, vertex_m2: float) -> bool:
    """Whether they fill a rectangle. A seam, a door's frame and a clutter of shadows do not."""
    width, length = np.sqrt(12 * np.linalg.eigvalsh(np.cov(points.T))[1:].clip(0))
    fills = len(points) * vertex_m2 > _LEAST_SOLIDITY * width * length
    return bool(fills and width > _LEAST_ASPECT * length)


def _means(ids: Array, values: Array, count: int) -> Array:
    return np.asarray(np.bincount(ids, values, count) / np.bincount(ids, None, count).clip(1))
