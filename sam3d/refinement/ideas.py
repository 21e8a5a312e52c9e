"""The parts of refinement that can be switched off, so that each one's worth can be measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ideas:
    """A switch for each of refinement's optional parts.

    With all of them off, touching segments are joined by the views' vote and no more.
    """

    cuts: bool = True
    """Cut a segment where the views do."""
    nested_masks: bool = True
    """Let SAM's outermost masks vote, where the source knows how its masks nest."""
    gaps: bool = True
    """Count as neighbours the superpoints that lie near each other across a hole."""
    peers: bool = True
    """Ask less of two touching groups of like size."""
    blanks: bool = True
    """On a wall or floor, count a frame that masks neither of two groups as a vote for them."""
    outlines: bool = True
    """Ask more of two groups that each have a nested mask of their own in nearly every view."""
    trims: bool = True
    """Move the border between two things to where the masks draw it."""
    unseen: bool = True
    """Give surface that no frame sees to the thing that it hangs on."""
    prints: bool = True
    """Take a flat, busy stretch of a plain surface as one whole, where SAM gives it no mask."""


ALL_IDEAS = Ideas()
