import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest

from sam3d import Params, ScanOptions
from sam3d.merging.decisions import Outcome
from sam3d.merging.tree import Site
from sam3d.refinement.decisions import Reason
from sam3d_viewer.state import navigation
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.panes.merge_views import MATCHED
from sam3d_viewer.state.selection import PickedPoint
from sam3d_viewer.state.workspace import Inputs
from tests.viewer.driving import (
    LEFT,
    PLAIN,
    click,
    click_on,
    click_row,
    press,
    settle,
    show_panel,
    tap,
)
from tests.viewer.inspecting import pixel_position

CONTROL = Qt.KeyboardModifier.ControlModifier


def layers(window):
    return [layer for pane in window.view.canvas.panes for layer in pane.layers if not layer.faint]


def largest_labels(result):
    return np.argsort(-np.bincount(result.labels + 1)[1:])


def click_node(window, site):
    plot = window.panels["Merge tree"].plot
    frames = window.document.snapshot.result.tree.shape.frames(site)
    middle = QPointF((frames.start + frames.stop) / 2, site.level + 0.5)
    click(window, plot.viewport(), plot.mapFromScene(plot.getViewBox().mapViewToScene(middle)))


def test_the_icicle_and_the_arrow_keys_move_through_the_tree(window):
    tree, result = window.panels["Merge tree"], window.document.snapshot.result
    click_node(window, Site(2, 1))
    assert window.document.snapshot.site == (2, 1)
    assert len(window.view.canvas.panes[0].lines[0].segments) == 4 * 8
    assert tree.values[2, 4] == result.tree.levels[2][1].decisions.merged.sum()
    for key, site in (
        (Qt.Key.Key_Down, (1, 2)),
        (Qt.Key.Key_Left, (1, 1)),
        (Qt.Key.Key_Up, (2, 0)),
    ):
        tap(tree.plot, key)
        assert window.document.snapshot.site == site
    click(window, tree.measures.buttons["Overlap"])
    assert 10 < tree.values[1, 0] <= 100


def test_the_camera_turns_to_what_a_chosen_nodes_frames_saw_and_back_to_the_scene(
    window,
):
    canvas, tree = window.view.canvas, window.document.snapshot.result.tree
    home = canvas.camera
    for position in (0, 3):
        click_node(window, Site(1, position))
        node, camera = tree.levels[1][position], canvas.camera
        x, y, _ = camera.project(node.points, canvas.width(), canvas.height()).T
        assert np.mean((x > 0) & (x < canvas.width()) & (y > 0) & (y < canvas.height())) > 0.95
        assert max(np.ptp(x) / canvas.width(), np.ptp(y) / canvas.height()) > 0.6
        assert np.mean(((camera.eye - node.points) * node.normals).sum(axis=1) > 0) > 0.8
    press(window, "End")
    assert canvas.camera == home


def test_a_merge_and_the_ensemble_are_shown_step_by_step(window):
    click_node(window, Site(1, 0))
    node, steps = window.document.snapshot.result.tree.levels[1][0], window.levels.steps.buttons
    passes = node.merge.run()
    for step, sides in {
        "apart": node.merge.sides,
        "pass-1": passes.first,
        "pass-2": passes.second,
    }.items():
        click(window, steps[step])
        assert len(window.view.canvas.panes) == 2
        for layer, side in zip(layers(window), sides, strict=True):
            np.testing.assert_array_equal(layer.labels, side)
    for step, colours in (("overlaid", 1), ("matched", 2)):
        click(window, steps[step])
        assert [len(np.unique(layer.colors, axis=0)) for layer in layers(window)] == [colours] * 2
    for keys in ("End", "E", ",", ","):
        press(window, keys)
    result = window.document.snapshot.result
    np.testing.assert_array_equal(layers(window)[0].labels, result.transferred)
    assert window.panels["Decisions"].title.text().startswith("The ensemble")


def test_a_decision_is_filtered_sorted_lit_and_written_out(window):
    click_node(window, Site(2, 0))
    panel, report = window.panels["Decisions"], window.document.snapshot.report
    tap(panel.outcome, Qt.Key.Key_Down)
    header = panel.table.horizontalHeader()
    for _ in range(2):
        click(
            window,
            header.viewport(),
            QPoint(header.sectionViewportPosition(3) + header.sectionSize(3) // 2, 8),
        )
    rows = report.decisions
    assert set(rows.outcome[panel.table.rows]) == {Outcome.JOINED}
    click_row(window, panel.table, 0)
    decision, masks = window.document.snapshot.decision, window.document.snapshot.result.masks
    assert decision.overlap == rows.overlap[rows.merged].max()
    assert panel.explanation.text().startswith(f"{decision.overlap} / min({decision.source_size}, ")
    source = layers(window)[decision.direction == 1]
    assert (source.colors == MATCHED).all(axis=1).sum() == decision.overlap
    assert all(picture.isVisible() for picture in window.panels["Frame"].pictures)
    assert panel.partners.partners[0].text.startswith(f"→ {masks.name(decision.target)}")
    QTest.keyClicks(panel.search, masks.name(decision.source))
    settle(window)
    assert all(decision.source in (rows.source[row], rows.target[row]) for row in panel.table.rows)


def test_dragging_the_histograms_line_sets_delta(window):
    plot = window.panels["Decisions"].histogram.plot
    start, end = (
        plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(x, 1))) for x in (0.5, 1)
    )
    QTest.mouseMove(plot.viewport(), start)
    QTest.mousePress(plot.viewport(), LEFT, PLAIN, start)
    for place in ((start + end) / 2, end):
        QTest.qWait(30)
        QTest.mouseMove(plot.viewport(), place)
    QTest.mouseRelease(plot.viewport(), LEFT, PLAIN, end)
    settle(window)
    assert window.document.snapshot.result.params.delta == pytest.approx(1, abs=0.03)


