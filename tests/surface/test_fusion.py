"""Fusion's use of memory, and what it refuses."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from sam3d import Params, Pipeline, Sam3dError, open_scan
from sam3d.common import capacity
from sam3d.progress import silent
from sam3d.scans.images import image_cache
from sam3d.scans.model import Depth
from sam3d.surface import fusion


@pytest.fixture
def meshless(room, tmp_path):
    ignored = shutil.ignore_patterns("*.ply", "*.json")
    return shutil.copytree(room, tmp_path / "room", ignore=ignored)


def test_tiles_give_the_mesh_of_one_volume(meshless, monkeypatch):
    frames = open_scan(meshless, frames=":3").frames
    whole, sizes, new_volume = fusion.fuse_surface(frames, 0.04), [], fusion._new_volume
    monkeypatch.setattr(fusion, "_TILE_BLOCKS", 200)
    monkeypatch.setattr(fusion, "_new_volume", lambda g, n: sizes.append(n) or new_volume(g, n))
    tiled = fusion.fuse_surface(frames, 0.04)
    assert len(sizes) > 4 and max(sizes) <= 400
    for name, values in vars(whole).items():
        assert np.array_equal(getattr(tiled, name), values)


def test_far_depth_is_refused_from_the_first_frame_that_overflows(meshless, monkeypatch):
    monkeypatch.setattr(capacity, "free_memory", lambda: 200e6)
    frames, reports = open_scan(meshless).frames, []
    sky = frames[0].read_depth().metres.astype(np.float32)
    sky[:60] = 86
    frames = [replace(frames[0], read_depth=lambda: Depth(sky, 1)), frames[1]]
    with pytest.raises(Sam3dError, match=r"200 MB is free.*--max-depth"):
        fusion.fuse_surface(frames, 0.03, None, lambda *report: reports.append(report))
    assert len(reports) == 1
    assert len(fusion.fuse_surface(frames, 0.03, 10).points)


def test_an_empty_scene_is_refused(sam3d, meshless, tmp_path):
    options = ("--masks", meshless / "true_masks", "--max-depth", 0.1, "--export", "frames")
    assert sam3d("run", meshless, *options, "--out", tmp_path / "out").refused(
        "empty", "--max-depth"
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("image", ["depth/{}.png", "color/{}.jpg"])
def test_a_changed_image_is_not_cached_under_its_old_fingerprint(meshless, image):
    pipeline = Pipeline(open_scan(meshless, frames=":2"), meshless / "true_masks")
    shutil.copyfile(meshless / image.format(9), meshless / image.format(0))
    image_cache.images.clear()  # as in the child process that fuses for the window
    with pytest.raises(Sam3dError, match="has changed"):
        pipeline.scene(Params(), silent)
    assert not fusion.cached_surface(pipeline.scan.frames, Params().mesh_resolution, None)
