"""The results that a figure shows: its own scene's under other parameters, and other scenes'."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sam3d.batch.preflight import Tell, compute_masks, require_sound_scan
from sam3d.demo import demo_scan
from sam3d.errors import Sam3dError
from sam3d.explain import Explainer
from sam3d.naming.model import Siglip
from sam3d.naming.namer import Namer
from sam3d.params import Params
from sam3d.progress import Progress
from sam3d.scans.images.image_cache import keeping_images
from sam3d_viewer.state.naming import Naming
from sam3d_viewer.state.project.saved import SavedProject
from sam3d_viewer.state.selection import Display, Selection
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.state.workspace import ExplainedResult, Workspace


@keeping_images()
def load(
    saved: SavedProject, progress: Progress, in_window: bool = False, tell: Tell | None = None
) -> Snapshot:
    """Run a project, if its scan passes the check. In the window, this never starts SAM.

    `tell` hears the check's notes and warnings.
    """
    if saved.needs_demo:
        saved = saved.on_demo(*demo_scan(progress))
    project = saved.project
    if saved.path:
        project.require_inputs(saved.path)
    workspace = Workspace(project.scan, project.options, progress, in_subprocess=in_window)
    tell = tell or (lambda _: None)
    require_sound_scan(workspace.pipeline, project.params, progress, tell)
    display = saved.view.display or Display(style=replace(Display().style, up=workspace.up))
    if not in_window:
        compute_masks(workspace.pipeline, project.params, progress, tell)
    explained = workspace.compute(
        project.params, project.pins, display.swatches, progress, project.edits
    )
    if not isinstance(explained, ExplainedResult):
        raise Sam3dError(f"{project.scan} has no masks yet. Open it and compute them first.")
    return Snapshot(workspace, explained, Selection(), display)


def load_other(
    path: Path,
    params: Params,
    progress: Progress,
    in_window: bool = False,
    tell: Tell | None = None,
) -> Snapshot:
    """The scene of another row: a project with its own parameters, or a scan with `params`."""
    saved = SavedProject.read(path)
    own = saved.project.params.confirmed_by(params) if saved.path else params
    saved = replace(saved, project=replace(saved.project, params=own))
    return load(saved, progress, in_window, tell and (lambda text: tell(f"{path.name}: {text}")))


def with_suggested_names(
    snapshot: Snapshot, name_list: Sequence[str], progress: Progress, tell: Tell
) -> Snapshot:
    """`snapshot` with model-labelled names from that list."""
    scan = snapshot.workspace.scan
    namer = Namer(scan, Siglip(scan.options.device, tell=tell))
    return replace(snapshot, naming=Naming.of(namer, snapshot.result, name_list, "", progress))


def for_print(snapshot: Snapshot, colorblind: bool) -> Snapshot:
    """`snapshot` in the figure's colours, without the selection and other passing view state."""
    swatches, workspace = "colorblind" if colorblind else "default", snapshot.workspace
    explained = replace(snapshot.explained, palette=workspace.palette(snapshot.result, swatches))
    display = snapshot.display.changed(color_mode="instance", isolate=False, whole_level=False)
    return replace(
        snapshot, explained=explained, selection=Selection(), display=display, comparison=None
    )


def varied(snapshot: Snapshot, progress: Progress, **values: Any) -> Snapshot:
    """The same scene, pins and edits under other parameters."""
    result = snapshot.result
    params = result.params.changed(**values)
    if params == result.params:
        return snapshot
    pins = result.given_pins
    result = snapshot.workspace.pipeline.run(params, pins, progress, result.edits)
    explained = replace(snapshot.explained, result=result, explainer=Explainer(result))
    return replace(snapshot, explained=explained)
