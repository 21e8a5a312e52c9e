import threading
from collections import Counter

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from sam3d import Params, Pipeline
from sam3d.blame import Blamer
from sam3d.scoring.scorer import Scorer
from tests.viewer.driving import click, click_row, settle, show_panel
from tests.viewer.inspecting import cells


def test_scores_wait_until_in_sight_and_at_rest_and_then_equal_a_fresh_run(window, monkeypatch):
    calls, score = [], Scorer.score

    def spy(self, params, *rest):
        calls.append((params.delta, threading.current_thread() is threading.main_thread()))
        return score(self, params, *rest)

    monkeypatch.setattr(Scorer, "score", spy)
    window.document.inputs.set_params(delta=0.7)
    settle(window)
    assert calls == []
    panel = show_panel(window, "Score")
    for _ in range(4):
        QTest.keyClick(window.panels["Parameters"].main.sliders["delta"], Qt.Key.Key_PageUp)
    settle(window)
    assert calls == [(0.7, False), (0.9, False)]

    fresh = Scorer(Pipeline(window.document.scan.workspace.scan)).score(Params(delta=0.9))
    labels = window.document.snapshot.result.labels
    shown = {name: figure.text() for name, figure in panel.metrics.items()}
    assert shown["ap50"] == f"{fresh.ap.ap50:.1f}"
    assert shown["scene_view_agreement"] == f"{fresh.scene_view_agreement:.2f}"
    assert shown["boundary_share"] == f"{fresh.fragmentation.boundary_share:.1%}"
    assert shown["labelled_share"] == f"{np.mean(labels >= 0):.0%}"
    assert int(shown["instances"]) == len(set(labels) - {-1}) == panel.bars.opts["height"].sum()
    assert panel.protocol.text() == fresh.protocol


def test_a_true_instance_is_flown_to_and_classes_narrow_the_list(window):
    panel, document = show_panel(window, "Score"), window.document
    result = document.snapshot.result
    truth = result.scene.truth()
    place = int(np.argmax([float(text) for text in cells(panel.table, "Best IoU")]))
    true_id = int(cells(panel.table, "Id")[place])
    document.selection.update(level=1)
    click_row(window, panel.table, place)
    inside, chosen = truth.labels == true_id, result.labels == document.snapshot.label
    iou = (inside & chosen).sum() / (inside | chosen).sum()
    assert cells(panel.table, "Best IoU")[place] == f"{iou:.2f}"
    pivot, points = window.view.canvas.camera.pivot, result.points[inside]
    assert np.linalg.norm(pivot - points.mean(axis=0)) < np.linalg.norm(np.ptp(points, axis=0)) / 2

    normals, canvas = result.scene.graph.normals, window.view.canvas
    means = [normals[truth.labels == int(i)].mean(axis=0) for i in cells(panel.table, "Id")]
    averted = int(np.argmax(means @ canvas.camera.rotation[2]))
    assert means[averted] @ canvas.camera.rotation[2] > 0
    click_row(window, panel.table, averted)
    assert means[averted] @ canvas.camera.rotation[2] < 0

    click(window, panel.errors, QPoint(8, panel.errors.height() // 2))
    assert document.display.current.color_mode == "errors"

    everything, name = cells(panel.table, "Class"), truth.names[true_id]
    for typed, expected in [
        (name, [name] * everything.count(name)),
        ("unicorn", []),
        ("", everything),
    ]:
        panel.classes.clear()
        QTest.keyClicks(panel.classes, typed)
        QTest.keyClick(panel.classes, Qt.Key.Key_Return)
        settle(window)
        assert cells(panel.table, "Class") == expected
        assert (panel.metrics["ap"].text() == "–") == (not expected)


def test_blame_shows_the_true_outline_and_then_opens_the_decision(window):
    document, canvas = window.document, window.view.canvas
    document.inputs.set_params(delta=0)
    panel, result = show_panel(window, "Blame"), document.snapshot.result
    blames = Blamer(Pipeline(document.scan.workspace.scan)).blame(result)
    causes = [blame.cause.words for blame in blames]
    assert cells(panel.table, "Cause") == causes
    assert {bar.name: bar.value for bar in panel.chart.bars} == Counter(causes)

    place, blame = next((n, b) for n, b in enumerate(blames) if b.finding.decision)
    click_row(window, panel.table, place)
    inside = result.scene.truth().labels == blame.instance.id
    true, predicted = (pane.layers[0].visible for pane in canvas.panes)
    assert np.array_equal(true, inside)
    assert predicted[result.labels == blame.instance.best_prediction].all()
    assert panel.text.text() == blame.finding.text
    click(window, panel.chart, QPoint(5, 5))
    assert set(cells(panel.table, "Cause")) == {panel.chart.bars[0].name}

    click(window, panel.open)
    assert document.snapshot.decision == blame.finding.decision
    assert document.selection.current.true_instance is None
    assert not window.panels["Decisions"].visibleRegion().isEmpty()
