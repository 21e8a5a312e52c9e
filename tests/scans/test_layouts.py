import json
import pickle
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import numpy as np
import pytest

from sam3d.errors import Sam3dError
from sam3d.scans import UnknownLayout, find_parts, is_scan, open_scan
from tests.scans import writers
from tests.scans.writers import LAYOUTS, line, places, save, tiny

TINY_CAMERA = (30.5, 31.25, 15.5, 11.5, 32, 24)
every_layout = pytest.mark.parametrize("layout", LAYOUTS)


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@every_layout
def test_each_layout_is_recognised_and_gives_the_recording(layout, tmp_path):
    path = LAYOUTS[layout](tmp_path / "Büro [1] 会议室", tiny(11))
    scan = open_scan(path)
    assert is_scan(path)
    assert (scan.layout, scan.total_frames, scan.skipped) == (layout, 11, ())
    assert places(scan) == list(range(11))
    assert astuple(scan.frames[0].depth_intrinsics) == pytest.approx(TINY_CAMERA)
    assert len({frame.name for frame in scan.frames}) == 11
    assert len({frame.fingerprint for frame in scan.frames}) == 11


@every_layout
def test_a_pickled_scan_reads_from_many_threads(layout, tmp_path):
    scan = pickle.loads(pickle.dumps(open_scan(LAYOUTS[layout](tmp_path, tiny()))))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(places, [scan] * 4)) == [[0, 1, 2, 3, 4]] * 4


@every_layout
def test_upper_case_stray_files_and_a_read_only_folder_change_nothing(layout, tmp_path):
    path = LAYOUTS[layout](tmp_path, tiny())
    if layout not in ("tum", "nerfstudio"):  # These spell out their files' names.
        for file in [file for file in path.rglob("*") if file.is_file()]:
            file.rename(file.with_name(file.name.upper()))
    for folder in [tmp_path, *(item for item in tmp_path.rglob("*") if item.is_dir())]:
        for name in (".DS_Store", "._0.jpg", "._0.png", "Thumbs.db", "preview.png"):
            save(folder / name, b"junk")
        if any(folder.glob("*.JPG")):
            save(folder / "0 (1).jpg", b"junk")
        folder.chmod(0o555)
    before = sorted(tmp_path.rglob("*"))
    scan = open_scan(path)
    assert (places(scan), scan.skipped) == ([0, 1, 2, 3, 4], ())
    assert sorted(tmp_path.rglob("*")) == before


@every_layout
def test_a_frame_without_depth_is_skipped_and_shifts_no_pose(layout, tmp_path):
    recording = tiny()
    recording.depths[1] = recording.depths[1] * 0
    scan = open_scan(LAYOUTS[layout](tmp_path, recording))
    assert places(scan) == [0, 2, 3, 4]
    assert ["no valid depth" in item.reason for item in scan.skipped] == [True]


@pytest.mark.parametrize(
    "layout", [name for name in LAYOUTS if name not in ("sens", "stray-scanner")]
)
@pytest.mark.parametrize("suffixes", [["jpg"], ["png"], ["jpg", "png"]])
@pytest.mark.parametrize("index", [0, 2])
def test_deleted_images_shift_no_pose(layout, suffixes, index, tmp_path):
    path = LAYOUTS[layout](tmp_path, tiny())
    for suffix in suffixes:
        sorted(path.rglob(f"*.{suffix}"))[index].unlink()
    scan = open_scan(path)
    assert places(scan) == [i for i in range(5) if i != index]
    if len(suffixes) == 1:
        assert ["missing" in item.reason for item in scan.skipped] == [True]


@pytest.mark.parametrize(
    ("sample", "layout", "count", "camera", "first_position"),
    [
        (
            "office",
            "scannet",
            94,
            (495.5678, 495.482, 269.5029, 169.1941),
            (-1.94312, 0.112344, 4.67999),
        ),
        (
            "layouts/plain_folder",
            "plain",
            5,
            (495.5678, 495.482, 269.5029, 169.1941),
            (-1.94312, 0.112344, 4.67999),
        ),
        ("layouts/redwood", "redwood", 5, (525, 525, 319.5, 239.5), (-0.31058, 0.573012, 2.12648)),
        (
            "layouts/rgbd_dataset_freiburg3_cabinet",
            "tum",
            58,
            (535.4, 539.2, 320.1, 247.6),
            (-2.5508, 0.9872, 1.1019),
        ),
    ],
)
def test_real_samples_open(data, sample, layout, count, camera, first_position):
    scan = open_scan(data / sample)
    frame = scan.frames[0]
    assert (scan.layout, len(scan.frames), scan.skipped) == (layout, count, ())
    assert astuple(frame.depth_intrinsics)[:4] == pytest.approx(camera, abs=1e-3)
    assert frame.camera_to_world[:3, 3] == pytest.approx(first_position, abs=1e-5)
    assert frame.read_color().shape == (*frame.read_depth().values.shape, 3)
    assert len(pickle.dumps(scan)) < 2000 * count


