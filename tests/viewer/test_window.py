import os
import signal

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QTreeWidget

import sam3d
from sam3d.common.swatches import GREY
from sam3d_viewer.state import clouds
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.panes.composition import compose
from sam3d_viewer.window.main_window import MainWindow
from tests.viewer.driving import LEFT, PLAIN, click, press, settle, tap, wait_until
from tests.viewer.inspecting import renderer_pid


def drawn(window):
    return window.view.canvas.panes[0].layers[0]


def fresh(room, **params):
    pipeline = sam3d.Pipeline(sam3d.open_scan(room), masks=room / "true_masks")
    return pipeline.run(sam3d.Params(**params))


def pixels(window):
    image = window.view.canvas.grab().toImage()
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]


def type_into(window, editor, text):
    editor.setFocus()
    editor.selectAll()
    QTest.keyClicks(editor, text)
    tap(editor, Qt.Key.Key_Return)
    settle(window)


def test_the_first_view_is_the_upright_fitted_scene_in_colour(window, room):
    np.testing.assert_array_equal(drawn(window).labels, fresh(room).labels)
    assert (drawn(window).colors[drawn(window).labels < 0] == GREY).all()
    assert window.view.canvas.camera.up[2] > 0.5
    picture = pixels(window).astype(int)
    coloured = np.ptp(picture, axis=2) > 30
    assert 0.15 < coloured.mean() < 0.9
    assert not coloured[[0, -1]].any()
    assert "synthetic" in window.windowTitle()
    assert "instances" in window.status.counts.text()


def test_parameters_update_the_view_and_keep_the_camera_and_the_node(window, room):
    form = window.panels["Parameters"].main
    for keys in ("Home", "Up", "Up", "Right"):
        press(window, keys)
    camera, before = window.view.canvas.camera, pixels(window)
    for _ in range(9):
        tap(form.sliders["delta"], Qt.Key.Key_PageUp)
    type_into(window, form.editors["voxel_size"], "0.08")
    tap(form.editors["rule"], Qt.Key.Key_Down)
    settle(window)
    expected = fresh(room, delta=0.95, voxel_size=0.08, rule="all-pairs", ensemble=True)
    np.testing.assert_array_equal(drawn(window).labels, expected.tree.levels[2][1].labels)
    assert window.view.canvas.camera == camera
    assert (pixels(window) != before).any()
    press(window, "End")
    press(window, "E")
    np.testing.assert_array_equal(drawn(window).labels, expected.labels)
    assert form.editors["ensemble"].isChecked()


def test_a_slider_drag_is_one_step_of_undo_and_reset_restores_the_default(window):
    form = window.panels["Parameters"].main
    for _ in range(5):
        tap(form.sliders["delta"], Qt.Key.Key_Left)
    press(window, "Ctrl+Z")
    assert (window.document.inputs.params.delta, form.editors["delta"].value()) == (0.5, 0.5)
    press(window, "Ctrl+Shift+Z")
    assert window.document.snapshot.result.params.delta == 0.45
    click(window, form.resets["delta"])
    assert window.document.inputs.params == sam3d.Params()


def test_levels_play_from_the_frames_to_the_scene_and_colours_survive(window):
    result, seen = window.document.snapshot.result, []
    selection = window.document.selection
    selection.level_changed.connect(lambda: seen.append(selection.current.level))
    window.levels._player.setInterval(1)
    press(window, "Space")
    wait_until(lambda: seen[-1] is None)
    assert seen == [0, 1, 2, 3, 4, None]
    settle(window)
    on_scene = dict(zip(drawn(window).labels, map(tuple, drawn(window).colors), strict=True))
    press(window, "Down")
    assert len(drawn(window).labels) == len(result.tree.root.labels)
    at_root = dict(zip(drawn(window).labels, map(tuple, drawn(window).colors), strict=True))
    del on_scene[-1]
    assert on_scene.items() <= at_root.items()
    press(window, "Down")
    assert len(drawn(window).labels) == sum(len(n.labels) for n in result.tree.levels[3])
    press(window, "W")
    assert [layer.faint for layer in window.view.canvas.panes[0].layers] == [False, True]


