"""Edit mode, by its commands and by the mouse and the keys."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import sam3d
from sam3d.progress import silent
from sam3d.project import read_project
from sam3d_viewer.figures import snapshots
from sam3d_viewer.state.editing import commands, selecting
from sam3d_viewer.state.editing.draft import central_vertex
from sam3d_viewer.state.editing.photos import best_frame, pixels_of, project_on_photo, vertex_maps
from sam3d_viewer.state.editing.strokes import Stroke
from sam3d_viewer.state.project.saved import SavedProject
from tests.viewer.driving import (
    LEFT,
    click,
    click_on,
    finish_work,
    pixel_of,
    press,
    settle,
    wait_until,
)

CTRL = Qt.KeyboardModifier.ControlModifier


def run(document, command, *arguments):
    document.editing.run(command, *arguments)
    finish_work(document)
    return document.snapshot.result


def objects(result):
    """(V,) flags of the true objects that the result has best, with a vertex in each."""
    truth, found = result.scene.truth().labels, []
    for label in result.by_size:
        own = result.labels == label
        true = truth == truth[heart := central_vertex(result.scene, own)]
        if truth[heart] >= 0 and (own & true).sum() > 0.6 * (own | true).sum():
            found.append((true, heart))
    return found


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def test_clicks_propose_grow_shrink_exclude_and_undo(document):
    editing, result = document.editing, document.snapshot.result
    (first, a), (second, b) = objects(result)[:2]
    editing.set_on(True)
    run(document, selecting.click, a)
    proposed = editing.draft.flags
    np.testing.assert_array_equal(proposed, document.scan.workspace.pipeline.select(result, [a]))
    assert iou(proposed, first) > 0.5
    run(document, selecting.resize, -2)
    smaller = editing.draft.flags
    assert (smaller <= proposed).all() and smaller.sum() < proposed.sum()
    run(document, selecting.resize, 1)
    assert (editing.draft.flags >= smaller).all() and editing.draft.size > smaller.sum()
    editing.undo()
    editing.undo()
    np.testing.assert_array_equal(editing.draft.flags, proposed)
    run(document, selecting.add_click, b)
    assert iou(editing.draft.flags, first | second) > 0.5
    run(document, selecting.exclude_click, b)
    assert editing.draft.flags[a] and editing.draft.flags[second].mean() < 0.1
    assert not document.inputs.current.edits


def test_commands_that_do_not_wait_run_in_order_and_undo_one_by_one(document):
    editing, before = document.editing, document.snapshot.result
    a, b, c, d = before.by_size[:4]
    editing.set_on(True)
    editing.run(selecting.next_unchecked)
    editing.run(commands.accept, "floor")
    editing.run(commands.accept)
    editing.run(commands.add_to, d)
    result = run(document, commands.name, "both")
    assert (result.names, result.checked) == ({a: "floor", d: "both"}, {a, b})
    assert result.sizes[d] == before.sizes[c] + before.sizes[d]
    assert editing.summary.text == f"Instance {d}: {result.sizes[d]:,} vertices."

    document.inputs.set_params(delta=0.9, voxel_size=0.08)
    finish_work(document)
    np.testing.assert_array_equal(document.snapshot.result.labels == d, result.labels == d)
    for _ in range(3):
        editing.undo()
    finish_work(document)
    np.testing.assert_array_equal(document.snapshot.result.labels, before.labels)
    assert document.snapshot.result.checked == {a, b}


def test_skipped_instances_come_last_and_only_rows_are_checked_one_by_one(document):
    editing, before = document.editing, document.snapshot.result
    a, b, c, d, e = before.by_size[:5]
    editing.set_on(True)
    for command in (selecting.next_unchecked, selecting.next_unchecked, commands.accept):
        run(document, command)
    assert editing.summary.instances == (c,)
    run(document, selecting.instances, [c, d])
    assert run(document, commands.accept).checked == {b, c, d}
    assert editing.summary.instances == (e,)
    run(document, selecting.add_click, int(np.argmax(before.labels == d)))
    result = run(document, commands.accept)
    assert len(set(result.labels[np.isin(before.labels, [d, e])])) == 1
    assert a not in result.checked


def test_edits_are_autosaved_and_reach_a_figure(window):
    window.document.editing.merge(window.document.snapshot.result.by_size[:2])
    settle(window)
    wait_until(window.project._autosave.path.exists, 20)
    drawn = snapshots.load(SavedProject.read(window.project._autosave.path), silent)
    assert len(drawn.result.edits) == 1
    np.testing.assert_array_equal(drawn.result.labels, window.document.snapshot.result.labels)


def test_a_stopped_change_of_parameters_keeps_the_edits(document):
    a, b = document.snapshot.result.by_size[:2]
    editor = sam3d.Editor(document.snapshot.result)
    editor.merge([a, b])
    inputs = document.inputs.current
    document.inputs.edit(type(inputs)(inputs.params.changed(voxel_size=0.031), (), editor.edits))
    document.workers.cancel()
    finish_work(document)
    assert document.inputs.params == inputs.params
    np.testing.assert_array_equal(document.snapshot.result.labels, editor.result.labels)


def test_merging_and_splitting_need_no_edit_mode(document):
    before = document.snapshot.result
    (_, a), (_, b) = objects(before)[:2]
    document.editing.merge(before.labels[[a, b]].tolist())
    finish_work(document)
    assert len(set(document.snapshot.result.labels[[a, b]])) == 1
    document.editing.split(a, b)
    finish_work(document)
    after = document.snapshot.result.labels
    assert iou(after == after[b], before.labels == before.labels[b]) > 0.7


def test_a_stroke_on_a_photo_takes_what_is_seen_and_spares_checked_instances(document):
    editing, result = document.editing, document.snapshot.result
    thing, heart = objects(result)[0]
    frame = result.masks.frames[best_frame(result.scene, thing, result.masks.frames)]
    pixels = pixels_of(result.scene, thing, frame)
    shown = np.setdiff1d(vertex_maps(result.scene).of(frame), [-1])
    rows, columns = np.nonzero(pixels)
    assert thing[vertex_maps(result.scene).at(frame, int(np.median(columns)), int(np.median(rows)))]
    around = Stroke(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]), None, False)
    picture = project_on_photo(result.scene, frame)
    editing.set_on(True)
    editing.set_tools(unit="vertices")
    run(document, selecting.stroke, around, picture)
    assert editing.draft.flags[shown].mean() > 0.9
    seen = editing.draft.size

    run(document, selecting.instances, [result.labels[heart]])
    run(document, commands.toggle_checked)
    editing.clear()
    editing.set_tools(reaches_hidden=True)
    run(document, selecting.stroke, around, picture)
    assert not editing.draft.flags[result.labels == result.labels[heart]].any()
    assert (editing.draft.flags & ~picture.is_seen).sum() > 0.05 * seen


def drag(window, path, keys=Qt.KeyboardModifier.NoModifier):
    canvas = window.view.canvas
    QTest.mousePress(canvas, LEFT, keys, path[0])
    for place in path[1:]:
        QTest.mouseMove(canvas, place)
    changed(window, lambda: QTest.mouseRelease(canvas, LEFT, keys, path[-1]))


def changed(window, act):
    """Act, and wait for the selection to change: the renderer is asked first."""
    before = window.document.editing.draft
    act()
    wait_until(lambda: window.document.editing.draft is not before, 20)
    settle(window)


def test_the_mouse_and_the_keys_finish_objects_that_a_project_keeps(window, tmp_path):
    document, canvas = window.document, window.view.canvas
    editing, before, bar = document.editing, document.snapshot.result, window.edit_mode.bar
    (first, _), (second, _) = objects(before)[:2]
    press(window, "Shift+E")
    shown = [title for title, panel in window.panels.items() if panel.isVisible()]
    assert (shown, bar.isVisible()) == (["Instances", "Frame"], True)

    vertex = click_on(window, before.points[first])
    size, place = editing.draft.size, pixel_of(window, before.points[vertex])
    assert iou(editing.draft.flags, first) > 0.5
    assert "Shift+click adds" in bar.hint.text()
    wheel = QWheelEvent(
        QPointF(place), QPointF(), QPoint(), QPoint(0, -120), Qt.MouseButton.NoButton, CTRL,
        Qt.ScrollPhase.NoScrollPhase, False,
    )  # fmt: skip
    changed(window, lambda: QApplication.sendEvent(canvas, wheel))
    assert editing.draft.size < size
    press(window, "Ctrl+Z")
    press(window, "F2")
    QTest.keyClicks(bar.name, "<b>my dog</b>")
    QTest.keyClick(bar.name, Qt.Key.Key_Return)
    settle(window)
    press(window, "X")
    result = document.snapshot.result
    made = int(result.labels[vertex])
    assert (result.names, result.checked) == ({made: "<b>my dog</b>"}, {made})
    assert result.sizes[made] == size

    vertex = click_on(window, before.points[second])
    place, camera = pixel_of(window, before.points[vertex]), canvas.camera
    for keys in ("Esc", "Shift+B", "Shift+V"):
        press(window, keys)
    drag(window, [place, place + QPoint(2, 0)])
    x, y, _ = camera.project(before.points[editing.draft.flags], canvas.width(), canvas.height()).T
    assert editing.draft.flags[vertex] and canvas.camera == camera
    assert np.hypot(x - place.x(), y - place.y()).max() < editing.tools.brush_px + 5
    painted = editing.draft.flags
    press(window, "Del")
    assert (document.snapshot.result.labels[painted] == -1).all()

    panel = window.panels["Instances"]
    rows = [row for row in range(3) if panel._content.listing.labels[row] != made][:2]
    chosen = panel._content.listing.labels[rows]
    both = np.isin(document.snapshot.result.labels, chosen)
    for row, keys in zip(rows, (Qt.KeyboardModifier.NoModifier, CTRL), strict=True):
        cell = panel.table.visualRect(panel.table.model().index(row, 0))
        click(window, panel.table.viewport(), cell.center(), keys)
    panel.table.customContextMenuRequested.emit(cell.center())
    settle(window)
    menu = window.edit_mode.context_menu
    next(action for action in menu.actions() if action.text() == "Me&rge").trigger()
    menu.close()
    settle(window)
    result = document.snapshot.result
    np.testing.assert_array_equal(result.labels == chosen[0], both)

    window.commands.named["Copy as command"].trigger()
    assert "Save the project first" in window.banner.message.text()
    window.project.save_to(path := tmp_path / "room.sam3d.json")
    window.commands.named["Copy as command"].trigger()
    assert str(path) in QApplication.clipboard().text()
    assert read_project(path).edits == result.edits
    press(window, "Shift+E")
    assert window.panels["Merge tree"].isVisible() and not bar.isVisible()
    np.testing.assert_array_equal(canvas.panes[0].layers[0].labels, result.labels)
