from types import SimpleNamespace

import numpy as np

from sam3d.masks.mask_set import MaskSet


def named(*names):
    frames = tuple(SimpleNamespace(name=name) for name in names)
    return MaskSet(None, frames, np.arange(len(names) + 1), np.zeros(len(names), int), ())


def test_brief_names_drop_only_a_long_shared_start():
    assert named("1341841278.8427", "1341841300.3656").brief_name(1) == "…300.3656#0"
    assert named("frame-000010", "frame-000011").brief_name(1) == "…011#0"
    assert named("1000", "1004").brief_name(1) == "1004#0"
