"""The real office, written with the mistakes that people make. Advice must give the true values."""

import shutil

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sam3d.scans import open_scan
from sam3d.scans.check import MisreadScan, check_scan, require_sound
from tests.scans import writers
from tests.scans.writers import line, save, save_masks

COUNT = 16
NAMES = [str(i) for i in range(COUNT)]


@pytest.fixture(scope="module")
def office(data):
    return writers.office(data, slice(10, 10 + 2 * COUNT, 2))


@pytest.fixture(scope="module")
def sound(office, tmp_path_factory):
    root = writers.plain(tmp_path_factory.mktemp("sound"), office, NAMES)
    save_masks(root / "masks", NAMES, office.masks)
    return root


@pytest.fixture
def root(sound, tmp_path):
    """A copy of the sound scan, to be changed."""
    return shutil.copytree(sound, tmp_path / "scan")


def rewrite(root, folder, images, names=NAMES):
    shutil.rmtree(root / folder)
    for name, image in zip(names, images, strict=True):
        save(root / folder / f"{name}.{'jpg' if folder == 'rgb' else 'png'}", image.copy())


def refusal(root, **options):
    with pytest.raises(MisreadScan) as refused:
        require_sound(open_scan(root, masks=root / "masks", **options))
    return refused.value


def fixed(root, *option_names):
    """The scan, opened with the advice that its refusal gives, which must be these options."""
    error = refusal(root)
    assert sorted(error.check.better) == sorted(option_names)
    assert all(f"--{name.replace('_', '-')} " in str(error) for name in option_names)
    assert (error.check.misfit.as_read != error.check.misfit.fixed).any()
    scan = open_scan(root, masks=root / "masks", **error.check.better)
    assert check_scan(scan).findings == ()
    return scan


def assert_true_poses(scan, office, metres=1e-6):
    for frame in scan.frames:
        np.testing.assert_allclose(
            frame.camera_to_world, office.poses[int(frame.name)], atol=metres
        )


def test_the_sound_scan_passes(sound):
    check = require_sound(open_scan(sound, masks=sound / "masks"))
    assert (check.findings, check.misfit, check.is_misread) == ((), None, False)


def test_ros_axes(root, office):
    ahead_left_up = [pose[:, [2, 0, 1, 3]] * [1, -1, -1, 1] for pose in office.poses]
    save(root / "poses.txt", "".join(map(line, ahead_left_up)))
    assert_true_poses(fixed(root, "pose_convention"), office)


def test_quaternions_with_w_first(root, office):
    rows = [(p[:3, 3], np.roll(Rotation.from_matrix(p[:3, :3]).as_quat(), 1)) for p in office.poses]
    save(root / "poses.txt", "".join(line(i, *row) for i, row in enumerate(rows)))
    assert_true_poses(fixed(root, "quaternion_order"), office, 1e-5)


@pytest.mark.parametrize("scale", [0.25, 0.6, 2.3])
def test_poses_from_structure_from_motion(root, office, scale):
    poses = np.array(office.poses)
    poses[:, :3, 3] *= scale
    save(root / "poses.txt", "".join(map(line, poses)))
    assert fixed(root, "pose_scale").options.pose_scale == pytest.approx(scale, rel=0.01)


def test_poses_one_frame_late(root, office):
    save(root / "poses.txt", "".join(map(line, [office.poses[0], *office.poses[:-1]])))
    scan = fixed(root, "pose_offset")
    assert len(scan.frames) == COUNT - 1
    assert_true_poses(scan, office)


def test_a_mirrored_world_with_no_negative_fy_stated(root, office):
    mirror = np.diag([1, -1, 1, 1])
    save(root / "poses.txt", "".join(line(mirror @ pose @ mirror) for pose in office.poses))
    frame = fixed(root, "intrinsics").frames[3]
    np.testing.assert_allclose(mirror @ frame.camera_to_world, office.poses[3], atol=1e-6)


def test_distance_along_the_ray(root, office):
    rows, columns = np.indices(office.depths[0].shape)
    rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(office.k).T
    lengths = np.linalg.norm(rays, axis=-1)
    rewrite(root, "depth", [np.uint16((depth * lengths).round()) for depth in office.depths])
    depth = fixed(root, "depth_kind").frames[0].read_depth()
    np.testing.assert_allclose(depth.metres, office.depths[0] / 1000, atol=1e-3)


def test_a_wrong_focal_length(root, office):
    save(root / "K.txt", office.k @ np.diag([1.2, 1.2, 1]))
    camera = fixed(root, "intrinsics").frames[0].depth_intrinsics
    assert camera.pinhole == pytest.approx(office.pinhole, rel=0.01)


