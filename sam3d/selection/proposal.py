"""What some clicks select, and the larger and smaller selections around that."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Flags
from sam3d.common.memo import lazy

NEVER = np.iinfo(np.int32).max
_STEP = 1.2
"""Most joins add a few vertices, so one step takes as many as change the size by this factor."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """Nested selections: each holds the vertices up to some rank."""

    ranks: Array
    """(V,) when each vertex enters as the selection grows: 0 for the clicked ones, or NEVER."""
    proposed: int
    """The highest rank of the object that the clicks propose."""

    def flags(self, grow: int = 0) -> Flags:
        """(V,) the selection, `grow` steps larger or smaller. Past either end it stays the same."""
        smaller, larger = self._steps
        stops = [*reversed(smaller), self.proposed, *larger]
        return self.ranks <= stops[min(max(len(smaller) + grow, 0), len(stops) - 1)]

    @property
    def grow_range(self) -> tuple[int, int]:
        """The lowest and the highest `grow` that make a difference."""
        smaller, larger = self._steps
        return -len(smaller), len(larger)

    @lazy
    def _steps(self) -> tuple[list[int], list[int]]:
        """The highest rank of each smaller and of each larger selection, nearest first."""
        sizes = np.bincount(self.ranks[self.ranks != NEVER], minlength=self.proposed + 1).cumsum()
        smaller, larger = [self.proposed], [self.proposed]
        while (size := sizes[smaller[-1]]) > sizes[0]:
            smaller.append(max(int(sizes.searchsorted(size / _STEP, "right")) - 1, 0))
        while (size := sizes[larger[-1]]) < sizes[-1]:
            larger.append(min(int(sizes.searchsorted(size * _STEP)), len(sizes) - 1))
        return smaller[1:], larger[1:]
