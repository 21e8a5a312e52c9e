"""Which units to advise when depth and poses are not to one scale.

The frames show only the ratio of the two, so the usual units and a room's usual depth decide.
"""

import math
from typing import Any

USUAL_DEPTH_M = (0.15, 40.0)

_DEPTH_SCALES = (1, 100, 256, 1000, 4000, 5000, 6553.5, 10000)
_POSE_SCALES = (1, 100, 1000)
_TYPICAL_DEPTH_M = 2.0
_SAME = 0.03


def is_usual_depth(depth_m: float) -> bool:
    return USUAL_DEPTH_M[0] <= depth_m <= USUAL_DEPTH_M[1]


def better_units(
    position_factor: float, depth_scale: float, pose_scale: float, typical_depth_m: float
) -> dict[str, Any]:
    """The `ScanOptions` values under which positions grow by `position_factor` against depth.

    The others are as the scan was read.
    """
    if position_factor == 1 and is_usual_depth(typical_depth_m):
        return {}

    def reading(depth_units: float, cost: float) -> tuple[float, float, float]:
        pose_units = pose_scale * depth_units / depth_scale / position_factor
        usual = [u for u in (pose_scale, *_POSE_SCALES) if abs(math.log(pose_units / u)) < _SAME]
        cost += 2 if not usual else usual[0] != pose_scale
        depth_m = typical_depth_m * depth_scale / depth_units
        cost += abs(math.log(depth_m / _TYPICAL_DEPTH_M)) + 100 * (not is_usual_depth(depth_m))
        return cost, depth_units, usual[0] if usual else _rounded(pose_units)

    readings = [reading(depth_scale, 0), reading(_rounded(depth_scale * position_factor), 4)]
    if position_factor != 1 or depth_scale == pose_scale:
        readings += [reading(units, 1) for units in _DEPTH_SCALES]
    cost, depth_units, pose_units = min(readings)
    if cost >= 100:
        _, depth_units, pose_units = readings[0]
    changes = {"depth_scale": (depth_units, depth_scale), "pose_scale": (pose_units, pose_scale)}
    return {name: new for name, (new, old) in changes.items() if new != old}


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
