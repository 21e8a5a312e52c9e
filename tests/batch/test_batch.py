import csv
import re
import shutil
import socket

import numpy as np
import pytest
from PIL import Image

from sam3d import ScanOptions
from sam3d.batch import cluster
from sam3d.batch.finding import find_scans, options_for
from sam3d.scans.truth.annotations import read_truth
from sam3d.scoring.ap import average_precision, match_instances
from tests.cli.support import contents

NAMES = ("=a", "b", "floor 2/c")


@pytest.fixture
def root(room, tmp_path):
    """Three scans of five frames, each a different part of the room."""
    for part, name in enumerate(NAMES):
        scan = shutil.copytree(room, tmp_path / "scans" / name)
        for file in scan.glob("*/[0-9]*"):
            if int(file.stem) // 5 != part:
                file.unlink()
        (tmp_path / "masks" / name).parent.mkdir(exist_ok=True)
        (scan / "true_masks").rename(tmp_path / "masks" / name)
    return tmp_path / "scans"


def redone(ran):
    return re.findall(r"\] (.*): done", ran.err)


def test_a_bad_scan_is_reported_and_the_rest_are_pooled(sam3d, root, room, tmp_path):
    shutil.rmtree(root / "b/depth")
    out = root / "out"
    ran = sam3d("batch", root, "--masks", tmp_path / "masks", "--out", out, "--json")
    assert (ran.status, ran.json["failed"]) == (1, ["b"])
    with (out / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["scan"] for row in rows] == ["'=a", "b", "floor 2/c", "(pooled)"]
    assert "no depth" in rows[1]["error"]
    assert rows[1]["error"] in ran.err
    truth = read_truth(room / "room.exact.aggregation.json").labels
    labels = [np.load(out / name / "labels.npy") for name in NAMES[::2]]
    pooled = average_precision([match_instances(one, truth) for one in labels])
    assert float(rows[3]["ap"]) == ran.json["pooled"]["ap"] == pooled.ap > 0

    sam3d("run", root / "=a", "--masks", tmp_path / "masks/=a", "--out", tmp_path / "alone")
    assert np.array_equal(np.load(tmp_path / "alone/labels.npy"), labels[0])
    assert sam3d("batch", root, "--masks", tmp_path / "masks", "--out", root).refused("--out")


def test_only_what_is_unfinished_or_changed_is_redone(sam3d, root, tmp_path):
    out = tmp_path / "out"
    batch = ("batch", root, "--masks", tmp_path / "masks", "--out", out)
    assert redone(sam3d(*batch)) == list(NAMES)
    table = (out / "results.csv").read_bytes()
    # What a kill leaves: a draft, and a file that was not yet moved into place.
    (out / "b/.sam3d-run.partial").mkdir()
    (out / "b/voxels.npz").rename(out / "b/.sam3d-run.partial/voxels.npz")
    (out / "=a/labels.npy").write_bytes(b"cut short")
    assert redone(sam3d(*batch)) == ["=a", "b"]
    assert (out / "results.csv").read_bytes() == table
    assert not (out / "b/.sam3d-run.partial").exists()

    Image.new("L", (160, 120), 1).save(tmp_path / "masks/b/6.png")
    pose = root / "=a/pose/1.txt"
    np.savetxt(pose, np.loadtxt(pose) + 0.001 * np.eye(4, k=3))
    assert redone(sam3d(*batch)) == ["=a", "b"]
    assert redone(sam3d(*batch, "--delta", 0.4)) == list(NAMES)


def test_scans_are_found_at_any_depth(tmp_path):
    for folder in ("a/color", "a/depth", "x/10/rgb", "x/10/depth", "x/2/pose", "notes", "out/rgb"):
        (tmp_path / folder).mkdir(parents=True)
    for file in ("a.sens", "x/2/s.sens", "notes/read.txt", "a/gt.npy"):
        (tmp_path / file).touch()
    (tmp_path / "x/loop").symlink_to(tmp_path)
    scans = find_scans(tmp_path, ScanOptions(), [tmp_path / "out"])
    assert scans == {name: tmp_path / name for name in ("a", "x/2", "x/10", "a.sens")}
    given = ScanOptions(masks=tmp_path / "m", mesh=tmp_path / "{scan}.ply", truth="gt.npy")
    assert options_for("a", tmp_path / "a", given) == ScanOptions(
        masks=tmp_path / "m/a", mesh=tmp_path / "a.ply", truth=tmp_path / "a/gt.npy"
    )


def test_a_cluster_that_loses_a_worker_gives_the_local_results(
    sam3d, root, tmp_path, sam_log, monkeypatch
):
    from distributed import LocalCluster

    batch = ("batch", root, "--model", "vit_l", "--precision", "float16", "--export", "decisions")
    assert sam3d(*batch, "--out", tmp_path / "local").status == 0
    sam_log.unlink()
    (tmp_path / "death").touch()
    monkeypatch.setenv("FAKE_SAM_DEATH", str(tmp_path / "death"))
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path / "workers' cache"))
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        preload=["tests.cli.fake_sam"],
        local_directory=str(tmp_path),
    ) as workers:
        ran = sam3d(*batch, "--out", tmp_path / "far", "--scheduler", workers.scheduler_address)
    assert ran.status == 0
    assert not (tmp_path / "death").exists()
    loads = [line.split() for line in sam_log.read_text().splitlines()]
    assert len({pid for pid, *_ in loads}) == len(loads) >= 2
    assert {tuple(model) for _, *model in loads} == {("vit_l", "float16")}

    local, far = contents(tmp_path / "local"), contents(tmp_path / "far")
    assert set(local) == set(far)
    # A summary holds timings, and the list of files holds that summary's size.
    timed = {f"{name}/{file}" for name in NAMES for file in ("summary.json", ".sam3d-run.json")}
    assert {name for name in local if local[name] != far[name]} <= timed
    assert redone(sam3d(*batch, "--out", tmp_path / "far")) == []


def test_a_scheduler_that_does_not_answer_gives_one_message(sam3d, root, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        batch = ("batch", root, "--masks", tmp_path / "masks", "--out", tmp_path / "out")
        assert sam3d(*batch, "--scheduler", address).refused(address)
