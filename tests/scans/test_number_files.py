import re
import shutil
from dataclasses import astuple

import numpy as np
import pytest

from sam3d.errors import Sam3dError
from sam3d.scans import open_scan
from tests.scans.writers import LAYOUTS, line, places, plain, position_and_quaternion, save, tiny


def separated(separator):
    return lambda text: re.sub(r"(?m)^[^#].*", lambda m: re.sub(r",? ", separator, m[0]), text)


VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": separated("\t"),
    "commas": separated(","),
    "commas and spaces": separated(" , "),
    "semicolons": separated(";"),
    "comments": lambda text: "# café, 2 of 3\n" + text.replace("\n", " # 1 2\n% 3\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "  \n\n \t\n"),
    "heading": lambda text: "Exported camera data\n" + text,
    "no last newline": str.rstrip,
}


def summary(scan):
    cameras = [(astuple(f.depth_intrinsics), astuple(f.color_intrinsics)) for f in scan.frames]
    poses = [(frame.name, frame.camera_to_world.tolist()) for frame in scan.frames]
    return cameras, poses, scan.skipped


def assert_variants_read_alike(root, path):
    clean = summary(open_scan(path, frames=":5"))
    files = [f for f in root.rglob("*") if f.suffix in (".txt", ".csv", ".log", ".json")]
    texts = {file: file.read_text() for file in files}
    for name, change in VARIANTS.items():
        for file, text in texts.items():
            if file.suffix != ".json" or name in ("crlf", "bom"):
                save(file, change(text))
        assert summary(open_scan(path, frames=":5")) == clean, name


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "sens"])
def test_every_layouts_number_files_may_be_saved_any_way(tmp_path, layout):
    assert_variants_read_alike(tmp_path, LAYOUTS[layout](tmp_path, tiny()))


@pytest.mark.parametrize(
    "sample",
    ["office", "layouts/plain_folder", "layouts/redwood", "layouts/rgbd_dataset_freiburg3_cabinet"],
)
def test_the_real_samples_number_files_may_be_saved_any_way(data, tmp_path, sample):
    root = tmp_path / sample
    for file in (data / sample).rglob("*.*"):
        copy = root / file.relative_to(data / sample)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    assert_variants_read_alike(root, root)