def test_scannet_finds_its_mesh_segments_and_truth_under_either_spelling(tmp_path):
    root = writers.scannet(tmp_path / "copy", tiny())
    (root / "intrinsic").rename(root / "intrinsics")
    own = ["s_vh_clean_2.ply", "s_vh_clean_2.0.010000.segs.json", "s.aggregation.json"]
    for name in [*own, "s_vh_clean.ply", "s_vh_clean_2.labels.ply", "s_vh_clean.aggregation.json"]:
        save(root / name, "")
    scan = open_scan(root)
    assert [scan.layout, scan.mesh.name, scan.segments.name, scan.truth.name] == ["scannet", *own]
    other = open_scan(root, mesh=save(tmp_path / "other.ply", ""))
    assert (other.mesh.name, other.segments, other.truth) == ("other.ply", None, None)


@pytest.mark.parametrize(("color_kind", "depth_kind"), [(0, 0), (1, 1), (2, 0)])
def test_sens_reads_every_compression_from_its_folder(tmp_path, color_kind, depth_kind):
    writers.sens(tmp_path, tiny(), color_kind, depth_kind)
    assert places(open_scan(tmp_path)) == [0, 1, 2, 3, 4]


def test_a_sens_cut_short_gives_the_frames_that_it_has(tmp_path):
    path = writers.sens(tmp_path, tiny())
    save(path, path.read_bytes()[:-10])
    scan = open_scan(path)
    assert places(scan) == [0, 1, 2, 3]
    assert "4 of its 5 frames" in scan.notes[0]


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [
        (0, struct.pack("<I", 3), "version 4"),
        (4, struct.pack("<Q", 2**60), "sensor name, over the limit"),
        (278, struct.pack("<i", 2), "OCCI"),
        (290, struct.pack("<2I", 10**5, 10**5), "pixels, over the limit"),
        (302, struct.pack("<Q", 2**40), "frames, over the limit"),
        (390, struct.pack("<Q", 2**50), "bytes, over the limit"),
    ],
)
def test_a_sens_with_absurd_fields_is_refused(tmp_path, offset, value, message):
    path = writers.sens(tmp_path, tiny())
    content = bytearray(path.read_bytes())
    content[offset : offset + len(value)] = value
    with pytest.raises(Sam3dError, match=message):
        open_scan(save(path, bytes(content)))


def test_tum_skips_a_frame_with_no_pose_within_20_ms_and_says_which_camera_it_assumed(tmp_path):
    root = writers.tum(tmp_path, tiny())
    lines = (root / "groundtruth.txt").read_text().splitlines(keepends=True)
    save(root / "groundtruth.txt", "".join(lines[:3] + lines[4:]))
    (root / "K.txt").unlink()
    scan = open_scan(root)
    assert places(scan) == [0, 2, 3, 4]
    assert "within 20 ms" in scan.skipped[0].reason
    assert "525, 525, 319.5, 239.5" in scan.notes[0]
    assert scan.frames[0].depth_intrinsics.fx == pytest.approx(525 * 32 / 640)
    assert open_scan(root, intrinsics="30,30,16,12").notes == ()


def test_replica_finds_its_scale_and_mesh_in_the_parent(tmp_path):
    scene = writers.replica(tmp_path, tiny(), scale=6553.5)
    mesh = save(tmp_path / "room0_mesh.ply", "")
    scan = open_scan(scene)
    assert (places(scan), scan.mesh) == ([0, 1, 2, 3, 4], mesh)
    assert scan.frames[0].read_depth().units_per_metre == 6553.5


def test_a_log_that_lacks_an_entry_loses_only_that_frame(tmp_path):
    log = writers.redwood(tmp_path, tiny()) / "trajectory.log"
    lines = log.read_text().splitlines(keepends=True)
    save(log, "".join(lines[:10] + lines[15:]))
    assert places(open_scan(tmp_path)) == [0, 1, 3, 4]
    save(log, "".join(lines[:17]))
    assert places(open_scan(tmp_path)) == [0, 1, 2]


def test_seven_scenes_names_sequences_and_keeps_its_two_cameras_apart(tmp_path):
    root = writers.seven_scenes(tmp_path, tiny())
    assert open_scan(root).frames[3].name == "seq-02_frame-000000"
    alone = open_scan(root / "seq-02")
    assert (places(alone), alone.frames[0].name) == ([3, 4], "frame-000000")
    assert alone.frames[0].depth_intrinsics.fx == 30.5
    (root / "camera-intrinsics.txt").unlink()
    frame = open_scan(root).frames[0]
    assert (frame.depth_intrinsics.fx, frame.color_intrinsics.fx) == (585 / 20, 525 / 20)


