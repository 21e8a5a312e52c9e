"""Results in other programs' formats. Menus and the command line are made from `EXPORTS`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sam3d.export.benchmarks import write_pth, write_scannet
from sam3d.export.clouds import write_node, write_scene
from sam3d.export.decisions import write_decisions
from sam3d.export.frames import write_frames
from sam3d.export.instances import write_instances
from sam3d.export.job import ExportJob
from sam3d.export.mask_matrix import write_open3dis, write_openmask3d
from sam3d.export.training import write_pointcept, write_training_ply
from sam3d.progress import Progress

__all__ = ["EXPORTS", "Export", "ExportJob"]


class Export(NamedTuple):
    """One export format: how it is named in menus, and the function that writes it."""

    title: str
    is_folder: bool
    suffix: str
    """With its dot; empty for a folder."""
    write: Callable[[Path, ExportJob, Progress], None]


EXPORTS = {
    "scene": Export("Scene with instances (PLY)", False, ".ply", write_scene),
    "instances": Export("One PLY per instance, with boxes (CSV)", True, "", write_instances),
    "training": Export(
        "True colours, instances and classes (PLY)", False, ".ply", write_training_ply
    ),
    "pointcept": Export("Pointcept scene", True, "", write_pointcept),
    "openmask3d": Export("Masks for OpenMask3D", True, "", write_openmask3d),
    "open3dis": Export("Masks for Open3DIS", True, "", write_open3dis),
    "scannet": Export("ScanNet benchmark format", True, "", write_scannet),
    "pth": Export("Labels for the SAM3D authors' code (PTH)", False, ".pth", write_pth),
    "node": Export("Node's cloud (PLY)", False, ".ply", write_node),
    "decisions": Export("Decisions (CSV)", False, ".csv", write_decisions),
    "frames": Export("Labels drawn into each frame", True, "", write_frames),
}
