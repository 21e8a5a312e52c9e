"""The mask sources, each registered with the settings that it uses.

A new source is a `MaskSource` class under `sam3d.masks` and an entry in `SOURCES`. If it has
options of its own, their group joins the bases of `SourceOptions`. They then reach `open_scan`,
the command line and the project file.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from sam3d.common.settings import NoEffect, Settings, Shown

FULL_INPUT_SIZE = 1024
FULL_GRID = 1024
"""The input size in pixels at which SAM was trained, and its own number of prompts."""
_FIXED_SIZE = NoEffect(
    lambda options, _: re.fullmatch("vit[_-][blh]", options.model or "vit_h", re.I) is not None,
    "only SAM 2.1's models take another input size",
)


class SamOptions(Settings):
    """Which of SAM's models runs, and where. Each is unset by default, and suits the machine."""

    model: Annotated[str | None, Shown("Model", "NAME|FILE")] = Field(
        default=None,
        description="vit_b, vit_l or vit_h of SAM; sam2.1_tiny, sam2.1_small, sam2.1_base_plus or "
        "sam2.1_large; or a file of such weights.",
    )
    input_size: Annotated[int | None, Shown("Input size", "px", 32), _FIXED_SIZE] = Field(
        default=None,
        ge=256,
        le=FULL_INPUT_SIZE,
        multiple_of=32,
        description="The side of the square to which SAM 2.1 scales each image: a multiple of 32. "
        "Unset, it is 1024.",
    )
    prompts: Annotated[int | None, Shown("Prompts", "N")] = Field(
        default=None,
        ge=1,
        le=FULL_GRID,
        description="How many points of SAM's 32×32 grid are prompted in each image. Unset, all.",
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
