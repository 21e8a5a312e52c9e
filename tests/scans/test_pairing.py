"""Colour, depth and poses are paired by their times or ids."""

import numpy as np
import pytest

from sam3d.scans import open_scan
from tests.scans.writers import line, places, plain, position_and_quaternion, save, tiny

POSES = [position_and_quaternion(pose) for pose in tiny(6).poses]


@pytest.mark.parametrize(
    "spell",
    [
        lambda i: line(i + 1, POSES[i]),
        lambda i: line(i + 1, tiny(6).poses[i]),
        lambda i: line(1.6e9 + i / 3, POSES[i], i + 1),
        lambda i: line(1.6e9 + i / 3, i + 1, POSES[i]),
        lambda i: line(i + 1, 0.5 + i / 3, POSES[i]),
        lambda i: f"rgb/{i + 1}.jpg {line(POSES[i])}",
        lambda i: line(6 - i, POSES[5 - i]),
    ],
    ids=["id", "id, matrix", "id last", "time, id", "id, time", "file name", "backwards"],
)
def test_frames_counted_from_one_take_the_rows_with_their_ids(tmp_path, spell):
    root = plain(tmp_path, tiny(), list("12345"))
    save(root / "poses.txt", "".join(map(spell, range(6))))
    assert places(open_scan(root)) == [0, 1, 2, 3, 4]
    assert places(open_scan(root, frames="2:")) == [2, 3, 4]


def test_rows_counted_from_one_serve_as_many_frames_counted_from_zero(tmp_path):
    save(plain(tmp_path, tiny()) / "poses.txt", "".join(line(i + 1, POSES[i]) for i in range(5)))
    assert places(open_scan(tmp_path)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("shift", [0, 4], ids=["position first", "quaternion first"])
def test_poses_need_no_time_column(tmp_path, shift):
    save(plain(tmp_path, tiny(6)) / "poses.txt", "".join(line(np.roll(p, shift)) for p in POSES))
    assert places(open_scan(tmp_path)) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "spell",
    [
        "{:.6f}".format,
        lambda time: f"cam_{round(time * 1e3)}",
        lambda time: f"{round(time * 1e9)}",
        lambda time: f"{time:.6f}".replace(".", "_"),
    ],
    ids=["seconds", "milliseconds", "nanoseconds", "seconds_fraction"],
)
def test_streams_that_each_drop_a_frame_are_paired_by_time(tmp_path, spell):
    times = [1633334400.9 + i / 30 for i in range(6)]
    for i, (color, depth, _) in tiny(6):
        if i != 1:
            save(tmp_path / f"color/{spell(times[i])}.jpg", color)
        if i != 4:
            save(tmp_path / f"depth/{spell(times[i] + 0.004)}.png", depth)
    save(tmp_path / "poses.txt", "".join(map(line, times, POSES)))
    save(tmp_path / "K.txt", tiny().k)
    scan = open_scan(tmp_path)
    assert (places(scan), len(scan.skipped)) == ([0, 2, 3, 5], 2)


def test_a_folder_of_poses_is_paired_by_time(tmp_path):
    (plain(tmp_path, tiny(), [f"10.{i}" for i in range(5)]) / "poses.txt").unlink()
    for i in (0, 1, 3, 4):
        save(tmp_path / f"pose/10.{i}03.txt", tiny().poses[i])
    assert places(open_scan(tmp_path)) == [0, 1, 3, 4]


def test_a_row_whose_time_is_damaged_is_named_by_its_line(tmp_path):
    root = plain(tmp_path, tiny(), [f"10.{i}" for i in range(5)])
    rows = [f"{'1O' if i == 2 else 10}.{i} {line(POSES[i])}" for i in range(5)]
    scan = open_scan(save(root / "poses.txt", "".join(rows)).parent)
    assert places(scan) == [0, 1, 3, 4]
    assert "line 3: Its time or id is not a number" in scan.skipped[0].reason
