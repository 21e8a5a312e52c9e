import json

import numpy as np
import pytest

from sam3d.errors import Sam3dError
from sam3d.scans.truth.annotations import read_labels, read_segments, read_truth, write_segments
from tests.scans.writers import save

PLY = (
    "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty int instance\nend_header\n"
)


@pytest.fixture
def aggregation(tmp_path):
    segments = np.int32([10, 10, 20, 30, 40, 50, 60])
    write_segments(tmp_path / "s_vh_clean_2.0.010000.segs.json", segments, 0.01, 20, "s")
    write_segments(tmp_path / "s_vh_clean.segs.json", segments * 0, 0.01, 20, "s")
    groups = [("Wall", [20]), ("chair", [10, 40]), ("lamp", [50]), ("floor", [60])]
    content = {
        "segGroups": [{"label": label, "segments": ids} for label, ids in groups * 2],
        "segmentsFile": "scannet.s_vh_clean_2.0.010000.segs.json",
    }
    return save(tmp_path / "s.aggregation.json", json.dumps(content))


def test_written_segments_are_in_scannets_form_and_read_back(tmp_path):
    path = tmp_path / "a.segs.json"
    write_segments(path, np.int32([7, 7, 2]), 0.01, 20, "a")
    params = {"kThresh": 0.01, "segMinVerts": 20}
    assert json.loads(path.read_text()) == {
        "params": params,
        "sceneId": "a",
        "segIndices": [7, 7, 2],
    }
    assert read_segments(path, 3).tolist() == [7, 7, 2]


def test_walls_floors_and_unannotated_vertices_are_void(aggregation):
    truth = read_truth(aggregation, 7)
    assert truth.labels.tolist() == [1, 1, -1, -1, 1, 2, -1]
    assert truth.names == {1: "chair", 2: "lamp"}
    assert "walls, floors and ceilings" in truth.protocol


def test_a_class_list_voids_the_other_classes(aggregation):
    truth = read_truth(aggregation, None, classes=["Lamp", "sofa"])
    assert truth.labels.tolist() == [-1, -1, -1, -1, -1, 2, -1]
    assert "all but 2 classes" in truth.protocol


def test_truth_is_read_on_the_segments_that_it_was_drawn_on(aggregation, tmp_path):
    other = tmp_path / "s_vh_clean.segs.json"
    assert read_truth(aggregation, 7, other).labels.tolist() == [1, 1, -1, -1, 1, 2, -1]
    alone = save(tmp_path / "elsewhere/s.aggregation.json", aggregation.read_text())
    with pytest.raises(Sam3dError, match=r"needs its segs\.json"):
        read_truth(alone, 7)
    with pytest.raises(Sam3dError, match="lacks"):
        read_truth(alone, 7, other)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.npy", np.int64([4, -100, 0])),
        ("a.npy", np.float32([[4], [-1], [0]])),
        ("a.npy", np.uint32([4, 2**32 - 1, 0])),
        ("a.txt", "\ufeffinstance\r\n4\r\n\r\n-1 # void\r\n0.0e+00"),
        ("a.csv", "4,-1,0"),
        ("a.ply", PLY + "0.5 4\n0.5 -1\n0.5 0\n"),
    ],
)
def test_ids_come_from_any_per_vertex_file(tmp_path, name, content):
    path = save(tmp_path / name, content)
    labels = read_labels(path, 3)
    assert (labels.tolist(), labels.dtype) == ([4, -1, 0], np.int32)
    assert read_truth(path, None).labels.tolist() == [4, -1, 0]


def test_another_vertex_count_is_refused(aggregation, tmp_path):
    ids = save(tmp_path / "a.npy", np.arange(7))
    segments = tmp_path / "s_vh_clean.segs.json"
    for read, path in ((read_truth, aggregation), (read_labels, ids), (read_segments, segments)):
        with pytest.raises(Sam3dError, match="is for 7 vertices, but the scene has 9"):
            read(path, 9)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npy", np.array([{}]), "Python objects"),
        ("a.npy", np.float32([0.5, 1]), "whole number"),
        ("a.npy", np.int64([2**40, 1]), "32-bit"),
        ("a.npy", np.zeros((3, 2), int), "per vertex"),
        ("a.npy", b"", "damaged"),
        ("a.txt", "1\nchair\n", "line 2: 'chair'"),
        ("a.txt", "1 2\n3 4\n", "one id per line"),
        ("a.ply", PLY.replace("instance", "label") + "0 0\n" * 3, "named instance"),
        ("a.json", '{"segIndices": [1, 2', "not valid JSON"),
    ],
)
def test_files_that_hold_no_ids_are_explained(tmp_path, name, content, message):
    with pytest.raises(Sam3dError, match=message):
        read_labels(save(tmp_path / name, content), None)
