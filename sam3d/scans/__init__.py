"""Users' scans, in every layout, read into one `Scan`."""

from sam3d.scans.faults import UnknownLayout
from sam3d.scans.layouts import is_scan
from sam3d.scans.layouts.parts import find_parts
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
