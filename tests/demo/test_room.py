"""The default room, as a user gets it."""

import subprocess
import sys
from itertools import pairwise

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

from sam3d import open_scan
from sam3d.demo import demo_is_ready, demo_scan
from sam3d.demo.floor_plan import furnish
from sam3d.merging.lifting import lift_pixels
from sam3d.scans.surface import read_surface
from sam3d.scans.truth.annotations import VOID_CLASSES, read_segments, read_truth
from sam3d.scoring.ap import average_precision, match_instances
from sam3d.surface.overseg import over_segment


@pytest.fixture(scope="module")
def scan():
    return open_scan(demo_scan()[0])


@pytest.fixture(scope="module")
def mesh(scan):
    return read_surface(scan.mesh)


def exact_truth(scan, classes=None):
    return read_truth(scan.path / "demo_room.exact.aggregation.json", classes=classes)


def test_it_opens_as_a_whole_annotated_scan(scan):
    assert (len(scan.frames), scan.skipped) == (32, ())
    assert scan.frames[0].read_color().shape == (480, 640, 3)
    assert len(read_truth(scan.truth).names) >= 30


def test_once_made_it_is_found_without_loading_open3d(scan):
    assert demo_is_ready()
    code = "import sys, sam3d.demo as d; d.demo_scan(); print({'open3d', 'cv2'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_its_pictures_are_still_those_that_the_shipped_masks_were_made_from(scan):
    # Recorded, not derived: if this fails, restore the pictures or remake the masks.
    recorded = [111.4, 134.7, 201.3, 110.2, 196.6, 105.5, 146.0, 235.1]
    means = [frame.read_color()[160:240, 280:360].mean() for frame in scan.frames[::4]]
    assert means == pytest.approx(recorded, abs=0.5)


def test_frames_have_holes_lie_on_the_mesh_and_overlap_their_neighbours(scan, mesh):
    clouds = [lift_pixels(frame)[0] for frame in scan.frames]
    assert all(0.9 < len(cloud) / (640 * 480) < 0.995 for cloud in clouds)
    assert np.median(KDTree(mesh.points).query(np.vstack([c[::500] for c in clouds]))[0]) < 0.015
    for before, after in pairwise(clouds):
        assert np.mean(KDTree(before[::37]).query(after[::500])[0] < 0.1) > 0.5


def test_the_mesh_has_the_colours_of_the_pictures(scan, mesh):
    points, pixels = (values[::200] for values in lift_pixels(scan.frames[0]))
    seen = cv2.blur(scan.frames[0].read_color(), (5, 5)).reshape(-1, 3)[pixels]
    assert np.median(np.abs(mesh.colors[KDTree(mesh.points).query(points)[1]] - 1.0 * seen)) < 12


def test_the_truth_puts_things_where_they_belong(scan, mesh):
    def heights(name):
        return mesh.points[exact_truth(scan, [name]).labels >= 0, 2]

    assert np.percentile(np.abs(heights("floor")), 95) < 0.02
    assert np.median(heights("rug")) == pytest.approx(0.014, abs=0.006)
    assert np.percentile(heights("desk"), 90) == pytest.approx(0.74, abs=0.02)
    assert heights("picture").min() > 1


def test_the_segments_are_the_real_ones_and_do_not_give_the_objects_away(scan, mesh):
    segments = read_segments(scan.segments, len(mesh.points))
    assert np.array_equal(segments, over_segment(mesh))
    assert average_precision([match_instances(segments, exact_truth(scan).labels)]).ap < 15


def test_the_truth_on_whole_segments_is_close_to_the_exact_one(scan):
    painted = read_truth(scan.path / "demo_room.aggregation.json")
    matching = match_instances(painted.labels, exact_truth(scan).labels)
    assert len(matching.instances) >= 30
    assert average_precision([matching]).ap50 > 85


def test_seeds_give_different_rooms_of_30_objects_or_more():
    rooms = [furnish(seed) for seed in range(6)]
    assert len({room.classes for room in rooms}) == 6
    for room in rooms:
        assert sum(name not in VOID_CLASSES for name in room.classes) >= 30
        assert {"door", "window", "picture", "rug"} <= set(room.classes)
