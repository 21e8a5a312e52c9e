import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QMessageBox

from sam3d.errors import Sam3dError
from sam3d.export import EXPORTS
from sam3d.pins import Anchor, Pin
from sam3d.progress import silent
from sam3d.project import Project
from sam3d.scans import ScanOptions
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.project.autosave import Autosave
from sam3d_viewer.state.project.controller import LaunchRequest
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.saved import SavedProject, SavedView
from sam3d_viewer.window import preferences
from tests.viewer.driving import settle, settle_figure, wait_until
from tests.viewer.test_cli import viewer

VERSION_1 = Path(__file__).with_name("version_1_with_view.sam3d.json")


@pytest.fixture
def study(room, tmp_path):
    """A folder with a copy of the room."""
    shutil.copytree(room, tmp_path / "study" / "room")
    return tmp_path / "study"


def opened(window, request):
    window.files.open(request if isinstance(request, OpenRequest) else OpenRequest(request))
    settle(window)
    return window.document


def of_room(folder):
    return OpenRequest(folder / "room", ScanOptions(masks=folder / "room" / "true_masks"))


def question(window):
    return next((box for box in window.findChildren(QMessageBox) if box.isVisible()), None)


def answer(window, title):
    next(button for button in question(window).buttons() if button.text() == title).click()
    QApplication.processEvents()


def choose_file(monkeypatch, path):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))


