import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from sam3d import Params, Pin
from sam3d.compare import flips
from tests.viewer.driving import click, click_row, settle, show_panel, wait_until
from tests.viewer.inspecting import cells, shown_texts


def choose(window, box, text):
    """Through the box's list, with the keys."""
    box.showPopup()
    box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
    QTest.keyClick(box.view(), Qt.Key.Key_Return)
    settle(window)


@pytest.fixture
def panel(window):
    """A is the default result, and B has far more instances."""
    panel = show_panel(window, "Compare")
    click(window, panel.keep)
    for _ in range(12):
        QTest.keyClick(panel.delta.sliders["delta"], Qt.Key.Key_PageUp)
    settle(window)
    return panel


def test_a_stays_while_b_is_tuned_with_matched_colours_and_a_click_in_a_lights_its_own(
    window, panel
):
    document, canvas = window.document, window.view.canvas
    a, b = document.scan.workspace.pipeline.run().labels, document.snapshot.result.labels
    assert [pane.title for pane in canvas.panes] == [
        "A: Kept result · δ 0.5",
        "B: Current result · δ 1.1",
    ]
    left, right = (pane.layers[0] for pane in canvas.panes)
    assert np.array_equal(left.labels, a)
    assert np.array_equal(right.labels, b)
    pairs, sizes = np.unique(np.c_[a, b][(a >= 0) & (b >= 0)], axis=0, return_counts=True)
    largest = (np.c_[a, b] == pairs[sizes.argmax()]).all(axis=1)
    assert np.array_equal(left.colors[largest], right.colors[largest])
    assert shown_texts(panel.metrics)["Instances"] == [str(len(set(ids) - {-1})) for ids in (a, b)]

    hits = []
    canvas.picked.connect(lambda *hit: hits.append(hit))
    area = canvas.pane_area(0)
    for point in left.geometry.points[(a >= 0) & (b >= 0)][::997]:
        x, y, _ = canvas.camera.project(point, area.width(), area.height())
        hits.clear()
        click(window, canvas, QPoint(int(x), int(y)))
        wait_until(lambda: hits)
        settle(window)
        vertex = hits[0][2]
        if vertex >= 0 and (b[a == a[vertex]] != b[vertex]).any() and b[vertex] >= 0:
            break
    assert hits[0][0] == 0
    for before, pane, labels in zip((left, right), canvas.panes, (a, b), strict=True):
        lit = (pane.layers[0].colors == before.colors).all(axis=1)
        assert np.array_equal(lit, labels == labels[vertex])

    document.inputs.set_params(min_size=1_000_000)
    document.display.update(color_mode="errors")
    settle(window)
    assert panel.shares.values["Only in A"].text() == "100%"
    assert not np.array_equal(*(pane.layers[0].colors for pane in canvas.panes))

    choose(window, panel.arrangement, "Difference")
    assert [pane.title for pane in canvas.panes] == ["From A to B"]
    assert "Split off" in dict(window.view.legend.entries)
    click(window, panel.stop)
    assert [pane.title for pane in canvas.panes] == [""]


def test_a_flip_opens_in_the_debugger_and_a_can_be_swapped_and_restored(window, panel):
    document = window.document
    document.inputs.set_params(delta=0.8)
    settle(window)
    click(window, panel.lists.buttons["flips"])
    found = flips(document.scan.workspace.pipeline.run(), document.snapshot.result)
    assert panel.heading.text() == f"{len(found)} flipped"
    click(window, panel.lasting, QPoint(8, panel.lasting.height() // 2))
    assert len(panel.table.rows) == sum(flip.lasts for flip in found) < len(found)
    place = next(row for row, f in enumerate(found) if f.joined_in == "A" and f.refusal)
    click_row(window, panel.table, place)
    assert document.snapshot.decision == found[place].refusal
    click(window, panel.back)
    assert len(window.view.canvas.panes) == 2

    click(window, panel.swap)
    assert document.inputs.params == Params()
    assert window.view.canvas.panes[0].title == "A: Kept result · δ 0.8"
    document.inputs.add_pin(Pin.on("ignore-mask", document.snapshot.result.masks, 0))
    settle(window)
    click(window, panel.restore)
    assert (document.inputs.params, document.inputs.pins) == (Params(delta=0.8), ())
    assert panel.heading.text() == "0 flipped"
    assert panel.shares.values["Same"].text() == "100%"
    document.inputs.undo()
    assert (document.inputs.params, len(document.inputs.pins)) == (Params(), 1)


def test_each_true_instance_is_listed_with_its_iou_on_both_sides(window, panel):
    result = window.document.snapshot.result
    inside = result.scene.truth().labels == int(cells(panel.ious, "True")[0].split()[0])
    for side, labels in (
        ("A", window.document.scan.workspace.pipeline.run().labels),
        ("B", result.labels),
    ):
        found = [labels == n for n in set(labels[inside]) - {-1} if (labels == n).sum() >= 100]
        iou = max((inside & one).sum() / (inside | one).sum() for one in found)
        assert cells(panel.ious, side)[0] == f"{iou:.2f}"
    changes = np.abs(np.array(cells(panel.ious, "B − A"), float))
    assert changes[0] == changes.max() > 0
    click_row(window, panel.ious, 0)
    assert [pane.title for pane in window.view.canvas.panes[1:]] == ["A", "B"]


def test_a_label_file_and_the_truth_can_be_either_side(window, panel, tmp_path, monkeypatch):
    document = window.document
    truth = document.snapshot.result.scene.truth().labels
    np.save(tmp_path / "<b>theirs.npy", np.where(truth >= 0, truth + 10**9, 7))
    np.save(tmp_path / "short.npy", truth[1:])
    for name in ("<b>theirs.npy", "short.npy"):
        answer = str(tmp_path / name), ""
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, a=answer, **__: a)
        choose(window, panel.side_b, "A label file…")
    assert "short.npy" in str(window.failures.pop())
    assert panel.side_b.currentText() == "<b>theirs.npy"
    choose(window, panel.side_a, "Ground truth")
    assert shown_texts(panel.metrics)["AP"] == ["100.0", "100.0"]
    assert panel.shares.values["Same"].text() == "100%"
    left, right = (pane.layers[0].colors for pane in window.view.canvas.panes)
    assert np.array_equal(left[truth >= 0], right[truth >= 0])
    click(window, panel.swap)
    titles = [pane.title for pane in window.view.canvas.panes]
    assert titles == ["A: <b>theirs.npy", "B: Ground truth"]

    document.reopen(frames="0:6:1")
    settle(window)
    assert document.comparison.current is None
    assert panel.side_a.findText("Kept result") < 0
