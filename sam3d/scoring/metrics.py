"""The scores that are single numbers, named once for tables, plots and panels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sam3d.params import Params

if TYPE_CHECKING:
    from sam3d.scoring.scorer import Scores


@dataclass(frozen=True)
class Metric:
    """A score that is one number: its key in files, its label on screen, and how to get it.

    `of` gives None where the score is undefined.
    """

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
        "How well the scene's instances predict the masks of frames left out of the merge, times "
        "the scene's labelled share. It measures consistency with SAM, not correctness.",
        lambda s: s.scene_view_agreement,
    ),
    Metric(
        "root_view_agreement",
        "Mask IoU, root cloud",
        ".2f",
        "How well the merge tree alone predicts left-out masks, however little it labels.",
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
        "Components per instance",
        ".1f",
        "Connected components per instance. Holes in the mesh raise it too.",
        lambda s: s.fragmentation.pieces_per_instance,
    ),
    Metric("instances", "Instances", "d", "Distinct labels on the scene.", lambda s: s.instances),
    Metric(
        "labelled_share",
        "Labelled share",
        ".0%",
        "The share of vertices that have a label. It is measured before the ensemble.",
        lambda s: s.labelled_share,
    ),
)
METRICS = {metric.name: metric for metric in _ALL}
NO_BEST = (
    "Without ground truth no cell is the best: no score tells which setting is better. "
    "Judge by the pictures."
)


def sweep_metrics(names: Iterable[str], grid: Iterable[Params]) -> list[Metric]:
    """The metrics among `names` that a sweep over `grid` shows by default.

    On annotated rooms, view agreement follows quality reliably only if the rule is varied.
    """
    varies_rule = len({params.rule for params in grid}) > 1
    return [METRICS[name] for name in names if varies_rule or name != "scene_view_agreement"]


def as_row(scores: "Scores") -> dict[str, float | None]:
    """Every metric by name, for JSON or CSV."""
    return {name: metric.of(scores) for name, metric in METRICS.items()}
