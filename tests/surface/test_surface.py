import json

import numpy as np
import pytest

import sam3d
from sam3d.progress import silent
from sam3d.scans.model import Surface
from sam3d.scans.surface import read_surface
from sam3d.surface import fusion, overseg
from sam3d.surface.overseg import over_segment
from tests.refinement.walls import drawn, wall
from tests.scans.shapes import room_cloud
from tests.scenes import BY_HAND, spelt, strips, with_segments
from tests.support import agreement


def test_the_over_segmentation_is_scannets(data):
    ours = over_segment(read_surface(data / "office_mesh/office.ply"))
    theirs = json.loads((data / "office_mesh/office.0.010000.segs.json").read_text())
    assert agreement(ours, np.array(theirs["segIndices"])) >= 0.99


def test_a_cloud_with_no_faces_is_cut_at_its_corner():
    u, v = np.random.default_rng(0).uniform(0, 1, (2, 3000))
    floor, wall = np.c_[u, v, 0 * u], np.c_[0 * u, u, v]
    segments = over_segment(Surface(np.r_[floor, wall], np.empty((0, 3), np.int32)))
    on_floor, on_wall = set(segments[:3000][u > 0.1]), set(segments[3000:][v > 0.1])
    assert len(on_floor) == len(on_wall) == 1
    assert on_floor != on_wall


def test_small_instances_and_distant_vertices_are_unlabelled():
    result = strips("aaab  ").run(BY_HAND.changed(min_size=2))
    assert spelt(result.tree.root.labels) == "0001"
    assert spelt(result.labels) == "000..."
    assert spelt(strips("aaab  ").run(BY_HAND.changed(transfer_radius=1.5)).labels) == "00011."


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, "00000033"),
        ({"ensemble_mode": "fill"}, "00001033"),
        ({"ensemble_delta": 1}, "22222233"),
    ],
)
def test_the_ensemble_gives_the_segments_side(params, expected):
    pipeline = with_segments(strips("aaaab..."), [0, 0, 0, 0, 0, 0, 1, 1])
    result = pipeline.run(BY_HAND.changed(ensemble=True, **params))
    assert spelt(result.labels) == expected
    assert result.labelled_share == 5 / 8


def test_the_released_ensemble_makes_one_pass():
    pipeline = with_segments(strips("a" * 60 + "b" * 50), [0] * 110)
    result = pipeline.run(BY_HAND.changed(ensemble=True, rule="released"))
    assert set(result.ensemble.decisions.direction) == {1}
    assert result.ensemble.mask_to_label.tolist() == [0, 1, 0]


def test_a_fused_mesh_lies_on_the_frames_and_a_damaged_copy_is_remade(data, tmp_path, monkeypatch):
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path))
    scan = sam3d.open_scan(data / "office", frames=":4", masks=data / "office_masks")
    first = sam3d.Pipeline(scan).run()
    assert len(first.scene.surface.faces) > len(first.points) > 1000
    assert np.mean(first.nearest >= 0) > 0.99
    assert fusion.cached_surface(scan.frames, 0.03, None)
    (kept,) = (tmp_path / "meshes").iterdir()
    kept.write_bytes(kept.read_bytes()[:999])
    np.testing.assert_array_equal(sam3d.Pipeline(scan).run().points, first.points)


def test_frames_without_files_never_share_a_cached_mesh(tmp_path, monkeypatch):
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path))
    for depth_m in (1.0, 2.0):
        frames = wall([drawn()], depths_m=[depth_m]).scan.frames
        surface = fusion.fused_surface(frames, 0.05, None, silent)
        assert np.median(surface.points[:, 2]) == pytest.approx(depth_m, abs=0.01)


@pytest.mark.parametrize("is_dense", [False, True])
def test_a_clouds_segments_keep_to_its_objects_and_its_normals_face_the_eyes(monkeypatch, is_dense):
    points, _, instances = room_cloud()
    if is_dense:  # Eight copies of each point, whose own neighbours are only noise.
        monkeypatch.setattr(overseg, "_DENSE_POINTS", 1000)
        noise = np.random.default_rng(0).normal(0, 1e-5, (8 * len(points), 3))
        points, instances = points.repeat(8, axis=0) + noise, instances.repeat(8)
    surface = Surface(points, np.empty((0, 3), np.int32))
    graph = overseg.surface_graph(surface, np.array([[2, 1.5, 2]]))
    segments = over_segment(surface, graph=graph)
    votes = np.zeros((segments.max() + 1, 3))
    np.add.at(votes, (segments, instances), 1)
    assert len(votes) < 100
    assert (votes.argmax(axis=1)[segments] == instances % 3)[instances >= 0].mean() > 0.95
    assert (np.diff(np.unique(segments, return_index=True)[1]) > 0).all()
    assert np.mean(graph.normals[points[:, 2] < 0.001, 2] > 0.9) > 0.85
