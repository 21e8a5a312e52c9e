"""Which settings have an effect on what the window shows."""

from sam3d.common.settings import Context
from sam3d.effects import Usage
from sam3d.scans.options import ScanOptions
from sam3d_viewer.state.document import Document


def window_usage(document: Document) -> Usage:
    scan = document.workspace.scan if document.workspace else None
    context = Context(
        shows_tree=document.selection.level is not None,
        shows_segments=document.display.color_mode == "segment",
    )
    return Usage(scan.options if scan else ScanOptions(), document.params, scan, context)
