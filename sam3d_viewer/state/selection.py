"""What the user is looking at, and how. Both outlive a change of parameters."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from sam3d.common.settings import Settings
from sam3d.merging.tree import Site
from sam3d_viewer.viewport.camera import Vector
from sam3d_viewer.viewport.content import Rgb
from sam3d_viewer.viewport.style import Style

Step = Literal["apart", "overlaid", "matched", "pass-1", "pass-2", "pooled"]
STEPS: dict[Step, str] = {
    "apart": "Apart",
    "overlaid": "Overlaid",
    "matched": "Matched",
    "pass-1": "Pass 1",
    "pass-2": "Pass 2",
    "pooled": "Pooled",
}

ColorMode = Literal["instance", "rgb", "segment", "truth", "errors", "confidence"]
COLOR_MODES: dict[ColorMode, str] = {
    "instance": "Instance",
    "rgb": "RGB",
    "segment": "Segment",
    "truth": "Ground truth",
    "errors": "Errors",
    "confidence": "Confidence",
}


class Handle(Settings):
    """Names an instance by one of its 2D masks, or where no mask says, by a place on it."""

    mask: str = ""
    position: Vector | None = None


class DecisionKey(NamedTuple):
    direction: int
    source: int
    target: int


@dataclass(frozen=True)
class Picked:
    """A point that was clicked in the node at `site`, or with no site in the scene."""

    position: Vector
    site: Site | None


@dataclass(frozen=True)
class Selection:
    level: int | None = None
    """None is the scene, which comes after the root."""
    frame: int = 0
    """The current frame. The current node is the one of `level` that holds it."""
    step: Step = "pooled"
    decision: DecisionKey | None = None
    stage_row: int | None = None
    instance: Handle | None = None
    outlined: tuple[int, ...] = ()
    """2D masks to show in their frames, in place of those behind the decision."""
    picks: tuple[Picked, ...] = ()
    """Points A and B of a question."""

    @property
    def site(self) -> Site | None:
        """The current node's; None for the scene."""
        return None if self.level is None else Site.over(self.frame, self.level)


class Display(Settings):
    """How results are drawn. Projects keep it."""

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

    @property
    def background(self) -> Rgb | None:
        return self.style.background
