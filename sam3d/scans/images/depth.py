"""Depth images, reduced to one form."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sam3d.common.arrays import Array
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import StoredImage, require_unchanged, single_channel
from sam3d.scans.images.image_cache import decoded
from sam3d.scans.lens import Lens, Pinhole
from sam3d.scans.model import Depth

SATURATED = 65535
LEAST_CONFIDENCE = 1


@dataclass(frozen=True)
class DepthReader:
    """A frame's `read_depth`: decodes a depth image, zeroes invalid pixels, and undistorts it.

    `identity` is that of its images when the scan was opened.
    """

    stored: StoredImage
    confidence: StoredImage | None
    identity: str
    integer_units: float
    float_units: float
    distortion: tuple[Lens, Pinhole] | None = None
    """The lens to correct for, and its camera at the depth image's size."""

    def __call__(self) -> Depth:
        values = decoded(f"depth|{self.identity}", self._decode)
        if self.distortion:
            lens, camera = self.distortion
            key = f"depth|{self.identity}|{self.distortion}"
            values = decoded(key, partial(lens.undistorted_image, values, camera))
        return Depth(values, self.float_units if values.dtype.kind == "f" else self.integer_units)

    def _decode(self) -> Array:
        values = single_channel(self.stored.values())
        if values is None or values.dtype.itemsize == 1:
            raise Unusable(
                f"{self.stored} is an 8-bit or coloured picture of depth, which has lost the "
                "distances. Export depth as 16-bit PNG in millimetres, or as float metres."
            )
        valid = (values > 0) & (values < np.uint16(SATURATED))
        if self.confidence is not None:
            confidence = self.confidence.values()
            if confidence.shape != values.shape:
                raise Unusable(f"{self.confidence} is not the size of its depth image.")
            valid &= confidence >= LEAST_CONFIDENCE
        require_unchanged(self.identity, self.stored, self.confidence)
        if not valid.any():
            raise Unusable(f"{self.stored} has no valid depth.")
        if values.dtype.kind == "f":
            return np.where(valid, values, 0).astype(np.float32)
        return (values * valid).astype(np.uint16, copy=False)