def test_a_clicked_instance_is_described_followed_isolated_and_hidden(window):
    result, panel = window.document.snapshot.result, window.panels["Instances"]
    label = largest_labels(result)[0]
    click_on(window, result.points[result.labels == label])
    assert f"{np.sum(result.labels == label):,} vertices" in panel.summary.text()
    members = np.flatnonzero(result.tree.root.mask_to_label == label)
    assert {panel.crops.item(i).text() for i in range(panel.crops.count())} == set(
        map(result.masks.name, members)
    )
    assert len(panel.joins.rows) == len(members) - 1
    click(window, panel.isolate)
    np.testing.assert_array_equal(layers(window)[0].visible, result.labels == label)
    press(window, "Home")
    assert window.document.snapshot.label in members
    assert (
        layers(window)[0].visible.sum()
        == result.tree.plan.mask_sizes[window.document.snapshot.label]
    )
    press(window, "End")
    click(window, panel.hide_it)
    np.testing.assert_array_equal(layers(window)[0].visible, result.labels != label)
    press(window, "Shift+H")
    click_row(window, panel.table, 1)
    assert window.document.snapshot.label == largest_labels(result)[1]
    panel.tabs.setCurrentIndex(1)
    click_row(window, panel.joins, 0)
    assert window.document.snapshot.decision.outcome == Outcome.JOINED


def test_a_click_in_a_frame_selects_in_3d_and_its_mask_can_be_ignored(window):
    panel, masks = window.panels["Frame"], window.document.snapshot.result.masks
    tap(panel.slider, Qt.Key.Key_Right)
    settle(window)
    ids = masks.color_image(1)
    click(window, panel.pictures[0], pixel_position(panel.pictures[0], 120.5, 170.5).toPoint())
    snapshot = window.document.snapshot
    assert snapshot.label == snapshot.result.tree.root.mask_to_label[ids[170, 120]]
    click(window, panel.look)
    np.testing.assert_allclose(
        window.view.canvas.camera.eye, masks.frames[1].camera_to_world[:3, 3]
    )
    click(window, panel.pins["ignore-mask"])
    assert window.document.snapshot.result.tree.plan.mask_sizes[ids[170, 120]] == 0
    click(window, panel.pins["ignore-frame"])
    assert len(window.document.snapshot.result.tree.levels[0][1].labels) == 0
    pins = show_panel(window, "Pins")
    click_row(window, pins.list, 1)
    click(window, pins.remove)
    assert [pin.kind for pin in window.document.inputs.pins] == ["ignore-mask"]
    window.document.reopen(frames="2:")
    settle(window)
    assert "Not applied: frame 1 is not in use" in pins.list.item(0).text()


def test_two_points_in_different_instances_can_be_joined_and_that_undone(window):
    result, why = window.document.snapshot.result, window.panels["Why"]
    first, second = (result.points[result.labels == label] for label in largest_labels(result)[:2])
    a, b = click_on(window, first), click_on(window, second, CONTROL)
    assert why.answer.cause.why.verdict in ("missed", "never-overlapped")
    assert window.document.selection.current.outlined == why.answer.cause.lead.members
    assert [fix.text() for fix in why.fixes] == ["Join them", "Merge by hand", ""]
    click(window, why.fixes[0])
    press(window, "]")
    labels = window.document.snapshot.result.labels
    assert labels[a] == labels[b]
    assert why.sentence.text().startswith("A pin joins masks")
    press(window, "Ctrl+Z")
    press(window, "Ctrl+Z")
    np.testing.assert_array_equal(window.document.snapshot.result.labels, result.labels)


def test_why_splits_by_hand_names_the_edit_and_removes_it(window):
    result, why = window.document.snapshot.result, window.panels["Why"]
    largest = np.flatnonzero(result.labels == largest_labels(result)[0])
    a, b = largest[np.argsort(result.points[largest].sum(axis=1))[[200, -200]]]
    navigation.ask_why(window.document, a, b)
    settle(window)
    assert not window.panels["Frame"].isVisible()
    click(window, next(fix for fix in why.fixes if fix.text() == "Split by hand"))
    assert why.sentence.text() == "Edit 1 parted them; the method had them together."
    click(window, why.fixes[0])
    assert window.document.snapshot.result.edits == ()
    show_panel(window, "Suspects")
    assert window.panels["Frame"].isVisible()


