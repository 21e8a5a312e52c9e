"""The errors of reading a scan that a caller may want to tell apart."""

from sam3d.errors import Sam3dError

NEEDS = (
    "SAM3D needs posed RGB-D frames: for each view a colour image, a depth image and a camera "
    "pose, with the camera's intrinsics."
)


class UnknownLayout(Sam3dError):
    """The error for a folder whose parts were not all found. `ScanOptions` can name them."""


class Unusable(Sam3dError):
    """The error for a problem with one frame. On opening, the frame is skipped with this reason."""
