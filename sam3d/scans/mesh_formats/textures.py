"""A mesh's texture images, and looking colours up in them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array, Colors, Indices
from sam3d.common.parallel import kernel
from sam3d.scans.images.files import ImageFile

PLAIN_GREY = 215
"""The colour of what has none."""


@dataclass(frozen=True, eq=False)
class Texture:
    """The images on a mesh's faces. A material of one colour is an image of one pixel."""

    images: tuple[Colors, ...]
    """Each HW3."""
    face_images: Indices
    """For each face, its image or -1."""
    corner_uv: Array
    """F×3×2 float32: where each face's corners lie in its image, from the bottom left corner."""

    def paint(self, colors: Array, faces: Indices, weights: Array) -> None:
        """Overwrite `colors` (…×3) at the points with these `faces` (…) and corner `weights`."""
        faces, colors, weights = faces.ravel(), colors.reshape(-1, 3), weights.reshape(-1, 3)
        shown = np.where(faces >= 0, self.face_images[faces], -1)
        order = np.argsort(shown, kind="stable")
        starts = np.searchsorted(shown[order], np.arange(len(self.images) + 1))
        for index in np.flatnonzero(np.diff(starts)):
            places = order[starts[index] : starts[index + 1]]
            _look_up(self.images[index], self.corner_uv, faces, weights, places, colors)

    def vertex_colors(self, faces: Indices, colors: Colors | None, count: int) -> Colors:
        """The colour at one corner on each of `count` vertices, or else `colors`."""
        painted = np.full((count, 3), PLAIN_GREY if colors is None else colors, np.float32)
        face_of, weights = np.full(count, -1, np.int32), np.zeros((count, 3), np.float32)
        textured = np.flatnonzero(self.face_images >= 0)
        for corner in range(3):
            face_of[faces[textured, corner]] = textured
            # Just inside the face, since an image repeats beyond its edge.
            weights[faces[textured, corner]] = np.eye(3)[corner] * 0.97 + 0.01
        self.paint(painted, face_of, weights)
        result: Colors = painted.round().astype(np.uint8)
        return result


def named_file(path: Path, name: str) -> Path:
    """The file that the one at `path` names. Exporters write paths of their own machine, too."""
    written = path.parent / name.strip('"').replace("\\", "/")
    return next(filter(os.path.isfile, (written, path.parent / written.name)), written)


def read_texture(path: Path) -> Colors:
    """HW3."""
    return ImageFile(path).colors()


@kernel
def _look_up(
    image: Colors, corner_uv: Array, faces: Indices, weights: Array, places: Array, colors: Array
) -> None:
    """Bilinear. The image repeats."""
    height, width = image.shape[:2]
    for i in places:
        u = v = 0.0
        for corner in range(3):
            u += weights[i, corner] * corner_uv[faces[i], corner, 0]
            v += weights[i, corner] * corner_uv[faces[i], corner, 1]
        if not np.isfinite(u + v):
            continue
        x, y = max(u % 1 * width - 0.5, 0), max((1 - v % 1) * height - 0.5, 0)
        left, top = int(x), int(y)
        right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
        x, y = x - left, y - top
        for c in range(3):
            upper = image[top, left, c] * (1 - x) + image[top, right, c] * x
            lower = image[bottom, left, c] * (1 - x) + image[bottom, right, c] * x
            colors[i, c] = upper * (1 - y) + lower * y
