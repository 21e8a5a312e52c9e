"""Camera files of every name and form, lens distortion, and a negative fy."""

import json
from dataclasses import astuple

import numpy as np
import pytest

import sam3d
from sam3d.errors import Sam3dError
from sam3d.merging.grid import Grid
from sam3d.merging.lifting import lift_frame
from sam3d.scans import open_scan
from sam3d.scans.up import estimate_up
from tests.scans import capture_writers as apps
from tests.scans import writers
from tests.scans.writers import line, plain, save, tiny

K = np.array([[100.0, 0, 63.5], [0, 100, 47.5], [0, 0, 1]])
SIZE = (128, 96)
RADIAL_TANGENTIAL = (-0.2, 0.03, 0.01, -0.005)
FISHEYE = (0.05, -0.01, 0.0, 0.0)
MIRROR = np.diag([1.0, -1, 1, 1])


def bend(x, y, fisheye):
    """Where the lens puts a ray, by the textbook's formulas."""
    squared = x * x + y * y
    if fisheye:
        angle = np.arctan(np.sqrt(squared))
        scale = angle * (1 + FISHEYE[0] * angle**2 + FISHEYE[1] * angle**4) / np.sqrt(squared)
        return x * scale, y * scale
    k1, k2, p1, p2 = RADIAL_TANGENTIAL
    scale = 1 + k1 * squared + k2 * squared**2
    return (
        x * scale + 2 * p1 * x * y + p2 * (squared + 2 * x * x),
        y * scale + p1 * (squared + 2 * y * y) + 2 * p2 * x * y,
    )


def pinhole_rays():
    return np.meshgrid((np.arange(128) - 63.5) / 100, (np.arange(96) - 47.5) / 100)


def true_rays(fisheye):
    x, y = seen_x, seen_y = pinhole_rays()
    for _ in range(60):
        bent_x, bent_y = bend(x, y, fisheye)
        x, y = x + seen_x - bent_x, y + seen_y - bent_y
    return x, y


def through_lens(fisheye=False):
    """One frame whose depth tells each pixel's true x, and whose red tells its true y."""
    x, y = true_rays(fisheye)
    color = np.dstack([np.uint8(128 + 150 * y)] * 3)
    return writers.Recording([color], [np.uint16(3000 + 1000 * x)], [np.eye(4)], K, [])


def with_file(name, text):
    def write(root, recording):
        (plain(root, recording) / "K.txt").unlink()
        return save(root / name, text).parent

    return write


def with_distortion_file(root, recording):
    return save(plain(root, recording) / "distortion.txt", line(RADIAL_TANGENTIAL)).parent


def nerfstudio(**keys):
    def write(root, recording):
        path = writers.nerfstudio(root, recording) / "transforms.json"
        return save(path, json.dumps(json.loads(path.read_text()) | keys))

    return write


ROS_YAML = apps.opencv_yaml(SIZE, camera_matrix=K, distortion_coefficients=RADIAL_TANGENTIAL)
KALIBR_YAML = (
    "cam0:\n  camera_model: pinhole\n  intrinsics: [100, 100, 63.5, 47.5]\n"
    f"  distortion_model: equidistant\n  distortion_coeffs: {list(FISHEYE)}\n"
)
NAMED = dict(zip(("k1", "k2", "p1", "p2"), RADIAL_TANGENTIAL, strict=True))
ORB_SLAM_YAML = "%YAML:1.0\n" + "".join(
    f"Camera.{key}: {value}\n"
    for key, value in {"fx": 100, "fy": 100, "cx": 63.5, "cy": 47.5, **NAMED}.items()
)


@pytest.mark.parametrize(
    ("write", "fisheye"),
    [
        (with_file("ost.yaml", ROS_YAML), False),
        (with_file("camchain.yaml", KALIBR_YAML), True),
        (with_file("TUM1.yaml", ORB_SLAM_YAML), False),
        (with_file("calib.txt", line(100, 100, 63.5, 47.5, RADIAL_TANGENTIAL, 0)), False),
        (with_distortion_file, False),
        (nerfstudio(camera_model="OPENCV", **NAMED), False),
        (nerfstudio(camera_model="OPENCV_FISHEYE", k1=FISHEYE[0], k2=FISHEYE[1]), True),
        (lambda root, scan: apps.colmap_text(root, scan, "OPENCV", RADIAL_TANGENTIAL), False),
        (lambda root, scan: apps.colmap_text(root, scan, "OPENCV_FISHEYE", FISHEYE), True),
    ],
)
def test_distorted_depth_and_colour_meet_on_the_true_rays(write, fisheye, tmp_path):
    recording = through_lens(fisheye)
    frame = open_scan(write(tmp_path, recording)).frames[0]
    x, y = pinhole_rays()
    assert np.abs(recording.depths[0] / 1000 - (3 + x)).max() > 0.05
    np.testing.assert_allclose(frame.read_depth().metres, 3 + x, atol=0.01)
    np.testing.assert_allclose(
        frame.on_depth_grid(frame.read_color(), 0)[..., 0], 128 + 150 * y, atol=3
    )
    # The photo stays as stored, so that masks drawn on it by any program fit it.
    np.testing.assert_allclose(frame.read_color(), recording.colors[0], atol=2)
    found = frame.color_rays(np.arange(128)[None], np.arange(96)[:, None])
    np.testing.assert_allclose(found, true_rays(fisheye), atol=1e-4)