@pytest.mark.parametrize(
    "spell",
    [
        lambda i, pose: line(pose[:3]),
        lambda i, pose: line(pose.T),
        lambda i, pose: line(i, pose),
        lambda i, pose: line(1000 + i / 30, position_and_quaternion(pose)),
        lambda i, pose: "".join(map(line, pose)) + "\n",
        lambda i, pose: f"{pose.tolist()}\n",
        lambda i, pose: line(pose, separator=";").replace(".", ","),
        lambda i, pose: re.sub(r"-(\S+)", r"(\1)" if i else r"−\1", line(pose)),
    ],
    ids=["3×4", "by column", "numbered", "TUM", "stacked", "brackets", "decimal commas", "minus"],
)
def test_every_form_of_pose_file_gives_the_same_poses(tmp_path, spell):
    root = plain(tmp_path, tiny())
    save(root / "poses.txt", "".join(spell(i, pose) for i, pose in enumerate(tiny().poses)))
    assert places(open_scan(root)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("heading", "order"),
    [
        ("# format: time tx ty tz qw qx qy qz", [7, 0, 1, 2, 6, 3, 4, 5]),
        ("# time tx ty tz qw qx qy qz in metres", [7, 0, 1, 2, 6, 3, 4, 5]),
        ("q_w,q_x,q_y,q_z,pos_x,pos_y,pos_z", [6, 3, 4, 5, 0, 1, 2]),
        ("Frame;X;Y;Z;qx;qy;qz;qw;quality", [7, 0, 1, 2, 3, 4, 5, 6, 0]),
    ],
)
def test_a_heading_that_names_the_columns_is_followed(tmp_path, heading, order):
    rows = [np.r_[position_and_quaternion(pose), i][order] for i, pose in enumerate(tiny().poses)]
    save(plain(tmp_path, tiny()) / "poses.txt", heading + "\n" + "".join(map(line, rows)))
    assert places(open_scan(tmp_path)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("lost", ["nan " * 16, "0 " * 16, "tracking lost", "1 0 0", "#N/A 0 0"])
@pytest.mark.parametrize("index", [0, 2, 4])
def test_a_bad_line_keeps_its_place(tmp_path, lost, index):
    lines = [line(pose) for pose in tiny().poses]
    lines[index] = lost + "\n"
    save(plain(tmp_path, tiny()) / "poses.txt", "".join(lines))
    if (lost, index) == ("tracking lost", 0):  # It could as well be a heading.
        with pytest.raises(Sam3dError, match="4 poses for 5 frames"):
            open_scan(tmp_path)
    else:
        assert places(open_scan(tmp_path)) == [i for i in range(5) if i != index]


@pytest.mark.parametrize(
    "names",
    [
        ["8", "9", "10", "11", "12"],
        ["0", "7", "20", "0021", "300"],
        ["IMG_8", "img_9", "IMG_10", "IMG_11", "img_12"],
        ["9.95", "10.0", "10.05", "10.1", "10.15"],
        ["a", "B", "c", "D", "e"],
    ],
)
def test_frames_are_in_the_order_of_their_numbers(tmp_path, names):
    assert places(open_scan(plain(tmp_path, tiny(), names))) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("spell", ["{}", "depth_{:06}", "17000.{}25"])
def test_depth_may_be_named_unlike_colour(tmp_path, spell):
    root = plain(tmp_path, tiny())
    for i, file in enumerate(sorted((root / "depth").iterdir())):
        file.rename(file.with_stem(spell.format(i)))
    assert places(open_scan(root)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("names", "deleted"),
    [(["3", "4", "5", "6", "7"], [2]), (["0", "4", "8", "12", "16"], [1]), (list("01234"), [1, 3])],
)
def test_deleted_frames_leave_their_lines_unused(tmp_path, names, deleted):
    root = plain(tmp_path, tiny(), names)
    for i in deleted:
        for file in root.glob(f"*/{names[i]}.*"):
            file.unlink()
    assert places(open_scan(root)) == [i for i in range(5) if i not in deleted]


def test_timestamped_poses_go_to_frames_named_by_time(tmp_path):
    times = [100.5, 100.6, 100.7, 100.8, 100.9]
    root = plain(tmp_path, tiny(), list(map(str, times)))
    rows = [
        line(t + 0.004, position_and_quaternion(p))
        for t, p in zip(times, tiny().poses, strict=True)
    ]
    save(root / "poses.txt", "".join(rows[:1] + rows[2:]))
    assert places(open_scan(root)) == [0, 2, 3, 4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:2] + rows[3:], "4 poses for 5 frames"),
        (lambda rows: [*rows[:2], "second part\n", *rows[2:]], "line 3: 'second' is not a number"),
        (lambda rows: ["1 2 3 0 0 1\n"] * 5, "6 numbers per line"),
        (lambda rows: ["".join(rows).encode("utf-16").decode("latin-1")], "not UTF-8"),
    ],
)
def test_a_pose_file_that_leaves_doubt_is_refused(tmp_path, change, message):
    root = plain(tmp_path, tiny())
    save(root / "poses.txt", "".join(change([line(pose) for pose in tiny().poses])))
    with pytest.raises(Sam3dError, match=message):
        open_scan(root)


@pytest.mark.parametrize(
    "text",
    ["30.5 31.25 15.5 11.5", "fx,fy,cx,cy\n30.5,31.25,15.5,11.5", line(tiny().k.T), str(tiny().k)],
)
def test_every_form_of_intrinsics_gives_the_same_camera(tmp_path, text):
    save(plain(tmp_path, tiny(1)) / "K.txt", text)
    assert astuple(open_scan(tmp_path).frames[0].depth_intrinsics) == (
        30.5,
        31.25,
        15.5,
        11.5,
        32,
        24,
    )


@pytest.mark.parametrize("text", ["", "1 2 3", line(np.eye(3)), line(np.ones(9)), "nan 5 5 5"])
def test_bad_intrinsics_are_named_and_can_be_overridden(tmp_path, text):
    save(plain(tmp_path, tiny(1)) / "K.txt", text)
    with pytest.raises(Sam3dError, match=r"K\.txt"):
        open_scan(tmp_path)
    assert open_scan(tmp_path, intrinsics="30,30,16,12").frames[0].depth_intrinsics.fx == 30
