import shutil
from dataclasses import replace

import numpy as np

from sam3d import Editor, Params, Pipeline, open_scan
from sam3d.project import Project, write_project


def test_run_eval_and_batch_give_a_projects_edited_labels(sam3d, room, tmp_path):
    scan = shutil.copytree(room, tmp_path / "scans/room")
    pipeline = Pipeline(open_scan(scan, masks=scan / "true_masks", frames=":5"))
    editor = Editor(pipeline.run(params := Params(delta=0.3)))
    editor.merge(editor.result.by_size[:2])
    editor.clear_dust()
    project = Project(scan, pipeline.scan.options, params, edits=editor.edits)
    write_project(path := tmp_path / "room.sam3d.json", project)
    assert path.stat().st_size < 2 * len(editor.result.points)

    summary = sam3d("run", path, "--out", tmp_path / "run", "--json").json
    np.testing.assert_array_equal(np.load(tmp_path / "run/labels.npy"), editor.result.labels)
    assert f"{len(editor.edits)} edits by hand" in summary["protocol"]
    scored = sam3d("eval", tmp_path / "run", "--json")
    assert "left out" not in scored.err
    assert (scored.json["ap"], scored.json["protocol"]) == (
        summary["scores"]["ap"],
        summary["protocol"],
    )

    batch = "batch", tmp_path / "scans", "--out", tmp_path / "all", "--projects"
    assert sam3d(*batch, tmp_path / "run").refused("room.sam3d.json")
    for edits in (editor.edits, editor.edits[:1]):
        write_project(path, replace(project, edits=edits))
        assert sam3d(*batch, tmp_path).status == 0
        labels = np.load(tmp_path / "all/room/labels.npy")
        np.testing.assert_array_equal(labels, editor.result.with_edits(edits).labels)