def test_photos_open_in_a_window_that_zooms_and_follows_the_frame(window):
    panel = window.panels["Frame"]
    press(window, "Shift+P")
    (large,) = panel.gallery.enlarged.shown
    fitted = large.image_area()
    assert fitted.width() > 1.5 * panel.pictures[0].image_area().width()
    pointer = (fitted.center() + fitted.topLeft()) / 2
    turn = QPoint(), QPoint(0, 240), Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase
    large.wheelEvent(QWheelEvent(pointer, pointer, *turn, False))
    zoomed = large.image_area()
    assert zoomed.width() == pytest.approx(1.25**2 * fitted.width())
    assert ((zoomed.center() + zoomed.topLeft()) / 2 - pointer).manhattanLength() < 1e-6
    panel.slider.setValue(3)
    settle(window)
    assert large.caption.startswith("Frame 3:")


def test_refinement_shows_its_decisions_votes_and_confidences(window):
    press(window, "R")
    result, panel = window.document.snapshot.result, window.panels["Decisions"]
    assert len(panel.table.rows) == len(result.refinement.decisions)
    row = int(result.refinement.decisions.views_for.argmax())
    click_row(window, panel.table, row)
    assert len(panel.votes.rows) == len(result.refinement.votes(row)) > 0
    click_row(window, panel.votes, 0)
    assert window.document.selection.current.outlined == result.refinement.votes(row)[0].masks
    press(window, "Esc")
    panel.outcome.setCurrentText("under the threshold")
    panel.outcome.activated.emit(0)
    settle(window)
    refused = np.flatnonzero(result.refinement.decisions.reason == Reason.UNDER_THRESHOLD)
    assert panel.table.rows.tolist() == refused.tolist() != []
    show_panel(window, "Instances").confidence.setValue(90)
    settle(window)
    (layer,) = layers(window)
    assert layer.visible is None
    np.testing.assert_array_equal(layer.labels >= 0, result.confidence[result.labels] >= 0.9)


def test_the_window_alone_finds_and_fixes_both_faults_of_the_office(empty_window, data):
    window = empty_window
    options = ScanOptions(masks=data / "office_masks", mesh=data / "office_mesh/office.ply")
    window.document.open(OpenRequest(data / "office", options, Inputs(Params())))
    settle(window)
    result = window.document.snapshot.result
    find, height = result.masks.find, result.points[:, 1]
    fused = result.labels == result.tree.root.mask_to_label[find("168#10")]
    why = show_panel(window, "Why")
    press(window, "B")
    wall = click_on(window, result.points[fused & (height > np.median(height[fused]) + 0.8)])
    carpet = click_on(window, result.points[fused & (result.scene.graph.normals[:, 1] > 0.9)])
    assert why.sentence.text().startswith("A sliver of 5 voxels, mask 168#10")
    assert {picture.caption.split()[1] for picture in why.gallery.shown} == {"168#10:", "172#0:"}
    assert min(picture.image_area().width() for picture in why.gallery.shown) > 320
    assert not why.arithmetic.isVisible()
    click(window, why.fold)
    assert "3 / min(5, 1493)" in why.arithmetic.toPlainText()
    click(window, why.open)
    assert window.document.snapshot.site == (1, 21)
    click(window, why.fixes[0])
    parted = window.document.snapshot.result
    labels, colors = parted.labels, window.view.canvas.panes[0].layers[0].colors
    assert labels[wall] != labels[carpet]
    assert (colors[wall] != colors[carpet]).any()

    suspects = show_panel(window, "Suspects")
    click(window, suspects.kinds.buttons["miss"])
    click_row(window, suspects.list, 0)
    assert "327 of the 329" in suspects.list.item(0).text()
    shown = [picture.caption.partition(":")[0] for picture in window.panels["Frame"].pictures]
    assert shown == ["340#0", "336#1"]
    thumbnails = suspects.list.item(0).icon().pixmap(suspects.list.iconSize()).toImage()
    assert thumbnails.pixelColor(thumbnails.rect().center() * 1.5).alpha() == 255
    click(window, suspects.pin_button)
    pieces = np.isin(labels, parted.tree.root.mask_to_label[[find("340#0"), find("336#1")]])
    assert len(set(labels[pieces])) == 2
    labels = window.document.snapshot.result.labels
    assert np.mean(labels[pieces] == labels[carpet]) > 0.98
    assert labels[wall] != labels[carpet]


def test_a_question_outlives_the_points_that_it_was_about(window):
    result, why = window.document.snapshot.result, show_panel(window, "Why")
    click_on(window, result.points[result.labels == largest_labels(result)[0]])
    window.document.inputs.set_params(max_depth=0.1)
    press(window, "Down")
    window.document.selection.update(picks=(PickedPoint((0, 0, 0), window.document.snapshot.site),))
    settle(window)
    assert "no points are left" in why.sentence.text()
