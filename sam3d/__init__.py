"""SAM3D: instances in 3D from Segment Anything's masks of posed RGB-D frames."""

from typing import TYPE_CHECKING

from sam3d.common.memo import lazy_names

if TYPE_CHECKING:
    from sam3d.editor import Editor
    from sam3d.errors import Cancelled, Sam3dError
    from sam3d.params import Params
    from sam3d.pins import Anchor, Pin
    from sam3d.pipeline import Pipeline
    from sam3d.presets import preset
    from sam3d.result import Result
    from sam3d.scans import open_scan
    from sam3d.scans.options import ScanOptions

__all__ = [
    "Anchor",
    "Cancelled",
    "Editor",
    "Params",
    "Pin",
    "Pipeline",
    "Result",
    "Sam3dError",
    "ScanOptions",
    "open_scan",
    "preset",
]

# Names load on first use, so that a process which needs one small module does not pay for numba.
_HOMES = {
    "Anchor": "pins",
    "Cancelled": "errors",
    "Editor": "editor",
    "Params": "params",
    "Pin": "pins",
    "Pipeline": "pipeline",
    "Result": "result",
    "Sam3dError": "errors",
    "ScanOptions": "scans.options",
    "open_scan": "scans",
    "preset": "presets",
}
if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, _HOMES)
