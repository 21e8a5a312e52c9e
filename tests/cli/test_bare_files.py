"""The commands, on a mesh or cloud that has no frames."""

import numpy as np
import pytest
from PIL import Image

from sam3d import open_scan
from sam3d.batch.finding import find_scans
from sam3d.scans import ScanOptions
from sam3d.scans.surface import read_surface
from tests.scans.shapes import room_cloud, write_cloud

POINTS, COLORS, INSTANCES = room_cloud()
OPTIONS = ("--views", 10, "--mesh-scale", 1000)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A cloud in millimetres, and masks that follow the colours of its views."""
    root = tmp_path_factory.mktemp("bare")
    masks = root / "masks" / "room"
    masks.mkdir(parents=True)
    path = write_cloud(root / "room.ply", POINTS * 1000, COLORS)
    for frame in open_scan(path, views=10, mesh_scale=1000).frames:
        red, _, blue = frame.read_color().astype(int).transpose(2, 0, 1)
        labels = np.digitize(red - blue, [-85, 85]) + 1
        Image.fromarray(labels.astype(np.uint8)).save(masks / f"{frame.name}.png")
    np.save(root / "truth.npy", INSTANCES)
    return root


def test_a_run_labels_the_files_own_points_in_order(sam3d, root, tmp_path):
    run = ("run", root / "room.ply", "--masks", root / "masks/room", "--out", tmp_path, "--json")
    refused = sam3d(*run)
    assert (refused.status, "--mesh-scale: 1000" in refused.err) == (2, True)
    ran = sam3d(*run, *OPTIONS, "--ensemble", "--truth", root / "truth.npy")
    assert "Warning" not in ran.err
    labels = np.load(tmp_path / "labels.npy")
    for box in (INSTANCES == 0, INSTANCES == 1):
        found = labels == np.median(labels[box])
        assert (found & box).sum() / (found | box).sum() > 0.7
    np.testing.assert_allclose(read_surface(tmp_path / "scene.ply").points, POINTS, atol=1e-5)
    assert sam3d("eval", tmp_path, "--json").json["ap"] == ran.json["scores"]["ap"]


def test_a_batch_takes_bare_files_unless_there_are_scans_with_frames(sam3d, root, room, tmp_path):
    out = tmp_path / "out"
    assert sam3d("batch", root, "--masks", root / "masks", "--out", out, *OPTIONS).status == 0
    assert len(np.load(out / "room" / "labels.npy")) == len(POINTS)
    (tmp_path / "cloud.ply").symlink_to(root / "room.ply")
    assert list(find_scans(tmp_path, ScanOptions())) == ["cloud"]
    (tmp_path / "frames").symlink_to(room)
    assert list(find_scans(tmp_path, ScanOptions())) == ["frames"]


def test_a_scan_with_frames_has_no_use_for_views(sam3d, room):
    assert "--views has no effect" in sam3d("info", room, "--views", 5).err
