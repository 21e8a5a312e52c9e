"""What the user can do about a scan's masks: choose a preset, stop early, and go on."""

from dataclasses import replace

from sam3d.presets import PRESETS, preset_of
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.preview import Preview


def current_preset(document: Document) -> str:
    """Its name. Empty if a folder holds the masks, or the options are no preset's."""
    workspace = document.scan.workspace
    if not workspace or not workspace.pipeline.source.running_model:
        return ""
    held = preset_of(workspace.scan.options)
    return held.name if held else ""


def choose_preset(document: Document, name: str) -> None:
    """Open the scan again with a preset's values. Masks are not computed until that is asked."""
    if workspace := document.scan.workspace:
        scan, inputs = workspace.scan, document.inputs.current
        options, params = PRESETS[name].under({"masks": None}, {})
        inputs = replace(inputs, params=inputs.params.changed(**params))
        document.open(OpenRequest(scan.path, scan.options.changed(**options), inputs))


def can_compute(document: Document) -> bool:
    """Whether masks are missing, or a frame budget leaves frames out, and none are under way."""
    workspace = document.scan.workspace
    if not workspace or document.results.is_masking or document.scan.is_opening:
        return False
    return isinstance(document.results.shown, Preview) or workspace.frames_left_out > 0


def compute(document: Document) -> None:
    """Compute the missing masks. If there are none, lift the frame budget first."""
    workspace, results = document.scan.workspace, document.results
    if not workspace or not can_compute(document):
        return
    if isinstance(results.shown, Preview):
        results.compute_masks()
    else:
        options = workspace.scan.options.changed(frame_budget=workspace.full_budget)
        request = OpenRequest(workspace.scan.path, options, document.inputs.current)
        document.open(request, results.compute_masks)


def can_keep(document: Document) -> bool:
    """Whether masks are under way, or some are there while others are missing."""
    shown = document.results.shown
    return document.results.is_masking or (isinstance(shown, Preview) and shown.ready_budget > 0)
