"""Exports of what the window shows, off the GUI thread."""

from dataclasses import replace
from pathlib import Path

from sam3d.common.swatches import paint
from sam3d.export import EXPORTS, ExportJob
from sam3d.naming.vocabulary import DEFAULT
from sam3d.progress import Progress
from sam3d_viewer.state.background.subprocess_jobs import run_in_subprocess
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.state.snapshot import Snapshot


def export(kind: str, path: Path, snapshot: Snapshot, progress: Progress) -> None:
    """Write one of `EXPORTS` in the view's colours, hidden instances included."""
    progress("Exporting", 0, 0)
    workspace, result = snapshot.workspace, snapshot.result
    workspace.protect(path)
    # The names on show may lag behind the result, so any that are missing are computed now.
    name_list, namer = snapshot.display.name_list, snapshot.naming.namer
    suggested = namer.suggest(result, name_list, progress) if namer and name_list else {}
    job = ExportJob(
        workspace.scan,
        result,
        paint(replace(snapshot, selection=Selection()).table, result.labels),
        snapshot.site,
        snapshot.explained.palette,
        tuple(workspace.label_files),
        suggested,
        name_list or (DEFAULT,),
        run_in_subprocess,
    )
    EXPORTS[kind].write(path, job, progress)
