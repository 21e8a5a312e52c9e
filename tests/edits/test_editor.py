import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sam3d import Editor, Pipeline, Sam3dError
from sam3d.project import Project, read_project, write_project
from sam3d.scans.model import Surface
from tests.scenes import BY_HAND, spelt, strips

HERE = Path(__file__).parent
ROWS = "aaaabbbb..cc", "aaaaaabb..cc"
JOINED = BY_HAND.changed(delta=0.3, rule="all-pairs")


def groups(labels):
    """The labels as letters, in the order of their first vertices."""
    letters = {}
    return "".join("." if n < 0 else letters.setdefault(n, chr(97 + len(letters))) for n in labels)


def sheet(step):
    """A pipeline whose scene is a mesh of 1.2 × 0.1 m over the strip `aaaabbbb..cc`."""
    x, y = np.meshgrid(np.arange(step / 2, 1.2, step), np.arange(step / 2, 0.1, step))
    ids = np.arange(x.size, dtype=np.int32).reshape(x.shape)
    a, b, c, d = (part.ravel() for part in (ids[:-1, :-1], ids[:-1, 1:], ids[1:, :-1], ids[1:, 1:]))
    faces = np.concatenate([np.column_stack([a, c, b]), np.column_stack([b, c, d])])
    surface = Surface(np.column_stack([x.ravel(), y.ravel(), np.full(x.size, 1.05)]), faces)
    strip = strips(ROWS[0])
    return Pipeline(strip.scan, strip.source, surface_loader=lambda *_: surface)


def on_sheet(step):
    result = sheet(step).run(BY_HAND.changed(transfer_radius=1))
    return Editor(result), result.points[:, 0]


@pytest.fixture
def editor():
    return Editor(strips(ROWS[0]).run(BY_HAND))


def test_each_edit_changes_the_labels_as_it_says(editor):
    assert spelt(editor.result.labels) == "00001111..22"
    assert editor.make_instance([3, 4]) == 3
    assert spelt(editor.result.labels) == "00033111..22"
    editor.add([8], 1)
    assert spelt(editor.result.labels) == "000331111.22"
    assert editor.merge([2, 1]) == 1
    assert spelt(editor.result.labels) == "000331111.11"
    editor.unlabel([0])
    assert spelt(editor.result.labels) == ".00331111.11"
    editor.dissolve([3, 4])
    assert spelt(editor.result.labels) == ".00011111.11"
    assert spelt(editor.result.unedited.labels) == "00001111..22"
    assert spelt(editor.result.with_edits(editor.edits[:1]).labels) == "00033111..22"


def test_names_and_marks_follow_their_instance(editor):
    editor.name({2: "  office \t chair ", 0: "desk"})
    editor.check([2, 0])
    editor.check([0], False)
    assert (editor.result.names, editor.result.checked) == ({0: "desk", 2: "office chair"}, {2})
    assert editor.merge([1, 2]) == 2
    trimmed = editor.make_instance([0, 1, 2])
    assert editor.result.names == {2: "office chair", trimmed: "desk"}
    editor.unlabel(editor.result.labels == 2)
    editor.name({trimmed: ""})
    assert (editor.result.names, editor.result.checked) == ({}, set())


def test_a_selection_that_is_mostly_one_whole_instance_keeps_its_id(editor):
    assert editor.make_instance([4, 5, 6, 7, 8]) == 1
    assert spelt(editor.result.labels) == "000011111.22"


def test_an_edited_instance_keeps_its_id_and_vertices_under_other_parameters():
    pipeline = strips(*ROWS)
    editor = Editor(pipeline.run(BY_HAND))
    editor.name({(desk := int(editor.result.labels[0])): "desk"})
    held = editor.result.labels == desk
    assert groups(pipeline.run(JOINED).labels) == "aaaaaaaa..bb"
    joined = pipeline.run(JOINED, edits=editor.edits)
    np.testing.assert_array_equal(joined.labels == desk, held)
    assert joined.names == {desk: "desk"}
    assert groups(joined.labels) == groups(editor.result.labels)
    assert "an edited instance has that id" in joined.edit_note(7)
    assert joined.labels.max() < joined.label_count


def test_a_note_names_the_edit_behind_a_label(editor):
    editor.name({0: "desk"})
    editor.add([8], 1)
    note = "Edit 2 added it to instance 1. The method had left it unlabelled."
    assert [editor.result.edit_note(vertex) for vertex in (0, 5, 8)] == [None, None, note]


