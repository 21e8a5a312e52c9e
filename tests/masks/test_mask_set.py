from types import SimpleNamespace

import numpy as np

from sam3d.masks.mask_set import MaskSet
from sam3d.masks.packed_map import PackedMap


def named(*names):
    frames = tuple(SimpleNamespace(name=name) for name in names)
    return MaskSet(None, frames, np.arange(len(names) + 1), np.zeros(len(names), int), ())


def test_brief_names_drop_only_a_long_shared_start():
    assert named("1341841278.8427", "1341841300.3656").brief_name(1) == "…300.3656#0"
    assert named("frame-000010", "frame-000011").brief_name(1) == "…011#0"
    assert named("1000", "1004").brief_name(1) == "1004#0"


def test_a_label_map_is_kept_as_runs_only_if_that_is_smaller():
    stripes = np.tile(np.repeat(np.array([3, 0, 300], np.uint16), 20), (8, 1))
    noise = np.arange(480, dtype=np.uint16).reshape(8, 60)
    for image, kept in ((stripes, 24), (noise, 480)):
        packed = PackedMap.of(image, as_runs=True)
        assert (len(packed.values), packed.image.dtype) == (kept, np.uint16)
        np.testing.assert_array_equal(packed.image, image)
