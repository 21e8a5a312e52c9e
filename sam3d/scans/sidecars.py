"""The mesh, segments and ground truth that lie beside a scan's frames."""

import glob
from pathlib import Path

from sam3d.scans.names import Folder

_SCANNET_MESH = "_vh_clean_2"


def find_mesh(path: Path) -> Path | None:
    """Only a file whose name ties it to this scan, so that a stray cloud is never taken."""
    folder = Folder(path if path.is_dir() else path.parent)
    scene = _pattern(path.name if path.is_dir() else path.stem)
    own = folder.file(f"{scene}{_SCANNET_MESH}.ply", f"{scene}_mesh.ply", f"{scene}.ply")
    if own or not path.is_dir():
        return own
    others = folder.files(f"*{_SCANNET_MESH}.ply", "mesh.ply")
    return others[0] if len(others) == 1 else None


def find_segments(mesh: Path) -> Path | None:
    stem = _pattern(mesh.stem)
    return Folder(mesh.parent).file(f"{stem}.0.010000.segs.json", f"{stem}.segs.json")


def find_truth(mesh: Path) -> Path | None:
    """A truth that is exact to the vertex comes before one that was painted on segments."""
    scene = _pattern(mesh.stem).removesuffix(_SCANNET_MESH)
    return Folder(mesh.parent).file(f"{scene}.exact.aggregation.json", f"{scene}.aggregation.json")


def _pattern(name: str) -> str:
    return glob.escape(name.lower())
