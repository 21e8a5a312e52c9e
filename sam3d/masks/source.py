"""What the pipeline asks of anything that supplies 2D masks."""

from collections.abc import Sequence
from typing import Protocol

from sam3d.common.arrays import Labels
from sam3d.params import SamThresholds
from sam3d.progress import Progress
from sam3d.scans.model import Frame


class MaskSource(Protocol):
    """Sources can be pickled, and `read` may be called from several threads at once."""

    def missing(self, frames: Sequence[Frame], thresholds: SamThresholds) -> list[Frame]:
        """The frames for which `prepare` would have to run SAM."""

    def prepare(
        self, frames: Sequence[Frame], thresholds: SamThresholds, progress: Progress
    ) -> None:
        """Compute whatever is missing, so that `read` is quick."""

    def read(self, frame: Frame, thresholds: SamThresholds) -> Labels:
        """HW labels of the frame's colour view, at any size; -1 is unlabelled."""

    def describe(self) -> dict[str, str]:
        """Where the masks come from, for the record."""
