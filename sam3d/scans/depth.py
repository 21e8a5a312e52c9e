"""Depth images, reduced to one form."""

from dataclasses import dataclass

import numpy as np

from sam3d.arrays import Array
from sam3d.scans.faults import Unusable
from sam3d.scans.memory import decoded
from sam3d.scans.model import Depth
from sam3d.scans.pictures import Picture, single_channel

SATURATED = 65535
LEAST_CONFIDENCE = 1


@dataclass(frozen=True)
class DepthReader:
    """A frame's `read_depth`. `identity` is that of its pictures when the scan was opened."""

    picture: Picture
    confidence: Picture | None
    identity: str
    integer_units: float
    float_units: float

    def __call__(self) -> Depth:
        values = decoded(f"depth|{self.identity}", self._decode)
        return Depth(values, self.float_units if values.dtype.kind == "f" else self.integer_units)

    def _decode(self) -> Array:
        values = single_channel(self.picture.values())
        if values is None or values.dtype.itemsize == 1:
            raise Unusable(
                f"{self.picture} is an 8-bit or coloured picture of depth, which has lost the "
                "distances. Export depth as 16-bit PNG in millimetres, or as float metres."
            )
        valid = (values > 0) & (values < np.uint16(SATURATED))
        if self.confidence is not None:
            confidence = self.confidence.values()
            if confidence.shape != values.shape:
                raise Unusable(f"{self.confidence} is not the size of its depth image.")
            valid &= confidence >= LEAST_CONFIDENCE
        if not valid.any():
            raise Unusable(f"{self.picture} has no valid depth.")
        if values.dtype.kind == "f":
            return np.where(valid, values, 0).astype(np.float32)
        return (values * valid).astype(np.uint16, copy=False)
