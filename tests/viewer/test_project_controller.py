"""Saving, opening and recovering projects, without a window."""

import shutil

import pytest

from sam3d import ScanOptions
from sam3d.project import Project, read_project
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.project import controller
from sam3d_viewer.state.project.autosave import Autosave
from sam3d_viewer.state.project.recipe_parts import Viewpoint
from sam3d_viewer.state.project.saved import SavedProject
from sam3d_viewer.viewport.camera import Camera
from tests.viewer.driving import finish_work, wait_until


class ScriptedUser:
    """Gives the answers that it was handed, in order, and notes each question."""

    def __init__(self):
        self.answers, self.questions = [], []

    def ask(self, text, answers):
        answers[self._answer(text)]()

    def ask_save_path(self, suggested, then):
        if path := self._answer(suggested.name):
            then(path)

    def ask_location(self, name, start, is_file):
        return self._answer((name, is_file))

    def offer(self, text, action, run):
        if self._answer(text) == action:
            run()

    def _answer(self, question):
        self.questions.append(question)
        return self.answers.pop(0)


@pytest.fixture
def user():
    return ScriptedUser()


@pytest.fixture
def project(document, user, tmp_path, monkeypatch):
    monkeypatch.setattr(controller, "_AUTOSAVE_MS", 0)
    made = controller.ProjectController(
        document, user, lambda: Viewpoint(camera=Camera()), tmp_path / "autosave", document
    )
    made.start_untitled()
    return made


def test_changes_are_left_only_once_saved_or_discarded(project, document, user, tmp_path):
    path, left = tmp_path / "a.sam3d.json", []
    document.selection.update(level=1)
    document.display.update(color_mode="rgb")
    project.leave(lambda: left.append("unchanged"))
    document.inputs.set_params(delta=0.7)
    for answers in (["Cancel"], ["Save", None], ["Discard"], ["Save", path]):
        user.answers = list(answers)
        project.leave(lambda answers=answers: left.append(answers[-1]))
    assert left == ["unchanged", "Discard", path]
    assert user.questions[-2:] == ["Save the changes to room?", "room.sam3d.json"]
    assert (project.name, project.is_modified) == ("a", False)
    assert read_project(path).params.delta == 0.7


def test_a_file_changed_by_another_is_replaced_only_on_request(project, user, tmp_path):
    project.save_to(path := tmp_path / "a.sam3d.json")
    path.write_text(theirs := path.read_text().replace('"delta": 0.5', '"delta": 0.2'))
    user.answers = ["Cancel", "Overwrite"]
    project.save()
    assert path.read_text() == theirs
    project.save()
    project.save()
    assert (read_project(path).params.delta, len(user.questions)) == (0.5, 2)


def test_the_autosave_exists_only_while_there_are_changes(project, document, tmp_path):
    def autosaves():
        return list((tmp_path / "autosave").glob("*.sam3d.json"))

    document.inputs.set_params(delta=0.7)
    wait_until(autosaves, 10)
    assert read_project(autosaves()[0]).params.delta == 0.7
    document.inputs.undo()
    assert not autosaves()


def test_an_abandoned_autosave_is_recovered_as_unsaved(project, document, user, room, tmp_path):
    abandoned = Autosave.new(tmp_path / "autosave")
    options, params = document.scan.workspace.scan.options, document.inputs.params
    abandoned.write(SavedProject(Project(room, options, params.changed(delta=0.9))))
    abandoned.release()
    user.answers = ["Later", "Recover"]
    project.offer_recovery()
    assert abandoned.path.exists() and not project.is_modified
    project.offer_recovery()
    finish_work(document)
    assert (document.snapshot.result.params.delta, project.is_modified) == (0.9, True)
    assert not abandoned.path.exists()


def test_a_moved_scan_is_located(project, document, user, room, tmp_path):
    gone, path = tmp_path / "gone", tmp_path / "a.sam3d.json"
    SavedProject(Project(gone, ScanOptions(masks=gone / "true_masks", frames=":2"))).write(path)
    moved = shutil.copytree(room, tmp_path / "moved")
    user.answers = ["Locate…", moved]
    project.open(OpenRequest(path))
    finish_work(document)
    assert user.questions[1] == ("gone", False)
    assert document.scan.workspace.scan.options.masks == moved / "true_masks"
    assert (project.path, project.is_modified) == (path, True)