def test_each_colour_mode_and_view_control_changes_the_picture(window):
    scene = window.document.snapshot.result.scene
    press(window, "2")
    np.testing.assert_array_equal(drawn(window).colors, scene.surface.colors)
    press(window, "3")
    np.testing.assert_array_equal(drawn(window).labels, scene.segments())
    press(window, "4")
    np.testing.assert_array_equal(drawn(window).labels < 0, scene.truth().labels < 0)
    pictures = {pixels(window).tobytes()}
    for keys in ("5", "1", "M", "-", "B", "T", "L", "Down", "F", "3", "2"):
        press(window, keys)
        assert pixels(window).tobytes() not in pictures, keys
        pictures.add(pixels(window).tobytes())
    window.toolbar.cut.setValue(60)
    settle(window)
    assert 0.3 < window.view.canvas.view_style.cut < 1.2


def test_a_bad_scan_or_parameter_gets_a_message_and_the_scene_stays(window, tmp_path, monkeypatch):
    snapshot = window.document.snapshot
    window.files.open(OpenRequest(tmp_path / "<b>nothing"))
    settle(window)
    assert window.banner.isVisible()
    assert "<b>nothing does not exist" in window.banner.message.text()
    assert window.document.snapshot is snapshot
    little = type("Memory", (), {"total": 1000, "available": 1000})
    monkeypatch.setattr("psutil.virtual_memory", lambda: little)
    type_into(window, window.panels["Parameters"].main.editors["voxel_size"], "0.01")
    assert "Use a larger voxel size" in window.banner.message.text()
    assert window.panels["Parameters"].main.editors["voxel_size"].value() == 0.05
    assert window.document.snapshot.explained is snapshot.explained


def test_a_killed_renderer_comes_back_with_the_picture(window):
    before, pid = pixels(window), renderer_pid(window.view.canvas)
    os.kill(pid, signal.SIGKILL)
    press(window, "2")
    press(window, "1")
    assert renderer_pid(window.view.canvas) != pid
    np.testing.assert_array_equal(pixels(window), before)


def test_a_dropped_scan_without_masks_shows_its_cloud_and_the_cost(empty_window, room):
    window, dropped = empty_window, QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(room))])
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, LEFT, PLAIN))
    settle(window)
    panel = window.panels["Scan"]
    assert window.document.snapshot is None
    assert len(drawn(window).colors) > 1000
    assert panel.masks.estimate.text().startswith("11 frames need masks: about ")
    type_into(window, panel.frames, "::5")
    assert panel.masks.estimate.text().startswith("3 frames")
    QTest.mouseClick(panel.masks.compute, LEFT)
    wait_until(window.status.cancel.isVisible)
    click(window, window.status.cancel)
    assert (window.document.results.is_masking, panel.masks.compute.text()) == (
        False,
        "Compute masks",
    )


def test_real_sam_fills_in_the_scan_frame_by_frame(empty_window, room):
    from sam3d.masks.weights import fetch_weights
    from sam3d.progress import silent
    from tests.support import unavailable

    try:
        fetch_weights("vit_b", silent)
    except sam3d.Sam3dError as error:
        unavailable(str(error))
    window, missing = empty_window, []
    window.files.open(OpenRequest(room, sam3d.ScanOptions(frames="3:5", model="vit_b")))
    settle(window)
    results = window.document.results
    for change in (results.masking_started, results.changed):
        change.connect(lambda: missing.append(len(getattr(results.shown, "missing", ()))))
    click(window, window.panels["Scan"].masks.compute)
    assert list(dict.fromkeys(missing)) == [2, 1, 0]
    assert window.document.snapshot.result.labelled_share > 0.05


