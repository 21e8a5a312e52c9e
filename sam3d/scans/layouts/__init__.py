"""One reader a layout. Each gives a `Listing`, or None for a folder that is not its kind."""

from pathlib import Path

from sam3d.scans.faults import UnknownLayout
from sam3d.scans.layouts import parts
from sam3d.scans.listing import Listing
from sam3d.scans.names import Folder
from sam3d.scans.options import ScanOptions


def list_scan(path: Path, options: ScanOptions) -> Listing:
    listing = parts.read(Folder(path), options)
    if listing is None:
        raise UnknownLayout(f"{path} is not a scan in a known layout.")
    return listing
