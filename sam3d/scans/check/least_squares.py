"""Robust least squares for the few numbers that the scan check fits."""

from collections.abc import Callable, Sequence

import numpy as np

from sam3d.common.arrays import Array

_STEP = 0.01
_STEEPEST = 300


def fit_robustly(
    residuals: Callable[[Array], Array], start: Array, free: Sequence[int], widths: Sequence[float]
) -> Array:
    """`start` with its `free` entries moved to where the residuals are small.

    It takes one Gauss-Newton step for each of `widths`, beyond which a residual loses its weight.
    Residuals are NaN where a pixel leaves the image, which SciPy's solvers do not allow.
    """
    values, free = start.copy(), list(free)
    for width in widths if free else ():
        now = residuals(values).ravel()
        nudged = [residuals(values + _STEP * unit).ravel() for unit in np.eye(len(values))[free]]
        slopes = (np.stack(nudged) - now) / _STEP
        smooth = np.abs(slopes).max(axis=0) < _STEEPEST * width  # not across an edge, nor NaN
        now, slopes = now[smooth], slopes[:, smooth].astype(np.float64)
        weighted = slopes / (1 + (now / width) ** 2) ** 2
        damping = width**2 * np.eye(len(free))
        values[free] -= np.linalg.solve(weighted @ slopes.T + damping, weighted @ now).clip(
            -0.2, 0.2
        )
    return values
