"""The parts of refinement that can be switched off, so that each one's worth can be measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ideas:
    """With all of them off, touching segments are joined by the views' vote and no more."""

    cuts: bool = True
    """Cut a segment where the views do."""
    wholes: bool = True
    """Let SAM's outermost masks vote, where the source knows how its masks nest."""
    gaps: bool = True
    """Count as neighbours the units that lie near each other across a hole."""
    peers: bool = True
    """Ask less of two touching groups of like size."""
    blanks: bool = True
    """On a wall or floor, count a frame that masks neither of two groups as a vote for them."""


ALL_IDEAS = Ideas()
