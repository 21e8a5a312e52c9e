"""Which of a frame's flat masks are parts of one of SAM's larger masks.

Flattening lets a cushion win its pixels from the sofa. Objects are the outermost masks far more
often than the best-scored ones, so those are what should vote.
"""

from typing import Protocol, runtime_checkable

import numpy as np

from sam3d.arrays import Labels
from sam3d.counting import label_pairs
from sam3d.masks.candidates import Candidates
from sam3d.masks.numbering import MaskSet
from sam3d.params import SamThresholds
from sam3d.scans.model import Frame


@runtime_checkable
class NestedSource(Protocol):
    def wholes(self, frame: Frame, thresholds: SamThresholds) -> Candidates: ...


def frame_wholes(
    source: NestedSource, masks: MaskSet, index: int, ignored: frozenset[int]
) -> Labels:
    """For each mask of a frame, the first id among the parts of its whole.

    A whole that holds an ignored mask is in doubt, so its parts stand alone.
    """
    frame, ids = masks.frames[index], np.arange(*masks.starts[index : index + 2], dtype=np.int32)
    nested = source.wholes(frame, masks.thresholds)
    areas = np.array([np.diff(nested.runs(i)).sum() for i in range(len(nested))], np.int64)
    outermost = nested.take(np.argsort(-areas, kind="stable")).flatten()
    overlaps = label_pairs(
        masks.depth_images[index].astype(np.int32).ravel() - 1,
        frame.on_depth_grid(outermost, -1).ravel(),
    )
    overlaps = overlaps[np.argsort(overlaps[:, 2], kind="stable")]
    wholes = np.arange(len(ids)) + len(nested)
    wholes[overlaps[:, 0]] = overlaps[:, 1]
    _, firsts, slots = np.unique(wholes, return_index=True, return_inverse=True)
    doubted = np.isin(wholes, wholes[np.isin(ids, list(ignored))])
    return np.where(doubted, ids, ids[firsts[slots]])
