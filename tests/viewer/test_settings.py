"""The window's controls and figures follow the settings that are in force."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QComboBox, QWidget

from sam3d_viewer import application, cli
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.usage import figure_usage
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.widgets.wheel import WHEEL_CONTROLS
from tests.viewer.driving import press, settle, show_panel, wait_until


def turn_wheel(widget):
    middle = QPointF(widget.rect().center())
    buttons, keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    turn = QPoint(), QPoint(0, -120), buttons, keys, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(widget, QWheelEvent(middle, widget.mapToGlobal(middle), *turn))


def value_of(widget):
    return widget.currentIndex() if isinstance(widget, QComboBox) else widget.value()


def test_the_wheel_changes_only_a_control_that_has_the_focus(window):
    window.files.make_figure()
    window.files.figure_dialog.hide()
    press(window, "Esc")
    controls = [w for w in window.findChildren(QWidget) if isinstance(w, WHEEL_CONTROLS)]
    assert len(controls) > 30
    for control in controls:
        before = value_of(control)
        turn_wheel(control)
        assert value_of(control) == before, control.accessibleName()
        assert control.focusPolicy() != Qt.FocusPolicy.WheelFocus, control.accessibleName()
    delta = show_panel(window, "Parameters").main.editors["delta"]
    delta.setFocus()
    wait_until(delta.hasFocus, 10)
    turn_wheel(delta)
    assert window.document.inputs.params.delta == 0.49


def test_refinement_disables_what_it_ignores_and_its_cut_shows_everywhere(window):
    document, panel = window.document, window.panels["Parameters"]
    editors, sweep = panel.main.editors | panel.other.editors, show_panel(window, "Sweep")
    document.inputs.set_params(refine=True, match_radius=2, min_confidence=0.9)
    settle(window)
    enabled = {name for name, editor in editors.items() if editor.isEnabled()}
    of_refinement = {"refine_threshold", "min_confidence", "segment_k", "segment_min_size"}
    assert enabled == {"ensemble", "refine", "max_depth", "min_size", "voxel_size", *of_refinement}
    assert "Match radius" in panel.ignored.text()
    assert (list(sweep.axes.read()), sweep.run.isEnabled()) == (["refine_threshold"], True)

    snapshot = document.snapshot
    refinement = snapshot.result.refinement
    is_kept = refinement.confidence[refinement.labels] >= 0.9
    kept = np.unique(refinement.labels[is_kept])
    assert 0 < is_kept.mean() < 1
    status = f"{len(kept)} instances  ·  {is_kept.mean():.0%} labelled"
    assert window.status.counts.text().startswith(status)
    assert show_panel(window, "Score").metrics["instances"].text() == str(len(kept))
    assert SceneLook(snapshot, Recipe()).rgb.layers[0].visible is None

    def ignored(**values):
        return set(figure_usage(snapshot, Recipe(**values), ".png").ignored())

    assert ignored() == set()
    assert ignored(panels=("rgb", "refined"), seconds=2) == {"match_radius", "seconds"}
    assert ignored(panels=("sam3d",), deltas=(0.1,)) == {"min_confidence", "deltas"}

    document.selection.update(level=1)
    settle(window)
    assert editors["delta"].isEnabled()
    labels = np.concatenate([node.labels for node in snapshot.result.tree.levels[1]])
    status = (
        f"{len(np.unique(labels[labels >= 0]))} masks at level 1  ·  {np.mean(labels >= 0):.0%}"
    )
    assert window.status.counts.text().startswith(status)


def test_the_viewers_command_warns_of_options_without_effect(room, monkeypatch, capsys):
    monkeypatch.setattr(cli, "RendererProcess", lambda: None)
    monkeypatch.setattr(application, "run_viewer", lambda *_: None)
    cli.app([str(room), "--ensemble-mode", "fill", "--delta", "0.3"], standalone_mode=False)
    warning = "Warning: --ensemble-mode has no effect: the ensemble does not run.\n"
    assert capsys.readouterr().err == warning
