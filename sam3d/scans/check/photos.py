"""Small grey copies of the photos that the scan check looks at, each decoded once."""

from collections.abc import Sequence

import cv2
import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.parallel import parallel_map
from sam3d.scans.calibration.reprojection import small_size
from sam3d.scans.errors import Unusable
from sam3d.scans.model import Frame

_LONGEST_SIDE = 256


class Photos:
    """Frames are known by name, so that frames opened again with other depth share the photos."""

    def __init__(self, example: Frame) -> None:
        self.size = small_size(example.color_intrinsics, _LONGEST_SIDE)
        self._greys: dict[str, Array] = {}

    def greys(self, frames: Sequence[Frame]) -> list[Array]:
        """HW float32, from 0 to 255. A damaged photo is black, and so gives no evidence."""

        def decode(frame: Frame) -> Array:
            try:
                grey = cv2.cvtColor(frame.read_color(), cv2.COLOR_RGB2GRAY)
            except Unusable:
                return np.zeros(self.size[::-1], np.float32)
            return cv2.resize(grey, self.size, interpolation=cv2.INTER_AREA).astype(np.float32)

        new = [frame for frame in frames if frame.name not in self._greys]
        self._greys |= zip((frame.name for frame in new), parallel_map(decode, new), strict=True)
        return [self._greys[frame.name] for frame in frames]

    def undistorted_greys(self, frames: Sequence[Frame]) -> list[Array]:
        return [
            frame.color_lens.undistorted_image(
                grey, frame.color_intrinsics.resized(*self.size).pinhole
            )
            if frame.color_lens
            else grey
            for frame, grey in zip(frames, self.greys(frames), strict=True)
        ]
