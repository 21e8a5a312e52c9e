"""For each true instance that a result fails to match, the step that lost it."""

from sam3d.blame.blamer import Blame, Blamer, count_causes
from sam3d.blame.causes import Cause, Finding

__all__ = ["Blame", "Blamer", "Cause", "Finding", "count_causes"]
