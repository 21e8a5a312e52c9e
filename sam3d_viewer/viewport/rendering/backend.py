"""The interface to Open3D.

A back end returns only indices. Depth, shading and colour are computed from them afterwards, so
every back end gives the same look.
"""

from collections.abc import Callable
from typing import Protocol

from sam3d.common.arrays import Array, Indices
from sam3d_viewer.viewport.rendering.pixel_camera import PixelCamera
from sam3d_viewer.viewport.rendering.prepared_geometry import VisibleFaces

MOST_INDICES = 2**24 - 2
"""In one call: an index must fit a 24-bit colour."""


class Backend(Protocol):
    """A visibility test: which point or face is nearest to the camera at each pixel."""

    @property
    def needs_restart(self) -> bool:
        """Whether its process should be replaced soon."""

    def nearest_points(self, pixels: Array, width: int, height: int) -> Indices:
        """The rows of `pixels` that no other row hides.

        `pixels` is N×3 float32: column, row, and depth scaled to lie from 1 to 2.
        """

    def nearest_faces(
        self,
        surface: VisibleFaces,
        to_camera: Array,
        view: PixelCamera,
        hide_backfaces: bool,
        check: Callable[[], None],
    ) -> Indices:
        """H×W indices into `surface.faces`, -1 for none.

        `to_camera` is 3×4. `check` may raise to stop the work.
        """
