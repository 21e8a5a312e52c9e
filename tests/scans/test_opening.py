import os
import struct
import zlib
from dataclasses import astuple

import numpy as np
import pytest

from sam3d.errors import Cancelled, Sam3dError
from sam3d.scans import ScanOptions, open_scan, with_masks
from sam3d.scans.images.files import ImageFile
from tests.scans.writers import padded, places, plain, save, save_masks, scannet, tiny


@pytest.fixture
def root(tmp_path):
    return scannet(tmp_path / "scan", tiny())


@pytest.fixture(scope="module")
def long_scan(tmp_path_factory):
    return plain(tmp_path_factory.mktemp("long"), tiny(450))


@pytest.fixture
def decodings(monkeypatch):
    names, values = [], ImageFile.values

    def counted(image):
        names.append(f"{image.path.parent.name}/{image.path.name}")
        return values(image)

    monkeypatch.setattr(ImageFile, "values", counted)
    return names


def names(scan):
    return [frame.name for frame in scan.frames]


@pytest.mark.parametrize(
    ("pose", "reason"),
    [
        ("-inf -inf -inf -inf\n" * 4, "lost"),
        ("-1.#INF -1.#INF -1.#IND -nan(ind)\n" * 4, "lost"),
        (np.full((4, 4), np.nan), "lost"),
        (np.zeros((4, 4)), "all zero"),
        (np.diag([2.0, 2, 2, 1]), "scales or mirrors"),
        (np.diag([-1.0, 1, 1, 1]), "scales or mirrors"),
        ("1 0 0 0\n0 1 0", "7 numbers"),
        ("", "0 numbers"),
    ],
)
def test_a_lost_pose_skips_its_frame_with_the_reason(root, pose, reason):
    save(root / "pose/2.txt", pose)
    scan = open_scan(root)
    assert places(scan) == [0, 1, 3, 4]
    assert [(item.frame, reason in item.reason) for item in scan.skipped] == [("2", True)]


@pytest.mark.parametrize("file", ["color/2.jpg", "depth/2.png"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.7])
def test_a_truncated_image_skips_its_frame_silently(root, file, kept, capfd):
    content = (root / file).read_bytes()
    save(root / file, content[: int(len(content) * kept)])
    scan = open_scan(root)
    assert places(scan) == [0, 1, 3, 4]
    assert f"{root / file} is truncated" in scan.skipped[0].reason
    assert capfd.readouterr() == ("", "")


def test_a_jpeg_with_a_trailer_is_whole(root):
    save(root / "color/2.jpg", (root / "color/2.jpg").read_bytes() + b"maker's notes")
    assert places(open_scan(root)) == [0, 1, 2, 3, 4]


def test_no_usable_frame_gives_a_reason(root):
    for file in (root / "pose").iterdir():
        save(file, np.full((4, 4), -np.inf))
    with pytest.raises(Sam3dError, match=r"no usable frame.*lost"):
        open_scan(root)


@pytest.mark.parametrize("shape", [(24, 32), (24, 32, 3)])
def test_8_bit_depth_is_refused(tmp_path, shape):
    recording = tiny().changed(depths=[np.full(shape, 90, np.uint8)] * 5)
    with pytest.raises(Sam3dError, match=r"8-bit.*16-bit PNG"):
        open_scan(plain(tmp_path, recording))


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize(
    ("pixel", "expected"),
    [
        (np.uint8(70), (70, 70, 70)),
        (np.uint16(70 * 257), (70, 70, 70)),
        (np.uint8([10, 20, 30, 255]), (10, 20, 30)),
        (np.uint16([10, 20, 30]) * 257, (10, 20, 30)),
        (np.uint16([10, 20, 30]), (10, 20, 30)),
        (np.uint8(0), (0, 0, 0)),
    ],
)
def test_grey_rgba_and_16_bit_colour_become_8_bit_rgb(tmp_path, pixel, expected, suffix):
    recording = tiny(1).changed(colors=[np.full((24, 32, *pixel.shape), pixel)])
    color = open_scan(plain(tmp_path, recording, color_suffix=suffix)).frames[0].read_color()
    assert (color.shape, color.dtype, tuple(color[3, 3])) == ((24, 32, 3), np.uint8, expected)


@pytest.mark.parametrize(
    ("suffix", "row"),
    [
        (".png", np.uint16([1500, 0, 65535, 0])),
        (".npy", np.int64([1500, -1, 65535, 0])),
        (".npy", np.float16([1.5, np.nan, np.inf, -1])),
        (".npy", np.array([1.5, np.nan, -np.inf, 0], ">f8")),
        (".tiff", np.float32([1.5, np.nan, np.inf, 65535])),
        (".tiff", np.float64([1.5, np.nan, np.inf, -1])),
    ],
)
def test_every_mark_of_invalid_depth_becomes_zero(tmp_path, suffix, row):
    recording = tiny(1).changed(depths=[np.tile(row, (24, 8))])
    depth = open_scan(plain(tmp_path, recording, depth_suffix=suffix)).frames[0].read_depth()
    assert list(depth.metres[0, :4]) == [1.5, 0, 0, 0]
    assert depth.values.dtype in (np.uint16, np.float32)


