"""Where SAM's point prompts lie."""

import numpy as np

from sam3d.common.arrays import Array

_SIDE = 32


def prompt_points(count: int) -> Array:
    """N×2 points (x, y) of the unit square: `count` of SAM's 32×32 grid, evenly spread, by rows.

    They are chosen by a Bayer matrix, so a smaller set is part of every larger one.
    """
    rank = np.zeros((1, 1), np.int64)
    while len(rank) < _SIDE:
        rank = np.block([[4 * rank, 4 * rank + 2], [4 * rank + 3, 4 * rank + 1]])
    # The shift centres the lattice of 64 points, as nearly as the grid allows.
    rows, columns = np.nonzero(np.roll(rank, (1, 1), (0, 1)) < count)
    return (np.column_stack([columns, rows]) + 0.5) / _SIDE
