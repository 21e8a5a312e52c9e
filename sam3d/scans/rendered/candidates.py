"""The places from which a surface might be viewed: inside a room, or around anything else.

Everything here is in a frame whose z axis is up.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Points
from sam3d.common.parallel import parallel_map
from sam3d.common.point_clouds import bounds
from sam3d.scans.model import Intrinsics
from sam3d.scans.rendered.samples import SurfaceSamples

CAMERA = Intrinsics(420.0, 420.0, 319.5, 239.5, 640, 480)

_LEAST_ROOM_M = (1.2, 2.05, 1.5)
"""Width, length and height. A model that was scaled to fit ±1 is shorter."""
_LOWEST_EYE_M, _EYE_STEP_M = 1.4, 0.55
_CLEARANCE_M = 0.3
_LEAST_ENCLOSURE = 0.55
_LEAST_EYES, _EYES_PER_VIEW = 120, 2
_YAWS = 10
_ROOM_PITCHES = (-15, -40)
_ORBIT_PITCHES = (40, -10, -30, -55)
_GROUND_SHARE = 0.3
"""A surface with more of its area on the ground is not viewed from below."""
_PROBE = CAMERA.resized(24, 18)


@dataclass(frozen=True, eq=False)
class CandidateViews:
    """Camera poses to choose among."""

    poses: Array
    """N×4×4, camera to world, with OpenCV's axes."""
    distance_m: float
    """How far away a surface may be and still count as fully seen."""
    is_inside: bool


def candidate_views(samples: SurfaceSamples, count: int) -> CandidateViews:
    """Enough candidates from which to choose `count` views."""
    places = max(_LEAST_EYES, _EYES_PER_VIEW * count)
    distance_m = max(2.6, float(np.sqrt(samples.areas_m2.sum() / count)))
    if len(eyes := _eyes_inside(samples, places)):
        poses = [
            _pose(eye, yaw, pitch)
            for turn, eye in enumerate(eyes)
            for yaw, pitch in itertools.product(_yaws(_YAWS, turn), _ROOM_PITCHES)
        ]
        return CandidateViews(np.array(poses), distance_m, is_inside=True)

    low, high = bounds(samples.points)
    targets = (low + high)[None] / 2
    whole_m = 2.1 * np.percentile(np.linalg.norm(samples.points - targets, axis=1), 98)
    standoff_m = min(whole_m, 1.5 * distance_m)
    if standoff_m < whole_m:
        targets = np.concatenate([targets, _spread(samples.points, places // 2)])
    yaws = max(_YAWS, 4 * places // len(targets) // len(_ORBIT_PITCHES))
    is_low = samples.points[:, 2] < low[2] + 0.25 * (high[2] - low[2])
    ground_m2 = samples.areas_m2[is_low & (np.abs(samples.normals[:, 2]) > 0.9)].sum()
    has_ground = ground_m2 > _GROUND_SHARE * samples.areas_m2.sum()
    pitches = [pitch for pitch in _ORBIT_PITCHES if pitch < 0 or not has_ground]
    poses = []
    for turn, target in enumerate(targets):
        for yaw, pitch in itertools.product(_yaws(yaws, turn), pitches):
            poses.append(pose := _pose(target, yaw, pitch))
            pose[:3, 3] -= standoff_m * pose[:3, 2]
    return CandidateViews(np.array(poses), standoff_m, is_inside=False)


def _eyes_inside(samples: SurfaceSamples, most: int) -> Points:
    """Free places at a person's height or above, with a surface below them and around them."""
    from scipy.spatial import KDTree

    low, high = bounds(samples.points)
    size = high - low
    if (np.array([*sorted(size[:2]), size[2]]) < _LEAST_ROOM_M).any():
        return np.empty((0, 3))
    step_m = max(0.25, np.sqrt(size[0] * size[1] / (10 * most)))
    heights = np.arange(_LOWEST_EYE_M, max(size[2] - 0.3, 1.5), max(_EYE_STEP_M, size[2] / 20))
    across = (np.arange(step_m / 2, side, step_m) for side in size[:2])
    eyes = low + np.stack(np.meshgrid(*across, heights), axis=-1).reshape(-1, 3)
    clearance_m = _CLEARANCE_M + samples.cell_m / 2
    eyes = eyes[KDTree(samples.points).query(eyes)[0] > clearance_m]
    eyes = eyes[KDTree(samples.points[:, :2]).query(eyes[:, :2])[0] < clearance_m]
    eyes, discs = _spread(eyes, 3 * most), samples.discs()

    def enclosure(eye: Array) -> float:
        views = [discs.nearest(_pose(eye, yaw, -30), _PROBE)[1] for yaw in _yaws(5, 0)]
        return float(np.mean(np.array(views) >= 0))

    enclosures = np.array(parallel_map(enclosure, eyes))
    is_inside = enclosures >= max(_LEAST_ENCLOSURE, 0.75 * enclosures.max(initial=0))
    return _spread(eyes[is_inside], most)


def _spread(points: Points, most: int) -> Points:
    """Each in turn is the farthest from those before it."""
    if len(points) <= most:
        return points
    chosen, distances = [0], np.full(len(points), np.inf)
    while len(chosen) < most:
        distances = np.minimum(distances, np.square(points - points[chosen[-1]]).sum(axis=1))
        chosen.append(int(distances.argmax()))
    return points[chosen]


def _yaws(count: int, turn: int) -> Array:
    """Even steps round the circle, in degrees. Each `turn` starts them elsewhere."""
    return (np.arange(count) + (0.3 + 0.618 * turn) % 1) * 360 / count


def _pose(eye: Array, yaw_degrees: float, pitch_degrees: float) -> Array:
    yaw, pitch = np.radians([yaw_degrees, pitch_degrees])
    right = np.array([np.sin(yaw), -np.cos(yaw), 0])
    ahead = np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    down = np.array([np.cos(yaw) * np.sin(pitch), np.sin(yaw) * np.sin(pitch), -np.cos(pitch)])
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, down, ahead, eye])
    return pose