def test_pickled_depth_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    root = plain(tmp_path, tiny(2), depth_suffix=".npy")
    save(root / "depth/0001.npy", np.array([Trap()]))
    assert names(open_scan(root)) == ["0000"]
    assert not (tmp_path / "sprung").exists()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [9_000, 12_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(root, side):
    content = (root / "depth/1.png").read_bytes()
    header = b"IHDR" + struct.pack(">2I", side, side) + content[24:29]
    crc = struct.pack(">I", zlib.crc32(header))
    save(root / "depth/1.png", content[:12] + header + crc + content[33:])
    with pytest.raises(Sam3dError, match="over the limit of 64,000,000"):
        open_scan(root)


def test_too_many_frames_are_refused_before_any_is_read(root, monkeypatch, decodings):
    monkeypatch.setattr("sam3d.scans.opening.MAX_USED_FRAMES", 4)
    with pytest.raises(Sam3dError, match="5 frames, over the limit of 4"):
        open_scan(root, frames="::")
    assert decodings == []


def resized(tmp_path, color_size, depth_size, color_k, depth_k):
    recording = tiny(1).changed(
        colors=[np.zeros((*color_size[::-1], 3), np.uint8)],
        depths=[np.ones(depth_size[::-1], np.uint16)],
    )
    root = scannet(tmp_path, recording)
    for kind, (f, cx, cy) in (("color", color_k), ("depth", depth_k)):
        k = padded([[f, 0, cx], [0, f, cy], [0, 0, 1]])
        save(root / f"intrinsic/intrinsic_{kind}.txt", k)
    return root


def test_the_authors_resized_export_has_each_axis_rescaled_and_says_so(tmp_path):
    root = resized(tmp_path, (640, 480), (320, 240), (1170, 647.5, 483.5), (572, 319.5, 239.5))
    scan = open_scan(root)
    color = (1170 * 640 / 1296, 1170 * 480 / 968, 319.5, 239.5, 640, 480)
    assert astuple(scan.frames[0].color_intrinsics) == pytest.approx(color)
    assert astuple(scan.frames[0].depth_intrinsics) == (286, 286, 159.5, 119.5, 320, 240)
    assert "640×480 images and the depth images are 320×240" in scan.notes[0]
    assert "1296×968 images and the colour images are 640×480" in scan.notes[1]


@pytest.mark.parametrize(
    "size", [(540, 360), (270, 180), (400, 300), (480, 320), (1080, 720), (640, 480)]
)
def test_an_unusual_original_size_is_found_from_the_principal_point(tmp_path, size):
    k = (495, 269.5, 169.2)
    camera = open_scan(resized(tmp_path, size, size, k, k)).frames[0].depth_intrinsics
    assert (camera.fx, camera.fy) == pytest.approx((495 * size[0] / 540, 495 * size[1] / 360))


def test_one_camera_for_both_is_for_the_images_that_it_fits_best(tmp_path):
    k = (495, 269.5, 179.5)
    frame = open_scan(resized(tmp_path, (540, 360), (512, 384), k, k)).frames[0]
    assert (frame.color_intrinsics.fx, frame.depth_intrinsics.fy) == pytest.approx((495, 528))


def test_a_link_is_known_by_its_own_name(root, tmp_path):
    (tmp_path / "room.ply").symlink_to(save(tmp_path / "blobs/3fa9", ""))
    assert open_scan(root, mesh=tmp_path / "room.ply").mesh.name == "room.ply"


def test_typed_intrinsics_are_taken_as_they_are_unless_they_state_a_size(root):
    frame = open_scan(root, intrinsics="40,41,9,5").frames[0]
    assert (
        astuple(frame.depth_intrinsics) == astuple(frame.color_intrinsics) == (40, 41, 9, 5, 32, 24)
    )
    frame = open_scan(
        root, intrinsics=(80, 82, 18.5, 10.5, 64, 48), color_intrinsics="35 35 16 12"
    ).frames[0]
    assert astuple(frame.depth_intrinsics) == (40, 41, 9, 5, 32, 24)
    assert astuple(frame.color_intrinsics) == (35, 35, 16, 12, 32, 24)


def test_intrinsics_follow_a_frame_of_another_size_but_not_of_another_shape(root):
    save(root / "depth/1.png", np.full((12, 16), 1001, np.uint16))
    save(root / "depth/2.png", np.full((32, 24), 1002, np.uint16))
    scan = open_scan(root)
    assert astuple(scan.frames[1].depth_intrinsics) == (15.25, 15.625, 7.5, 5.5, 16, 12)
    assert [(item.frame, "24×32" in item.reason) for item in scan.skipped] == [("2", True)]


@pytest.mark.parametrize("convention", ["world-to-camera", "opengl", "opengl-world-to-camera"])
def test_each_pose_convention_gives_camera_to_world(tmp_path, convention):
    poses = np.array(tiny().poses)
    poses[:, :3, 3] *= 1000
    if "opengl" in convention:
        poses[:, :3, 1:3] *= -1
    if "world-to-camera" in convention:
        poses = np.linalg.inv(poses)
    root = plain(tmp_path, tiny().changed(poses=poses))
    assert places(open_scan(root, pose_convention=convention, pose_scale=1000)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("frames", "expected"), [("1:5:2", [1, 3]), (":2", [0, 1]), ("-2:", [3, 4]), (" ::4 ", [0, 4])]
)
def test_frames_are_chosen_by_position_and_only_those_are_read(root, frames, expected, decodings):
    scan = open_scan(root, frames=frames)
    assert (places(scan), scan.total_frames) == (expected, 5)
    assert sorted(decodings) == [f"depth/{i}.png" for i in expected]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"frames": "5"}, "START:STOP:STEP"),
        ({"frames": "::0"}, "positive step"),
        ({"frames": "::-1"}, "positive step"),
        ({"frames": "7:"}, "none of the 5 frames"),
        ({"intrinsics": "525,525,320"}, "FX,FY,CX,CY"),
        ({"intrinsics": "0.8,0.8,0.5,0.5"}, "in pixels"),
        ({"color_intrinsics": "nan,525,320,240"}, "FX,FY,CX,CY"),
        ({"depth_scale": 0}, "depth_scale"),
        ({"pose_convention": "sideways"}, "world-to-camera"),
        ({"mesh": "absent.ply"}, "--mesh absent.ply does not exist"),
    ],
)
def test_a_bad_option_is_explained(root, values, message):
    with pytest.raises(Sam3dError, match=message):
        open_scan(root, ScanOptions(), **values)