def test_nerfstudio_takes_a_frames_own_camera_and_makes_names_unique(tmp_path):
    root = writers.nerfstudio(tmp_path, tiny())

    def change(content):
        content["frames"][0] |= {"fl_x": 80, "fl_y": 80, "cx": 31.5, "cy": 23.5, "w": 64, "h": 48}
        content["frames"][0]["file_path"] = "more\\frame_00000.jpg"

    edit_json(root / "transforms.json", change)
    save(root / "more/frame_00000.jpg", tiny().colors[4])
    scan = open_scan(root / "transforms.json")
    assert places(scan) == [0, 1, 2, 3, 4]
    assert [frame.depth_intrinsics.fx for frame in scan.frames] == [30.5] * 4 + [40]
    assert len({frame.name for frame in scan.frames}) == 5


def test_stray_reads_columns_by_name_and_leaves_out_unsure_depth(tmp_path):
    recording = tiny()
    recording.depths[0][0, :3] = 0
    root = writers.stray(tmp_path, recording)
    head, *rows = (root / "odometry.csv").read_text().splitlines()
    rows = [f"{row}, 70, 70, 31.5, 23.5, , " for row in rows[:2] + rows[3:]]
    save(root / "odometry.csv", "\n".join([f"{head}, fx, fy, cx, cy, dx, dy", *rows]))
    scan = open_scan(root)
    assert list(scan.frames[0].read_depth().values[0, :4]) == [0, 0, 0, 1000]
    assert astuple(scan.frames[0].depth_intrinsics) == (35, 35, 15.5, 11.5, 32, 24)
    assert [item.frame for item in scan.skipped] == ["000002"]
    assert places(open_scan(root, frames="1:")) == [1, 3, 4]


def test_a_cut_video_gets_our_error(tmp_path, capfd):
    video = writers.stray(tmp_path, tiny()) / "rgb.mp4"
    save(video, video.read_bytes()[:500])
    with pytest.raises(Sam3dError, match=r"rgb\.mp4 is truncated"):
        open_scan(tmp_path)
    assert capfd.readouterr() == ("", "")


def test_an_unknown_folder_opens_once_its_parts_are_named(tmp_path):
    root = writers.plain(tmp_path, tiny())
    for old, new in (("rgb", "cam0"), ("poses.txt", "slam.dat"), ("K.txt", "calibration.dat")):
        (root / old).rename(root / new)
    with pytest.raises(UnknownLayout, match="--color-folder"):
        open_scan(root)
    assert find_parts(root) == {"depth_folder": root / "depth"}
    with pytest.raises(UnknownLayout, match="--poses"):
        open_scan(root, color_folder="cam0")
    with pytest.raises(UnknownLayout, match="--intrinsics"):
        open_scan(root, color_folder="cam0", poses="slam.dat")
    scan = open_scan(root, color_folder="cam0", poses="slam.dat", intrinsics_file="calibration.dat")
    assert places(scan) == places(open_scan(root, scan.options)) == [0, 1, 2, 3, 4]


def test_two_pose_files_are_not_guessed_between(tmp_path):
    root = writers.plain(tmp_path, tiny())
    save(root / "traj_raw.txt", line(np.eye(4)) * 5)
    with pytest.raises(UnknownLayout, match=r"poses\.txt and traj_raw\.txt"):
        open_scan(root)


def test_a_folder_of_scans_and_a_part_of_one_say_what_to_open(tmp_path):
    root = writers.scannet(tmp_path / "scene0", tiny())
    for path, message in (
        (tmp_path, "such as scene0"),
        (root / "color", "only a part of the scan"),
        (tmp_path / "absent", "does not exist"),
    ):
        with pytest.raises(Sam3dError, match=message):
            open_scan(path)


def test_data_without_depth_images_is_told_what_the_method_needs(tmp_path):
    save(tmp_path / "colmap/sparse/0/cameras.bin", b"")
    save(tmp_path / "colmap/images/0.jpg", tiny().colors[0])
    save(tmp_path / "cloud/room.ply", b"")
    shutil.rmtree(writers.plain(tmp_path / "photos", tiny()) / "depth")
    edit_json(
        writers.nerfstudio(tmp_path / "nerf", tiny()) / "transforms.json",
        lambda content: [frame.pop("depth_file_path") for frame in content["frames"]],
    )
    for name in ("colmap", "photos", "nerf"):
        with pytest.raises(Sam3dError, match=r"no (depth )?images.*needs posed RGB-D"):
            open_scan(tmp_path / name)
    with pytest.raises(Sam3dError, match=r"no depth images\. Open the file itself.*room\.ply"):
        open_scan(tmp_path / "cloud")
    with pytest.raises(Sam3dError, match=r"room\.ply is truncated"):
        open_scan(tmp_path / "cloud/room.ply")
