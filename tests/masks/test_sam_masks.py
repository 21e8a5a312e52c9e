"""The cache and the work around the network, which is replaced by one that draws rectangles."""

import errno
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image

from sam3d.errors import Cancelled, Sam3dError
from sam3d.masks import sam
from sam3d.masks.imported import write_masks
from sam3d.masks.models import choose_model
from sam3d.masks.sam import SamMasks
from sam3d.params import Params, SamThresholds
from tests.masks.pictures import frame_of, rectangles

DEFAULT = SamThresholds()


class Network:
    """Finds three one-pixel masks of falling quality, and none in a black image."""

    def __init__(self):
        self.seen = []

    def generate(self, image, thresholds, poll):
        poll()
        self.seen.append(image[0, 0, 0])
        masks = [(iou, 0.97, (x, 0, x, 0)) for x, iou in enumerate([0.95, 0.85, 0.6])]
        passed = [mask for mask in masks if mask[0] > thresholds.predicted_iou and image.any()]
        return rectangles(image.shape[:2], *passed)


@pytest.fixture(autouse=True)
def network(monkeypatch, tmp_path):
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path / "cache"))
    network = Network()
    monkeypatch.setattr(sam, "_generator", lambda model, progress: network)
    return network


@pytest.fixture
def source():
    return SamMasks(choose_model("vit_b", "cpu", "float32"))


@pytest.fixture
def frames():
    return [frame_of(np.full((1, 4, 3), value, np.uint8), str(value)) for value in (1, 2, 3)]


def test_an_entry_serves_tighter_requests_and_looser_ones_run_again(source, frames, network):
    frame = frames[0]
    source.prepare([frame], DEFAULT)
    assert source.read(frame, DEFAULT).tolist() == [[0, -1, -1, -1]]
    assert source.read(frame, SamThresholds(stability=0.98)).tolist() == [[-1, -1, -1, -1]]
    assert source.read(frame, SamThresholds(0.8)).tolist() == [[0, 1, -1, -1]]
    assert source.missing([frame], SamThresholds(stability=0.5)) == [frame]
    source.prepare([frame], SamThresholds(0.5))
    source.prepare([frame], SamThresholds(0.55))
    assert source.read(frame, SamThresholds(0.5)).tolist() == [[0, 1, 2, -1]]
    assert network.seen == [1, 1]


def test_entries_go_by_content_model_and_precision(source, frames):
    source.prepare(frames[:1], DEFAULT)
    image = frames[0].read_color()
    renamed, reshaped = frame_of(image, "other"), frame_of(image.reshape(2, 2, 3))
    assert source.missing([renamed, reshaped, frames[1]], DEFAULT) == [reshaped, frames[1]]
    for other in (("vit_h", "cpu", "float32"), ("vit_b", "cpu", "bfloat16")):
        assert SamMasks(choose_model(*other)).missing([renamed], DEFAULT) == [renamed]


def test_a_frame_with_no_masks_is_cached_too(source):
    black = frame_of(np.zeros((1, 2, 3), np.uint8))
    source.prepare([black], DEFAULT)
    assert source.read(black, DEFAULT).tolist() == [[-1, -1]]


def test_a_cancelled_run_resumes_where_it_stopped(source, frames, network):
    def stop_after_one(task, done, total):
        if done == 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        source.prepare(frames, DEFAULT, stop_after_one)
    reports = []
    source.prepare(frames, DEFAULT, lambda *report: reports.append(report))
    assert network.seen == [1, 2, 3]
    assert sorted(set(reports)) == [("Computing masks", done, 2) for done in range(3)]


def test_frames_side_by_side_are_readable_as_reported_and_stop_soon(network, monkeypatch):
    monkeypatch.setattr(sam, "THREADS", 2)
    source = SamMasks(choose_model("sam2.1_tiny", "cpu", input_size=512, prompts=64))
    frames = [frame_of(np.full((1, 4, 3), value, np.uint8)) for value in range(1, 10)]

    def stop_after_three(task, done, total):
        assert total == 9 and not source.missing(frames[:done])
        if done == 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        source.prepare(frames, DEFAULT, stop_after_three)
    assert len(network.seen) <= 6
    source.prepare(frames, DEFAULT)
    assert sorted(network.seen) == list(range(1, 10))
    assert source.read(frames[8], SamThresholds(0, 0)).tolist() == [[0, 1, 2, -1]]


def test_a_frame_that_another_run_finishes_meanwhile_is_not_computed(source, frames, network):
    def other_run(task, done, total):
        if done == 1 and 3 not in network.seen:
            SamMasks(source.model).prepare(frames[2:], DEFAULT)

    source.prepare(frames, DEFAULT, other_run)
    assert network.seen == [1, 3, 2]


def test_no_damage_to_an_entry_gives_wrong_masks(source, frames, tmp_path):
    source.prepare(frames[:1], DEFAULT)
    (entry,) = tmp_path.rglob("*.zip")
    whole = entry.read_bytes()
    for place in range(len(whole)):
        for flip in (1, 8, 255):
            entry.write_bytes(whole[:place] + bytes([whole[place] ^ flip]) + whole[place + 1 :])
            if not source.missing(frames[:1], DEFAULT):
                assert source.read(frames[0], DEFAULT).tolist() == [[0, -1, -1, -1]]


@pytest.mark.parametrize("kept_bytes", [0, 100, -1])
def test_a_truncated_entry_is_computed_again(source, frames, tmp_path, kept_bytes):
    source.prepare(frames[:1], DEFAULT)
    (entry,) = tmp_path.rglob("*.zip")
    entry.write_bytes(entry.read_bytes()[:kept_bytes])
    with pytest.raises(Sam3dError, match=r"frame 1 .* Compute the masks again"):
        source.read(frames[0], DEFAULT)
    source.prepare(frames[:1], DEFAULT)
    assert source.read(frames[0], DEFAULT).tolist() == [[0, -1, -1, -1]]


def test_a_full_disk_is_explained_and_keeps_finished_frames(source, frames, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    source.prepare(frames[:1], DEFAULT)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", fail)
    with pytest.raises(Sam3dError, match=r"No space left.*SAM3D_CACHE"):
        source.prepare(frames, DEFAULT)
    assert source.missing(frames, DEFAULT) == frames[1:]
    assert len(list(tmp_path.rglob("*.zip"))) == 1


def test_another_process_reads_the_cache_without_torch(source, frames):
    source.prepare(frames, DEFAULT)
    script = (
        "import pickle, sys; from sam3d.masks.models import choose_model; choose_model();"
        "source, frames, thresholds = pickle.load(sys.stdin.buffer);"
        "source.prepare(frames, thresholds);"
        "print(source.read(frames[0], thresholds).tolist(), 'torch' in sys.modules)"
    )
    job = pickle.dumps((source, frames, DEFAULT))
    output = subprocess.check_output([sys.executable, "-c", script], input=job)
    assert output.split() == b"[[0, -1, -1, -1]] False".split()


def test_written_masks_are_16_bit_with_zero_for_unlabelled(source, frames, tmp_path):
    write_masks(source.tuned(Params(sam_iou=0.8)), frames, tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["1.png", "2.png", "3.png"]
    with Image.open(tmp_path / "out" / "2.png") as picture:
        assert picture.mode == "I;16"
        assert np.asarray(picture).tolist() == [[1, 2, 0, 0]]
