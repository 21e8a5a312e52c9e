import pytest

from sam3d.cli.running import run_app
from sam3d_viewer.figures import command


@pytest.fixture
def misread(room):
    return room, "--masks", room / "true_masks", "--pose-convention", "opengl"


@pytest.mark.parametrize("name", ["run", "masks", "sweep"])
def test_a_command_refuses_a_misread_scan_and_writes_nothing(sam3d, misread, tmp_path, name):
    ran = sam3d(name, *misread, "--out", tmp_path / "out")
    assert ran.refused("is misread", "--pose-convention camera-to-world", "--skip-check")
    assert list(tmp_path.glob("out/*")) == []


def test_a_batch_fails_a_misread_scan(sam3d, room, tmp_path):
    options = "--masks", room.parent / "{scan}/true_masks"
    ran = sam3d("batch", room.parent, *options, "--pose-scale", 2, "--out", tmp_path, "--json")
    assert (ran.status, "is misread" in ran.json["scans"][0]["error"]) == (1, True)


def test_a_figure_refuses_a_misread_scan(misread, tmp_path, capsys):
    with pytest.raises(SystemExit) as ended:
        run_app(command.app, "figure", [*map(str, misread), "--out", str(tmp_path / "a.png")])
    assert (ended.value.code, "is misread" in capsys.readouterr().err) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_a_figure_gives_the_checks_warnings(misread, tmp_path, capsys):
    options = "--skip-check", "--panels", "rgb", "--width", "64", "--out", tmp_path / "a.png"
    with pytest.raises(SystemExit) as ended:
        run_app(command.app, "figure", [*map(str, (*misread, *options))])
    assert (ended.value.code, "Warning: The poses" in capsys.readouterr().err) == (0, True)


def test_info_reports_it_and_skip_check_runs_it_with_a_warning(sam3d, misread, tmp_path):
    facts = sam3d("info", *misread, "--json").json
    assert (facts["misread"], facts["better"]) == (True, {"pose_convention": "camera-to-world"})
    ran = sam3d("run", *misread, "--skip-check", "--out", tmp_path, "--json")
    assert (ran.status, ran.json["misread"], "Warning: The poses" in ran.err) == (0, True, True)
