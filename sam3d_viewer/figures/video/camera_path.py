"""A smooth flight through several views."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from sam3d.common.arrays import Array
from sam3d_viewer.figures.panel_camera import Crop, PanelCamera
from sam3d_viewer.viewport.camera import as_vector
from sam3d_viewer.viewport.framing import room_axes

_ANGLES = "ZYX"
"""Yaw, roll, pitch. In this order only a camera on its side is ambiguous, and not a top view."""
_LEAST_LEG = 0.3


def eased(time: float) -> float:
    """From 0 to 1 as `time` does, with a gentle start and stop."""
    time = min(max(time, 0), 1)
    return time * time * (3 - 2 * time)


class CameraPath:
    """The view at each time from 0 to 1. It passes through each of `views`, which have one shape.

    The pivot, the distance and the angles are interpolated, so the camera swings round a room and
    not through it. No value overshoots.
    """

    def __init__(self, views: Sequence[PanelCamera]) -> None:
        self._views = views
        self._axes = np.array(room_axes(np.empty((0, 3)), views[0].style.up, 1))
        keys = np.array([self._key(view) for view in views])
        keys[:, :3] = np.unwrap(keys[:, :3], axis=0)
        steps = np.diff(keys, axis=0)
        moves = np.linalg.norm(steps[:, 3:6], axis=1) / np.exp(keys[1:, 6])
        legs = _LEAST_LEG + np.linalg.norm(steps[:, :3], axis=1) + moves + np.abs(steps[:, 6])
        self.times = np.append(0, np.cumsum(legs) / legs.sum())
        """When each view is reached, before easing."""
        self._curve = PchipInterpolator(self.times, keys) if len(views) > 1 else None

    def __call__(self, time: float) -> PanelCamera:
        last = self._views[-1]
        if self._curve is None or time >= 1:
            return last
        key = self._curve(eased(time))
        _, down, forward = Rotation.from_euler(_ANGLES, key[:3]).as_matrix().T @ self._axes
        pivot, (log_distance, fov_deg, x, y, height) = key[3:6], key[6:].tolist()
        eye = as_vector(pivot - forward * math.exp(log_distance))
        camera = replace(
            last.camera, eye=eye, pivot=as_vector(pivot), up=as_vector(-down), fov_deg=fov_deg
        )
        return replace(last, camera=camera, crop=Crop(x, y, height * last.crop.aspect, height))

    def _key(self, view: PanelCamera) -> Array:
        camera, crop = view.camera, view.crop
        angles = Rotation.from_matrix(self._axes @ camera.rotation.T).as_euler(_ANGLES)
        lens = math.log(camera.distance_m), camera.fov_deg, crop.x, crop.y, crop.height
        return np.array([*angles, *camera.pivot, *lens])
