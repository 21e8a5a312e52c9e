import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from plyfile import PlyData

from sam3d import Params, Pin, Pipeline, ScanOptions, open_scan
from sam3d.common.settings import declared
from sam3d.masks import models
from sam3d.reproduce import run_command
from tests.cli.support import contents


@pytest.fixture
def scan(room, tmp_path):
    return shutil.copytree(room, tmp_path / "it's a [b]room $HOME" / "room")


def test_a_run_writes_what_the_api_gives(sam3d, room, tmp_path):
    masks = room / "true_masks"
    ran = sam3d("run", room, "--masks", masks, "--delta", 0.4, "--out", tmp_path, "--json")
    result = Pipeline(open_scan(room), masks).run(Params(delta=0.4))
    assert np.array_equal(np.load(tmp_path / "labels.npy"), result.labels)
    assert np.array_equal(PlyData.read(tmp_path / "scene.ply")["vertex"]["instance"], result.labels)
    with np.load(tmp_path / "voxels.npz") as voxels:
        for name in ("points", "colors", "labels"):
            assert np.array_equal(voxels[name], getattr(result.tree.root, name))
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert ran.json == summary
    assert (summary["parameters"]["delta"], summary["frames"], summary["skipped"]) == (0.4, 16, [])
    assert summary["inputs"]["truth"].endswith("room.exact.aggregation.json")
    assert "ScanNet" not in summary["protocol"]
    assert summary["model"]["folder"] == str(masks)
    assert summary["versions"]["numpy"] == np.__version__


def test_a_second_run_leaves_nothing_stale_and_keeps_other_files(sam3d, room, tmp_path):
    run = ("run", room, "--masks", room / "true_masks", "--frames", ":4", "--out", tmp_path)
    sam3d(*run, "--export", "scannet", "--export", "pth,decisions", "--node", "1,1")
    assert {"room.pth", "decisions.csv", "node.ply", "scannet/room.txt"} < set(contents(tmp_path))
    (tmp_path / "scannet/mine.txt").write_text("mine")
    before = contents(tmp_path)
    assert sam3d(*run, "--delta", 0.1, "--node", "1,2").refused("no node 1,2", "4, 2, 1")
    assert contents(tmp_path) == before
    assert sam3d(*run).status == 0
    usual = {".sam3d-run.json", "labels.npy", "scene.ply", "summary.json", "voxels.npz"}
    assert set(contents(tmp_path)) == {*usual, "scannet/mine.txt"}


def test_the_copied_command_reproduces_a_view_with_pins(sam3d, scan, tmp_path, monkeypatch):
    pipeline = Pipeline(open_scan(scan, masks=scan / "true_masks", frames="-6:"))
    params = Params(delta=0.1 + 0.2, ensemble=True, ensemble_mode="fill", min_size=0)
    plain = pipeline.run(params)
    big = np.argsort(plain.tree.plan.mask_sizes)[::-1][:6].tolist()
    other = next(
        m for m in big if plain.tree.root.mask_to_label[m] != plain.tree.root.mask_to_label[big[0]]
    )
    pins = [Pin.on("join", plain.masks, big[0], other), Pin.on("ignore-mask", plain.masks, 0)]
    line = run_command(scan, pipeline.scan.options, params, pins=pins)
    assert "--voxel-size" not in line
    monkeypatch.chdir(tmp_path)
    assert sam3d(*shlex.split(line)[1:]).status == 0
    labels = np.load(tmp_path / "room_sam3d/labels.npy")
    assert np.array_equal(labels, pipeline.run(params, pins).labels)
    assert not np.array_equal(labels, plain.labels)


def test_skipped_frames_and_idle_pins_are_told_and_recorded(sam3d, scan, tmp_path):
    (scan / "pose/3.txt").write_text("-inf " * 16)
    run = ("run", scan, "--masks", scan / "true_masks", "--out", tmp_path / "out", "--json")
    ran = sam3d(*run, "--pin", "ignore-frame:3")
    (skipped,) = ran.json["skipped"]
    assert f"Skipped frame 3: {skipped['reason']}" in ran.err
    assert ran.json["pins"][0]["problem"] == "frame 3 is not in use"
    assert "frame 3 is not in use" in ran.err
    info = sam3d("info", scan, "--json").json
    assert (info["layout"], info["frames"], info["skipped"]) == ("scannet", 15, [skipped])
    assert str(scan) in sam3d("info", scan).out


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_inverted_poses_are_refused_unless_the_user_insists(sam3d, scan, tmp_path, command):
    for path in (scan / "pose").iterdir():
        np.savetxt(path, np.linalg.inv(np.loadtxt(path)))
    out = tmp_path / "out"
    run = (command, scan, "--masks", scan / "true_masks", "--delta", 0.5, "--out", out)
    assert sam3d(*run).refused("--pose-convention world-to-camera")
    assert not out.exists()
    if command == "run":
        assert "Warning" not in sam3d(*run, "--pose-convention", "world-to-camera").err
        assert sam3d(*run, "--pose-convention", "camera-to-world").refused("--skip-check")
        insisted = sam3d(*run, "--skip-check", "--json")
        assert f"Warning: {insisted.json['findings'][0]}" in insisted.err


