"""The whole order of joins, from superpoints to the largest groups."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.common.memo import lazy
from sam3d.pins import CannotLink
from sam3d.refinement.decisions import GroupDecisions
from sam3d.refinement.groups import Groups
from sam3d.refinement.region_growing import grow_regions

_STAGES = np.arange(17, -1, -1) / 20


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A binary forest over a scene's S superpoints.

    The superpoints are the nodes under S, and join j makes node S + j, as in SciPy's linkages.
    """

    superpoints: Labels
    """(V,) each vertex's superpoint."""
    joins: Array
    """(J, 2) the two nodes that each join unites, the larger first."""
    affinity: Array
    """(J,) from 0 to 1: the threshold under which each join is made. No parent's is higher."""

    @lazy
    def superpoint_count(self) -> int:
        return int(self.superpoints.max(initial=-1)) + 1

    @lazy
    def parents(self) -> Labels:
        """(S + J,) each node's parent; -1 for a root."""
        count = self.superpoint_count
        parents = np.full(count + len(self.joins), -1, np.int32)
        parents[self.joins] = count + np.arange(len(self.joins))[:, None]
        return parents

    def members(self, node: int) -> Flags:
        """(S,) the superpoints under a node."""
        count, below = self.superpoint_count, [node]
        flags = np.zeros(count, np.bool_)
        for each in below:
            if each < count:
                flags[each] = True
            else:
                below += self.joins[each - count].tolist()
        return flags


def grow_hierarchy(
    superpoints: Labels, groups: Groups, cannot_link: CannotLink
) -> tuple[Hierarchy, GroupDecisions]:
    """The hierarchy over `groups`, and the decision behind each of its joins."""
    rows, ceilings = grow_regions(groups, Groups.scores, _STAGES, cannot_link)
    count, levels = len(groups.sizes), np.minimum(rows.score, ceilings)
    nodes, lowest = list(range(count)), [1.0] * count
    joins = np.empty((len(rows), 2), np.int32)
    for row, (a, b) in enumerate(zip(rows.a.tolist(), rows.b.tolist(), strict=True)):
        joins[row], nodes[a] = (nodes[a], nodes[b]), count + row
        levels[row] = lowest[a] = min(levels[row], lowest[a], lowest[b])
    return Hierarchy(superpoints, joins, levels), rows
