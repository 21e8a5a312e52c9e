"""What one test of the scan check finds, and how its fix is spelt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sam3d.common.settings import flag
from sam3d.scans.model import Frame, Intrinsics


@dataclass(frozen=True)
class Fault:
    """Evidence that one part of a scan is misread."""

    part: Literal["depth", "color", "masks", "mesh"]
    cause: str
    """Sentences for the user. They give no option, since `fix` is not yet verified."""
    frames: tuple[Frame, ...]
    """The frame that shows it best, and for depth the one that it is compared with."""
    fix: dict[str, Any] = field(default_factory=dict)
    """`ScanOptions` values that seem to remove the fault."""
    is_clear: bool = True
    """False where a sound but noisy scan could look the same, so that a warning must do."""


def spell_options(values: Mapping[str, Any]) -> str:
    """`ScanOptions` values as the command line takes them."""
    return " ".join(
        f"{flag(name)} {format(value, '.9g' if isinstance(value, float) else '')}"
        for name, value in values.items()
    )


def spell_camera(k: Intrinsics) -> str:
    """The value of `--intrinsics` that gives this camera."""
    return ",".join(f"{value:.7g}" for value in (*k.pinhole, k.width, k.height))


def spell_turn(turn: str) -> str:
    """What is wrong with images that `turn` fixes."""
    wrong = {"half": "upside down", "mirror": "mirrored", "flip": "flipped top to bottom"}
    return wrong.get(turn, "turned by 90°")