def test_a_long_scan_is_thinned_evenly_unless_frames_are_chosen(long_scan):
    scan = open_scan(long_scan)
    assert names(scan) == [f"{i:04}" for i in range(0, 450, 2)]
    assert "thinned evenly to 225 of its 450" in scan.notes[0]
    assert len(open_scan(long_scan, frames="::").frames) == 450


def test_frames_with_masks_are_chosen_before_thinning(long_scan, tmp_path):
    masks = save_masks(tmp_path, ["1", "002", "449"], tiny(3).masks)
    for scan in (open_scan(long_scan, masks=masks), with_masks(open_scan(long_scan), masks)):
        assert places(scan) == [1, 2, 449]
        assert scan.notes == ("Only 3 of 450 frames have masks; those are used.",)


def test_adding_masks_equals_opening_with_them(root, tmp_path):
    masks = save_masks(tmp_path / "masks", ["0", "1", "3", "4"], tiny(4).masks)
    save(masks / "3.png", (masks / "3.png").read_bytes()[:50])
    for name in "12":
        (root / f"pose/{name}.txt").unlink()
    added, opened = with_masks(open_scan(root), masks), open_scan(root, masks=masks)
    assert names(added) == names(opened) == ["0", "4"]
    assert [item.frame for item in added.skipped] == ["1", "3"]
    assert (added.skipped, added.notes, added.options) == (
        opened.skipped,
        opened.notes,
        opened.options,
    )
    assert names(with_masks(added, save_masks(tmp_path / "other", ["3"], tiny(1).masks))) == ["3"]


def test_masks_of_other_frames_are_explained(root, tmp_path):
    with pytest.raises(Sam3dError, match=r"like view_77\.png.*like 0\.png"):
        open_scan(root, masks=save_masks(tmp_path / "masks", ["view_77"], tiny(1).masks))


def test_the_fingerprint_and_the_depth_follow_the_file_and_the_scale(root):
    before = open_scan(root).frames[0]
    assert open_scan(root).frames[0].fingerprint == before.fingerprint
    assert open_scan(root, depth_scale=5000).frames[0].fingerprint != before.fingerprint
    save(root / "depth/0.png", np.full((24, 32), 2000, np.uint16))
    os.utime(root / "depth/0.png", (1, 1))
    after = open_scan(root).frames[0]
    assert (after.fingerprint != before.fingerprint, after.read_depth().metres[0, 0]) == (True, 2)


def test_opening_can_be_cancelled(root):
    def cancel(task, done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        open_scan(root, progress=cancel)
