"""Every setting gives the same answer in every command, or is reported as having no effect."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from sam3d import Params, Pipeline, ScanOptions, open_scan
from sam3d.effects import Usage
from sam3d.explain import Explainer
from sam3d.project import Project, read_project, write_project
from sam3d.reproduce import run_command

OTHER_VALUES = {
    "delta": 0.1, "voxel_size": 0.1, "rule": "released", "ensemble_mode": "fill",
    "refine_threshold": 0.95, "min_confidence": 0.9, "ensemble_delta": 50, "match_radius": 0.3,
    "min_size": 100, "transfer_radius": 0.5, "max_depth": 2, "mesh_resolution": 0.1,
    "segment_k": 1, "segment_min_size": 500, "sam_iou": 0.99, "sam_stability": 0.99, "sam_nms": 0.1,
    "criterion": "iou",
}  # fmt: skip
CUT = Params(refine=True, min_confidence=0.8)


@pytest.fixture(scope="module")
def pipeline(room):
    return Pipeline(open_scan(room, masks=room / "true_masks", frames=":6"))


@pytest.fixture
def scan(room):
    return room, "--masks", room / "true_masks", "--frames", ":6"


def same_instances(a, b):
    pairs = len(np.unique(a.astype(np.int64) << 32 | b.astype(np.uint32)))
    return np.array_equal(a < 0, b < 0) and pairs == len(np.unique(a)) == len(np.unique(b))


@pytest.mark.parametrize("stage", [{}, {"ensemble": True}, {"refine": True}])
def test_a_parameter_is_declared_without_effect_just_when_it_changes_no_instance(pipeline, stage):
    assert {*OTHER_VALUES, "ensemble", "refine"} == set(Params.model_fields)
    base = Params(**stage)
    labels = pipeline.run(base).labels
    idle = {
        name
        for name, value in OTHER_VALUES.items()
        if same_instances(labels, pipeline.run(base.changed(**{name: value})).labels)
    }
    declared = Usage(pipeline.scan.options, base, pipeline.scan).without_effect()
    assert idle == declared.keys() & OTHER_VALUES


def test_a_run_warns_of_options_without_effect_and_records_them(sam3d, scan, tmp_path):
    idle = ("--ensemble", "--match-radius", 2, "--ensemble-mode", "merge", "--sam-iou", 0.9)
    ran = sam3d("run", *scan, "--out", tmp_path, "--json", "--refine", *idle, "--model", "vit_b")
    names = ["ensemble", "ensemble_mode", "match_radius", "model", "sam_iou"]
    assert sorted(ran.json["no_effect"]) == names
    assert ran.err.count("has no effect") == len(names)
    assert "Warning: --match-radius has no effect: refinement" in ran.err
    assert ran.json["parameters"]["ensemble"] is False
    assert sam3d("eval", tmp_path, "--json").json["scene_view_agreement"] > 0
    of_tree = ("--refine", "--delta", 0.4, "--node", "1,0")
    assert sam3d("run", *scan, "--out", tmp_path, "--json", *of_tree).json["no_effect"] == {}


def test_a_sweep_warns_of_an_axis_without_effect(sam3d, scan, tmp_path):
    sweep = ("sweep", *scan, "--out", tmp_path, "--refine", "--delta", 0.5)
    assert "--delta has no effect" in sam3d(*sweep).err
    assert sam3d(*sweep, "--ensembles", "off,on", "--ensemble-mode", "fill").status == 0
    assert list(json.loads((tmp_path / "summary.json").read_text())["no_effect"]) == ["refine"]


def test_the_least_confidence_of_a_format_1_view_holds_in_every_command(
    sam3d, pipeline, room, tmp_path, monkeypatch
):
    whole = pipeline.run(Params(refine=True))
    expected = np.where(whole.confidence[whole.labels] >= 0.8, whole.labels, -1)
    instances, share = len(np.unique(expected)) - 1, np.mean(expected >= 0)
    assert 0 < share < 1
    monkeypatch.chdir(tmp_path)
    path = Path("old.sam3d.json")
    view = {"display": {"min_confidence": 0.8, "classes": ["sofa", "table"]}}
    write_project(path, Project(room, pipeline.scan.options, Params(refine=True), view=view))
    content = json.loads(path.read_text())
    del content["params"]["min_confidence"]
    path.write_text(json.dumps(content))
    assert read_project(path).params == CUT

    summary = sam3d("run", path, "--out", "run", "--json").json
    assert "all but 2 classes" in summary["protocol"]
    assert "confidence under 0.8" in summary["protocol"]
    report = sam3d("eval", "run", "--json").json
    assert (report["protocol"], report["ap"]) == (summary["protocol"], summary["scores"]["ap"])
    assert report["scene_view_agreement"] > 0
    assert sam3d("eval", "run", "--truth", "run/labels.npy", "--json").json["ap"] == 100
    sam3d("sweep", path, "--out", "sweep", "--delta", 0.5)
    cell = np.genfromtxt("sweep/sweep.csv", delimiter=",", names=True)
    for scores in (summary["scores"], report, cell):
        assert (scores["instances"], scores["labelled_share"]) == (instances, pytest.approx(share))
    sam3d(*shlex.split(run_command(room, pipeline.scan.options, CUT))[1:])
    for labels in (*map(np.load, Path().glob("*/labels.npy")), pipeline.run(CUT).labels):
        assert np.array_equal(labels, expected)
    assert len([*Path().glob("*/labels.npy")]) == 2

    unrefined = sam3d("run", path, "--no-refine", "--out", "run", "--json")
    assert (list(unrefined.json["no_effect"]), unrefined.json["min_confidence"]) == (
        ["min_confidence"],
        0,
    )


def test_a_copied_command_has_the_classes_and_nothing_without_effect(room):
    line = run_command(room, ScanOptions(), Params(min_confidence=0.5), classes=["a, b", "c"])
    assert shlex.split(line)[5:] == ["--classes", '"a, b", c']


def test_why_names_the_least_confidence(pipeline):
    result = pipeline.run(CUT)
    doubtful = (result.labels < 0) & (result.refinement.labels >= 0)
    why = Explainer(result).why(int(doubtful.argmax()), int(result.labels.argmax()))
    assert why.verdict == "unlabelled"
    assert "least confidence of 0.8" in why.text


def test_the_protocol_names_pins_in_force_and_edited_labels(sam3d, scan, tmp_path):
    pins = ("--pin", "ignore-frame:1", "--pin", "ignore-frame:absent")
    protocol = sam3d("run", *scan, *pins, "--out", tmp_path, "--json").json["protocol"]
    assert "1 pin is in force" in protocol
    assert sam3d("eval", tmp_path, "--json").json["protocol"] == protocol
    labels = np.load(tmp_path / "labels.npy")
    np.save(tmp_path / "labels.npy", np.where(labels == labels.max(), -1, labels))
    edited = sam3d("eval", tmp_path, "--json").json["protocol"]
    assert edited == f"{protocol} The labels were edited after the run."


def test_a_runs_label_map_reaches_its_scores_and_eval(sam3d, scan, tmp_path):
    (tmp_path / "map.tsv").write_text("raw_category\tnyu40id\narmchair\t5\noffice chair\t5\n")
    run = ("run", *scan, "--label-map", tmp_path / "map.tsv", "--out", tmp_path / "run", "--json")
    assert "as map.tsv maps them" in sam3d(*run, "--classes", "chair").json["protocol"]
    scored = sam3d("eval", tmp_path / "run", "--json").json["true_instances"]
    assert {instance["name"] for instance in scored} == {"armchair", "office chair"}


def test_eval_reports_unmatched_classes_and_unused_segments(sam3d, room, tmp_path):
    truth = room / "room.exact.aggregation.json"
    segments = next(room.glob("*0.010000.segs.json"))
    ran = sam3d(
        "eval", segments, "--truth", truth, "--classes", "table,tabel", "--segments", segments
    )
    assert "match nothing in the ground truth: tabel." in ran.err
    assert "--segments has no effect" in ran.err
