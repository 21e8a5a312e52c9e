"""The scores that are single numbers, named once for tables, plots and panels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sam3d.scoring.scorer import Scores


@dataclass(frozen=True)
class Metric:
    """`of` gives None where the score is undefined."""

    name: str
    label: str
    format: str
    help: str
    of: Callable[["Scores"], float | None]

    def text(self, scores: "Scores") -> str:
        value = self.of(scores)
        return "–" if value is None else format(value, self.format)


_ALL = (
    Metric(
        "ap",
        "AP",
        ".1f",
        "Class-agnostic average precision, the mean over IoU 0.50 to 0.90.",
        lambda s: s.ap.ap if s.ap else None,
    ),
    Metric(
        "ap50",
        "AP50",
        ".1f",
        "Average precision at IoU 0.5.",
        lambda s: s.ap.ap50 if s.ap else None,
    ),
    Metric(
        "ap25",
        "AP25",
        ".1f",
        "Average precision at IoU 0.25.",
        lambda s: s.ap.ap25 if s.ap else None,
    ),
    Metric(
        "scene_view_agreement",
        "View agreement",
        ".2f",
        "How well the scene's instances predict the masks of frames left out of the merge. It "
        "measures consistency with SAM, not correctness, and is blind to speckle.",
        lambda s: s.scene_view_agreement,
    ),
    Metric(
        "root_view_agreement",
        "View agreement, root cloud",
        ".2f",
        "View agreement of the merge tree alone, before the labels reach the scene.",
        lambda s: s.root_view_agreement,
    ),
    Metric(
        "boundary_share",
        "Fragmentation",
        ".1%",
        "The share of neighbouring labelled vertices whose labels differ. Speckle raises it.",
        lambda s: s.fragmentation.boundary_share,
    ),
    Metric(
        "pieces_per_instance",
        "Pieces an instance",
        ".1f",
        "Connected pieces over instances. Holes in the mesh raise it too.",
        lambda s: s.fragmentation.pieces_per_instance,
    ),
    Metric("instances", "Instances", "d", "Distinct labels on the scene.", lambda s: s.instances),
    Metric(
        "labelled_share",
        "Labelled share",
        ".0%",
        "The share of vertices that the merge tree labels, before the ensemble.",
        lambda s: s.labelled_share,
    ),
)
METRICS = {metric.name: metric for metric in _ALL}


def as_row(scores: "Scores") -> dict[str, float | None]:
    """Every metric by name, for JSON or CSV."""
    return {name: metric.of(scores) for name, metric in METRICS.items()}