def test_a_moved_project_gives_the_same_labels_and_figure(empty_window, study, monkeypatch):
    window, project = empty_window, empty_window.project
    document = opened(window, of_room(study))
    document.inputs.set_params(delta=0.9, ensemble=True)
    document.inputs.add_pin(Pin(kind="ignore-frame", anchors=(Anchor(frame="3"),)))
    settle(window)
    labels = document.snapshot.result.labels
    first, second = map(document.snapshot.handle_on, np.argsort(-np.bincount(labels + 1)[1:])[:2])
    document.display.update(hidden=(first,), recolored=((second, (255, 0, 255)),))
    window.view.canvas.set_camera(camera := window.view.canvas.camera.orbit(50, 10, (0, 0, 1)))
    window.commands.named["Save the camera"].trigger()
    window.findChild(QInputDialog).accept()
    np.save(study / "other.npy", labels // 9)
    recipe = Recipe.for_view(document.display.current, project.viewpoint())
    panels = "sam3d", str(study / "other.npy")
    project.bookmarks.set_figure("Teaser", recipe.changed(panels=panels, width=400))
    choose_file(monkeypatch, study / "paper")
    window.commands.named["Save the project"].trigger()
    assert not window.isWindowModified() and window.windowTitle().startswith("paper[*]")
    window.files.make_figure()
    window.files.figure_dialog.save_to(study.parent / "before.png")
    settle_figure(window.files.figure_dialog)
    window.files.figure_dialog.reject()
    display = document.display.current

    project = study.rename(study.with_name("moved δ")) / "paper.sam3d.json"
    assert str(study.parent) not in project.read_text()
    window.view.canvas.top_view()
    opened(window, project)
    assert np.array_equal(document.snapshot.result.labels, labels)
    assert (document.display.current, window.view.canvas.camera) == (display, camera)
    assert not window.isWindowModified() and window.banner.isHidden()
    assert preferences.recent()[0][0] == project
    assert viewer(monkeypatch, "figure", project, "--out", study.parent / "after.png") == 0
    before, after = (np.array(Image.open(study.parent / f"{n}.png")) for n in ("before", "after"))
    assert np.array_equal(before, after)

    window.view.canvas.top_view()
    window.files.cameras.actions()[-1].trigger()
    assert window.view.canvas.camera == camera
    # Before PySide 6.12, `QAction.menu` ties the menu's life to a temporary wrapper of the action.
    delete = window.files.cameras.actions()[1]
    delete.menu().actions()[0].trigger()
    assert not window.project.bookmarks.cameras and window.isWindowModified()


def test_version_1_opens_with_its_view_and_what_is_typed(empty_window, study, monkeypatch):
    project = Path(shutil.copy(VERSION_1, study))
    document = opened(empty_window, LaunchRequest(project, typed_params={"delta": 0.5}))
    bookmarks = empty_window.project.bookmarks
    assert (document.inputs.params.delta, document.inputs.params.voxel_size) == (0.5, 0.06)
    assert empty_window.isWindowModified()
    assert (document.display.current.style.cut, document.display.current.swatches) == (
        1.8,
        "colorblind",
    )
    assert document.display.current.recolored[0][1] == (10, 200, 30)
    assert empty_window.view.canvas.camera.eye == (2, -7, 8)
    assert bookmarks.cameras["Door & window"].camera.fov_deg == 40
    assert bookmarks.figures["Teaser"].panels[2] == str(study / "baseline.npy")
    np.save(study / "baseline.npy", document.snapshot.result.segments)
    assert viewer(monkeypatch, "figure", project, "--out", study / "a.png") == 0
    assert Image.open(study / "a.png").width == 420


def test_changes_are_never_dropped_unasked(window, room, tmp_path, monkeypatch):
    document = window.document
    window.view.canvas.top_view()
    window.appearance.set_theme("dark")
    document.selection.update(level=1)
    document.display.update(color_mode="rgb")
    document.inputs.set_params(delta=0.7)
    assert window.isWindowModified()
    document.inputs.undo()
    assert not window.isWindowModified()
    window.appearance.set_theme("light")

    document.inputs.set_params(delta=0.7)
    window.files.open(of_room(room.parent))
    answer(window, "Cancel")
    settle(window)
    assert document.inputs.params.delta == 0.7
    window.files.open(of_room(room.parent))
    answer(window, "Discard")
    settle(window)
    assert document.inputs.params.delta == 0.5 and not window.isWindowModified()

    document.inputs.set_params(delta=0.8)
    (tmp_path / "file").touch()
    for failing in ("", tmp_path / "file" / "a.sam3d.json"):
        choose_file(monkeypatch, failing)
        assert not window.close()
        answer(window, "Save")
        assert window.isVisible() and window.isWindowModified()
    assert "Cannot write" in window.banner.message.text()
    choose_file(monkeypatch, tmp_path / "a.sam3d.json")
    window.close()
    answer(window, "Save")
    assert not window.isVisible()
    assert SavedProject.read(tmp_path / "a.sam3d.json").project.params.delta == 0.8


def test_a_crash_is_recovered_but_a_running_windows_autosave_is_left(empty_window, room, tmp_path):
    window, folder = empty_window, preferences.config_folder() / "autosave"
    project, options = tmp_path / "paper.sam3d.json", of_room(room.parent).options
    SavedProject(Project(room, options), SavedView(origin=str(project))).write(
        tmp_path / "x.sam3d.json"
    )
    code = (
        "import sys; from pathlib import Path;"
        "from sam3d_viewer.state.project.autosave import Autosave, SavedProject;"
        "kept = Autosave.new(Path(sys.argv[1])); kept.write(SavedProject.read(Path(sys.argv[2])));"
        "print(flush=True); input()"
    )
    command = [sys.executable, "-c", code, folder, tmp_path / "x.sam3d.json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        (theirs,) = folder.glob("*.json")
        opened(window, LaunchRequest(room, options))
        assert not question(window)
        other.kill()
    opened(window, LaunchRequest(room, options))
    answer(window, "Recover")
    settle(window)
    assert window.project.path == project and window.isWindowModified()
    (ours,) = folder.glob("*.json")
    assert ours != theirs and Autosave.abandoned(folder) is None

    window.document.inputs.set_params(delta=0.65)
    wait_until(lambda: SavedProject.read(ours).project.params.delta == 0.65)
    window.close()
    answer(window, "Discard")
    assert not list(folder.iterdir()) and not project.exists()


def test_a_lost_scan_changed_masks_and_a_newer_format_are_told(empty_window, study, monkeypatch):
    window, project = empty_window, study / "a.sam3d.json"
    document = opened(window, of_room(study))
    window.project.save_to(project)
    elsewhere = (study / "room").rename(study.parent / "room")
    mask = elsewhere / "true_masks" / "0.png"
    Image.fromarray(np.array(Image.open(mask))[::-1]).save(mask)
    opened(window, project)
    assert str(study / "room") in window.banner.message.text()
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(elsewhere))
    window.banner.action_button.click()
    settle(window)
    assert document.scan.workspace.scan.options.masks == elsewhere / "true_masks"
    assert "masks have changed" in window.banner.message.text() and window.isWindowModified()

    window.project.save()
    workspace = document.scan.workspace
    project.write_text(json.dumps(json.loads(project.read_text()) | {"version": 3}))
    assert opened(window, project).scan.workspace is workspace
    assert "Update SAM3D Viewer" in window.banner.message.text()


@pytest.mark.parametrize(
    "view",
    [
        {"cameras": []},
        {"viewpoint": {"camera": {"eye": [0, 0]}}},
        {"viewpoint": {"camera": {"eye": [0, 0, float("nan")]}}},
        {"viewpoint": {"camera": {"fov_deg": 0}}},
        {"display": {"recolored": [[{}, [300, 0, 0]]]}},
        {"figures": {"a": {"rows": []}}},
        {"self": 1},
    ],
)
def test_a_damaged_view_is_explained(tmp_path, view):
    path = tmp_path / "a.sam3d.json"
    path.write_text(json.dumps(json.loads(VERSION_1.read_text("utf-8")) | {"view": view}))
    with pytest.raises(Sam3dError, match=r"a\.sam3d\.json"):
        SavedProject.read(path)


def test_a_project_of_the_demo_finds_it_on_any_machine(room, tmp_path, monkeypatch):
    from sam3d_viewer.figures import snapshots

    monkeypatch.setattr(snapshots, "demo_scan", lambda _: (room, room / "true_masks"))
    gone = Project(tmp_path / "cache" / "room", ScanOptions(masks=tmp_path / "true_masks"))
    assert (
        snapshots.load(SavedProject(gone, SavedView(is_demo=True)), silent).workspace.scan.path
        == room
    )


def test_exports_hold_what_the_window_shows(window, tmp_path, monkeypatch):
    def run(kind, path):
        choose_file(monkeypatch, path)
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        window.commands.named[EXPORTS[kind].title].trigger()
        settle(window)

    document = window.document
    document.inputs.set_params(delta=0.9)
    settle(window)
    result = document.snapshot.result
    label = np.bincount(result.labels + 1)[1:].argmax()
    document.display.update(recolored=((document.snapshot.handle_on(label), (1, 2, 3)),))
    document.selection.update(level=1, frame=2)
    run("scene", tmp_path / "scene")
    scene = PlyData.read(tmp_path / "scene.ply")["vertex"]
    assert np.array_equal(scene["instance"], result.labels)
    assert set(scene["blue"][result.labels == label]) == {3}
    run("node", tmp_path / "node.ply")
    node = PlyData.read(tmp_path / "node.ply")["vertex"]
    assert np.array_equal(node["instance"], result.tree.levels[1][1].labels)
    run("frames", tmp_path / "frames")
    values = np.unique(Image.open(tmp_path / "frames" / "labels" / "0.png"))
    assert len(values) > 3 and set(values) - {0} <= set(result.labels + 1)
    assert not window.failures
