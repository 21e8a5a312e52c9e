"""The mask sources, each registered with the settings that it uses.

A new source is a `MaskSource` class under `sam3d.masks` and an entry in `SOURCES`. If it has
options of its own, their group joins the bases of `SourceOptions`. They then reach `open_scan`,
the command line and the project file.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from sam3d.common.settings import Settings, Shown


class SamOptions(Settings):
    """Which of SAM's models runs, and where. Each is unset by default, and suits the machine."""

    model: Annotated[str | None, Shown("Model", "vit_b|vit_l|vit_h|FILE")] = Field(
        default=None, description="SAM's size, or a file of its weights."
    )
    device: Annotated[str | None, Shown("Device", "NAME")] = Field(
        default=None, description="Where SAM runs: cpu, cuda, cuda:1 or mps."
    )


class SourceOptions(SamOptions):
    """The options of all mask sources, which `ScanOptions` carries beside the scan's own."""


@dataclass(frozen=True)
class SourceKind:
    """Registers a mask source."""

    phrase: str
    """As in "the masks come from …"."""
    location: str
    """Its `MaskSource` class, as module:name. It is imported when it is first needed."""
    is_chosen: Callable[[Any], bool]
    """Whether a `ScanOptions` asks for it."""
    settings: tuple[str, ...] = ()
    """The names of the options and parameters that it uses. Other sources' have no effect."""


SOURCES = [
    SourceKind("a folder", "sam3d.masks.imported:MaskFolder", lambda options: bool(options.masks)),
    SourceKind(
        "SAM",
        "sam3d.masks.sam:SamMasks",
        lambda options: True,
        (*SamOptions.model_fields, "precision", "sam_iou", "sam_stability", "sam_nms"),
    ),
]
"""The first that is chosen supplies the masks."""


def source_kind(options: Settings) -> SourceKind:
    """The one place that chooses a mask source."""
    return next(kind for kind in SOURCES if kind.is_chosen(options))


def source_settings() -> set[str]:
    """The names of the options and parameters that any source uses."""
    return {name for kind in SOURCES for name in kind.settings}


def unused_settings(options: Settings) -> dict[str, str]:
    """The reason for each setting that only other sources than the chosen one use."""
    chosen = source_kind(options)
    return {
        name: f"the masks come from {chosen.phrase}, not from {other.phrase}"
        for other in SOURCES
        for name in other.settings
        if name not in chosen.settings
    }
