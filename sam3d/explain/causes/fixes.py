"""The next steps that a cause can offer. Each has a `title`, as a button would show it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sam3d.pins import Pin


@dataclass(frozen=True)
class PinPoints:
    """Add the pin that `pin_points` finds."""

    kind: Literal["join", "apart"]

    @property
    def title(self) -> str:
        return "Join them" if self.kind == "join" else "Keep them apart"


@dataclass(frozen=True)
class EditPoints:
    """Merge the points' instances, or split theirs between them, with an `Editor`."""

    kind: Literal["merge", "split"]

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()} by hand"


@dataclass(frozen=True)
class IgnoreMask:
    """Add a pin that ignores a 2D mask."""

    mask: int
    title = "Ignore the mask"


@dataclass(frozen=True)
class RemovePin:
    pin: Pin
    title = "Remove the pin"


@dataclass(frozen=True)
class RemoveEdit:
    index: int
    """Its place in `Result.edits`."""

    @property
    def title(self) -> str:
        return f"Remove edit {self.index + 1}"


@dataclass(frozen=True)
class SetParams:
    title: str
    values: Mapping[str, Any]


Fix = PinPoints | EditPoints | IgnoreMask | RemovePin | RemoveEdit | SetParams

FILL_MODE = SetParams("Use fill mode", {"ensemble_mode": "fill"})
PAPER_RULE = SetParams("Use the paper's rule", {"rule": "paper"})
