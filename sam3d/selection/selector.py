"""From clicks to a selection: each superpoint goes to the click that it joins first."""

import operator
from collections.abc import Iterable

import numpy as np

from sam3d.common.arrays import Array, Indices, Points
from sam3d.common.point_clouds import cell_means
from sam3d.errors import Sam3dError
from sam3d.refinement.hierarchy import Hierarchy
from sam3d.selection.proposal import NEVER, Proposal

_WHOLE_OBJECT = 0.5
"""A click takes in every join of a higher affinity."""
_LEAST_VOTE = 1e-3
"""Neighbours that no view unites still count for more than superpoints that do not touch."""


class Selector:
    """Answers clicks on one scene.

    Superpoints are renumbered depth first, so that those under a node form one slice.
    """

    def __init__(self, hierarchy: Hierarchy, points: Points) -> None:
        from scipy.sparse import coo_array

        self._hierarchy, self._points = hierarchy, points
        self._starts, self._ends = _slices(hierarchy)
        count = hierarchy.superpoint_count
        self._superpoints = self._starts[hierarchy.superpoints]
        self._centres = cell_means(points, self._superpoints)
        a, b = self._starts[hierarchy.pairs].T
        votes = np.tile(hierarchy.pair_affinity + _LEAST_VOTE, 2)
        self._links = coo_array((votes, (np.r_[a, b], np.r_[b, a])), (count, count)).tocsr()

    def propose(self, inside: Iterable[int], outside: Iterable[int] = ()) -> Proposal:
        """Every selection holds all the vertices `inside`, and none of those `outside`."""
        wanted, unwanted = self._checked(inside), self._checked(outside)
        if len(both := np.intersect1d(wanted, unwanted)):
            raise Sam3dError(f"Vertex {both[0]} is both inside and outside. Give it once.")
        clicks = np.concatenate([wanted, unwanted])
        signs = np.repeat([1, -1], [len(wanted), len(unwanted)])
        ranks, proposed = self._rank_superpoints(clicks, signs)
        ranks = ranks[self._superpoints]
        for superpoint in np.intersect1d(self._superpoints[wanted], self._superpoints[unwanted]):
            vertices = np.flatnonzero(self._superpoints == superpoint)
            own = self._superpoints[clicks] == superpoint
            nearest = _nearest(self._points[vertices], self._points[clicks[own]])
            ranks[vertices] = np.where(signs[own][nearest] > 0, 0, NEVER)
        ranks[wanted], ranks[unwanted] = 0, NEVER  # two vertices can lie at one place
        return Proposal(ranks, proposed)

    def _rank_superpoints(self, clicks: Indices, signs: Array) -> tuple[Array, int]:
        """Follows the joins above the clicks, and gives each group that has none to one side."""
        tree, count = self._hierarchy, self._hierarchy.superpoint_count
        sides = np.sign(np.bincount(self._superpoints[clicks], signs, count))
        ranks = np.full(count, NEVER, np.int32)
        ranks[self._superpoints[clicks[signs > 0]]] = 0
        leaves = tree.superpoints[clicks]
        # By node: the weakest join on the best way up from a click inside.
        strengths = dict.fromkeys(leaves[signs > 0].tolist(), np.inf)
        opposed = set(leaves[signs < 0].tolist())
        taken = []
        for node in self._ancestors(leaves):
            children = tree.joins[node - count].tolist()
            if reached := [strengths[child] for child in children if child in strengths]:
                strengths[node] = min(max(reached), tree.affinity[node - count])
            if not opposed.isdisjoint(children):
                opposed.add(node)
            for child in children:
                if child in strengths or child in opposed:
                    continue
                group = slice(self._starts[child], self._ends[child])
                is_inside = node in strengths and (
                    node not in opposed or self._leans_inside(group, node, sides, clicks, signs)
                )
                sides[group] = 1 if is_inside else -1
                if is_inside:
                    taken.append((strengths[node], group))
        taken.sort(key=lambda piece: -piece[0])
        for rank, (_, group) in enumerate(taken, 1):
            ranks[group] = rank
        return ranks, sum(strength > _WHOLE_OBJECT for strength, _ in taken)

    def _leans_inside(
        self, group: slice, node: int, sides: Array, clicks: Indices, signs: Array
    ) -> bool:
        """For a group between clicks of both kinds: by its neighbours, or else by distance."""
        links = self._links
        rows = slice(links.indptr[group.start], links.indptr[group.stop])
        others = links.indices[rows]
        within = (others >= self._starts[node]) & (others < self._ends[node])
        if vote := (links.data[rows] * sides[others])[within].sum():
            return bool(vote > 0)
        centre = self._centres[group].mean(axis=0, keepdims=True)
        return bool(signs[_nearest(centre, self._points[clicks])[0]] > 0)

    def _ancestors(self, leaves: Array) -> list[int]:
        parents, found = self._hierarchy.parents, set()
        for node in parents[leaves].tolist():
            while node >= 0 and node not in found:
                found.add(node)
                node = int(parents[node])
        return sorted(found)

    def _checked(self, vertices: Iterable[int]) -> Indices:
        try:
            numbers = sorted(set(map(operator.index, vertices)))
        except TypeError as error:
            raise Sam3dError("Clicks are lists of vertex numbers, such as inside=[12].") from error
        for vertex in numbers:
            if not 0 <= vertex < len(self._points):
                raise Sam3dError(
                    f"There is no vertex {vertex}: the scene's run from 0 to "
                    f"{len(self._points) - 1}."
                )
        return np.array(numbers, np.int32)


def _slices(hierarchy: Hierarchy) -> tuple[Array, Array]:
    """Where each node's superpoints start and end in depth-first order."""
    count, joins = hierarchy.superpoint_count, hierarchy.joins.tolist()
    sizes = [1] * count
    for a, b in joins:
        sizes.append(sizes[a] + sizes[b])
    starts, used = [0] * len(sizes), 0
    for root in np.flatnonzero(hierarchy.parents < 0).tolist():
        starts[root], used = used, used + sizes[root]
    for node, (a, b) in reversed(list(enumerate(joins, count))):
        starts[a], starts[b] = starts[node], starts[node] + sizes[a]
    return np.array(starts, np.int32), np.add(starts, sizes)


def _nearest(points: Points, clicks: Points) -> Array:
    return np.asarray(np.linalg.norm(points[:, None] - clicks, axis=2).argmin(axis=1))
