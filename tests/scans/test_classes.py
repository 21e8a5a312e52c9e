import json

import numpy as np
import pytest

from sam3d import Sam3dError
from sam3d.scans.truth.annotations import read_truth
from sam3d.scans.truth.classes import LABEL_MAP_NAME, class_names, spell_class_list
from sam3d.scoring.ap import average_precision, match_instances

# id, raw_category, category, nyu40id, nyu40class
CLASSES = [
    (1, "wall", "wall", 1, "wall"),
    (2, "chair", "chair", 5, "chair"),
    (2, "stack of chairs", "chair", 5, "chair"),
    (10, "office chair", "office chair", 5, "chair"),
    (6, "couch", "couch", 6, "sofa"),
    (165, "mini fridge", "mini fridge", 24, "refridgerator"),
    (56, "trash can", "trash can", 39, "otherfurniture"),
    (19, "monitor", "monitor", 40, "otherprop"),
]


def write_label_map(path):
    rows = [("id", "raw_category", "category", "nyu40id", "nyu40class"), *CLASSES]
    path.write_bytes("".join("\t".join(map(str, row)) + "\r\n" for row in rows).encode("utf-8-sig"))
    return path


@pytest.fixture
def aggregation(tmp_path):
    folder = tmp_path / "scans/scene"
    folder.mkdir(parents=True)
    groups = [{"label": row[1], "segments": [n]} for n, row in enumerate(CLASSES)]
    (folder / "s.segs.json").write_text(json.dumps({"segIndices": list(range(len(CLASSES)))}))
    (folder / "s.aggregation.json").write_text(json.dumps({"segGroups": groups}))
    return folder / "s.aggregation.json"


def truth_of(ids, tmp_path, **options):
    np.savetxt(tmp_path / "gt.txt", np.repeat(ids, 100), "%d")
    return read_truth(tmp_path / "gt.txt", **options)


@pytest.mark.parametrize(
    ("ids", "scored", "benchmark"),
    [
        ([0, 7, 1001, 2002, 22003, 40004, 5005, 39006], [5005, 39006], "ScanNet's"),
        ([0, 1001, 3002, 2003, 1163004], [2003, 1163004], "ScanNet200's"),
    ],
)
def test_perfect_labels_score_100_on_a_benchmark_file(tmp_path, ids, scored, benchmark):
    truth = truth_of(ids, tmp_path)
    assert list(truth.names) == scored
    assert benchmark in truth.protocol
    objects = np.repeat([n if n in scored else -1 for n in ids], 100)
    for labels in (objects, np.repeat(ids, 100)):
        assert average_precision([match_instances(labels, truth.labels)]).ap == 100


@pytest.mark.parametrize("ids", [[0, 1, 2], [-1, 2001, 5002], [0, 640, 2001], [0, 1001, 1002]])
def test_plain_ids_are_not_taken_for_the_benchmark(tmp_path, ids):
    assert np.array_equal(truth_of(ids, tmp_path).labels, np.repeat(ids, 100))


def test_classes_choose_among_benchmark_ids(tmp_path):
    truth = truth_of([0, 5001, 6002], tmp_path, classes=["Sofa", "sofaa"])
    assert truth.names == {6002: "sofa"}
    assert ": sofaa." in truth.warning


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        (["sofa", "refrigerator", "otherfurniture", "bed"], ["couch", "mini fridge", "trash can"]),
        (
            ["chair", "sofa", "monitor"],
            ["chair", "stack of chairs", "office chair", "couch", "monitor"],
        ),
        (["chair", "couch"], ["chair", "stack of chairs", "couch"]),
    ],
)
def test_the_label_map_gives_raw_labels_their_classes(aggregation, tmp_path, classes, labels):
    truth = read_truth(aggregation, classes=classes, label_map=write_label_map(tmp_path / "m.tsv"))
    assert (list(truth.names.values()), truth.warning) == (labels, "")
    assert "m.tsv" in truth.protocol


def test_the_label_map_is_found_where_scannet_puts_it(aggregation, tmp_path):
    raw = read_truth(aggregation, classes=["sofa", "chair"])
    assert list(raw.names.values()) == ["chair"]
    assert ": sofa. " in raw.warning
    assert "--label-map" in raw.warning
    write_label_map(tmp_path / LABEL_MAP_NAME)
    mapped = read_truth(aggregation, classes=["sofa", "sfoa"])
    assert list(mapped.names.values()) == ["couch"]
    assert ": sfoa. " in mapped.warning
    with pytest.raises(Sam3dError, match="raw_category"):
        read_truth(aggregation, classes=["sofa"], label_map=aggregation)


@pytest.mark.parametrize(
    "text",
    [
        "sofa, shower curtain",
        '"sofa","shower curtain"\r\n',
        '"sofa",\n"shower curtain",\n',
        "['sofa', 'shower curtain']",
        '[\n  "sofa",\n  "shower curtain"\n]',
    ],
)
def test_a_class_list_is_read_as_people_write_it(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode("utf-8-sig"))
    names = ("sofa", "shower curtain")
    assert class_names(text) == class_names(str(tmp_path / "list.csv")) == names


def test_a_spelt_class_list_reads_back():
    names = ("table, round", '27" monitor', "chair")
    assert class_names(spell_class_list(names)) == names
