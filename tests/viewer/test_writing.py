"""The viewer replaces no input and nobody's changes, and leaves no partial file."""

import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from PySide6.QtWidgets import QFileDialog

from sam3d.errors import Cancelled
from sam3d.export import EXPORTS, ExportJob
from sam3d.masks import hardware
from sam3d.pipeline import Pipeline
from sam3d.project import read_project
from sam3d.scans import open_scan
from sam3d_viewer.state.background.subprocess_jobs import run_in_subprocess
from tests.cli.support import contents
from tests.viewer.driving import settle, show_panel, wait_until
from tests.viewer.test_cli import viewer
from tests.viewer.test_projects import answer, choose_file, of_room, opened, question, study  # noqa: F401


def test_saving_asks_before_replacing_changes_on_disk(window, tmp_path):
    path, project = tmp_path / "a.sam3d.json", window.project
    project.save_to(path)
    opened(window, path)
    window.document.inputs.set_params(delta=0.7)
    project.save()
    assert not question(window)
    theirs = path.read_text().replace('"delta": 0.7', '"delta": 0.2')
    path.write_text(theirs)
    project.save()
    answer(window, "Cancel")
    assert path.read_text() == theirs
    project.save()
    answer(window, "Overwrite")
    assert read_project(path).params.delta == 0.7
    project.save()
    assert not question(window)


def test_no_project_or_figure_replaces_an_input(empty_window, study, room, monkeypatch):  # noqa: F811
    scan, before = opened(empty_window, of_room(study)).scan.workspace.scan, contents(study)
    empty_window.project.save_to(scan.truth)
    assert "is an input" in empty_window.banner.message.text()
    for source, *more in ([scan.path], [room, "--scene", study.parent / "b.sam3d.json"]):
        empty_window.project.save_to(study.parent / "b.sam3d.json")
        options = "--masks", room / "true_masks", "--frames", ":2", *more
        assert (
            viewer(monkeypatch, "figure", source, *options, "--out", scan.path / "depth/9.png") == 2
        )
    assert contents(study) == before


def test_no_dialog_replaces_a_label_file_that_is_compared(window, tmp_path, monkeypatch):
    def export(kind, path):
        choose_file(monkeypatch, path)
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        window.commands.named[EXPORTS[kind].title].trigger()
        settle(window)

    folder, scene, compare = tmp_path / "out", tmp_path / "scene.ply", show_panel(window, "Compare")
    folder.mkdir()
    export("scene", scene)
    export("instances", folder)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(scene), ""))
    compare.side_a.activated.emit(compare.side_a.count() - 1)
    settle(window)
    workspace = window.document.scan.workspace
    assert workspace.label_files == {scene}
    workspace.label_files.add(next(folder.rglob("*.ply")))
    for name in ("link.csv", "link.png"):
        (tmp_path / name).hardlink_to(scene)
    window.document.inputs.set_params(delta=1.2)
    sweeper = window.panels["Sweep"].sweeper
    sweeper.start({"delta": [0.5]})
    settle(window)
    before = contents(folder), scene.read_bytes()

    export("scene", scene)
    export("instances", folder)
    sweeper.save(tmp_path / "link.csv")
    window.project.save_to(scene)
    settle(window)
    assert ["is an input" in str(error) for error in window.failures] == [True] * 4
    window.files.make_figure()
    window.files.figure_dialog.save_to(tmp_path / "link.png")
    wait_until(lambda: "is an input" in window.files.figure_dialog.message.text(), 60)
    assert (contents(folder), scene.read_bytes()) == before


def test_a_child_that_is_cancelled_leaves_no_partial_export(room, tmp_path):
    pipeline = Pipeline(open_scan(room), room / "true_masks")
    job = ExportJob.of(pipeline, pipeline.run())

    def cancel(task, done, total):
        if task == "Drawing labels into frames" and done:
            raise Cancelled

    with pytest.raises(Cancelled):
        EXPORTS["frames"].write(tmp_path / "out", replace(job, call=run_in_subprocess), cancel)
    assert not [*tmp_path.iterdir()]


@pytest.mark.skipif(sys.platform == "win32", reason="no handler runs there")
def test_a_terminated_command_leaves_no_partial_video(qapp, room, tmp_path):
    code = "from sam3d_viewer.cli import main; main()"
    scan = room, "--masks", room / "true_masks", "--frames", ":2", "--panels", "sam3d"
    video = "--width", "100", "--seconds", "120", "--out", tmp_path / "a.mp4"
    with subprocess.Popen([sys.executable, "-c", code, "figure", *scan, *video]) as command:
        wait_until(lambda: any(tmp_path.iterdir()))
        command.send_signal(signal.SIGTERM)
    assert command.returncode and not [*tmp_path.iterdir()]


def test_the_scan_panel_chooses_sams_device(window, monkeypatch):
    gpus = hardware.GpuSurvey((hardware.Gpu("cuda", "Card", 2 << 30),), "The Card is not used.")
    monkeypatch.setattr(hardware, "survey", lambda: gpus)
    panel = window.panels["Scan"]
    assert not panel.device.isEnabled()
    window.document.reopen(masks=None, frames=":2")
    settle(window)
    assert "on CPU" in panel.masks.estimate.text() and gpus.problem in panel.masks.estimate.text()
    panel.device.setCurrentText("Card (cuda)")
    panel.device.activated.emit(panel.device.currentIndex())
    settle(window)
    assert window.document.scan.workspace.pipeline.source.model.device == "cuda"
    assert panel.device.isEnabled() and gpus.problem not in panel.masks.estimate.text()
