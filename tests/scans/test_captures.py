"""The layouts of capture apps, SLAM programs and the data sets made with them."""

import json
import pickle
import shutil
import zlib
from dataclasses import astuple

import numpy as np
import pytest
from scipy.spatial import KDTree

from sam3d.batch.finding import find_scans
from sam3d.errors import Sam3dError
from sam3d.merging.lifting import lift_pixels
from sam3d.scans import ScanOptions, is_scan, open_scan
from sam3d.scans.surface import read_surface
from sam3d.scans.up import estimate_up
from tests.scans import capture_writers as apps
from tests.scans import writers
from tests.scans.writers import line, places, save, tiny


def edit(path, old, new):
    assert old in path.read_text()
    save(path, path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("write", apps.CAPTURES)
def test_each_capture_is_recognised_and_gives_the_recording(write, tmp_path):
    path = write(tmp_path / "Büro [1]", tiny(11))
    scan = pickle.loads(pickle.dumps(open_scan(path)))
    assert is_scan(path)
    assert (scan.layout, scan.total_frames, scan.skipped) == (apps.CAPTURES[write], 11, ())
    assert places(scan) == list(range(11))
    assert astuple(scan.frames[3].depth_intrinsics) == pytest.approx((*tiny().pinhole, 32, 24))
    assert len({frame.fingerprint for frame in scan.frames}) == 11


@pytest.mark.parametrize("write", apps.CAPTURES)
def test_unmeasured_depth_is_left_out_and_shifts_no_frame(write, tmp_path):
    recording = tiny(3)
    recording.depths[0][0, :3] = recording.depths[1][:] = 0
    scan = open_scan(write(tmp_path, recording))
    assert scan.frames[0].read_depth().metres[0, :4] == pytest.approx([0, 0, 0, 1])
    assert [frame.camera_to_world[0, 3] for frame in scan.frames] == pytest.approx([0, 2])
    assert ["no valid depth" in item.reason for item in scan.skipped] == [True]


@pytest.mark.parametrize(
    ("write", "mesh"),
    [
        (apps.scanner_app, "export.obj"),
        (apps.arkitscenes, "41069021_3dod_mesh.ply"),
        (apps.arkitscenes_3dod, "41069021_3dod_mesh.ply"),
        (apps.scannet_plus_plus_extracted, "scans/mesh_aligned_0.05.ply"),
        (apps.colmap_dense, "dense/0/fused.ply"),
        (apps.rtabmap_export, "map[1]_mesh.ply"),
        (apps.three_r_scan, "mesh.refined.v2.obj"),
        (apps.open3d, "scene/integrated.ply"),
    ],
)
def test_a_captures_own_mesh_is_found(write, mesh, tmp_path):
    path = write(tmp_path, tiny(2))
    assert open_scan(path).mesh is None
    assert save(tmp_path / mesh, "") == open_scan(path).mesh


@pytest.mark.parametrize(
    ("write", "axis"),
    [(apps.record3d, 1), (apps.polycam, 1), (apps.arkitscenes, 2), (apps.three_r_scan, 2)],
)
def test_up_is_the_worlds_however_the_phone_was_held(write, axis, tmp_path):
    assert estimate_up(open_scan(write(tmp_path, tiny(2)))).tolist() == np.eye(3)[axis].tolist()


def test_the_real_chair_has_its_photos_and_lies_on_its_mesh(data):
    scan = open_scan(data / "layouts/scanner_app_chair")
    frame = scan.frames[0]
    assert (len(scan.frames), scan.skipped, frame.name) == (12, (), "frame_00000")
    assert frame.read_color().shape == (1440, 1920, 3)
    assert frame.camera_to_world[:3, 3] == pytest.approx([-0.407693, 1.448890, 1.305903])
    assert frame.depth_intrinsics.fx == pytest.approx(1447.654297 * 256 / 1920)
    assert estimate_up(scan).tolist() == [0, 1, 0]
    points = np.concatenate([lift_pixels(frame)[0][::50] for frame in scan.frames])
    assert np.median(KDTree(read_surface(scan.mesh).points).query(points)[0]) < 0.03


def test_polycam_without_corrections_takes_the_raw_cameras(tmp_path):
    keyframes = apps.polycam(tmp_path, tiny()) / "keyframes"
    for kind in ("cameras", "images"):
        shutil.rmtree(keyframes / kind)
        (keyframes / f"corrected_{kind}").rename(keyframes / kind)
    save(sorted((keyframes / "cameras").iterdir())[0], "{")
    scan = open_scan(keyframes)
    assert (places(scan), scan.mesh) == ([0, 1, 2, 4], None)
    assert "is not valid JSON" in scan.skipped[0].reason


def test_a_damaged_record3d_frame_is_skipped_and_a_damaged_archive_refused(tmp_path, capfd):
    archive = apps.record3d(tmp_path, tiny())
    depth = tmp_path / "unzipped/rgbd/1.depth"
    save(depth, depth.read_bytes()[:-9])
    save(depth.with_stem("3"), b"bvx2" + bytes(40) + b"bvx$")
    assert places(open_scan(tmp_path / "unzipped")) == [0, 2, 4]
    with pytest.raises(Sam3dError, match=r"take\.r3d is truncated"):
        open_scan(save(archive, archive.read_bytes()[:-30]))
    assert capfd.readouterr() == ("", "")


def test_a_batch_finds_each_r3d_file(tmp_path):
    archive = apps.record3d(tmp_path / "made", tiny(1))
    for name in ("a", "b"):
        save(tmp_path / f"all/{name}.r3d", archive.read_bytes())
    assert list(find_scans(tmp_path / "all", ScanOptions())) == ["a", "b"]


@pytest.mark.parametrize(
    ("write", "name", "number"),
    [
        (apps.arkitscenes, "lowres_wide.traj", 3),
        (apps.colmap_text, "sparse/0/images.txt", 6),
        (apps.rtabmap, "camera_poses.txt", 4),
        (apps.rtabmap_g2o, "poses.g2o", 3),
        (apps.older_stray, "odometry.csv", 4),
        (writers.stray, "odometry.csv", 4),
        (writers.tum, "groundtruth.txt", 6),
        (writers.redwood, "trajectory.log", 13),
        (writers.replica, "traj.txt", 3),
        (writers.plain, "poses.txt", 3),
    ],
)
@pytest.mark.parametrize("damage", ["0.5x", "", "nan", "#DIV/0!"])
def test_a_damaged_row_of_poses_is_named_by_its_line(write, name, number, damage, tmp_path):
    root = write(tmp_path, tiny())
    rows = (root / name).read_text().split("\n")
    fields = rows[number - 1].split(" ")
    fields[3] = damage
    rows[number - 1] = " ".join(fields)
    save(root / name, "\n".join(rows))
    scan = open_scan(root)
    assert places(scan) == [0, 1, 3, 4]
    # A matrix that is not rigid is named by its first line.
    first = number - (write is writers.redwood and damage == "nan")
    assert [f"{name}, line {first}" in item.reason for item in scan.skipped] == [True]


@pytest.mark.parametrize(
    ("name", "of_robot", "turns"),
    [
        ("poses.txt", False, False),
        ("poses.txt", True, False),
        ("poses.txt", True, True),
        ("camera_poses.txt", False, False),
        ("camera_poses.txt", False, True),
    ],
)
def test_rtabmaps_pose_formats_are_told_apart_by_the_depth(data, tmp_path, name, of_robot, turns):
    recording = writers.office(data, slice(20, 26))
    apps.rtabmap_images(tmp_path, recording, "", range(1, 7))
    poses = np.array(recording.poses)
    written = poses @ np.linalg.inv(apps.CAMERA_TO_ROBOT) if of_robot else poses
    # KITTI's format, which turns both the world and the pose's own axes.
    turn = writers.padded(apps.CAMERA_TO_ROBOT[:3, :3]) if turns else np.eye(4)
    save(tmp_path / name, "".join(line(pose[:3]) for pose in turn.T @ written @ turn))
    found = [frame.camera_to_world for frame in open_scan(tmp_path).frames]
    np.testing.assert_allclose(found, turn.T @ poses, atol=1e-6)


def test_scannet_plus_plus_depth_may_be_deflated_as_a_whole(tmp_path):
    root = apps.scannet_plus_plus(tmp_path, tiny(40))
    metres = np.float32([np.full((192, 256), 1 + i / 1000) for i in range(39)])
    metres += np.random.default_rng(0).uniform(0, 1e-5, metres.shape).astype(np.float32)
    save(root / "iphone/depth.bin", zlib.compress(metres.tobytes(), 1, wbits=-15))
    assert places(open_scan(root, frames="33:")) == list(range(33, 39))
    assert places(open_scan(root, frames="::8")) == [0, 8, 16, 24, 32]


@pytest.mark.parametrize("write", [apps.colmap_text, apps.polycam])
def test_the_users_own_poses_are_camera_to_world(write, tmp_path):
    poses = save(tmp_path / "mine.txt", "".join(map(line, tiny().poses)))
    root = write(tmp_path / "scan", tiny().changed(poses=[np.eye(4)] * 5))
    assert places(open_scan(root, poses=poses)) == [0, 1, 2, 3, 4]


def test_colmap_names_a_lens_that_is_not_read_and_a_cut_model(tmp_path):
    with pytest.raises(Sam3dError, match=r"line 1, has the camera model FOV"):
        open_scan(apps.colmap_text(tmp_path / "fov", tiny(1), "FOV", [0.9]))
    images = apps.colmap_dense(tmp_path / "cut", tiny(2)) / "dense/0/sparse/images.bin"
    save(images, images.read_bytes()[:140])
    with pytest.raises(Sam3dError, match=r"images\.bin is truncated"):
        open_scan(tmp_path / "cut")


def test_a_plain_folder_keeps_its_own_poses_beside_a_colmap_model(tmp_path):
    apps.colmap_text(tmp_path / "model", tiny().changed(poses=[np.eye(4)] * 5))
    root = writers.plain(tmp_path / "scan", tiny())
    (tmp_path / "model/sparse").rename(root / "sparse")
    assert places(open_scan(root)) == [0, 1, 2, 3, 4]


def test_open3d_with_no_camera_file_takes_its_default_and_says_so(tmp_path):
    root = apps.open3d(tmp_path, tiny(1))
    save(root / "config.json", json.dumps({"path_intrinsic": ""}))
    scan = open_scan(root)
    assert scan.frames[0].depth_intrinsics.fx == 525 / 20
    assert "525, 525, 319.5, 239.5" in scan.notes[0]


def test_exr_depth_is_found_among_other_channels_and_a_cut_file_is_skipped(tmp_path, capfd):
    root = writers.plain(tmp_path, tiny())
    for i, depth in enumerate(tiny().depths):
        metres, ones = np.float32(depth / 1000), np.ones(depth.shape, np.float32)
        forms = {"Y": metres}, {"R": ones, "Z": metres}, dict.fromkeys("RGB", metres) | {"A": ones}
        apps.save_exr(root / f"depth/{i:04}.exr", **forms[i % 3])
    for i, length in ((3, 40), (4, -20)):
        path = root / f"depth/{i:04}.exr"
        save(path, path.read_bytes()[:length])
    assert places(open_scan(root)) == [0, 1, 2]
    assert capfd.readouterr().out == ""