def test_an_unknown_folder_opens_through_the_import_dialog(empty_window, room, tmp_path):
    window, folder = empty_window, tmp_path / "mine"
    folder.mkdir()
    for name, own in {"color": "pictures", "depth": "depth", "pose": "where"}.items():
        (folder / own).symlink_to(room / name)
    window.files.open(OpenRequest(folder, sam3d.ScanOptions(masks=room / "true_masks")))
    wait_until(lambda: window.findChildren(QDialog))
    (dialog,) = window.findChildren(QDialog)
    wait_until(lambda: dialog.workers.is_idle)
    assert not dialog.confirm.isEnabled()
    typed = {
        "color_folder": "pictures",
        "poses": "where",
        "intrinsics_file": str(room / "intrinsic/intrinsic_depth.txt"),
    }
    for name, text in typed.items():
        type_into(window, dialog.form.editors[name], text)
    dialog.form.editors["pose_convention"].setCurrentText("world-to-camera")
    wait_until(lambda: dialog.workers.is_idle)
    assert "--pose-convention" in dialog.message.text()
    click(window, dialog.apply)
    wait_until(lambda: dialog.workers.is_idle and dialog.canvas.is_idle)
    assert len(dialog.canvas.panes[0].layers[0].colors) > 1000
    click(window, dialog.confirm)
    root = window.document.snapshot.result.tree.root
    np.testing.assert_array_equal(root.labels, fresh(room).tree.root.labels)


def test_a_misread_scan_is_shown_with_its_misfit_and_fixed_in_one_click(window):
    assert not window.misread.isVisible()
    window.document.reopen(pose_convention="opengl")
    settle(window)
    banner = window.misread
    assert "--pose-convention camera-to-world" in banner.message.text()
    assert banner.misfit.as_read.isVisible()
    assert banner.misfit.as_read.image != banner.misfit.fixed.image
    click(window, banner.apply)
    assert (window.document.scan.check.findings, banner.isVisible()) == ((), False)


def test_a_misread_scan_gives_no_figure_until_the_check_is_overruled(window):
    window.document.reopen(pose_scale=0.5)
    settle(window)
    figure = window.commands.named["Make a figure"]
    assert not figure.isEnabled()
    click(window, window.misread.overrule)
    assert window.document.scan.workspace.scan.options.skip_check
    assert (figure.isEnabled(), window.misread.isVisible()) == (True, False)


def test_the_copied_command_names_what_differs(window, room):
    press(window, "]")
    press(window, "Ctrl+Shift+C")
    line = QApplication.clipboard().text()
    assert line.startswith(f"sam3d run {room} --out ")
    assert line.endswith("--delta 0.55")


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_the_layout_and_the_theme_are_remembered_and_fit_a_laptop(window, theme):
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700
    window.commands.named[theme.capitalize()].trigger()
    window.panels["Frame"].parent().close()
    window.close()
    again = MainWindow(Document())
    again.show()
    assert not again.panels["Frame"].isVisible()
    assert (sum(again.document.display.current.style.background) < 200) == (theme == "dark")
    again.commands.named["Reset the layout"].trigger()
    assert again.panels["Frame"].isVisible()
    again.close()


def test_help_lists_every_shortcut_under_its_menu(window):
    window.commands.named["Shortcuts"].trigger()
    table = window.findChild(QTreeWidget)
    items = table.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive)
    listed = {
        item.text(1): (item.parent().text(0), item.text(0)) for item in items if item.parent()
    }
    table.window().close()
    assert {action.shortcut().toString() for action in window.findChildren(QAction)} - {""} <= set(
        listed
    )
    assert listed["Ctrl+R"] == ("Edit", "Run the sweep")
    assert listed["2"] == ("View", "Colour by: RGB")


def test_a_large_level_comes_coarse_first_and_then_whole(window, monkeypatch):
    monkeypatch.setattr(clouds, "_COARSE_POINTS", 1000)
    canvas, sizes = window.view.canvas, []
    canvas.frame_shown.connect(lambda: sizes.append(len(canvas.panes[0].layers[0].colors)))
    window.document.selection.update(level=0)
    settle(window)
    snapshot = window.document.snapshot
    assert 1000 <= sizes[0] < 1400 < sizes[-1] == sum(len(node.labels) for node in snapshot.nodes)

    coarse = compose(snapshot, coarse=True)
    layer = coarse.panes[0].layers[0]
    for index in (0, 517, 999):
        point, site = coarse.point(0, 0, index)
        node = snapshot.explainer.node(site)
        assert (node.points[point] == layer.geometry.points[index]).all()
        assert node.labels[point] == layer.labels[index]

    sizes.clear()
    window.document.inputs.set_params(delta=0.3)
    settle(window)
    assert min(sizes) > 1400
