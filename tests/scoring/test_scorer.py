import csv
import json

import cv2
import numpy as np
import pytest

import sam3d.steps
from sam3d import Anchor, Cancelled, Params, Pin, Pipeline, Sam3dError, open_scan
from sam3d.scoring.plot import plot_sweep, write_plot
from sam3d.scoring.scorer import Scorer
from sam3d.scoring.sweep import sweep, sweep_grid, write_csv


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    """Five views of a wall 1.6 m wide, whose halves are a door and a picture.

    Each frame has a mask a half, but the one that is left out has a single mask. The mesh has
    32 × 24 vertices, one at the centre of each 5 cm cell.
    """
    folder = tmp_path_factory.mktemp("wall")
    for part in ("color", "depth", "pose", "intrinsic", "labels"):
        (folder / part).mkdir()
    lens = [[50, 0, 39.5, 0], [0, 50, 29.5, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    for kind in ("color", "depth"):
        np.savetxt(folder / f"intrinsic/intrinsic_{kind}.txt", lens)
    for frame in range(5):
        masks = np.ones((60, 80), np.uint16)
        masks[:, 40:] += frame != 2
        cv2.imwrite(str(folder / f"labels/{frame}.png"), masks)
        cv2.imwrite(str(folder / f"color/{frame}.jpg"), np.zeros((60, 80, 3), np.uint8))
        cv2.imwrite(str(folder / f"depth/{frame}.png"), np.full((60, 80), 1000, np.uint16))
        np.savetxt(folder / f"pose/{frame}.txt", np.eye(4))
    lines = [f"v {(x - 15.5) / 20} {(y - 11.5) / 20} 1" for x in range(32) for y in range(24)]
    corners = [24 * x + y + 1 for x in range(31) for y in range(23)]
    lines += [f"f {c} {c + 24} {c + 25}\nf {c} {c + 25} {c + 1}" for c in corners]
    (folder / "w.obj").write_text("\n".join(lines))
    (folder / "w.segs.json").write_text(json.dumps({"segIndices": [0] * 384 + [1] * 384}))
    groups = [{"label": "door", "segments": [0]}, {"label": "picture", "segments": [1]}]
    (folder / "w.aggregation.json").write_text(json.dumps({"segGroups": groups}))
    return folder


def scorer_of(wall, frames="0:5"):
    scan = open_scan(wall, mesh=wall / "w.obj", frames=frames)
    return Scorer(Pipeline(scan, wall / "labels"))


def test_two_clean_halves_score_as_worked_out(wall):
    scores = scorer_of(wall, "3:5").score()
    assert (scores.instances, scores.labelled_share, scores.ap.ap) == (2, 1, 100)
    # 24 straight and 23 diagonal edges cross the middle.
    assert scores.fragmentation.boundary_share == 47 / (31 * 24 + 32 * 23 + 31 * 23)
    assert scores.fragmentation.pieces_per_instance == 1
    assert scores.root_view_agreement is scores.scene_view_agreement is None


def test_a_left_out_frame_joins_the_result_but_not_the_merge_that_it_judges(wall):
    scores = scorer_of(wall).score()
    assert (scores.instances, scores.ap.ap50, scores.ap.ap25) == (1, 0, 50)
    assert scores.root_view_agreement == scores.scene_view_agreement == 0.5


def test_unlabelled_surface_counts_against_view_agreement(wall, tmp_path):
    masks = np.zeros((60, 80), np.uint16)
    masks[:, :20] = 1
    for frame in range(5):
        cv2.imwrite(str(tmp_path / f"{frame}.png"), masks)
    scores = Scorer(Pipeline(open_scan(wall, mesh=wall / "w.obj"), tmp_path)).score()
    assert scores.root_view_agreement == 1
    assert scores.scene_view_agreement == scores.labelled_share == 0.25


@pytest.mark.parametrize("rules", [["paper"], ["paper", "released"]])
def test_a_sweep_plots_view_agreement_only_across_rules(wall, rules):
    figure = plot_sweep(list(sweep(scorer_of(wall), Params(), [0.3, 0.5], [], rules)))
    assert ("View agreement" in {axes.get_title() for axes in figure.axes}) == (len(rules) > 1)


def test_a_class_list_makes_the_other_classes_void(wall):
    scorer = scorer_of(wall)
    assert len(scorer.score().matching.instances) == 2
    assert scorer.score(classes=["picture"]).ap.ap25 == 100
    assert scorer.score(classes=["sofa"]).ap is None


def test_pins_reach_the_scores(wall):
    scorer = scorer_of(wall)
    assert scorer.score().ap.ap == 0
    assert scorer.score(pins=[Pin(kind="ignore-frame", anchors=(Anchor(frame="2"),))]).ap.ap == 100


@pytest.fixture(scope="module")
def office(data):
    scan = open_scan(data / "office", mesh=next((data / "office_mesh").glob("*.ply")))
    return Scorer(Pipeline(scan, data / "office_masks"))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [({}, 0.53), ({"ensemble": True}, 0.50), ({"ensemble": True, "ensemble_mode": "fill"}, 0.56)],
)
def test_view_agreement_of_a_real_scan_matches_an_independent_figure(office, changes, expected):
    scores = office.score(Params(**changes))
    assert scores.root_view_agreement == pytest.approx(0.55, abs=0.01)
    share = np.mean(office.pipeline.run(Params(**changes)).labels >= 0)
    assert scores.scene_view_agreement / share == pytest.approx(expected, abs=0.01)
    assert scores.ap is scores.matching is scores.protocol is None


def test_every_cell_of_a_sweep_equals_a_fresh_run(office):
    def fresh():
        return Scorer(Pipeline(office.pipeline.over(office.pipeline.scan.frames[:6]).scan))

    axes = [0.3, 0.7], [0.05, 0.08], ["paper", "released"], [False, True]
    cells = list(sweep(fresh(), Params(), *axes))
    assert len({cell.scores for cell in cells}) == 16
    for params, scores in cells:
        assert fresh().score(params) == scores


def test_a_sweep_plans_once_per_voxel_size_and_once_more_for_view_agreement(wall, monkeypatch):
    planned, make_plan = [], sam3d.steps.make_plan

    def spy(masks, config, progress):
        planned.append((len(masks.frames), config.voxel_size))
        return make_plan(masks, config, progress)

    monkeypatch.setattr(sam3d.steps, "make_plan", spy)
    list(sweep(scorer_of(wall), Params(), [0.2, 0.5, 0.8], [0.05, 0.1], ["paper", "all-pairs"]))
    assert planned == [(5, 0.05), (4, 0.05), (5, 0.1), (4, 0.1)]


def test_a_grid_drops_repeats_and_keeps_the_base_on_empty_axes():
    base = Params(voxel_size=0.1, min_size=3)
    assert sweep_grid(base, [0.3, 0.3, 0.6]) == [base.changed(delta=d) for d in (0.3, 0.6)]


def test_a_bad_or_huge_grid_is_refused_before_any_cell_is_asked_for():
    with pytest.raises(Sam3dError, match="voxel_size cannot be -1"):
        sweep(None, Params(), [0.5], [0.05, -1])
    with pytest.raises(Sam3dError, match="10,100 cells"):
        sweep(None, Params(), np.linspace(0, 1, 101), np.linspace(0.1, 1, 100))


def test_a_cancelled_sweep_keeps_the_cells_that_it_gave(wall):
    def progress(task, done, total):
        if (task, done, total) == ("Sweeping", 2, 3):
            raise Cancelled

    cells = []
    with pytest.raises(Cancelled):
        cells.extend(sweep(scorer_of(wall), Params(), [0.1, 0.2, 0.3], progress=progress))
    assert [cell.params.delta for cell in cells] == [0.1, 0.2]


def test_the_csv_has_a_row_per_cell_and_leaves_undefined_scores_empty(wall, tmp_path):
    write_csv(tmp_path / "sweep.csv", sweep(scorer_of(wall, "3:5"), Params(), [0.3, 0.6]))
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert [(r["delta"], r["ap"], r["instances"], r["root_view_agreement"]) for r in rows] == [
        ("0.3", "100.0", "2", ""),
        ("0.6", "100.0", "2", ""),
    ]


def test_the_plot_marks_a_best_cell_only_with_ground_truth(wall, office):
    # At δ 5 nothing joins, so the first frame's two masks win every cell.
    with_truth = plot_sweep(list(sweep(scorer_of(wall), Params(), [0.5, 5])))
    marks = [(axes.get_title(), p.get_xy()) for axes in with_truth.axes for p in axes.patches]
    assert marks == [("AP", (0.5, -0.5))]
    without = plot_sweep(list(sweep(office, Params(), [0.5, 0.6])))
    assert not any(axes.patches or axes.get_title() == "AP" for axes in without.axes)


def test_an_unfinished_sweep_plots_under_a_title_with_dollar_signs(wall, tmp_path):
    cells = list(sweep(scorer_of(wall), Params(), [0.5, 5], [0.05, 0.1]))[:3]
    write_plot(tmp_path / "sweep.svg", cells, "scan $^$")
    assert "scan $^$" in (tmp_path / "sweep.svg").read_text(encoding="utf-8")


def test_a_sweep_over_the_ensemble_sets_refinement_aside():
    grid = sweep_grid(Params(refine=True), ensembles=[False, True])
    assert [(cell.ensemble, cell.refine) for cell in grid] == [(False, False), (True, False)]
    assert all(cell.refine for cell in sweep_grid(Params(refine=True), [0.3, 0.5]))


def test_any_parameter_is_an_axis_and_the_slowest_varies_least_often():
    axes = {"refine_threshold": [0.4, 0.6], "stage": ["none", "refine"], "max_depth": [2, None]}
    grid = sweep_grid(Params(ensemble=True), axes=axes)
    assert [(p.max_depth, p.refine_threshold, p.refine, p.ensemble) for p in grid] == [
        (depth, threshold, refine, False)
        for depth in (2, None)
        for threshold in (0.4, 0.6)
        for refine in (False, True)
    ]
    for bad, complaint in [
        ({"detla": [1]}, "cannot vary 'detla'"),
        ({"stage": ["last"]}, "Use none, ensemble, refine"),
        ({"rule": "paper"}, "must be a list"),
        ({"stage": ["none"], "ensemble": [True]}, "not both"),
        ({"min_size": [1.5]}, "min_size cannot be 1.5"),
    ]:
        with pytest.raises(Sam3dError, match=complaint):
            sweep_grid(Params(), axes=bad)


def test_the_plot_takes_its_axes_from_the_cells(wall):
    def never(pairs):
        return pairs.overlap * 0

    never.__name__ = "$^$"
    axes = {"criterion": ["paper", never], "stage": ["none", "ensemble"]}
    figure = plot_sweep(list(sweep(scorer_of(wall), Params(), axes=axes)))
    figure.draw_without_rendering()
    assert [text.get_text() for text in figure.axes[0].get_xticklabels()] == ["paper", r"\$^\$"]
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == ["none", "ensemble"]
