"""A frame's label map, as it is kept in memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sam3d.common.arrays import Array


@dataclass(frozen=True, eq=False)
class PackedMap:
    """An HW image of unsigned integers: whole, or as runs, which take a few percent of that."""

    shape: tuple[int, ...]
    values: Array
    run_lengths: Array | None = None

    @classmethod
    def of(cls, image: Array, as_runs: bool) -> Self:
        """It stays whole if runs would not be smaller."""
        flat = image.reshape(-1)
        if as_runs:
            starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
            if len(starts) * (4 + flat.itemsize) < flat.nbytes:
                lengths = np.diff(starts, append=len(flat)).astype(np.int32)
                return cls(image.shape, flat[starts], lengths)
        return cls(image.shape, flat)

    @property
    def image(self) -> Array:
        flat = self.values if self.run_lengths is None else self.values.repeat(self.run_lengths)
        return flat.reshape(self.shape)
