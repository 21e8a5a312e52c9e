import csv
import threading

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from sam3d import Params, Pin, Pipeline
from sam3d.scoring.scorer import Scorer
from tests.viewer.driving import LEFT, click, settle, show_panel, wait_until


def type_axes(panel, across, up, names=("delta", "voxel_size")):
    editors = panel.axes.across, panel.axes.up
    for editor, name, text in zip(editors, names, (across, up), strict=True):
        editor.choose(name)
        editor.values.clear()
        QTest.keyClicks(editor.values, text)


def centre(panel, place):
    return panel.chart.heat_map.area(place).center().toPoint()


@pytest.fixture
def panel(window):
    return show_panel(window, "Sweep")


def test_every_cell_equals_a_fresh_run_and_can_be_applied_and_saved(
    window, panel, tmp_path, monkeypatch
):
    document, heat_map = window.document, panel.chart.heat_map
    type_axes(panel, "0.9, 0.3", "0.06:0.1:0.04")
    click(window, panel.run)
    scores = panel.sweeper.sweep.scores
    assert len(scores) == 4
    for params, found in scores.items():
        assert found == Scorer(Pipeline(document.scan.workspace.scan)).score(params)
    wanted = Params(delta=0.9, voxel_size=0.06)
    assert heat_map.texts[0, 1] == f"{scores[wanted].ap.ap:.1f}"
    assert panel.chart.curves.lines[0].yData[1] == scores[wanted].ap.ap
    assert (
        panel.chart.second_curves.lines[0].yData[1] == scores[wanted].fragmentation.boundary_share
    )
    assert f"{max(s.ap.ap for s in scores.values()):.1f}" in panel.note.text()

    assert panel.grab().size() == panel.size()
    assert heat_map.current is None
    click(window, heat_map, centre(panel, (0, 1)))
    assert (document.snapshot.result.params, heat_map.current) == (wanted, (0, 1))
    QTest.keyClick(heat_map, Qt.Key.Key_Up)
    click(window, heat_map, centre(panel, (1, 0)))
    assert document.inputs.params == Params(delta=0.3, voxel_size=0.1)
    document.inputs.undo()
    assert document.inputs.params == Params(delta=0.9, voxel_size=0.1)

    inside = document.scan.workspace.scan.path / "sweep.csv"
    for path in (tmp_path / "cells", tmp_path / "plot.png", inside):
        answer = str(path), "Table (*.csv)"
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, answer=answer: answer)
        click(window, panel.save)
    rows = csv.DictReader((tmp_path / "cells.csv").read_text().splitlines())
    assert [float(row["ap"]) for row in rows] == [s.ap.ap for s in scores.values()]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert not inside.exists()


def test_thumbnails_follow_the_camera_and_changes_make_the_sweep_stale(window, panel):
    document, heat_map, canvas = window.document, panel.chart.heat_map, window.view.canvas
    window.resizeDocks([panel.parent()], [260], Qt.Orientation.Vertical)
    type_axes(panel, "0.5, 50", "")
    QTest.keyClick(panel.axes.across.values, Qt.Key.Key_Return)
    settle(window)
    before = dict(heat_map.pictures)
    assert before[0, 0] != before[0, 1]
    QTest.mousePress(canvas, LEFT, pos=QPoint(100, 100))
    QTest.mouseMove(canvas, QPoint(220, 100))
    QTest.mouseRelease(canvas, LEFT, pos=QPoint(220, 100))
    settle(window)
    assert all(heat_map.pictures[place] != picture for place, picture in before.items())
    QTest.mouseMove(heat_map, centre(panel, (0, 1)))
    wait_until(panel.chart.card.isVisible, 10)
    assert panel.chart.card_title.text() == "δ 50"

    pin = Pin.on("ignore-mask", document.snapshot.result.masks, 0)
    for change in (
        lambda: document.inputs.set_params(min_size=99),
        lambda: document.inputs.add_pin(pin),
    ):
        change()
        settle(window)
        assert panel.warning.isVisible()
        assert heat_map.current is None
        document.inputs.undo()
        settle(window)
        assert not panel.warning.isVisible()
        assert heat_map.current == (0, 0)
    document.reopen(frames="0:6:1")
    settle(window)
    assert panel.sweeper.sweep is None
    assert panel.hint.isVisible()


def test_the_stage_and_the_criterion_are_axes_and_small_cells_hold_only_scores(window, panel):
    document, heat_map = window.document, panel.chart.heat_map
    type_axes(panel, "0.3, 0.6", "", ("refine_threshold", None))
    assert not panel.run.isEnabled()
    assert panel.warning.text().startswith("Refine threshold has no effect")
    type_axes(panel, "none, ensemble", "paper, iou, covisible", ("stage", "criterion"))
    click(window, panel.run)
    assert (len(heat_map.texts), heat_map.pictures, heat_map.current) == (6, {}, (0, 0))
    click(window, heat_map, centre(panel, (1, 1)))
    wanted = Params(ensemble=True, criterion="iou")
    assert document.snapshot.result.params == wanted
    assert heat_map.texts[1, 1] == f"{document.scan.workspace.scorer.score(wanted).ap.ap:.1f}"
    assert not panel.warning.isVisible()


def test_cancelling_keeps_the_cells_so_far_and_bad_lists_start_nothing(window, panel, monkeypatch):
    for deltas, complaint in [
        ("", "Give some values"),
        ("a", "'a'"),
        ("-1", "delta"),
        ("0:0.9:0.001", "600"),
    ]:
        type_axes(panel, deltas, "")
        click(window, panel.run)
        assert complaint in panel.warning.text()
        assert panel.sweeper.sweep is None

    gate, score = threading.Event(), Scorer.score

    def held(self, params, *rest):
        if params.delta == 0.3:
            gate.wait(60)
        return score(self, params, *rest)

    monkeypatch.setattr(Scorer, "score", held)
    type_axes(panel, "0.1:0.4:0.1", "")
    QTest.mouseClick(panel.run, LEFT)
    wait_until(lambda: len(panel.chart.heat_map.texts) == 2)
    assert (panel.run.text(), panel.progress_bar.value(), panel.progress_bar.maximum()) == (
        "Cancel",
        2,
        4,
    )
    QTest.mouseClick(panel.run, LEFT)
    gate.set()
    settle(window)
    assert panel.run.text() == "Sweep"
    assert [params.delta for params in panel.sweeper.sweep.scores] == [0.1, 0.2]
