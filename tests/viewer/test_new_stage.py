"""A last stage that is one class and one registration appears everywhere."""

import csv
from typing import Annotated

import numpy as np
import pytest

from sam3d import Params
from sam3d.common.settings import Shown
from sam3d.explain import Explainer
from sam3d.export import EXPORTS, ExportJob
from sam3d.params import LastStage
from sam3d.progress import silent
from sam3d.stages.base import StageResult
from sam3d_viewer.figures.figure_renderer import FigureRenderer
from sam3d_viewer.state.project.recipe import PANELS, Recipe
from sam3d_viewer.state.workspace import Inputs
from sam3d_viewer.viewport.process.client import RendererClient
from tests.viewer.driving import click_row, settle


class Halves:
    """Cuts the scene in two along x."""

    def run(self, given, progress):
        x = given.scene.surface.points[:, 0]
        return StageResult.of_groups(given, (x > np.median(x)).astype(np.int32))


class WithHalves(Params):
    halve: Annotated[bool, Shown("Halve"), LastStage("halves", "the cut", f"{__name__}:Halves")] = (
        False
    )


@pytest.fixture
def snapshot(window):
    window.document.inputs.edit(Inputs(WithHalves(halve=True)))
    settle(window)
    return window.document.snapshot


def test_the_window_shows_it_in_the_tree_and_in_decisions(window, snapshot):
    result, panel = snapshot.result, window.panels["Decisions"]
    pairs = np.unique(np.c_[result.transferred, result.labels][result.transferred >= 0], axis=0)
    assert len(np.unique(snapshot.table[np.unique(result.labels)], axis=0)) == 2
    assert "with the cut" in window.levels.description.text()
    assert (panel.title.text()[:8], len(panel.table.rows)) == ("The cut:", len(pairs))
    click_row(window, panel.table, 0)
    assert panel.explanation.text().startswith("The cut ")
    assert window.document.snapshot.decided_groups[0].any()

    window.document.inputs.set_params(ensemble=True)
    settle(window)
    assert window.document.snapshot.result.ensemble


def test_why_exports_and_figures_know_it(snapshot, tmp_path, monkeypatch):
    result, x = snapshot.result, snapshot.result.points[:, 0]
    why = Explainer(result).why(x.argmin(), x.argmax())
    assert (why.verdict, why.text.split(".")[0]) == ("missed", "The cut put them in two instances")

    job = ExportJob.of(snapshot.workspace.pipeline, result)
    EXPORTS["decisions"].write(tmp_path / "decisions.csv", job, silent)
    rows = csv.DictReader((tmp_path / "decisions.csv").read_text().splitlines())
    last = [row for row in rows if int(row["level"]) == len(result.tree.levels)]
    assert sum(int(row["overlap"]) for row in last) == np.count_nonzero(result.transferred >= 0)

    monkeypatch.setitem(PANELS, "halves", "Halves")  # as a registration in `Params` itself does
    client = RendererClient()
    try:
        cells = FigureRenderer(client).table(snapshot, Recipe()).cells
    finally:
        client.close()
    (cell,) = [cell for cell in cells if cell.caption.key == "halves"]
    np.testing.assert_array_equal(cell.content[0].layers[0].labels, result.labels)
