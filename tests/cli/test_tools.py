import csv
import json
import shlex
import shutil

import numpy as np
import pytest
from PIL import Image

from sam3d import Params, Pipeline, Sam3dError, open_scan
from sam3d.common.parsing import numbers
from sam3d.scoring.metrics import as_row
from sam3d.scoring.scorer import Scorer
from tests.support import agreement


def test_eval_gives_a_hand_worked_ap(sam3d, tmp_path):
    """One of two instances is found exactly, the other with IoU 0.4: R = P = 1/2 from 0.5 up."""
    np.save(tmp_path / "truth.npy", np.repeat([0, 1], 500))
    np.savetxt(tmp_path / "labels.txt", np.repeat([7, 3, -1], [500, 200, 300]), "%d")
    arguments = ("eval", tmp_path / "labels.txt", "--truth", tmp_path / "truth.npy")
    report = sam3d(*arguments, "--json").json
    assert (report["ap"], report["ap50"], report["ap25"]) == (37.5, 37.5, 100)
    assert (report["instances"], report["labelled_share"]) == (2, 0.7)
    assert [one["best_iou"] for one in report["true_instances"]] == [1, 0.4]
    assert "37.5" in sam3d(*arguments).out

    np.save(tmp_path / "truth.npy", np.zeros(999, int))
    assert sam3d(*arguments).refused("1,000", "999")
    assert sam3d(*arguments[:2]).refused("--truth")
    assert sam3d("eval", tmp_path / "labels.pkl", *arguments[2:]).refused("pickle")


def test_eval_of_a_run_has_every_score_while_the_scan_is_there(sam3d, room, tmp_path):
    masks, out = shutil.copytree(room / "true_masks", tmp_path / "masks"), tmp_path / "out"
    sam3d("run", room, "--masks", masks, "--pin", "ignore-frame:0", "--out", tmp_path / "pinned")
    assert sam3d("eval", tmp_path / "pinned", "--json").json["scene_view_agreement"] > 0
    sam3d("run", room, "--masks", masks, "--out", out)
    expected = as_row(Scorer(Pipeline(open_scan(room), masks)).score())
    report = sam3d("eval", out, "--json").json
    assert {name: report[name] for name in expected} == expected

    shutil.rmtree(masks)
    (tmp_path / "classes.txt").write_bytes(b"\xef\xbb\xbfSofa\r\n\r\ntable\r\n")
    ran = sam3d("eval", out, "--json", "--classes", tmp_path / "classes.txt")
    assert ran.json["scene_view_agreement"] is None
    assert "left out" in ran.err
    assert {one["name"] for one in ran.json["true_instances"]} == {"sofa", "table"}


def test_each_cell_of_a_sweep_is_a_fresh_run(sam3d, room, tmp_path):
    scan = (room, "--masks", room / "true_masks", "--frames", ":6")
    lists = ("--delta", "0.3,0.7", "--voxel-size", "0.08", "--ensembles", "off,on")
    assert sam3d("sweep", *scan, *lists, "--rule", "released", "--out", tmp_path).status == 0
    with (tmp_path / "sweep.csv").open() as file:
        rows = list(csv.DictReader(file))
    cells = [(delta, state) for delta in (0.3, 0.7) for state in (False, True)]
    for row, (delta, state) in zip(rows, cells, strict=True):
        params = Params(delta=delta, voxel_size=0.08, rule="released", ensemble=state)
        scorer = Scorer(Pipeline(open_scan(room, frames=":6"), room / "true_masks"))
        for name, value in as_row(scorer.score(params)).items():
            assert float(row[name]) == value
    assert Image.open(tmp_path / "sweep.png").width > 1000
    assert sam3d("sweep", *scan, "--voxel-size", "0.05,9", "--out", tmp_path).refused("voxel_size")


def test_lists_take_ranges_with_both_ends():
    assert numbers("0.1:0.3:0.1, 1,", "--delta") == [0.1, 0.2, 0.3, 1]
    for text in ("a", "1:2", "0:1:0", "1:0:1", "0:1:1e-9", "nan", "inf"):
        with pytest.raises(Sam3dError, match="--delta cannot be"):
            numbers(text, "--delta")


def test_overseg_agrees_with_scannets_segmentator(sam3d, data, tmp_path):
    mesh = next((data / "office_mesh").glob("*.ply"))
    assert sam3d("overseg", mesh, "--out", tmp_path / "a.segs.json").status == 0
    files = (tmp_path / "a.segs.json", data / "office_mesh/office.0.010000.segs.json")
    ours, theirs = (np.array(json.loads(file.read_text())["segIndices"]) for file in files)
    assert agreement(ours, theirs) >= 0.99
    assert sam3d("overseg", mesh, "--out", tmp_path / "a.ply").refused("segs.json")


def test_the_demo_prints_a_command_that_segments_it(sam3d, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = sam3d("demo", "--out", "a b", "--seed", 2, "--frames", 2, "--size=64x48", "--true-masks")
    assert Image.open("a b/color/1.jpg").size == (64, 48)
    assert sam3d(*shlex.split(ran.out.partition(" sam3d ")[2]), "--json").json["frames"] == 2
