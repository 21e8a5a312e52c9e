"""One camera pose: reading it, checking it, and its conventions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.errors import Unusable
from sam3d.scans.limits import MAX_DISTANCE_M
from sam3d.scans.options import PoseConvention
from sam3d.scans.text import read_numbers

StoredPose = Path | Sequence[float] | Unusable
"""A file of numbers, the numbers themselves, or why there are none."""

_AXES: dict[str, Array] = {
    "opengl": np.diag([1.0, -1.0, -1.0, 1.0]),
    "ros": np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]]),
}
"""The columns are OpenCV's camera axes, in the convention's own."""
_LAST_ROW = np.array([0.0, 0.0, 0.0, 1.0])
_TOLERANCE = 0.03


def read_pose(stored: StoredPose) -> Array:
    """A rigid 4×4, from a 4×4 or 3×4 matrix or from tx ty tz qx qy qz qw."""
    if isinstance(stored, Unusable):
        raise stored
    if not isinstance(stored, Path):
        return _rigid(np.array(stored, dtype=np.float64), "The pose")
    try:
        numbers = read_numbers(stored)
    except Sam3dError as error:
        raise Unusable(str(error)) from error
    if len(numbers) not in (12, 16):
        raise Unusable(f"{stored} has {len(numbers)} numbers, not a 4×4 or 3×4 pose matrix.")
    return _rigid(np.array(numbers), f"The pose in {stored}")


def to_camera_to_world(pose: Array, convention: PoseConvention) -> Array:
    """Poses (…×4×4) written in `convention`, as camera-to-world with OpenCV axes."""
    pose = np.linalg.inv(pose) if "world-to-camera" in convention else pose
    return pose @ _axes(convention)


def from_camera_to_world(pose: Array, convention: PoseConvention) -> Array:
    """The inverse of `to_camera_to_world`, for …×4×4 poses."""
    pose = pose @ _axes(convention).T
    return np.linalg.inv(pose) if "world-to-camera" in convention else pose


def shift_quaternion(pose: Array, places: int) -> Array:
    """Poses (…×4×4) with their quaternions' numbers moved round by `places`.

    -1 fixes poses whose qw qx qy qz was read as qx qy qz qw, and 1 undoes that.
    """
    import cv2  # SciPy's rotations take long enough to load to stall the window.

    shifted = pose.reshape(-1, 4, 4).copy()
    for one in shifted:
        vector = cv2.Rodrigues(one[:3, :3])[0].ravel()
        angle = np.linalg.norm(vector)
        quaternion = np.append(vector * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2))
        one[:3, :3] = _rotation(np.roll(quaternion, places))
    return shifted.reshape(pose.shape)


def _axes(convention: PoseConvention) -> Array:
    return _AXES.get(convention.partition("-")[0], np.eye(4))


def _rigid(numbers: Array, subject: str) -> Array:
    if not np.isfinite(numbers).all():
        raise Unusable(f"{subject} was lost: it holds inf or NaN.")
    if not numbers[:12].any():
        raise Unusable(f"{subject} was lost: it is all zero.")
    if np.abs(numbers).max() > MAX_DISTANCE_M:
        raise Unusable(f"{subject} is over the limit of {MAX_DISTANCE_M:,.0f} from the origin.")
    pose = np.eye(4)
    if len(numbers) == 7:
        length = np.linalg.norm(numbers[3:])
        if abs(length - 1) > _TOLERANCE:
            raise Unusable(f"{subject} has no unit quaternion as its qx qy qz qw.")
        pose[:3, :3], pose[:3, 3] = _rotation(numbers[3:] / length), numbers[:3]
        return pose
    pose.flat[: len(numbers)] = numbers
    if not pose[:3, 3].any() and np.abs(pose[3, :3]).max() > 1e-6:
        pose = pose.T.copy()  # Written column by column.
    rotation = pose[:3, :3]
    error = max(np.abs(rotation @ rotation.T - np.eye(3)).max(), np.abs(pose[3] - _LAST_ROW).max())
    if error > _TOLERANCE or np.linalg.det(rotation) < 0:
        raise Unusable(f"{subject} is not a rotation and a translation: it scales or mirrors.")
    pose[3] = _LAST_ROW
    return pose


def _rotation(quaternion_xyzw: Array) -> Array:
    x, y, z, w = quaternion_xyzw
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    rotation: Array = np.eye(3) + 2 * w * cross + 2 * cross @ cross
    return rotation
