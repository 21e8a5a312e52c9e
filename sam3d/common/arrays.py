"""Names for the arrays that the packages pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Points = NDArray[np.float64]
"""N×3, metres, in the scan's world frame unless a name says otherwise."""
Normals = NDArray[np.float32]
"""N×3, towards the side that the cameras saw."""
Colors = NDArray[np.uint8]
"""RGB along the last axis."""
Labels = NDArray[np.int32]
"""One id per point or pixel, or UNLABELLED."""
Indices = NDArray[np.int32]
"""Positions in another array, or NO_MATCH."""
Flags = NDArray[np.bool_]

UNLABELLED = -1
NO_MATCH = -1
