"""A bare mesh or cloud as a scan."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from sam3d import Params, open_scan
from sam3d.common import parallel
from sam3d.effects import Usage
from sam3d.errors import Sam3dError
from sam3d.export.inputs import protect_file
from sam3d.masks.sam import SamMasks
from sam3d.masks.source import MaskModel
from sam3d.merging.lifting import lift_pixels
from sam3d.scans.check import check_scan
from sam3d.scans.rendered import store
from sam3d.scans.rendered.discs import cloud_discs
from sam3d.scans.rendered.gravity import find_up
from sam3d.scans.rendered.samples import sample_surface
from sam3d.scans.up import estimate_up
from tests.masks.pictures import rectangles
from tests.scans.shapes import BLUE, BOXES, RED, ROOM, distance_to_room, room_cloud, write_cloud
from tests.scans.writers import save

POINTS, COLORS, INSTANCES = room_cloud()


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = write_cloud(tmp_path_factory.mktemp("bare") / "room.ply", POINTS, COLORS)
    return open_scan(path, views=12)


def lifted(frame):
    points, pixels = lift_pixels(frame)
    return points[::7], frame.read_color().reshape(-1, 3)[pixels[::7]]


def test_a_room_is_viewed_from_inside_with_true_depth_and_colour(scan):
    assert (scan.layout, len(scan.frames), scan.mesh) == ("rendered", 12, scan.path)
    eyes = np.array([frame.camera_to_world[:3, 3] for frame in scan.frames])
    assert ((eyes > ROOM[0]) & (eyes < ROOM[1])).all()
    points, colors = map(np.concatenate, zip(*map(lifted, scan.frames), strict=True))
    assert (np.percentile(distance_to_room(points), [80, 99.9]) < [0.005, 0.06]).all()
    for (low, high), color in zip(BOXES, (RED, BLUE), strict=True):
        on_top = ((points > low + 0.1) & (points < high - (0.1, 0.1, -0.01))).all(axis=1)
        np.testing.assert_allclose(np.median(colors[on_top], axis=0), color, rtol=0.1)


def test_a_cloud_is_drawn_without_holes(scan):
    for frame in scan.frames:
        rows, columns = np.nonzero(frame.read_depth().values == 0)
        rays = np.c_[*frame.depth_intrinsics.unproject(columns, rows), np.ones(len(rows))]
        assert ((rays @ frame.camera_to_world[2, :3]) > 0).all()  # only through the open ceiling


def test_the_views_cover_the_room_and_neighbours_overlap(scan):
    trees = [KDTree(lifted(frame)[0]) for frame in scan.frames]
    seen = np.array([tree.query(POINTS, distance_upper_bound=0.04)[0] < 1 for tree in trees])
    assert seen.any(axis=0)[INSTANCES >= 0].mean() > 0.7
    assert seen.any(axis=0).mean() > 0.8
    shared = seen.astype(int) @ seen.T
    assert shared.diagonal(1).min() > 0
    assert shared.diagonal(1).mean() > 2 * shared[np.triu_indices(12, 2)].mean()


def test_views_depend_on_neither_the_run_nor_the_threads(scan, tmp_path, monkeypatch):
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path))
    monkeypatch.setattr(parallel, "_NAME", "")  # Every thread is then a worker, and runs serially.
    again = pickle.loads(pickle.dumps(open_scan(scan.path, views=12)))
    for first, second in zip(scan.frames, again.frames, strict=True):
        assert first.fingerprint != second.fingerprint
        np.testing.assert_array_equal(first.camera_to_world, second.camera_to_world)
        np.testing.assert_array_equal(first.read_color(), second.read_color())


def test_options_for_a_sensors_files_change_nothing_and_are_reported(scan, monkeypatch):
    monkeypatch.delattr(store, "plan_rendering")  # The cache must serve.
    idle = {"depth_scale": 5, "pose_convention": "opengl", "intrinsics": "50,50,9,9"}
    other = open_scan(scan.path, views=12, pose_offset=1, **idle)
    np.testing.assert_array_equal(lifted(other.frames[0])[0], lifted(scan.frames[0])[0])
    assert Usage(other.options, Params(), other).ignored().keys() == {*idle, "pose_offset"}
    check = check_scan(other)
    assert (check.findings, check.notes, check.is_misread) == ((), (), False)


@pytest.mark.parametrize("degrees", [(0, 0, 0), (90, 0, 0), (180, 0, 30), (0, 90, 0), (25, 50, 10)])
def test_up_is_found_however_the_room_is_turned(degrees):
    turn = Rotation.from_euler("xyz", degrees, degrees=True)
    discs = cloud_discs(turn.apply(POINTS), None, 0.001)
    samples = sample_surface(discs.centres, discs.normals, discs.areas_m2)
    assert find_up(samples, np.array([0, 0, 1.0])) @ turn.apply([0, 0, 1]) > 0.999


def test_a_far_away_object_with_no_colour_is_shaded_and_viewed_from_around(tmp_path):
    centre = np.array([5e5, 4e6, 100])
    ball = trimesh.creation.icosphere(3, radius=0.6).apply_translation(centre)
    ball.export(tmp_path / "ball.obj")
    scan = open_scan(tmp_path / "ball.obj", views=4, up="-x")
    assert estimate_up(scan).tolist() == [-1, 0, 0]
    assert "no colours" in scan.notes[1]
    for frame in scan.frames:
        points, colors = lifted(frame)
        np.testing.assert_allclose(np.linalg.norm(points - centre, axis=1), 0.6, atol=0.005)
        assert np.ptp(colors) > 60
        assert not frame.read_depth().values[[0, -1]].any()  # It is seen whole.
    aheads = np.array([frame.camera_to_world[:3, 2] for frame in scan.frames])
    assert (aheads @ aheads.T).min() < -0.5


def test_a_texture_is_drawn_between_the_vertices_and_again_when_it_changes(tmp_path):
    text = "mtllib a.mtl\nusemtl a\nv 0 0 0\nv 2 0 0\nv 2 0 1\nv 0 0 1\n"
    path = save(tmp_path / "a.obj", text + "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n")
    save(tmp_path / "a.mtl", "newmtl a\nmap_Kd a.png\n")
    assert "incomplete without a.png" in open_scan(path, views=1).notes[-1]
    image = np.full((30, 30, 3), BLUE, np.uint8)
    image[:15, 10:20] = RED
    Image.fromarray(image).save(tmp_path / "a.png")
    scan = open_scan(path, views=1)
    with pytest.raises(Sam3dError, match="is an input"):
        protect_file(tmp_path / "a.png", scan)
    points, colors = lifted(scan.frames[0])
    is_red = (np.abs(points[:, 0] - 1) < 1 / 3) & (points[:, 2] > 0.5)
    assert np.mean((colors[:, 0] > colors[:, 2]) == is_red) > 0.99


def test_a_mask_of_the_whole_silhouette_gives_way_to_the_things_in_it(scan, monkeypatch):
    frame = max(scan.frames, key=lambda frame: np.count_nonzero(frame.read_depth().values))
    source = SamMasks(MaskModel("vit_h", "cpu", "float32", "vit_h"))
    whole, thing = (0.99, 0.99, (0, 0, 639, 479)), (0.9, 0.99, (0, 240, 319, 479))

    def labelled_share(frame, *masks):
        monkeypatch.setattr(SamMasks, "_load", lambda *_: rectangles((480, 640), *masks))
        return np.mean(source.read(frame) >= 0)

    assert labelled_share(frame, whole, thing) == 0.25
    assert labelled_share(frame, whole) == 1
    assert labelled_share(replace(frame, largest_mask_share=None), whole, thing) == 1


def test_stray_points_far_away_change_neither_the_size_nor_the_views(scan, tmp_path):
    strays = np.random.default_rng(0).normal(0, 200, (300, 3))
    colors = np.r_[COLORS, COLORS[:300]]
    other = open_scan(write_cloud(tmp_path / "a.ply", np.r_[POINTS, strays], colors), views=12)
    assert other.notes == scan.notes
    np.testing.assert_array_equal(other.frames[5].read_color(), scan.frames[5].read_color())


def test_damaged_views_are_rendered_again(tmp_path, monkeypatch):
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path))
    trimesh.creation.box().export(tmp_path / "box.glb")
    before = open_scan(tmp_path / "box.glb", views=1).frames[0].read_color()
    next(tmp_path.glob("views-*/*/color/000.png")).write_bytes(b"cut")
    after = open_scan(tmp_path / "box.glb", views=1).frames[0].read_color()
    np.testing.assert_array_equal(before, after)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (POINTS * 1000, r"--mesh-scale: 1000 if it is in millimetres \(4 m long\)"),
        (POINTS[INSTANCES == 0] * 100, r"100 if it is in centimetres \(0.8 m long\)"),
        (POINTS / 1000, r"--mesh-scale: 0.001"),
        (POINTS[:50], "too few"),
        (POINTS[:500] * 0, "too few"),
        (np.tile(POINTS[:2], (100, 1)), "too few"),
    ],
)
def test_what_cannot_be_a_scene_in_metres_is_refused(tmp_path, points, message):
    with pytest.raises(Sam3dError, match=message):
        open_scan(write_cloud(tmp_path / "cloud.ply", points))
