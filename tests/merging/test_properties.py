import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

import sam3d
from sam3d.common.label_ops import label_pairs
from sam3d.merging.grid import (
    EQUAL,
    RIGHT_HEAVIER,
    Cloud,
    Grid,
    child_to_parent,
    group_by_cell,
    mean_by_slot,
)
from sam3d.merging.matching import nearest_points
from tests.scenes import VOXEL, random_pipeline
from tests.support import agreement, cloud_agreement


@pytest.fixture(scope="module")
def plain(shared):
    spec = importlib.util.spec_from_file_location("plain", shared / "reference/plain_sam3d.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def office(data):
    scan = sam3d.open_scan(data / "office", mesh=data / "office_mesh/office.ply")
    return sam3d.Pipeline(scan, masks=data / "office_masks")


@pytest.mark.parametrize("voxel_size", [0.05, 0.02])
def test_the_office_agrees_with_the_plain_implementation(plain, office, data, voxel_size):
    masks = data / "office_masks"
    lifted = (plain.lift(data / "office", masks, name) for name in plain.frame_names(masks))
    leaves = [plain.leaf(*frame, voxel_size) for frame in lifted]
    for delta in (0.3, 0.5, 0.7):
        theirs = plain.merge_tree(leaves, voxel_size, delta)
        ours = office.merge(sam3d.Params(delta=delta, voxel_size=voxel_size)).root
        clouds = ours.points, ours.labels, theirs.points, theirs.labels
        assert cloud_agreement(*clouds, voxel_size) >= 0.999


def test_the_ensemble_agrees_with_the_plain_implementation(plain, office):
    result = office.run(sam3d.Params(ensemble=True))
    theirs = plain.ensemble(result.transferred.astype(int), result.segments, 0.5)
    assert agreement(result.labels, theirs) == 1


def test_labels_do_not_depend_on_the_thread_count(data, tmp_path):
    script = (
        "import sys, hashlib, sam3d\n"
        "scan = sam3d.open_scan(sys.argv[1], frames=':21')\n"
        "result = sam3d.Pipeline(scan, masks=sys.argv[2]).run(sam3d.Params(ensemble=True))\n"
        "content = result.labels.tobytes() + result.points.tobytes()\n"
        "print(len(result.labels), hashlib.md5(content).hexdigest())"
    )

    def run(threads):
        names = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS"], threads)
        environment = os.environ | names | {"SAM3D_CACHE": str(tmp_path / threads)}
        command = [sys.executable, "-c", script, data / "office", data / "office_masks"]
        return subprocess.check_output(command, env=environment).split()

    one = run("1")
    assert int(one[0]) > 10_000
    assert run("5") == one


@pytest.mark.parametrize("radius_voxels", [0.4, 1.5, 2, 3, 4, 9])
def test_matches_are_those_of_a_kd_tree(radius_voxels):
    rng = np.random.default_rng(7)
    grid, points = Grid.around(np.zeros(3), VOXEL), rng.normal(0, 1, (4000, 3))
    cells, slots = group_by_cell(grid.cells(points))
    cloud, asked = (
        Cloud(cells, *mean_by_slot(points, slots, len(cells))),
        rng.normal(0, 1.5, (3000, 3)),
    )
    distance, index = KDTree(cloud.points).query(asked, distance_upper_bound=radius_voxels * VOXEL)
    found = nearest_points(asked, cloud, grid, radius_voxels * VOXEL)
    np.testing.assert_array_equal(found, np.where(np.isfinite(distance), index, -1))


def test_pairs_are_counted_as_numpy_counts_them():
    a, b = np.random.default_rng(1).integers(-1, 9, (2, 500), dtype=np.int32).repeat(2, axis=1)
    pairs, counts = np.unique(np.c_[a, b][(a >= 0) & (b >= 0)], axis=0, return_counts=True)
    np.testing.assert_array_equal(label_pairs(a, b), np.c_[pairs, counts])


@pytest.mark.parametrize("seed", range(12))
def test_ancestry_is_a_forest_and_every_decision_obeys_its_rule(seed):
    delta = (0.2, 0.5, 0.8)[seed % 3]
    tree = random_pipeline(seed).merge(sam3d.Params(voxel_size=VOXEL, delta=delta))
    for node in tree.merges:
        below = np.concatenate([child.mask_to_label for child in node.children])
        first, rows = node.geometry.masks.start, node.decisions
        np.testing.assert_array_equal(node.mask_to_label[below - first], node.mask_to_label)
        assert (node.mask_to_label <= below).all()
        assert set(node.labels) <= {-1, *node.mask_to_label}
        assert (rows.ratio[rows.merged] > delta).all()
        assert not rows.merged[rows.source == rows.target].any()
        ends = node.mask_to_label[np.c_[rows.source, rows.target][rows.merged] - first]
        assert (ends[:, 0] == ends[:, 1]).all()
        assert len(np.unique(np.floor(node.points / VOXEL), axis=0)) == len(node.labels)


@pytest.mark.parametrize("seed", range(4))
def test_a_used_pipeline_gives_what_a_fresh_one_does(seed):
    rng, used = np.random.default_rng(seed), random_pipeline(seed)
    for _ in range(12):
        params = sam3d.Params(
            delta=rng.choice([0.3, 0.6]),
            voxel_size=rng.choice([0.1, 0.17]),
            rule=str(rng.choice(["paper", "all-pairs", "released"])),
            ensemble=bool(rng.integers(2)),
            min_size=int(rng.choice([0, 20])),
        )
        fresh = random_pipeline(seed).run(params)
        np.testing.assert_array_equal(used.run(params).labels, fresh.labels)


@pytest.mark.parametrize("seed", range(9))
def test_a_levels_groups_give_what_each_merge_gives_point_by_point(seed):
    rule = ("paper", "all-pairs", "released")[seed % 3]
    tree = random_pipeline(seed).merge(sam3d.Params(voxel_size=VOXEL, delta=0.3, rule=rule))
    for node in tree.merges:
        passes, contents = node.merge.run(), node.geometry.correspondences.contents
        np.testing.assert_array_equal(passes.decisions.table, node.decisions.table)
        np.testing.assert_array_equal(passes.mask_to_label, node.mask_to_label)
        left, right = both = np.full((2, len(contents)), -1)
        for side, cells, labels in zip(both, child_to_parent(contents), passes.second, strict=True):
            side[cells] = labels
        is_preferred = (contents == RIGHT_HEAVIER) | ((contents == EQUAL) & (right < left))
        expected = np.where((left < 0) | ((right >= 0) & is_preferred), right, left)
        np.testing.assert_array_equal(node.labels, expected)
