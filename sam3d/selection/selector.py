"""From clicks to a selection: each superpoint goes to the click that it is nearest to.

A superpoint's *level* with a click is the affinity of the join that first unites them.
"""

import operator
from collections.abc import Iterable

import numpy as np

from sam3d.common.arrays import Array, Flags, Indices, Points
from sam3d.common.point_clouds import cell_means
from sam3d.errors import Sam3dError
from sam3d.refinement.hierarchy import Hierarchy
from sam3d.selection.proposal import NEVER, Proposal

_WHOLE_OBJECT = 0.55
"""A click takes in the superpoints over this level."""
_BETWEEN_CLICKS = 0.45
"""Two clicks inside take in their common group down to this level, unless it has one outside."""
_DISTANCE_WEIGHT = 1.0
"""Between rival clicks, the root of the distance in metres counts this much against the level."""
_REACH, _LEAST_REACH_M = 1.3, 0.2
"""A correction is local: it reaches this many times the distance to the click that it corrects."""
_APART = -1.0
_TIE = 1e-9


class Selector:
    """Answers clicks on one scene.

    Superpoints are renumbered depth first, so that those under a node form one slice.
    """

    def __init__(self, hierarchy: Hierarchy, points: Points) -> None:
        self._hierarchy, self._points = hierarchy, points
        self._starts, self._ends = _slices(hierarchy)
        self._superpoints = self._starts[hierarchy.superpoints]
        self._centres = cell_means(points, self._superpoints)

    def propose(self, inside: Iterable[int], outside: Iterable[int] = ()) -> Proposal:
        """Every selection holds all the vertices `inside`, and none of those `outside`.

        The first click inside names the object, and the later ones correct it.
        """
        wanted, unwanted = self._checked(inside), self._checked(outside)
        if len(both := np.intersect1d(wanted, unwanted)):
            raise Sam3dError(f"Vertex {both[0]} is both inside and outside. Give it once.")
        if not len(wanted):
            return Proposal(np.full(len(self._points), NEVER, np.int32), 0)
        places = self._points[wanted]
        to_earlier_m = np.where(np.tri(len(wanted), k=-1), _distances(places, places), np.inf)
        reach_m = np.maximum(_REACH * to_earlier_m.min(axis=1), _LEAST_REACH_M)
        ranks, proposed, added = self._rank_superpoints(wanted, unwanted, reach_m)
        ranks = ranks[self._superpoints]
        for superpoint in added:  # a missed part may lie in a whole wall's superpoint
            vertices = np.flatnonzero(self._superpoints == superpoint)
            is_own = self._superpoints[wanted] == superpoint
            is_far = _distances(places[is_own], self._points[vertices]) > reach_m[is_own, None]
            ranks[vertices[is_far.all(axis=0)]] = proposed + 1
        for superpoint in np.intersect1d(self._superpoints[wanted], self._superpoints[unwanted]):
            vertices = np.flatnonzero(self._superpoints == superpoint)
            own, rivals = (c[self._superpoints[c] == superpoint] for c in (wanted, unwanted))
            ranks[vertices] = np.where(self._split(vertices, own, rivals), ranks[vertices], NEVER)
        ranks[wanted], ranks[unwanted] = 0, NEVER  # two vertices can lie at one place
        return Proposal(ranks, proposed)

    def _rank_superpoints(
        self, wanted: Indices, unwanted: Indices, reach_m: Array
    ) -> tuple[Array, int, list[int]]:
        """The ranks, the last one proposed, and the clicked superpoints that corrections added.

        The proposed superpoints come first, and on both sides of that the higher levels.
        """
        clicks, count = np.concatenate([wanted, unwanted]), len(wanted)
        places, homes = self._points[clicks], self._superpoints[clicks]
        levels = np.array([self._levels(click) for click in clicks.tolist()])
        gaps_m, between_m = _distances(places, self._centres), _distances(places, places)
        claims = np.where(levels > _APART, levels - _DISTANCE_WEIGHT * np.sqrt(gaps_m), -np.inf)
        wins = claims[:count] > claims[count:].max(axis=0, initial=-np.inf)

        is_proposed, added = np.zeros(levels.shape[1], np.bool_), []
        for click, level in enumerate(levels[:count]):
            friends, rivals = level[homes[:count]], level[homes[count:]]
            lowest = friends[friends > rivals.max(initial=_BETWEEN_CLICKS)].min(
                initial=_WHOLE_OBJECT
            )
            taken = wins[click] & (level >= lowest) & (gaps_m[click] < reach_m[click])
            # A click outside speaks for all that is as far away, in the hierarchy and in space,
            # unless it only splits the clicked superpoint.
            for rival, rival_m in zip(rivals, between_m[click, count:], strict=True):
                taken &= (level > rival) | (gaps_m[click] < _REACH * rival_m) | (rival == 1)
            if click and not is_proposed[homes[click]]:
                added.append(int(homes[click]))
            is_proposed |= taken
            is_proposed[homes[click]] = True

        best = np.where(wins, levels[:count], _APART).max(axis=0)
        best[homes[count:]] = _APART
        best[homes[:count]] = np.inf
        is_proposed &= best > _APART
        ranks = np.unique(-best - 2 * is_proposed, return_inverse=True)[1].astype(np.int32)
        return np.where(best > _APART, ranks, NEVER), int(ranks[is_proposed].max()), added

    def _levels(self, click: int) -> Array:
        """(S,) 1 for its own superpoint. Of two joins at one affinity, the earlier is higher."""
        tree, count = self._hierarchy, self._hierarchy.superpoint_count
        levels, node, level = np.full(count, _APART), int(tree.superpoints[click]), 1.0
        levels[self._starts[node]] = level
        while (parent := int(tree.parents[node])) >= 0:
            level = min(level - _TIE, float(tree.affinity[parent - count]))
            other = int(tree.joins[parent - count].sum()) - node
            levels[self._starts[other] : self._ends[other]], node = level, parent
        return levels

    def _split(self, vertices: Array, own: Indices, rivals: Indices) -> Flags:
        """Of a superpoint with clicks of both kinds, the vertices that go to those inside."""
        points = self._points
        to_own, to_rivals = (_distances(points[c], points[vertices]) for c in (own, rivals))
        reach_m = _REACH * _distances(points[own], points[rivals]).min(axis=1, keepdims=True)
        return np.asarray((to_own < np.minimum(to_rivals.min(axis=0), reach_m)).any(axis=0))

    def _checked(self, vertices: Iterable[int]) -> Indices:
        try:
            numbers = list(dict.fromkeys(map(operator.index, vertices)))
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


def _distances(clicks: Points, points: Points) -> Array:
    return np.asarray(np.linalg.norm(points - clicks[:, None], axis=2))
