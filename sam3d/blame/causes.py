"""The ways in which a true instance is lost."""

from dataclasses import dataclass
from enum import StrEnum

from sam3d.explain.report import Decision
from sam3d.merging.tree import Site


class Cause(StrEnum):
    """What lost a true instance, in the pipeline's order. The values are those in files."""

    UNSEEN = "unseen"
    MASKS = "masks"
    FLATTENING = "flattening"
    FUSED = "merge-fused"
    SPLIT = "merge-split"
    DROPPED = "merge-dropped"
    TRANSFER = "transfer"
    SEGMENTS = "segments"
    LAST_STAGE = "last-stage"
    EDIT = "edit"

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    Cause.UNSEEN: "No frame saw it",
    Cause.MASKS: "SAM never had it",
    Cause.FLATTENING: "Flattening lost it",
    Cause.FUSED: "A merge fused it",
    Cause.SPLIT: "No merge joined it",
    Cause.DROPPED: "A merge dropped it",
    Cause.TRANSFER: "The transfer",
    Cause.SEGMENTS: "The segments",
    Cause.LAST_STAGE: "The last stage",
    Cause.EDIT: "An edit",
}


@dataclass(frozen=True)
class Finding:
    """A cause, a sentence or two on it, and whatever shows it."""

    cause: Cause
    text: str
    site: Site | None = None
    """The merge that is to blame, or the last stage."""
    decision: Decision | None = None
    """The join that fused it, or the closest that its parts came to one."""
    stage_row: int | None = None
    """In place of `decision`, a row of the last stage's record."""
    masks: tuple[int, ...] = ()
    """The 2D masks that show the fault."""
    vertices: tuple[int, int] | None = None
    """Two of the scene's vertices that are wrongly together or apart, to ask Why about."""
