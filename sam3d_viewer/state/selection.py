"""What the user is looking at, and how. Both outlive a change of parameters."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from sam3d.common.settings import Settings
from sam3d.merging.tree import Site
from sam3d_viewer.viewport.camera import Vector
from sam3d_viewer.viewport.content import Rgb
from sam3d_viewer.viewport.style import Style

MergeStep = Literal["apart", "overlaid", "matched", "pass-1", "pass-2", "pooled"]
"""The steps of one merge. Projects store these as the keys of a figure's captions."""
STEPS: dict[MergeStep, str] = {
    "apart": "Side by side",
    "overlaid": "Overlaid",
    "matched": "Matched",
    "pass-1": "Pass 1",
    "pass-2": "Pass 2",
    "pooled": "Pooled",
}

ColorMode = Literal["instance", "rgb", "segment", "truth", "errors", "confidence", "name"]
COLOR_MODES: dict[ColorMode, str] = {
    "instance": "Instance",
    "rgb": "RGB",
    "segment": "Segment",
    "truth": "Ground truth",
    "errors": "Errors",
    "confidence": "Confidence",
    "name": "Name",
}


class Handle(Settings):
    """A reference to an instance that outlives its label: one of its 2D masks, or a point on it."""

    mask: str = ""
    position: Vector | None = None


class DecisionKey(NamedTuple):
    """A reference to a decision within a merge: its pass, and the ids of its two masks."""

    direction: int
    source: int
    target: int


@dataclass(frozen=True)
class PickedPoint:
    """A point that was clicked in the node at `site`, or with no site in the scene."""

    position: Vector
    site: Site | None


@dataclass(frozen=True)
class Selection:
    """What the user has selected: a node, a step, a decision, an instance and picked points."""

    level: int | None = None
    """A level of the merge tree; None for the scene."""
    frame: int = 0
    """The current frame. The current node is the one of `level` that holds it."""
    step: MergeStep = "pooled"
    decision: DecisionKey | None = None
    stage_row: int | None = None
    """A row of the last stage's record."""
    instance: Handle | None = None
    outlined: tuple[int, ...] = ()
    """2D masks to show in their frames, in place of those behind the decision."""
    picks: tuple[PickedPoint, ...] = ()
    """Points A and B, about which Why is asked."""
    true_instance: int | None = None
    """An id of the ground truth, whose outline is shown beside the prediction."""

    @property
    def site(self) -> Site | None:
        """The current node's; None for the scene."""
        return None if self.level is None else Site.over(self.frame, self.level)


class Display(Settings):
    """The settings for how results are drawn. Projects keep them."""

    style: Style = Style()
    color_mode: ColorMode = "instance"
    swatches: Literal["default", "colorblind"] = "default"
    whole_level: bool = True
    """Show every node of the level, and not just the current one against a faint scene."""
    cameras: bool = True
    isolate: bool = False
    hidden: tuple[Handle, ...] = ()
    recolored: tuple[tuple[Handle, Rgb], ...] = ()
    classes: tuple[str, ...] | None = None
    """The true classes that are scored; None for all but walls, floors and ceilings."""
    name_list: tuple[str, ...] | None = None
    """The names that the model suggests from; None while it suggests none."""

    @property
    def background(self) -> Rgb | None:
        return self.style.background
