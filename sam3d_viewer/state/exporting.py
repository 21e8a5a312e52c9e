"""Exports of what the window shows, off the GUI thread."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Colors, Labels
from sam3d.common.swatches import paint
from sam3d.errors import Sam3dError
from sam3d.export import EXPORTS, ExportJob
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.scans import Scan
from sam3d_viewer.state.background.subprocess_jobs import run_in_subprocess
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.state.snapshot import Snapshot

_IN_SUBPROCESS = ("pth", "frames")
"""The exports that load torch or Open3D."""


def export(kind: str, path: Path, snapshot: Snapshot, progress: Progress) -> None:
    """Write one of `EXPORTS` in the view's colours, hidden instances included."""
    progress("Exporting", 0, 0)
    result, scan = snapshot.result, snapshot.workspace.scan
    snapshot.workspace.protect(path)
    label_files, palette = tuple(snapshot.workspace.label_files), snapshot.explained.palette
    job = ExportJob(scan, result, np.empty((0, 3), np.uint8), snapshot.site, palette, label_files)
    colors = paint(replace(snapshot, selection=Selection()).table, job.labels)
    if kind in _IN_SUBPROCESS:
        inputs = scan, result.params, result.given_pins
        run_in_subprocess(
            _run_and_export, kind, path, *inputs, job.labels, colors, label_files, progress=progress
        )
    else:
        EXPORTS[kind].write(path, replace(job, colors=colors), progress)


def _run_and_export(
    kind: str,
    path: Path,
    scan: Scan,
    params: Params,
    pins: tuple[Pin, ...],
    labels: Labels,
    colors: Colors,
    label_files: tuple[Path, ...],
    progress: Progress,
) -> None:
    """A result cannot be sent to another process, but it is quick to make again."""
    result = Pipeline(scan).run(params, pins, progress)
    job = ExportJob(scan, result, colors, other_inputs=label_files)
    if not np.array_equal(job.labels, labels):
        raise Sam3dError(f"{scan.path} or its masks have changed on disk. Open it again.")
    EXPORTS[kind].write(path, job, progress)
