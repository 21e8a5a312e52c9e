import numpy as np
import pytest

from sam3d import Cancelled, Pipeline, Sam3dError, open_scan
from sam3d.demo import demo_is_ready, demo_scan, folders, is_synthetic, recording, write_demo
from sam3d.scans.surface import read_surface
from sam3d.scans.truth.annotations import read_truth
from sam3d.scoring.ap import average_precision, match_instances

SMALL = {"frames": 2, "size": (64, 48), "mesh": False}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def unrendered(monkeypatch, tmp_path):
    """An empty cache, one shipped mask, and no rendering: each file of a scan is left empty."""

    def touch_all(folder, *_):
        for name in folders._read_marker(folder).files:
            (folder / name).touch()

    (tmp_path / "shipped").mkdir()
    (tmp_path / "shipped/0.png").write_bytes(b"mask")
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(folders, "resource", lambda name: tmp_path / "shipped")
    monkeypatch.setattr(recording, "record", touch_all)


def test_a_seed_gives_the_same_bytes_again(tmp_path):
    first, second = (contents(write_demo(tmp_path / name, 7, **SMALL)) for name in "ab")
    assert len(first) == 2 * 3 + 2 + 1
    assert first == second


def test_rooms_stand_side_by_side_with_instances_of_their_own(tmp_path):
    scan = open_scan(write_demo(tmp_path / "två rum", frames=5, size=(160, 120), rooms=2))
    assert [frame.camera_to_world[0, 3] > 2.8 for frame in scan.frames] == [0, 0, 1, 1, 1]
    labels, second = read_truth(scan.truth).labels, read_surface(scan.mesh).points[:, 0] > 2.8
    here, there = (set(np.unique(labels[side])) - {-1} for side in (~second, second))
    assert here and there and here.isdisjoint(there)


def test_true_masks_lifted_by_the_pipeline_recover_the_true_instances(tmp_path):
    folder = write_demo(tmp_path / "room", 1, frames=12, size=(240, 180), true_masks=True)
    scan = open_scan(folder, truth=folder / "room.exact.aggregation.json")
    labels = Pipeline(scan, folder / "true_masks").run().labels
    assert average_precision([match_instances(labels, read_truth(scan.truth).labels)]).ap50 > 80


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "synthetic.json").write_text('{"mine": true}')
    with pytest.raises(Sam3dError, match="not an earlier demo"):
        write_demo(tmp_path, **SMALL)
    assert contents(tmp_path) == {"synthetic.json": b'{"mine": true}'}
    assert not is_synthetic(tmp_path)


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(Sam3dError, match="Cannot write the demo"):
        write_demo(tmp_path / "file", **SMALL)
    assert not is_synthetic(tmp_path / "file")


def test_only_the_default_room_gets_the_shipped_masks(tmp_path, unrendered):
    folder = write_demo(tmp_path / "room")
    assert is_synthetic(folder)
    assert contents(folder / "masks") == {"0.png": b"mask"}
    assert not (write_demo(folder, seed=1) / "masks").exists()


def test_replacing_a_demo_drops_its_old_frames_and_keeps_the_users_files(tmp_path, unrendered):
    folder = write_demo(tmp_path / "room", frames=3)
    (folder / "color/notes.txt").write_text("mine")
    write_demo(folder, frames=1)
    assert contents(folder / "color") == {"0.jpg": b"", "notes.txt": b"mine"}
    (folder / "color/1.jpg").write_text("mine")
    with pytest.raises(Sam3dError, match="is not the demo's"):
        write_demo(folder, frames=2)
    assert (folder / "color/1.jpg").read_text() == "mine"


def test_a_cached_room_that_lost_a_file_is_made_again(tmp_path, unrendered):
    assert not demo_is_ready()
    folder, masks = demo_scan()
    assert demo_is_ready() and masks == tmp_path / "shipped"
    (folder / "pose/3.txt").unlink()
    assert not demo_is_ready()
    assert (demo_scan()[0] / "pose/3.txt").exists()


def test_cancelling_midway_leaves_no_file(tmp_path):
    def progress(task, done, total):
        if task == "Fusing a mesh":
            raise Cancelled

    with pytest.raises(Cancelled):
        write_demo(tmp_path, frames=2, size=(64, 48), progress=progress)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seed": -1}, "seed cannot be -1"),
        ({"frames": 0}, "frames cannot be 0"),
        ({"size": (10**6, 480)}, "size.0 cannot be"),
        ({"frames": 2, "rooms": 3}, "cannot cover 3 rooms"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(Sam3dError, match=message):
        write_demo(tmp_path / "room", **settings)
    assert not (tmp_path / "room").exists()
