"""What Open3D is asked: which point or face is nearest at each pixel.

A back end answers with a flat picture of indices. Depth, shading and colour all follow from it,
so every back end gives the same look.
"""

from collections.abc import Callable
from typing import Protocol

from sam3d.common.arrays import Array, Indices
from sam3d_viewer.viewport.rendering.pixel_camera import PixelCamera
from sam3d_viewer.viewport.rendering.prepared_geometry import VisibleFaces

MOST_INDICES = 2**24 - 2
"""In one call: an index must fit a 24-bit colour."""


class Backend(Protocol):
    @property
    def worn(self) -> bool:
        """Whether its process should be replaced soon."""

    def nearest_points(self, pixels: Array, width: int, height: int) -> Indices:
        """The rows of `pixels` (float32 column, row, depth from 1 to 2) that no other hides."""

    def nearest_faces(
        self,
        surface: VisibleFaces,
        to_camera: Array,
        view: PixelCamera,
        hide_backfaces: bool,
        check: Callable[[], None],
    ) -> Indices:
        """H×W rows of `surface.faces`, -1 for none. `check` may raise to stop the work."""


def open_backend(name: str) -> Backend:
    """The CPU's needs no driver. The GPU's aborts without Vulkan, and keeps to one thread."""
    if name == "gpu":
        from sam3d_viewer.viewport.rendering.gpu_backend import the_gpu_backend

        return the_gpu_backend()
    from sam3d_viewer.viewport.rendering.cpu_backend import CpuBackend

    return CpuBackend()