def test_edited_instances_have_full_confidence_and_outlast_the_filter():
    pipeline, params = strips(*ROWS), BY_HAND.changed(refine=True, min_confidence=1)
    editor = Editor(pipeline.run(params))
    made = editor.make_instance([8, 9])
    result = pipeline.run(params, edits=editor.edits)
    assert result.labels[8] == made
    assert (len(result.confidence), result.confidence[made]) == (result.label_count, 1)


@pytest.mark.parametrize("step", [0.004, 0.023])
def test_edits_hold_at_their_places_on_another_mesh(step):
    editor, x = on_sheet(0.01)
    left = editor.make_instance((x > 0.13) & (x < 0.25))
    right = editor.make_instance((x > 0.25) & (x < 0.57))
    other, x = on_sheet(step)
    labels, slack = other.result.with_edits(editor.edits).labels, 0.011
    assert set(labels[(x > 0.13 + slack) & (x < 0.25 - slack)]) == {left}
    assert set(labels[(x > 0.25 + slack) & (x < 0.57 - slack)]) == {right}
    assert set(labels[abs(x - 0.25) < 0.05]) == {left, right}
    is_outside = (x < 0.13 - slack) | (x > 0.57 + slack)
    np.testing.assert_array_equal(labels[is_outside], other.result.labels[is_outside])


def test_edits_far_from_the_mesh_are_counted_as_lost(editor):
    editor.name({0: "desk"})
    region = editor.edits[0].region
    far = replace(region, grid=replace(region.grid, digest="", origin=(50.0, 0.0, 0.0)))
    result = editor.result.with_edits([replace(editor.edits[0], region=far)])
    assert (result.edit_layer.lost, result.names) == (1, {})
    assert spelt(result.labels) == "00001111..22"


def test_dust_goes_to_its_neighbours_unless_it_is_named():
    editor, x = on_sheet(0.01)
    before = editor.result.labels
    editor.make_instance(abs(x - 0.2) < 0.02)
    editor.add(abs(x - 0.3) < 0.01, 1)
    editor.name({editor.make_instance(is_cup := abs(x - 0.6) < 0.02): "cup"})
    assert editor.clear_dust(0.005) == 60
    np.testing.assert_array_equal(editor.result.labels[~is_cup], before[~is_cup])
    assert list(editor.result.names.values()) == ["cup"]
    assert editor.clear_dust(0.005) == 0


def test_a_checked_instance_loses_its_stray_pieces_to_dust():
    editor, x = on_sheet(0.01)
    before = editor.result.labels
    editor.add(abs(x - 0.3) < 0.01, 1)
    editor.check([1])
    assert editor.clear_dust(0.005) == 20
    np.testing.assert_array_equal(editor.result.labels, before)
    assert editor.result.checked == {1}


@pytest.mark.parametrize("selection", [[], [12], [-1], [0.5], np.ones(5, bool), "chair"])
def test_a_bad_selection_is_refused(editor, selection):
    with pytest.raises(Sam3dError, match="election"):
        editor.make_instance(selection)
    with pytest.raises(Sam3dError, match="no instance 7"):
        editor.name({7: "desk"})
    assert not editor.edits


def test_a_project_is_of_format_2_only_if_it_has_edits(editor, tmp_path):
    editor.name({editor.make_instance([3, 4]): "Stuhl für $x$"})
    editor.dissolve([8])
    path = tmp_path / "a.sam3d.json"
    for edits, version in ((), 1), (editor.edits, 2):
        write_project(path, Project(tmp_path, edits=edits))
        assert json.loads(path.read_text())["version"] == version
        assert read_project(path).edits == edits


def test_the_kept_project_of_format_2_gives_its_labels(editor):
    result = editor.result.with_edits(read_project(HERE / "version2.sam3d.json").edits)
    assert spelt(result.labels) == ".00333111222"
    assert (result.names, result.checked) == ({3: "lamp"}, {2})


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("steps", {"vertices": "AAAA"}),
        ("steps", {"cells": "é"}),
        ("steps", {"grid": 4}),
        ("steps", {"kind": "paint"}),
        ("steps", {"instance": 10**12}),
        ("grids", {"shape": [1, 1, 1]}),
        ("grids", {"cell_count": 5}),
    ],
)
def test_damaged_edits_are_named(tmp_path, part, damage):
    content = json.loads((HERE / "version2.sam3d.json").read_text())
    content["edits"][part][0] |= damage
    (path := tmp_path / "a.sam3d.json").write_text(json.dumps(content))
    with pytest.raises(Sam3dError, match=r"is damaged: (edit|grid) 1 .*cannot be read"):
        read_project(path)
