"""The whole order of joins, from superpoints to the largest groups."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.common.memo import lazy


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
    """(J,) from 0 to 1: the views' vote for each join."""
    pairs: Array
    """(E, 2) superpoints that touch or are near."""
    pair_affinity: Array
    """(E,) from 0 to 1: the views' vote for each of those pairs."""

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
