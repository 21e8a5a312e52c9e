import io

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from tests.viewer.driving import LEFT, PLAIN, settle, settle_figure, wait_until


@pytest.fixture
def dialog(window):
    window.commands.named["Make a figure"].trigger()
    made = window.files.figure_dialog
    wait_until(lambda: made.preview.figure)
    settle_figure(made)
    return made


def drawn(dialog):
    settle_figure(dialog)
    return dialog.preview.figure


def as_array(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)


def test_what_the_preview_shows_is_saved_and_copied(window, dialog, tmp_path, monkeypatch):
    assert not window.isWindowModified()
    assert dialog.minimumSizeHint().boundedTo(window.size()) == dialog.minimumSizeHint()
    assert dialog.recipe.rows[0].viewpoint.camera == window.view.canvas.camera
    dialog.tabs.subjects.panels.item(2).setCheckState(Qt.CheckState.Unchecked)
    editor = dialog.tabs.captions.editors["sam3d"]
    editor.selectAll()
    QTest.keyClicks(editor, "$Ours$ <b>")
    box = drawn(dialog).panels[1][0]
    place = dialog.preview.area().topLeft() + QPointF(box.center())
    QTest.mouseClick(dialog.preview, LEFT, PLAIN, place.toPoint())
    assert dialog.recipe.panels == ("rgb", "sam3d", "ensemble", "truth")
    assert dialog.recipe.captions == (("sam3d", "$Ours$ <b>"),)
    assert dialog.recipe.rows[0].inset == pytest.approx((0.5, 0.5), abs=0.03)
    assert window.isWindowModified()
    dialog.edit({"width": drawn(dialog).image.width()})
    preview = as_array(drawn(dialog).image)

    answer = str(tmp_path / "figure"), "PNG (*.png)"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: answer)
    dialog.save.click()
    drawn(dialog)
    assert np.array_equal(Image.open(tmp_path / "figure.png").convert("RGBA"), preview)
    dialog.copy.click()
    drawn(dialog)
    clipboard = QApplication.clipboard()
    assert np.array_equal(as_array(clipboard.image()), preview)
    png = io.BytesIO(clipboard.mimeData().data("image/png").data())
    assert np.array_equal(Image.open(png).convert("RGBA"), preview)
    clipboard.clear()


def test_the_dialog_follows_the_window_and_explains_and_cancels(window, dialog, tmp_path):
    before = as_array(dialog.preview.figure.image)
    window.document.inputs.set_params(delta=1.4)
    settle(window)
    assert not np.array_equal(as_array(drawn(dialog).image), before)

    dialog.edit({"template": "merge", "node": (0, 0)})
    assert drawn(dialog) is None and "not a merge" in dialog.message.text()
    assert not dialog.save.isEnabled() and window.banner.isHidden()
    window.document.selection.update(level=1, frame=4)
    dialog.tabs.subjects.take.click()
    assert drawn(dialog).captions["left"] == "Frame 4"

    dialog.new.click()
    dialog.edit({"template": "comparison"})
    dialog.tabs.rows.adding.actions()[0].trigger()
    figures = window.project.bookmarks.figures
    assert [(f.template, len(f.rows)) for f in figures.values()] == [
        ("merge", 1),
        ("comparison", 2),
    ]
    dialog.delete.click()
    assert (dialog.name, dialog.recipe.template) == ("Figure 1", "merge")

    (folder := tmp_path / "videos").mkdir()
    dialog.save_to(folder / "long.mp4")
    wait_until(lambda: any(folder.iterdir()))
    dialog.cancel.click()
    wait_until(lambda: not any(folder.iterdir()))
    assert drawn(dialog) and dialog.save.isEnabled()


def test_a_teaser_its_crop_and_a_path_are_set_up_in_the_dialog(window, dialog):
    tabs, snapshot = dialog.tabs, window.document.snapshot
    tabs.template.activated.emit(tabs.template.findText("Teaser"))
    teaser = tabs.subjects.teaser
    teaser.add_label.click()
    assert "Select an instance" in dialog.message.text()
    largest = int(snapshot.result.sizes.argmax())
    window.document.selection.update(instance=snapshot.handle_on(largest), frame=3)
    teaser.add_label.click()
    teaser.labels.item(0).setText("<b>Mine</b>")
    teaser.add_frame.click()
    tabs.crop.sliders["height"][1].setValue(70)
    tabs.crop.sliders["height"][0].setValue(90)  # past its end
    assert dialog.recipe.crop.height == (0.69, 0.7)
    tabs.crop.sliders["height"][0].setValue(0)
    window.project.bookmarks.set_camera("Door", window.project.viewpoint())
    tabs.path.adding.aboutToShow.emit()
    for action in tabs.path.adding.actions()[:2]:
        action.trigger()
    assert drawn(dialog).captions[f"label-{largest}"] == "<b>Mine</b>"
    saved = window.project.bookmarks.figures[dialog.name]
    assert (saved.photo_frames, saved.crop.height) == (("3",), (0, 0.7))
    assert [one.view for one in saved.path] == ["The 3D view", "Door"]
    assert type(saved)(**saved.model_dump(mode="json", exclude_none=True)) == saved
    for button in (teaser.remove, tabs.path.remove, tabs.crop.reset):
        button.click()
    assert (dialog.recipe.labels, len(dialog.recipe.path), dialog.recipe.crop) == ((), 1, None)