def test_masks_drawn_on_distorted_photos_label_the_right_points(tmp_path):
    root = with_distortion_file(tmp_path / "scan", through_lens())
    masks = writers.save_masks(tmp_path / "masks", ["0000"], [np.uint8(true_rays(False)[0] > 0.5)])
    cloud = sam3d.Pipeline(open_scan(root), masks=masks).merge(sam3d.Params(voxel_size=0.01)).root
    x = cloud.points[:, 0] / cloud.points[:, 2]
    assert x[cloud.labels >= 0].min() == pytest.approx(0.5, abs=0.01)
    assert x[cloud.labels < 0].max() == pytest.approx(0.5, abs=0.01)


def test_typed_intrinsics_have_no_distortion_and_another_fingerprint(tmp_path):
    root = with_distortion_file(tmp_path, through_lens())
    frame = open_scan(root, intrinsics="100,100,63.5,47.5").frames[0]
    np.testing.assert_array_equal(frame.read_depth().values, through_lens().depths[0])
    assert frame.color_lens is None
    assert frame.fingerprint != open_scan(root).frames[0].fingerprint


@pytest.mark.parametrize("layout", ["7-scenes", "tum", "replica"])
@pytest.mark.parametrize("name", ["intrinsics.K.txt", "K.txt", "camera.txt", "calibration.yaml"])
def test_a_camera_file_beats_the_layouts_usual_values(layout, name, tmp_path):
    root = writers.LAYOUTS[layout](tmp_path, tiny(2))
    for usual in ("K.txt", "camera-intrinsics.txt", "cam_params.json"):
        (tmp_path / usual).unlink(missing_ok=True)
    is_yaml = name.endswith("yaml")
    save(root / name, apps.opencv_yaml((32, 24), camera_matrix=tiny().k) if is_yaml else tiny().k)
    save(root / "camera_notes.txt", "Bought in 2019")
    frame = open_scan(root).frames[0]
    assert frame.depth_intrinsics.pinhole == frame.color_intrinsics.pinhole == tiny().pinhole


def test_each_frame_may_have_its_own_camera_file(tmp_path):
    (plain(tmp_path, tiny(3)) / "K.txt").unlink()
    for i in (0, 2):
        save(tmp_path / f"intrinsic/{i:06}.txt", line(30 + i, 31, 15.5, 11.5))
    scan = open_scan(tmp_path)
    assert [frame.depth_intrinsics.fx for frame in scan.frames] == [30, 32]
    assert [item.reason for item in scan.skipped] == ["Its intrinsics are missing."]


@pytest.mark.parametrize(("depth_focal", "color_focal"), [(585, 525), (570.34, 570.34)])
def test_only_seven_scenes_own_camera_file_is_for_depth_alone(depth_focal, color_focal, tmp_path):
    recording = tiny(1).changed(
        k=np.array([[depth_focal, 0, 320], [0, depth_focal, 240], [0, 0, 1]])
    )
    recording.colors[0] = recording.colors[0].repeat(20, 0).repeat(20, 1)
    recording.depths[0] = recording.depths[0].repeat(20, 0).repeat(20, 1)
    frame = open_scan(writers.seven_scenes(tmp_path, recording)).frames[0]
    assert (frame.depth_intrinsics.fx, frame.color_intrinsics.fx) == (depth_focal, color_focal)


def test_damaged_yaml_is_named_by_its_line(tmp_path):
    with pytest.raises(Sam3dError, match=r"intrinsics\.yaml, line 3, is not valid YAML"):
        open_scan(with_file("intrinsics.yaml", "%YAML:1.0\nfx: 30\nfy: 30: 1\n")(tmp_path, tiny(1)))


def test_a_negative_fy_gives_the_mirrored_worlds_points_normals_and_up(tmp_path):
    usual = open_scan(plain(tmp_path / "usual", tiny(2)))
    poses = [MIRROR @ pose @ MIRROR for pose in tiny(2).poses]
    mirrored = open_scan(
        plain(tmp_path / "icl", tiny(2).changed(poses=poses, k=tiny().k * [1, -1, 1]))
    )
    assert astuple(mirrored.frames[0].depth_intrinsics) == (*tiny().pinhole, 32, 24)
    np.testing.assert_allclose(estimate_up(mirrored), estimate_up(usual) * [1, -1, 1], atol=1e-9)
    for scan, signs in ((usual, 1), (mirrored, [1, -1, 1])):
        pose = tiny().poses[0]
        lifted = lift_frame(scan.frames[0], Grid.around(np.zeros(3), 0.05))
        corner = pose[:3] @ (-15.5 / 30.5, -11.5 / 31.25, 1, 1)
        np.testing.assert_allclose(lifted.points[0], corner * signs, atol=1e-9)
        np.testing.assert_allclose(lifted.normals() + pose[:3, 2] * signs, 0, atol=1e-6)