def test_no_output_goes_over_the_inputs(sam3d, scan, tmp_path):
    masks, before = ("--masks", scan / "true_masks", "--frames", ":2"), contents(scan)
    for command in ("run", "masks"):
        for out in (scan, scan / "color", scan / "depth", scan / "true_masks"):
            assert sam3d(command, scan, *masks, "--out", out).refused("inputs")
    assert contents(scan) == before
    out = scan / "result"
    assert [sam3d("run", scan, *masks, "--out", out).status for _ in range(2)] == [0, 0]
    assert sam3d("run", scan, *masks, "--mesh", out / "scene.ply", "--out", out).refused("input")
    (tmp_path / "scene.ply").write_text("mine")
    assert sam3d("run", scan, *masks, "--out", tmp_path).refused("scene.ply exists")
    assert (tmp_path / "scene.ply").read_text() == "mine"


def test_low_confidence_instances_are_left_out(sam3d, room, tmp_path):
    result = Pipeline(open_scan(room), room / "true_masks").run(Params(refine=True))
    of_vertex = result.confidence[result.labels]
    least = float(np.median(np.unique(of_vertex)))
    run = ("run", room, "--masks", room / "true_masks", "--refine", "--out", tmp_path)
    assert sam3d(*run, "--min-confidence", least).status == 0
    expected = np.where(of_vertex >= least, result.labels, -1)
    assert np.array_equal(np.load(tmp_path / "labels.npy"), expected)
    assert 0 < np.mean(expected < 0) < 1


def test_sam_is_announced_once_and_its_masks_are_saved(sam3d, room, tmp_path, sam_log, monkeypatch):
    monkeypatch.setattr(models, "local_weights", lambda name: None)
    frames = (room, "--model", "vit_l", "--frames", ":3")
    ran = sam3d("masks", *frames, "--out", tmp_path / "masks")
    assert all(word in ran.err for word in ("3 of 3 frames", "ViT-L", "about", "1.2 GB"))
    image = np.asarray(Image.open(tmp_path / "masks/2.png"))
    assert (image.dtype, np.bincount(image.ravel()).tolist()) == (np.uint16, [0, *[4800] * 4])
    ran = sam3d("run", *frames, "--out", tmp_path / "run", "--json")
    assert "ViT-L" not in ran.err
    assert ran.json["model"]["model"] == "vit_l"
    assert len(sam_log.read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--delta", "-1"], "delta"),
        (["--delta", "nan"], "delta"),
        (["--rule", "best"], "paper"),
        (["--frames", "5"], "START:STOP:STEP"),
        (["--mesh", "absent.ply"], "absent.ply"),
        (["--export", "obj"], "scannet"),
        (["--node", "3"], "LEVEL,INDEX"),
        (["--pin", "join:0@1,1"], "join:FRAME@X,Y:FRAME@X,Y"),
        (["--pin", "ignore-mask:0"], "not a pin"),
        (["--min-confidence", "0.5"], "--refine"),
        (["--voxel-size", "five"], "--voxel-size"),
    ],
)
def test_a_mistake_gives_one_message(sam3d, room, tmp_path, arguments, named):
    ran = sam3d("run", room, "--masks", room / "true_masks", "--out", tmp_path / "o", *arguments)
    assert ran.refused(named)
    assert not (tmp_path / "o").exists()


def test_an_interruption_is_quiet_and_leaves_nothing(sam3d, room, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Pipeline, "merge", interrupt)
    ran = sam3d("run", room, "--masks", room / "true_masks", "--out", tmp_path / "o")
    assert (ran.status, ran.out, ran.err.strip()) == (130, "", "")
    assert not (tmp_path / "o").exists()


def test_help_lists_every_setting(sam3d):
    text = sam3d("run", "--help").out
    for setting in (*declared(Params), *declared(ScanOptions)):
        assert f"--{setting.name.replace('_', '-')} " in text
    assert "From 0.002 to 2 m. Default: 0.05." in " ".join(text.split())


def test_heavy_libraries_load_only_when_needed(room, tmp_path):
    def imported(*arguments):
        line = [sys.executable, "-X", "importtime", "-m", "sam3d", *map(str, arguments)]
        log = subprocess.run(line, capture_output=True, text=True, check=True).stderr
        return {row.rpartition("|")[2].strip().partition(".")[0] for row in log.splitlines()}

    assert not imported("--help") & {"numba", "numpy", "rich", "torch"}
    assert not imported("info", room) & {"torch", "open3d", "matplotlib"}
    run = ("run", room, "--masks", room / "true_masks", "--frames", ":2", "--out", tmp_path)
    assert imported(*run, "--export", "pth") & {"numba", "torch"} == {"numba"}
