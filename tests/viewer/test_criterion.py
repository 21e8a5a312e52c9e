"""The user's criterion in the window: reloading, errors, and consent to a project's code."""

import numpy as np
import pytest
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog

from sam3d import Params, ScanOptions
from sam3d.criteria import CriterionError
from sam3d.progress import silent
from sam3d.project import Project, write_project
from sam3d_viewer.figures.snapshots import load_other
from sam3d_viewer.state.models.scan import OpenRequest
from sam3d_viewer.state.project.autosave import Autosave
from sam3d_viewer.state.project.consent import RUN_CODE, WITHOUT_CODE
from sam3d_viewer.state.project.controller import ProjectController
from sam3d_viewer.state.project.saved import SavedProject
from sam3d_viewer.state.workspace import Inputs
from tests.viewer.driving import finish_work, settle, wait_until


def save(path, ratio):
    """As editors do: aside, and then moved into place."""
    path.with_suffix(".new").write_text(f"def own(p):\n    return {ratio}\n")
    path.with_suffix(".new").replace(path)


def ratios(document):
    return set(np.unique(document.snapshot.result.tree.decisions.ratio).tolist())


def test_the_window_follows_the_file_through_errors_and_undo(window, tmp_path, monkeypatch):
    document, box = window.document, window.panels["Parameters"].criterion
    path = tmp_path / "<b>mine.py"
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(path), ""))

    def saved(ratio, condition):
        save(path, ratio)
        wait_until(condition, 20)
        settle(window)

    save(path, "p.nothing")
    window.commands.named["From a Python file"].trigger()
    settle(window)
    assert (box.currentText(), document.inputs.params.criterion) == ("own (<b>mine.py)", "paper")
    assert box.status.text().startswith("<b>mine.py, line 2: AttributeError")
    assert box.status.text().endswith("Shown: Paper.")
    saved("p.overlap * 0 - 1", lambda: ratios(document) == {-1})
    assert not box.status.isVisible()
    assert not window.banner.isVisible()
    for ratio, complaint in [("(", "line 2: SyntaxError"), ("p.overlap / 0", "infinity")]:
        saved(ratio, lambda complaint=complaint: complaint in box.status.text())
        assert "its last version that worked" in box.status.text()
        assert complaint in window.banner.message.text()
        assert ratios(document) == {-1}
    saved("p.overlap * 0 + 7", lambda: ratios(document) == {7})
    assert not box.status.isVisible()

    document.inputs.undo()
    settle(window)
    assert (ratios(document), "earlier version" in box.status.text()) == ({-1}, True)
    window.commands.named["Reload the criterion"].trigger()
    settle(window)
    assert (ratios(document), box.status.text()) == ({7}, "")
    window.commands.named["IoU"].trigger()
    assert (box.currentText(), document.criterion.followed) == ("IoU", None)


def test_a_scan_opens_though_its_criterion_fails_and_takes_it_once_fixed(document, room, tmp_path):
    save(path := tmp_path / "mine.py", "1 / 0")
    options = ScanOptions(masks=room / "true_masks", frames=":3")
    document.open(OpenRequest(room, options, Inputs(Params(criterion=f"{path}:own"))))
    finish_work(document)
    assert len(document.snapshot.result.masks.frames) == 3
    assert "line 2: ZeroDivisionError" in document.criterion.problem
    save(path, "p.overlap * 0")
    wait_until(lambda: ratios(document) == {0}, 20)
    assert document.criterion.problem == ""


class Prompts:
    def ask(self, text, answers):
        self.text, self.answers = text, answers


def test_no_way_of_opening_a_project_runs_its_code_unasked(document, room, tmp_path):
    ran, code, path = tmp_path / "ran", tmp_path / "mine.py", tmp_path / "a.sam3d.json"
    code.write_text(f"open({str(ran)!r}, 'w').close()\ndef own(p):\n    return p.overlap * 0\n")
    options = ScanOptions(masks=room / "true_masks", frames=":3")
    project = Project(room, options, Params(criterion=f"{code}:own"))
    write_project(path, project)
    left = Autosave.new(tmp_path / "autosave")
    left.write(SavedProject(project))
    left.release()
    prompts, parent = Prompts(), QObject()
    controller = ProjectController(document, prompts, lambda: None, left.path.parent, parent)

    with pytest.raises(CriterionError, match="never runs unasked"):
        load_other(path, Params(), silent)
    controller.offer_recovery()
    prompts.answers["Recover"]()
    assert str(code) in prompts.text
    prompts.answers["Cancel"]()
    controller.open(OpenRequest(path))
    assert next(iter(prompts.answers)) == WITHOUT_CODE
    prompts.answers[WITHOUT_CODE]()
    finish_work(document)
    assert (controller.path, controller.is_modified) == (path, True)
    assert (document.inputs.params.criterion, document.criterion.followed) == ("paper", None)
    assert not ran.exists()

    controller.open(OpenRequest(path))
    prompts.answers[RUN_CODE]()
    finish_work(document)
    assert (ran.exists(), ratios(document), controller.is_modified) == (True, {0}, False)
    assert load_other(path, project.params, silent).result.params == project.params
