"""Dust, which is the small pieces of a labelling, and the neighbours that can take it over."""

import numpy as np

from sam3d.common.arrays import NO_MATCH, UNLABELLED, Array, Flags, Indices, Labels, Points
from sam3d.surface.overseg import neighbour_pairs

DUST_M2 = 0.02
"""The area under which a piece is dust."""
_MOST_GAP_M = 0.1


def find_dust(labels: Labels, edges: Indices, least_vertices: float, kept: Flags) -> Flags:
    """(V,) flags of the small instances, the small unlabelled patches, and the small stray pieces.

    A stray piece is the largest neither of its instance nor of its connected part of the surface,
    so a chair's leg in a mesh with holes is no dust. `kept` are vertices whose instance is never
    dust for being small.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    is_inner = labels[edges[:, 0]] == labels[edges[:, 1]]
    graph = coo_array((np.ones(is_inner.sum(), bool), edges[is_inner].T), (len(labels),) * 2)
    count, pieces = connected_components(graph, directed=False)
    sizes, piece_labels = np.bincount(pieces), np.empty(count, np.int32)
    piece_labels[pieces] = labels
    borders = pieces[edges[~is_inner]]
    touching = coo_array((np.ones(len(borders), bool), borders.T), (count, count))
    is_stray, by_size = np.ones(count, bool), np.argsort(-sizes, kind="stable")
    for groups in (piece_labels, connected_components(touching, directed=False)[1]):
        is_stray[by_size[np.unique(groups[by_size], return_index=True)[1]]] = False
    is_small = np.bincount(labels + 1)[labels + 1] < least_vertices
    is_speck = (sizes < least_vertices) & (is_stray | (piece_labels == UNLABELLED))
    dust: Flags = is_speck[pieces] | (is_small & ~kept)
    return dust


def nearest_outside(inside: Array, points: Points, edges: Indices) -> Indices:
    """For each of the vertices `inside`, the nearest other vertex along the surface.

    Where the surface leads to none, it is the nearest within 10 cm, or else NO_MATCH.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra
    from scipy.spatial import KDTree

    is_inside = np.zeros(len(points), bool)
    is_inside[inside] = True
    pairs = neighbour_pairs(edges[is_inside[edges[:, 0]] | is_inside[edges[:, 1]]])
    nearest = np.full(len(inside), NO_MATCH, np.int32)
    if len(rim := np.unique(pairs[~is_inside[pairs]])):
        lengths = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1) + 1e-9
        graph = coo_array((lengths, pairs.T), (len(points),) * 2).tocsr()
        sources = dijkstra(graph, False, rim, return_predecessors=True, min_only=True)[2]
        nearest = np.maximum(sources[inside], NO_MATCH).astype(np.int32)
    adrift, outside = np.flatnonzero(nearest == NO_MATCH), np.flatnonzero(~is_inside)
    if len(adrift) and len(outside):
        tree = KDTree(points[outside], balanced_tree=False)
        found = tree.query(points[inside[adrift]], distance_upper_bound=_MOST_GAP_M)[1]
        nearest[adrift] = np.append(outside, NO_MATCH)[found]
    return nearest
