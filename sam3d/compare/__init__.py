"""Two results against each other: the points that changed, and the decisions behind that."""

from sam3d.compare.changes import Change, Difference, difference, resample
from sam3d.compare.decisions import Flip, flips, share_masks

__all__ = ["Change", "Difference", "Flip", "difference", "flips", "resample", "share_masks"]
