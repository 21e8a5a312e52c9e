"""Which way is up in a scan's world."""

import numpy as np

from sam3d.common.arrays import Array
from sam3d.scans.model import Scan

_GRAVITY_AXES = {
    **dict.fromkeys(("stray-scanner", "3d-scanner-app", "record3d", "polycam"), 1),
    **dict.fromkeys(("arkitscenes", "3rscan"), 2),
}
"""Layouts whose world has a known axis up, however the phone or tablet was held."""


def estimate_up(scan: Scan) -> Array:
    """The world's up, as a unit vector: people keep a camera's x axis level, and y downwards."""
    if scan.up:
        return np.array(scan.up)
    if scan.layout in _GRAVITY_AXES and not scan.options.poses:
        known: Array = np.eye(3)[_GRAVITY_AXES[scan.layout]]
        return known
    rotations = np.array([frame.camera_to_world[:3, :3] for frame in scan.scene_frames])
    rights, overhead = rotations[:, :, 0], -rotations[:, :, 1].mean(axis=0)
    spread = rights.T @ rights / len(rights)
    if np.linalg.norm(overhead) < 1e-6:
        overhead = -rotations[0, :, 1]
    # Square to every x axis; where the camera turned too little to say, near the images' up.
    up: Array = np.linalg.solve(spread + 0.005 * np.eye(3), overhead)
    up /= np.linalg.norm(up)
    axis: Array = np.where(np.arange(3) == np.abs(up).argmax(), np.sign(up), 0.0)
    roll_about_axis, roll_about_up = (np.sqrt(np.mean((rights @ v) ** 2)) for v in (axis, up))
    return axis if roll_about_axis <= roll_about_up + 0.1 else up
