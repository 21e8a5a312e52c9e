"""`sam3d eval` on our own exports, on other methods' masks, and its blame."""

import numpy as np
import pytest

from sam3d import Params, Pipeline, open_scan
from sam3d.blame import Blamer
from sam3d.export import EXPORTS
from sam3d.scans.truth.annotations import read_labels
from sam3d.scoring.ap import match_instances, ranked_average_precision
from tests.support import agreement

WITHOUT_3D_LABELS = ("decisions", "frames")


def test_every_export_reads_back_and_a_run_is_blamed(sam3d, room, tmp_path):
    names = [name for name in EXPORTS if name not in WITHOUT_3D_LABELS]
    options = "--masks", room / "true_masks", "--frames", ":5", "--refine", "--out", tmp_path
    assert sam3d("run", room, *options, "--export", ",".join(names)).status == 0
    pipeline = Pipeline(open_scan(room, frames=":5"), room / "true_masks")
    result, truth = pipeline.run(Params(refine=True)), pipeline.scan.truth
    report = sam3d("eval", tmp_path, "--json").json
    for name in set(names) - {"pth", "node"}:
        labels = read_labels(tmp_path / f"{name}{EXPORTS[name].suffix}", result.points)
        large = result.sizes[result.labels] >= 100
        assert np.array_equal(labels[large], result.labels[large]), name
    scores = sam3d("eval", tmp_path / "room.pth", "--truth", truth, "--json").json
    assert scores["ap25"] == report["ap25"] > 0
    scores = sam3d("eval", tmp_path / "node.ply", "--truth", truth, "--json").json
    assert "nearest label of node.ply" in scores["protocol"]
    assert agreement(read_labels(tmp_path / "room.pth"), result.labels) == 1

    blames = Blamer(pipeline).blame(result)
    written = {row["id"]: row["blame"] for row in report["true_instances"] if row["blame"]}
    assert written == {blame.instance.id: blame.exported() for blame in blames}
    assert sum(report["causes"].values()) == len(blames) >= report["causes"]["unseen"] > 0
    assert f"No frame saw it: {report['causes']['unseen']}\n" in sam3d("eval", tmp_path).out

    matching = match_instances(result.labels, result.scene.truth().labels, result.confidence)
    for labels in (tmp_path, tmp_path / "scannet"):
        ranked = sam3d("eval", labels, "--truth", truth, "--confidence", "--json").json
        assert ranked["ap25"] == pytest.approx(ranked_average_precision([matching]).ap25)
        assert "ranked" in ranked["protocol"]
    assert sam3d("eval", tmp_path / "scene.ply", "--truth", truth, "--confidence").refused("scores")


def test_overlapping_masks_are_scored_as_they_are(sam3d, tmp_path):
    """A surer mask over both instances would hide the two right ones, were they flattened."""
    truth = np.repeat([0, 1], 200)
    np.save(tmp_path / "truth.npy", truth)
    masks = np.column_stack([truth == 0, truth == 1, truth >= 0])
    np.savez(tmp_path / "theirs.npz", pred_masks=masks, pred_score=[0.5, 0.4, 0.9])
    report = sam3d(
        "eval", tmp_path / "theirs.npz", "--truth", tmp_path / "truth.npy", "--json"
    ).json
    assert (report["instances"], report["ap"]) == (3, pytest.approx(100 * (1 + 2 / 3) / 2))