@pytest.mark.parametrize(
    ("change", "zoom", "corner"),
    [
        (lambda image: image[18:-18, 27:-27], 1, (27, 18)),
        (lambda image: cv2.resize(image, (497, 331), interpolation=6), 0.92, (0, 0)),
    ],
    ids=["cropped", "slightly resized"],
)
def test_images_that_were_changed_after_calibration(root, office, change, zoom, corner):
    for folder, images in (
        ("rgb", office.colors),
        ("depth", office.depths),
        ("masks", office.masks),
    ):
        rewrite(root, folder, map(change, images))
    camera = fixed(root, "intrinsics").frames[0].depth_intrinsics
    assert camera.pinhole == pytest.approx(
        np.multiply(office.pinhole, zoom) - (0, 0, *corner), abs=4
    )


def test_a_renderers_background_is_left_out(tmp_path, office):
    depths = [np.where(depth, depth / 1000, 500).astype(np.float32) for depth in office.depths]
    scan = open_scan(writers.plain(tmp_path, office.changed(depths=depths), depth_suffix=".npy"))
    np.testing.assert_allclose(scan.frames[5].read_depth().metres, office.depths[5] / 1000, 1e-6)
    assert "exactly 500 m" in scan.notes[0]
    assert check_scan(scan).findings == ()


def test_colour_and_depth_numbered_by_separate_counters(root, office):
    rewrite(root, "depth", office.depths, range(3, COUNT + 3))
    (root / "poses.txt").unlink()
    for i, pose in enumerate(office.poses):
        save(root / f"pose/{i + 3}.txt", pose)
    scan = fixed(root, "color_offset")
    assert len(scan.frames) == COUNT
    assert_true_poses(scan, office)


@pytest.mark.parametrize("turn", [lambda image: np.rot90(image, -1), np.fliplr])
def test_photos_and_their_masks_turned(root, office, turn):
    rewrite(root, "rgb", map(turn, office.colors))
    rewrite(root, "masks", map(turn, office.masks))
    scan = fixed(root, "color_turn", "mask_turn")
    assert scan.options.mask_turn == scan.options.color_turn
    assert np.abs(scan.frames[0].read_color() - office.colors[0].astype(int)).mean() < 3


def test_colour_that_sees_less_than_depth(root, office):
    rewrite(root, "rgb", [color[60:-60] for color in office.colors])
    rewrite(root, "masks", [mask[60:-60] for mask in office.masks])
    camera = fixed(root, "color_intrinsics").frames[0].color_intrinsics
    assert camera.pinhole == pytest.approx(np.subtract(office.pinhole, (0, 0, 0, 60)), rel=0.025)


def test_photos_in_another_order_are_refused_with_no_advice(root, office):
    rewrite(root, "rgb", office.colors[::-1])
    error = refusal(root)
    assert (error.check.better, "colour images do not fit" in str(error)) == ({}, True)


def test_turned_masks(root, office):
    rewrite(root, "masks", [np.rot90(mask, -1) for mask in office.masks])
    assert fixed(root, "mask_turn").options.mask_turn == "anticlockwise"


def test_masks_numbered_from_one(root, office):
    rewrite(root, "masks", office.masks, range(1, COUNT + 1))
    scan = fixed(root, "mask_offset")
    assert (scan.options.mask_offset, len(scan.frames)) == (1, COUNT)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda masks: [np.pad(mask, ((0, 180), (0, 0))) for mask in masks], "padding"),
        (lambda masks: [np.pad(mask, ((90, 90), (0, 0))) for mask in masks], "padding"),
        (lambda masks: masks[::-1], "masks do not fit"),
    ],
)
def test_masks_that_no_option_fixes_are_refused_with_the_cause(root, office, change, cause):
    rewrite(root, "masks", change(office.masks))
    error = refusal(root)
    assert (error.check.better, cause in str(error)) == ({}, True)
    assert (error.check.misfit.as_read.shape, error.check.misfit.fixed) == ((267, 400, 3), None)


def test_no_advice_is_given_while_another_fault_would_remain(root, office):
    save(root / "poses.txt", "".join(map(line, np.linalg.inv(office.poses))))
    rewrite(root, "masks", office.masks[::-1])
    error = refusal(root)
    assert error.check.better == {}
    assert ["convention" in error.check.findings[0], "masks" in error.check.findings[1]] == [1, 1]
    assert "--pose-convention" not in str(error)


@pytest.mark.parametrize(
    "thin",
    [
        lambda mask: np.uint16(mask == np.bincount(mask.ravel())[1:].argmin() + 1),
        lambda mask: np.pad(np.ones((30, 30), np.uint16), ((100, 230), (200, 310))),
        lambda mask: mask[4::8, 4::8],
        np.zeros_like,
    ],
    ids=["the smallest mask", "one box", "an eighth of the size", "none"],
)
def test_masks_that_say_little_raise_no_alarm(root, office, thin):
    rewrite(root, "masks", map(thin, office.masks))
    assert check_scan(open_scan(root, masks=root / "masks")).findings == ()


def test_only_skip_check_overrules_the_check(sound):
    assert refusal(sound, pose_convention="opengl").check.is_misread
    check = require_sound(open_scan(sound, pose_convention="opengl", skip_check=True))
    assert check.better == {"pose_convention": "camera-to-world"}
