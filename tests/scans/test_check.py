from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sam3d.scans import open_scan
from sam3d.scans.check import check_scan
from sam3d.scans.model import Surface
from sam3d.scans.surface import read_surface
from sam3d.scans.up import estimate_up
from tests.scans import writers

TUM = "layouts/rgbd_dataset_freiburg3_cabinet"
SAMPLES = ["office", "layouts/plain_folder", "layouts/redwood", TUM]


@pytest.fixture(scope="module")
def office(data):
    return open_scan(data / "office")


@pytest.fixture(scope="module")
def part(data):
    return writers.office(data, slice(20, 28))


def moved(scan, move):
    frames = [replace(f, camera_to_world=move @ f.camera_to_world) for f in scan.frames]
    return replace(scan, frames=tuple(frames))


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("frames", [None, "::2", "1:4"])
def test_real_samples_raise_no_alarm(data, sample, frames):
    check = check_scan(open_scan(data / sample, frames=frames))
    assert (check.findings, check.better) == ((), {})
    assert check.agreement > 0.8


@pytest.mark.parametrize(
    ("sample", "frames"), [(TUM, ":2"), (TUM, "42:44"), ("office", "12:22:5"), ("office", "6:21:5")]
)
def test_chance_in_a_few_frames_gives_no_advice(data, sample, frames):
    check = check_scan(open_scan(data / sample, frames=frames))
    assert check.better == {}
    assert sample != TUM or check.findings == ()


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("convention", ["world-to-camera", "opengl", "opengl-world-to-camera"])
def test_misread_poses_are_found_in_every_sample(data, sample, convention):
    check = check_scan(open_scan(data / sample, pose_convention=convention))
    assert check.better == {"pose_convention": "camera-to-world"}
    assert "--pose-convention camera-to-world" in check.findings[0]


@pytest.mark.parametrize(
    ("sample", "wrong", "right"),
    [(TUM, 1000, 5000), *((s, wrong, 1000) for s in SAMPLES[:3] for wrong in (1, 5000))],
)
def test_a_wrong_depth_scale_is_found(data, sample, wrong, right):
    assert check_scan(open_scan(data / sample, depth_scale=wrong)).better == {"depth_scale": right}


def test_two_mistakes_at_once_are_both_named_and_the_advice_fixes_them(part, tmp_path):
    wrong = part.changed(poses=np.linalg.inv(part.poses), depths=[d * 4 for d in part.depths])
    root = writers.plain(tmp_path, wrong)
    better = check_scan(open_scan(root)).better
    assert better == {"pose_convention": "world-to-camera", "depth_scale": 4000}
    assert check_scan(open_scan(root, **better)).findings == ()


def test_poses_and_float_depth_in_millimetres_are_found(part, tmp_path):
    poses = np.array(part.poses)
    poses[:, :3, 3] *= 1000
    root = writers.plain(tmp_path / "poses", part.changed(poses=poses))
    assert check_scan(open_scan(root)).better == {"pose_scale": 1000}
    both = part.changed(poses=poses, depths=np.float32(part.depths))
    root = writers.plain(tmp_path / "both", both, depth_suffix=".npy")
    assert check_scan(open_scan(root)).better == {"depth_scale": 1000, "pose_scale": 1000}


def test_cropped_images_that_were_taken_for_resized_ones_are_found(part, tmp_path):
    cropped = part.changed(
        colors=[color[:270, :405] for color in part.colors],
        depths=[depth[:270, :405] for depth in part.depths],
    )
    root = writers.plain(tmp_path, cropped)
    fixed = open_scan(root, **check_scan(open_scan(root)).better)
    assert fixed.frames[0].depth_intrinsics.fx == pytest.approx(part.k[0, 0])
    assert check_scan(fixed).findings == ()


def test_poses_that_nothing_fixes_are_reported_without_advice(office):
    rng = np.random.default_rng(0)
    frames = [replace(f, camera_to_world=f.camera_to_world.copy()) for f in office.frames]
    for frame in frames:
        frame.camera_to_world[:3, 3] += rng.normal(0, 0.15, 3)
    check = check_scan(replace(office, frames=tuple(frames)))
    assert (check.better, "agree on only" in check.findings[0]) == ({}, True)


