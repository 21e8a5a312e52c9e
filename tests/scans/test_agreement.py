"""The real office, written another way, gives the same instances."""

import os

import cv2
import numpy as np
import pytest

import sam3d
from tests.scans import capture_writers, writers
from tests.support import cloud_agreement

FRAMES = slice(None) if os.environ.get("SAM3D_ALL_FRAMES") else slice(20, 32)
CAPTURES = list(capture_writers.CAPTURES)[:: 1 if os.environ.get("SAM3D_ALL_FRAMES") else 6]
VOXEL_M = 0.05


@pytest.fixture(scope="module")
def office(data):
    return writers.office(data, FRAMES)


@pytest.fixture(scope="module")
def agreement(data, tmp_path_factory):
    def root(scan, masks):
        return sam3d.Pipeline(scan, masks=masks).merge(sam3d.Params(voxel_size=VOXEL_M)).root

    frames = f"{FRAMES.start or ''}:{FRAMES.stop or ''}"
    original = root(sam3d.open_scan(data / "office", frames=frames), data / "office_masks")

    def measure(path, masks, shift=0):
        scan = sam3d.open_scan(path)
        names = [frame.name for frame in scan.frames]
        other = root(scan, writers.save_masks(tmp_path_factory.mktemp("masks"), names, masks))
        points = other.points - shift
        share = cloud_agreement(original.points, original.labels, points, other.labels, VOXEL_M)
        print(f"agreement {share:.4f}")
        return share

    return measure


@pytest.mark.parametrize("layout", writers.LAYOUTS)
def test_every_layout_agrees(office, agreement, tmp_path, layout):
    assert agreement(writers.LAYOUTS[layout](tmp_path, office), office.masks) >= 0.99


@pytest.mark.parametrize("write", CAPTURES)
def test_every_capture_agrees(office, agreement, tmp_path, write):
    assert agreement(write(tmp_path, office), office.masks) >= 0.99


def test_float_metres_with_nan_agree(office, agreement, tmp_path):
    depths = [
        np.where(depth > 0, depth / 1000, np.nan).astype(np.float32) for depth in office.depths
    ]
    path = writers.plain(tmp_path, office.changed(depths=depths), depth_suffix=".npy")
    assert agreement(path, office.masks) >= 0.99


def test_a_million_metres_from_the_origin_agrees(office, agreement, tmp_path):
    shift = np.array([1e6, -1e6, 1e6])
    poses = np.array(office.poses)
    poses[:, :3, 3] += shift
    assert (
        agreement(writers.scannet(tmp_path, office.changed(poses=poses)), office.masks, shift)
        >= 0.99
    )


def test_colour_depth_and_masks_at_three_sizes_agree(office, agreement, tmp_path):
    colors = [cv2.resize(color, (320, 240)) for color in office.colors]
    masks = [mask.repeat(2, axis=0).repeat(3, axis=1) for mask in office.masks]
    assert agreement(writers.scannet(tmp_path, office.changed(colors=colors)), masks) >= 0.99


def test_the_authors_mask_convention_agrees(office, agreement, tmp_path):
    masks = [mask - np.uint16(1) for mask in office.masks]
    assert agreement(writers.scannet(tmp_path, office), masks) >= 0.99
