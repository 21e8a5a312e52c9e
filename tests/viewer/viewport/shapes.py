"""Small scenes whose pictures can be worked out by hand."""

import numpy as np

from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Geometry, Layer

RED, GREEN, BLUE = (220, 0, 0), (0, 220, 0), (0, 0, 220)

# From 5 m above the origin, x to the right and y up. At z = 0 the picture is 4 m high.
ABOVE = Camera((0, 0, 5), (0, 0, 0), (0, 1, 0), np.degrees(2 * np.arctan(2 / 5)))


def sheet(color=RED, z=0.0, half=1.0, side=21, facing=1, mesh=True, offset=(0, 0, 0), **fields):
    """A level square that faces up or down. Point `row * side + column` lies at (column, row)."""
    rows, columns = np.indices((side, side)).reshape(2, -1)
    step = 2 * half / (side - 1)
    points = np.c_[columns * step - half, rows * step - half, np.full(side**2, z)] + offset
    corner = (rows * side + columns)[(rows < side - 1) & (columns < side - 1)]
    faces = np.add.outer(corner, [0, 1, side, 1, side + 1, side]).reshape(-1, 3).astype(np.int32)
    normals = np.tile(np.float32([0, 0, facing]), (side**2, 1))
    geometry = Geometry(points, step, normals, faces if mesh else None)
    return Layer(geometry, np.tile(np.uint8(color), (side**2, 1)), **fields)


def is_tinted(pixels, color):
    """Where pixels are a shade of a pure red, green or blue."""
    pixels, channel = np.asarray(pixels)[..., :3].astype(int), np.argmax(color)
    return (pixels[..., channel] > 60) & (pixels.sum(axis=-1) == pixels[..., channel])