@pytest.mark.parametrize("seed", range(4))
def test_unordered_photos_are_noticed(office, seed):
    shuffled = tuple(np.random.default_rng(seed).permutation(office.frames))
    check = check_scan(replace(office, frames=shuffled))
    assert (check.better, "order" in check.findings[0]) == ({}, True)


def test_one_frame_has_nothing_to_agree_with(data):
    check = check_scan(open_scan(data / "office", frames=":1"))
    assert (check.agreement, check.findings, check.better) == (None, (), {})


def test_a_mesh_must_lie_on_the_frames_even_far_from_the_origin(office, data):
    mesh = read_surface(data / "office_mesh/office.ply")
    far = np.eye(4)
    far[:3, 3] = 1e6
    assert check_scan(moved(office, far), replace(mesh, points=mesh.points + 1e6)).findings == ()
    centre = mesh.points.mean(axis=0) * (1, 0, 1)
    aligned = Rotation.from_euler("y", 30, degrees=True).apply(mesh.points - centre)
    (finding,) = check_scan(office, replace(mesh, points=aligned)).findings
    assert "does not lie on the frames" in finding


def test_a_wall_of_two_triangles_lies_on_its_frame(tmp_path):
    scan = open_scan(writers.plain(tmp_path, writers.tiny(1).changed(poses=[np.eye(4)])))
    corners = np.array([[-3.0, -3, 1], [3, -3, 1], [3, 3, 1], [-3, 3, 1]])
    assert check_scan(scan, Surface(corners, np.int32([[0, 1, 2], [0, 2, 3]]))).findings == ()


@pytest.mark.parametrize("sample", SAMPLES)
def test_up_is_each_samples_known_axis(data, sample):
    assert list(estimate_up(open_scan(data / sample))) == (
        [0, 0, 1] if sample == TUM else [0, 1, 0]
    )


def test_up_is_not_snapped_in_a_tilted_world(office):
    tilt = np.eye(4)
    tilt[:3, :3] = Rotation.from_euler("x", 30, degrees=True).as_matrix()
    up = estimate_up(moved(office, tilt))
    assert up @ (0, np.sqrt(3) / 2, 0.5) > np.cos(np.radians(5))


def test_a_mesh_of_a_part_of_the_scene_is_sound(office, data):
    points = read_surface(data / "office_mesh/office.ply").points
    corner = points[(points[:, [0, 2]] > np.median(points[:, [0, 2]], axis=0)).all(axis=1)]
    assert check_scan(office, Surface(corner, np.zeros((0, 3), np.int32))).findings == ()


@pytest.mark.parametrize("frames", ["::3", "2::4"])
def test_sparse_frames_and_their_masks_raise_no_alarm(data, frames):
    scan = open_scan(data / "office", frames=frames, masks=data / "office_masks")
    assert check_scan(scan).findings == ()


def test_the_real_phone_capture_and_its_mesh_raise_no_alarm(data):
    scan = open_scan(data / "layouts/scanner_app_chair")
    check = check_scan(scan, read_surface(scan.mesh))
    assert (check.findings, check.notes) == ((), ())


def test_a_check_without_evidence_says_so(data, part, tmp_path):
    (note,) = check_scan(open_scan(data / "office", frames=":2")).notes
    assert "Too few frames" in note
    blank = part.changed(colors=[np.full_like(color, 90) for color in part.colors])
    (note,) = check_scan(open_scan(writers.plain(tmp_path, blank))).notes
    assert "too little texture" in note


def test_flat_ground_that_looks_the_same_from_every_pose_raises_no_alarm(tmp_path):
    recording = writers.tiny(8)
    rows = np.arange(24)[:, None] + np.zeros(32)
    ground = np.uint16(np.where(rows > 13, 1500 * 31.25 / (rows - 11.5), 0))
    poses = np.tile(np.eye(4), (8, 1, 1))
    poses[:, 2, 3] = np.arange(8) / 2
    root = writers.plain(tmp_path, recording.changed(depths=[ground] * 8, poses=poses))
    assert check_scan(open_scan(root)).findings == ()
