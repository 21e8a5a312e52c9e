"""The document's models and their signals, without a window."""

import threading
from collections import Counter

import pytest
from PySide6.QtCore import Signal

from sam3d import Params, ScanOptions
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.selection import DecisionKey, Display, Selection
from sam3d_viewer.state.workspace import Inputs, Workspace
from tests.viewer.driving import finish_work

MODELS = ("scan", "inputs", "selection", "display", "comparison", "results")


@pytest.fixture
def emitted(document):
    """Counts every signal of the models, and `snapshot_changed`."""
    counts = Counter()
    for name in MODELS:
        model = getattr(document, name)
        members = {key: value for kind in type(model).__mro__ for key, value in vars(kind).items()}
        for key in (key for key, value in members.items() if isinstance(value, Signal)):
            getattr(model, key).connect(lambda *_, key=f"{name}.{key}": counts.update([key]))
    document.snapshot_changed.connect(lambda: counts.update(["snapshot_changed"]))
    return counts


def once(*names):
    return dict.fromkeys(names, 1)


def test_a_slider_move_signals_its_inputs_and_then_one_result(document, emitted):
    before = document.snapshot
    document.inputs.set_params(delta=0.8)
    assert emitted == once("inputs.params_changed", "inputs.changed", "inputs.edited")
    assert document.results.is_stale and document.snapshot is before
    emitted.clear()
    finish_work(document)
    assert emitted == once("results.changed", "snapshot_changed")
    assert not document.results.is_stale and document.snapshot.result.params.delta == 0.8


def test_only_the_fields_that_changed_are_signalled(document, emitted):
    document.selection.update(level=2, frame=1)
    emitted.clear()
    document.selection.update(frame=3)  # in the same node of four frames
    assert emitted == once("selection.frame_changed", "selection.changed", "snapshot_changed")
    document.selection.update(frame=4)
    assert emitted["selection.site_changed"] == 1 and document.snapshot.site == (2, 1)
    emitted.clear()
    document.selection.update(frame=4)
    document.display.update(color_mode="instance")
    assert not emitted
    document.display.restyle(point_size=2.0)
    assert emitted == once("display.style_changed", "display.changed", "snapshot_changed")


def test_no_handler_sees_a_new_result_with_a_row_of_the_old_one(document, emitted):
    document.selection.update(stage_row=5, decision=DecisionKey(1, 2, 3))
    rows = []
    document.results.changed.connect(lambda: rows.append(document.snapshot.selection.stage_row))
    emitted.clear()
    document.inputs.set_params(delta=0.8)
    finish_work(document)
    assert (rows, emitted["snapshot_changed"]) == ([None], 1)
    assert document.selection.current.decision == (1, 2, 3)


def test_opening_changes_every_model_before_any_handler_runs(document, emitted, room):
    document.inputs.set_params(delta=0.8)
    document.selection.update(level=1, frame=10)
    finish_work(document)
    seen = []
    document.scan.opened.connect(lambda: seen.append(document.snapshot))
    emitted.clear()
    options = ScanOptions(masks=room / "true_masks", frames=":3")
    document.open(
        OpenRequest(room, options, Inputs(Params(delta=0.3)), Display(swatches="colorblind"))
    )
    finish_work(document)
    assert seen == [document.snapshot]
    assert (seen[0].selection, len(seen[0].result.masks.frames)) == (Selection(), 3)
    assert (emitted["results.changed"], emitted["snapshot_changed"]) == (1, 1)
    assert (document.inputs.params.delta, document.inputs.history.can_undo) == (0.3, False)


def test_a_cancelled_result_is_never_shown_and_its_inputs_go_back(document, emitted, monkeypatch):
    started, go, compute = threading.Event(), threading.Event(), Workspace.compute

    def held(*arguments):
        started.set()
        go.wait(60)
        return compute(*arguments)

    monkeypatch.setattr(Workspace, "compute", held)
    before = document.snapshot
    document.inputs.set_params(delta=0.8)
    started.wait(60)
    document.workers.cancel()
    go.set()
    document.close()
    finish_work(document)
    assert (document.inputs.params.delta, document.results.is_stale) == (0.5, False)
    assert document.snapshot is before
    assert (emitted["inputs.params_changed"], emitted["results.stopped"]) == (2, 1)
