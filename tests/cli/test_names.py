"""`run --names` and `search`."""

import csv
import json
import shutil
import subprocess
import sys

import numpy as np

from sam3d import Editor, Pipeline, ScanOptions, open_scan
from sam3d.project import Project, write_project
from tests.cli.support import contents


def test_any_run_is_searched_alike_and_one_with_names_needs_no_scan(
    sam3d, room, tmp_path, no_siglip
):
    scan, plain, named = shutil.copytree(room, tmp_path / "room"), tmp_path / "a", tmp_path / "b"
    run = "run", scan, "--masks", scan / "true_masks", "--frames", ":2", "--out"
    assert sam3d(*run, plain).status == 0 and not (plain / "names.json").exists()
    summary = sam3d(*run, named, "--names", "red,blue", "--json").json
    names, labels = json.loads((named / "names.json").read_text()), np.load(named / "labels.npy")
    assert [*map(int, names)] == np.unique(labels[labels >= 0]).tolist()
    assert [*map(int, names)] == summary["names"]["model_labelled"]
    assert set(names.values()) == {"red", "blue"}

    before = contents(plain)
    order = sam3d("search", plain, "red", "--json").json["instances"]
    assert names[str(order[0])] == "red" and contents(plain) == before
    shutil.rmtree(scan)
    assert sam3d("search", named, "red", "--json").json["instances"] == order
    assert "red (model-labelled)" in sam3d("search", named, "red").out.splitlines()[1]

    np.save(named / "labels.npy", labels // 2)
    assert sam3d("search", named, "red").refused("no longer at")
    assert sam3d("search", tmp_path, "red").refused("labels.npy")
    assert sam3d("search", plain, "").refused("nothing to search for")


def test_a_project_brings_its_list_and_its_typed_names(sam3d, room, tmp_path, no_siglip):
    options = ScanOptions(masks=room / "true_masks", frames=":2")
    editor = Editor(Pipeline(open_scan(room, options)).run())
    own = int(editor.result.labels.max())
    editor.name({own: "=Größe"})
    view = {"display": {"name_list": ["red", "blue"]}}
    write_project(tmp_path / "a.sam3d.json", Project(room, options, view=view, edits=editor.edits))
    assert "1 typed" in sam3d("run", tmp_path / "a.sam3d.json", "--out", tmp_path / "out").out
    *others, last = csv.reader((tmp_path / "out/names.csv").read_text("utf-8").splitlines()[1:])
    assert last == [str(own), "'=Größe", "2", "typed"]
    assert {row[3] for row in others} == {"model-labelled"}
    assert sam3d("search", tmp_path / "out", "=größe", "--json").json["instances"][0] == own


def test_a_search_does_not_import_the_engine(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "sam3d", "search", tmp_path, "chair"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 2 and "has no labels.npy" in ended.stderr
    loaded = set(ended.stderr.split())
    assert "sam3d.naming.matching" in loaded
    assert not {"torch", "numba", "cv2", "scipy", "sam3d.params", "huggingface_hub"} & loaded
