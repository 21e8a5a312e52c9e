"""Users' scans, in every layout, read into one `Scan`."""

from typing import TYPE_CHECKING

from sam3d.common.memo import lazy_names

if TYPE_CHECKING:
    from sam3d.scans.errors import UnknownLayout
    from sam3d.scans.layouts import is_scan
    from sam3d.scans.layouts.generic import find_parts
    from sam3d.scans.model import Frame, Scan
    from sam3d.scans.opening import open_scan, with_masks
    from sam3d.scans.options import ScanOptions

__all__ = [
    "Frame",
    "Scan",
    "ScanOptions",
    "UnknownLayout",
    "find_parts",
    "is_scan",
    "open_scan",
    "with_masks",
]

# Names load on first use, so that a command line can list the options without the readers.
_HOMES = {
    "Frame": "model",
    "Scan": "model",
    "ScanOptions": "options",
    "UnknownLayout": "errors",
    "find_parts": "layouts.generic",
    "is_scan": "layouts",
    "open_scan": "opening",
    "with_masks": "opening",
}
if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, _HOMES)
