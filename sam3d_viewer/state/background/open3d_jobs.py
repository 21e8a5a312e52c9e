"""Work that needs Open3D, sent to a child process unless its result is on disk."""

import threading
from pathlib import Path

from sam3d.demo import demo_is_ready, demo_scan
from sam3d.progress import Progress
from sam3d.scans import Scan, ScanOptions
from sam3d.scans.model import Surface
from sam3d.scans.rendered.store import has_views, list_views
from sam3d.scans.surface import bare_surface
from sam3d.surface.fusion import cached_surface
from sam3d.surface.scene import load_surface
from sam3d_viewer.state.background.subprocess_jobs import run_in_subprocess

_loading_surface = threading.Lock()
"""A second worker that needs the same mesh waits, and then finds it in the cache."""


def load_demo(progress: Progress) -> tuple[Path, Path]:
    """`demo_scan`, in a child process if the room has yet to be generated."""
    return demo_scan() if demo_is_ready() else run_in_subprocess(demo_scan, progress=progress)


def render_views_in_subprocess(path: Path, options: ScanOptions, progress: Progress) -> None:
    """Put the views of a bare mesh or cloud in the cache. Nothing for any other scan."""
    if (surface := bare_surface(path)) and not has_views(surface, options):
        run_in_subprocess(list_views, surface, options, progress=progress)


def load_surface_in_subprocess(
    scan: Scan, resolution_m: float, max_depth_m: float | None, progress: Progress
) -> Surface:
    """`load_surface`. A PLY mesh, or a fused one in the cache, needs no child process."""
    if scan.mesh and scan.mesh.suffix.lower() == ".ply":
        return load_surface(scan, resolution_m, max_depth_m, progress)
    is_fused = not (scan.mesh or scan.segments or scan.truth)
    while not _loading_surface.acquire(timeout=0.05):
        progress("Fusing a mesh" if is_fused else "Reading the mesh", 0, 0)
    try:
        if is_fused and (kept := cached_surface(scan.scene_frames, resolution_m, max_depth_m)):
            return kept
        return run_in_subprocess(load_surface, scan, resolution_m, max_depth_m, progress=progress)
    finally:
        _loading_surface.release()
