"""How alike two sets of one image's masks are."""

import numpy as np

from sam3d.common.arrays import Labels


def mask_agreement(reference: Labels, other: Labels) -> float:
    """Each reference mask's best IoU with one of `other`, averaged by area; 1 if it has none."""
    common = np.zeros((reference.max() + 2, other.max() + 2))
    np.add.at(common, (reference + 1, other + 1), 1)
    areas = common.sum(axis=1, keepdims=True)
    iou = common / np.maximum(areas + common.sum(axis=0) - common, 1)
    if not areas[1:].any():
        return 1.0
    return float(np.average(iou[1:, 1:].max(axis=1, initial=0), weights=areas[1:, 0]))
