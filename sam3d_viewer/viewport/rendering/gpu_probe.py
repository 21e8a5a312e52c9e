"""Trying the GPU back end against the CPU's, on a scene made for the purpose."""

import time

import numpy as np

from sam3d.common.arrays import Array
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Geometry, Layer, Pane
from sam3d_viewer.viewport.rendering.renderer import render_image
from sam3d_viewer.viewport.style import Style

_LEAST_AGREEMENT = 0.99


def hill_scene(side: int) -> tuple[tuple[Layer, ...], Camera]:
    """A mesh of `side`² vertices in coloured squares, and a view in which hills hide others."""
    rows, columns = np.indices((side, side)).reshape(2, -1)
    x, y = columns * 8 / side, rows * 6 / side
    points = np.c_[x, y, 0.5 * np.sin(2 * x) * np.cos(3 * y)]
    corner = (rows * side + columns)[(rows < side - 1) & (columns < side - 1)]
    faces = (corner[:, None] + [0, 1, side, 1, side + 1, side]).reshape(-1, 3).astype(np.int32)
    labels = (np.floor(x) * 6 + np.floor(y)).astype(np.int32)
    colors = np.random.default_rng(0).integers(60, 250, (48, 3), np.uint8)[labels]
    layer = Layer(Geometry(points, 8 / side, faces=faces), colors, labels)
    return (layer,), Camera().fit(points, (0, 0, 1))


def gpu_is_better() -> bool:
    """Whether the GPU draws the same pictures as the CPU, and at least a tenth faster."""
    layers, camera = hill_scene(300)

    def timed(backend: str, mesh: bool) -> tuple[float, Array]:
        times = []
        for _ in range(3):
            start = time.perf_counter()
            picture = render_image(Pane(layers), camera, Style(mesh=mesh), 1280, 720, 1, backend)
            times.append(time.perf_counter() - start)
        return min(times), picture.astype(np.int16)

    saved_s = 0.0
    for mesh in (False, True):
        (cpu_s, expected), (gpu_s, picture) = timed("cpu", mesh), timed("gpu", mesh)
        if np.mean(np.abs(picture - expected).max(axis=2) <= 12) < _LEAST_AGREEMENT:
            return False
        saved_s += 0.9 * cpu_s - gpu_s
    return saved_s > 0
