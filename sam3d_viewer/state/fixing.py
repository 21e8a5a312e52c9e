"""Carrying out the next step that a cause offers. Each is one step of the undo stack."""

from dataclasses import replace

from sam3d.explain import pin_points
from sam3d.explain.causes import fixes
from sam3d.merging.tree import Site
from sam3d.pins import Pin
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot


def apply_fix(
    document: Document, snapshot: Snapshot, fix: fixes.Fix, a: int, b: int, site: Site | None
) -> None:
    """`a` and `b` are the snapshot's points that the cause is about."""
    inputs, pipeline = document.inputs, snapshot.workspace.pipeline
    match fix:
        case fixes.PinPoints(kind):
            inputs.make_pin(lambda: pin_points(pipeline, snapshot.explainer, kind, a, b, site))
        case fixes.IgnoreMask(mask):
            inputs.make_pin(lambda: Pin.on("ignore-mask", snapshot.result.masks, mask))
        case fixes.RemovePin(pin):
            inputs.remove_pin(pin)
        case fixes.SetParams(_, values):
            inputs.set_params(**values)
        case fixes.EditPoints("merge"):
            document.editing.merge(snapshot.result.labels[[a, b]].tolist())
        case fixes.EditPoints("split"):
            document.editing.split(a, b)
        case fixes.RemoveEdit(index):
            edits = snapshot.result.edits
            inputs.edit(replace(inputs.current, edits=edits[:index] + edits[index + 1 :]))
