"""The user's criterion in the commands."""

import csv
import json
import shlex

import pytest

from sam3d import Params, ScanOptions
from sam3d.project import Project, write_project
from sam3d.reproduce import run_command


@pytest.fixture
def code(tmp_path):
    """A criterion that joins nothing, and leaves a file named `ran` when it is loaded."""
    path = tmp_path / "a, b.py"
    mark = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    path.write_text(f"{mark}\ndef own(overlap):\n    return overlap * 0\n")
    return f"{path}:own"


def test_no_command_runs_saved_code_until_the_user_names_it(sam3d, room, code, tmp_path):
    path, out, ran = tmp_path / "a.sam3d.json", tmp_path / "out", tmp_path / "ran"
    options = ScanOptions(masks=room / "true_masks", frames=":6")
    write_project(path, Project(room, options, Params(criterion=code)))
    for command in ("run", "sweep"):
        assert sam3d(command, path, "--out", out).refused(code, "--criterion")
    assert sam3d("info", path).status == 0
    assert sam3d("sweep", path, "--out", tmp_path / "sweep", "--criterion", "paper,iou").status == 0
    paper = sam3d("run", path, "--out", out, "--criterion", "paper", "--json").json
    copied = shlex.split(run_command(room, options, Params(criterion=code), path))
    assert copied[2:3] + copied[5:] == [str(path), "--criterion", code]
    assert not ran.exists()

    own = sam3d("run", path, "--out", out, "--criterion", code, "--json").json
    assert own["scores"]["instances"] > paper["scores"]["instances"]
    assert (own["parameters"]["criterion"], len(own["criterion_sha256"])) == (code, 64)
    ran.unlink()
    assert sam3d("eval", out, "--json").json["ap"] == own["scores"]["ap"]
    assert not ran.exists()


def test_a_batch_runs_again_once_the_file_has_changed(sam3d, room, code, tmp_path):
    scans = room.parent, "--masks", room.parent / "{scan}/true_masks", "--frames", ":3"
    batch = "batch", *scans, "--out", tmp_path / "out", "--criterion"
    assert sam3d(*batch, code.replace(":own", ":other")).refused("has no function other")
    assert "up to date" not in sam3d(*batch, code).err
    assert "up to date" in sam3d(*batch, code).err
    (tmp_path / "a, b.py").write_text("def own(overlap):\n    return overlap\n")
    assert ": done" in sam3d(*batch, code).err


def test_a_sweep_takes_a_list_for_any_parameter(sam3d, room, code, tmp_path):
    scan = room, "--masks", room / "true_masks", "--frames", ":6", "--out", tmp_path / "out"
    lists = "--criterion", f"paper,{code}", "--min-size", "auto,500", "--match-radius", 1
    ran = sam3d("sweep", *scan, *lists, "--plot", "svg")
    assert ran.out.split()[:3] == ["Criterion", "Minimum", "size"]
    rows = list(csv.DictReader((tmp_path / "out/sweep.csv").read_text().splitlines()))
    assert list(rows[0])[:6] == ["delta", "voxel_size", "rule", "ensemble", "criterion", "min_size"]
    cells = {(row["criterion"], row["min_size"]): int(row["instances"]) for row in rows}
    assert cells[code, ""] > cells["paper", ""] > cells["paper", "500"]
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["axes"] == {"criterion": ["paper", code], "min_size": [None, 500]}
    assert summary["parameters"]["match_radius"] == 1
    assert sam3d("sweep", *scan, "--stage", "none,last").refused("none, ensemble, refine")
    assert sam3d("sweep", *scan, "--criterion", "paper,dice").refused("'dice'")
