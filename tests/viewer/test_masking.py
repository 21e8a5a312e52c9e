"""Presets in the window, previews while masks arrive, and stopping early."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtWidgets import QApplication

from sam3d import Params, Pipeline, ScanOptions, open_scan, presets
from sam3d.batch import estimates
from sam3d.masks.source import COMPUTING
from sam3d.project import read_project
from sam3d_viewer.state.models import results
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.preview import Preview
from sam3d_viewer.window import demo_picture
from tests.cli.support import sam_log  # noqa: F401
from tests.viewer.driving import click, settle, wait_until


@pytest.fixture
def gate(monkeypatch, sam_log):  # noqa: F811
    """The stand-in for SAM runs in a thread, and waits after 3 frames until this is set."""
    opened = threading.Event()

    def run(function, frames, progress):
        def held(task, done, total):
            progress(task, done, total)
            while (task, done) == (COMPUTING, 3) and not opened.wait(0.01):
                progress(task, done, total)

        return function(frames, held)

    monkeypatch.setattr(results, "run_in_subprocess", run)
    monkeypatch.setattr(estimates, "SLOW_SECONDS", 0)
    return opened


def test_stop_keeps_a_result_that_a_project_repeats(empty_window, room, gate, tmp_path):
    window, document = empty_window, empty_window.document
    controls = window.panels["Scan"].masks
    window.files.open(OpenRequest(room, typed_params={"sam_nms": 0.6}))
    settle(window)
    assert controls.presets["fast"].isChecked()
    assert (document.inputs.params.refine, document.inputs.params.sam_nms) == (True, 0.6)
    assert "11 frames" in controls.costs["paper"].text()

    controls.compute.click()
    wait_until(
        lambda: len(document.results.shown.missing) < 11 and document.results._ready_budget == 3
    )
    assert document.results.is_masking
    assert document.results.shown.labels.max() >= 0
    camera = window.view.canvas.camera
    click(window, controls.keep)
    result = document.snapshot.result
    assert (len(result.masks.frames), bool(result.stage)) == (3, True)
    assert window.view.canvas.camera == camera
    assert controls.estimate.text().startswith("8 frames left out")

    document.editing.merge(np.unique(result.labels)[-2:].tolist())
    settle(window)
    edited = document.snapshot.result.labels
    assert (edited != result.labels).any()

    window.project.save_to(tmp_path / "p.sam3d.json")
    saved = read_project(tmp_path / "p.sam3d.json")
    again = Pipeline(open_scan(saved.scan, saved.options)).run(saved.params, edits=saved.edits)
    np.testing.assert_array_equal(again.labels, edited)

    gate.set()
    click(window, controls.compute)
    assert len(document.snapshot.result.masks.frames) == 11
    assert len(document.inputs.current.edits) == 1
    assert not controls.compute.isVisible()

    click(window, controls.presets["paper"])
    assert isinstance(document.results.shown, Preview)
    assert document.inputs.params == Params(sam_nms=0.6)
    assert window.failures == []


@pytest.mark.parametrize(
    "chosen", [{"typed_options": {"preset": "paper"}}, {"options": ScanOptions(model="vit_b")}]
)
def test_fast_is_not_preselected_over_a_choice(document, room, gate, chosen):
    document.open(replace(OpenRequest(room, may_preselect=True), **chosen))
    wait_until(lambda: document.workers.is_idle)
    assert presets.preset_of(document.scan.workspace.scan.options) is presets.PAPER
    assert isinstance(document.results.shown, Preview)


def test_the_demos_picture_gives_way_to_the_live_view(empty_window, room, monkeypatch):
    monkeypatch.setattr(demo_picture, "demo_is_ready", lambda: False)
    document, canvas = empty_window.document, empty_window.view.canvas
    empty = canvas.grab().toImage()
    document.open(OpenRequest(room, ScanOptions(masks=room / "true_masks")))
    demo_picture.DemoPicture(document, canvas)
    middle = canvas.rect().center() - QPoint(0, canvas.height() // 8)
    assert canvas.grab().toImage().pixel(middle) != empty.pixel(middle)
    settle(empty_window)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not canvas.findChildren(demo_picture.DemoPicture)
