"""`--preset`, with a stand-in for SAM."""

import json
from dataclasses import replace

import numpy as np
import pytest

import sam3d as api
from sam3d import presets
from sam3d.batch import estimates
from sam3d.presets import BEST, FAST, PAPER, preset_of
from sam3d.project import Project, read_project, write_project


@pytest.fixture(autouse=True)
def small_presets(monkeypatch):
    """Budgets that a room of 16 frames exceeds."""
    for one, frames in ((FAST, 4), (BEST, 8)):
        small = replace(one, options=one.options.changed(room_frames=frames))
        monkeypatch.setitem(presets.PRESETS, one.name, small)


def overridden(project, **typed):
    options = {n: v for n, v in typed.items() if n not in api.Params.model_fields}
    return project.overridden(options, {n: v for n, v in typed.items() if n not in options})


def test_a_preset_replaces_a_projects_values_and_gives_way_to_typed_ones(room):
    saved = overridden(Project(room), model="vit_l", delta=0.3, ensemble=True, frame_budget=3)
    fast = overridden(saved, preset="fast", room_views=7)
    assert (fast.options.model, fast.options.room_views) == (FAST.options.model, 7)
    assert (fast.params.delta, fast.params.refine, fast.params.ensemble) == (0.3, True, False)
    assert fast.options.frame_budget is None
    assert not overridden(saved, preset="fast", refine=False).params.refine
    assert overridden(saved, preset="fast", ensemble=True).params.last_stage.name == "ensemble"
    paper = overridden(fast, preset="paper")
    assert (paper.options, paper.params) == (api.ScanOptions(), api.Params(delta=0.3))


def test_a_saved_project_outlives_a_change_of_the_preset(room, tmp_path, monkeypatch):
    project, path = overridden(Project(room), preset="fast"), tmp_path / "p.sam3d.json"
    write_project(path, project)
    assert json.loads(path.read_text())["preset"] == "fast"
    monkeypatch.setitem(presets.PRESETS, "fast", replace(PAPER, name="fast"))
    assert read_project(path) == project


def test_options_tell_which_preset_they_hold():
    assert preset_of(api.ScanOptions(model="vit_b", frames="::2")) is PAPER
    assert preset_of(api.preset("best").options.changed(frame_budget=3)).name == "best"
    assert preset_of(api.preset("best").options.changed(room_views=3)) is None


def test_best_reuses_the_masks_of_fast_and_exported_masks_give_the_same_frames(
    sam3d, room, tmp_path, sam_log
):
    def run(name, *more):
        ran = sam3d("run", room, "--out", tmp_path / name, "--json", *more)
        assert ran.status == 0, ran.err
        assert "no effect" not in ran.err
        return ran

    fast, best = run("fast", "--preset", "fast"), run("best", "--preset", "best")
    few, many = (set(ran.json["inputs"]["frames"]) for ran in (fast, best))
    assert few < many
    assert f"{len(many - few)} of {len(many)} frames need masks" in best.err
    assert (fast.json["preset"], fast.json["parameters"]["refine"]) == ("fast", True)
    assert fast.json["model"]["model"] == FAST.options.model

    assert sam3d("masks", room, "--preset", "best", "--out", tmp_path / "m").status == 0
    assert {path.stem for path in (tmp_path / "m").glob("*.png")} == many
    again = run("again", "--preset", "fast", "--masks", tmp_path / "m")
    assert set(again.json["inputs"]["frames"]) == few

    chosen = api.preset("fast")
    result = api.Pipeline(api.open_scan(room, chosen.options)).run(chosen.params)
    np.testing.assert_array_equal(result.labels, np.load(tmp_path / "fast/labels.npy"))


def test_typed_frames_replace_the_budget(sam3d, room):
    def count(*more):
        return sam3d("info", room, "--json", "--skip-check", "--preset", "fast", *more).json[
            "frames"
        ]

    assert (count("--frames", "::2"), count("--frame-budget", "11")) == (8, 11)


def test_fast_is_named_only_where_paper_is_slow(sam3d, room, tmp_path, sam_log, monkeypatch):
    def said(frames):
        return sam3d("masks", room, "--frames", frames, "--out", tmp_path / frames[0]).err

    assert "--preset fast" not in said("0:2")
    monkeypatch.setattr(estimates, "SLOW_SECONDS", -1)
    assert "--preset fast" in said("2:4")


def test_an_unknown_preset_is_refused(sam3d, room, tmp_path):
    assert sam3d("run", room, "--out", tmp_path, "--preset", "quick").refused("paper, fast, best")


@pytest.mark.parametrize("command", ["sweep", "batch"])
def test_sweep_and_batch_take_a_preset(sam3d, room, tmp_path, command):
    if command == "sweep":
        arguments, folder = (room, "--refine-threshold", "0.5"), tmp_path
    else:
        arguments, folder = (room.parent,), tmp_path / room.name
    masks = room / "true_masks" if command == "sweep" else room.parent / "{scan}/true_masks"
    ran = sam3d(command, *arguments, "--preset", "fast", "--masks", masks, "--out", tmp_path)
    assert ran.status == 0, ran.err
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["preset"], summary["parameters"]["refine"]) == ("fast", True)
    assert summary["frames"] < 16
