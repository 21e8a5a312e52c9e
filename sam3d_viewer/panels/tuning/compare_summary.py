"""What the Compare panel lists: both sides' metrics, the shares that changed, and the flips."""

from typing import Literal, NamedTuple

import numpy as np

from sam3d.compare import Flip, flips, share_masks
from sam3d.progress import Progress
from sam3d.scans.truth.annotations import Truth
from sam3d.scoring.ap import Matching, average_precision
from sam3d.scoring.metrics import METRICS
from sam3d.scoring.sizes import count_instances
from sam3d_viewer.state.comparison import (
    Comparison,
    Labelling,
)
from sam3d_viewer.state.panes.comparison import CHANGES
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.table import Column


class ComparisonSummary(NamedTuple):
    """Both sides' metrics, the share of each kind of change, and the flipped decisions."""

    metrics: tuple[dict[str, str], dict[str, str]]
    shares: list[float]
    flips: list[Flip]
    why_none: str
    true_instances: list[Column]
    """Each true instance's id and its IoU on both sides; empty without ground truth."""


def compare_sides(
    comparison: Comparison, snapshot: Snapshot, progress: Progress
) -> ComparisonSummary:
    a, b = comparison.labellings(snapshot.explained, snapshot.display.classes)
    found, why_none = [], "No decision has flipped."
    if not (a.explained and b.explained):
        why_none = "Only a kept result and the current one have decisions to compare."
    elif not share_masks(a.explained.result, b.explained.result):
        why_none = "SAM's thresholds gave other masks, so decisions cannot be paired."
    else:
        found = flips(a.explained.explainer, b.explained.explainer, progress)
    classes = snapshot.display.classes
    truth = snapshot.result.scene.truth(classes)
    in_a, in_b = (side.matched(truth) if truth else None for side in (a, b))
    metrics = _metric_texts(a, in_a, snapshot, progress), _metric_texts(b, in_b, snapshot, progress)
    changes = comparison.difference(snapshot.explained, classes)
    shares = [changes.share(change) for change in CHANGES]
    columns = _iou_columns(truth, in_a, in_b) if truth and in_a and in_b else []
    return ComparisonSummary(metrics, shares, found, why_none, columns)


def _iou_columns(truth: Truth, in_a: Matching, in_b: Matching) -> list[Column]:
    """The largest changes come first."""
    a, b = (np.array([one.best_iou for one in side.instances]) for side in (in_a, in_b))
    order = np.argsort(-np.abs(b - a), kind="stable")
    ids = np.array([one.id for one in in_a.instances], np.int64)[order]
    tip = "The true instance's best IoU with an instance of {}."
    return [
        Column("True", ids, lambda n: f"{n} {truth.names.get(n, '')}", "The true instance."),
        Column("A", a[order], ".2f", tip.format("A")),
        Column("B", b[order], ".2f", tip.format("B")),
        Column("B − A", (b - a)[order], "+.2f"),
    ]


def _metric_texts(
    side: Labelling, matching: Matching | None, snapshot: Snapshot, progress: Progress
) -> dict[str, str]:
    """Texts by metric. View agreement needs a second run, so only a result has it."""
    classes = snapshot.display.classes
    metrics = {"instances": f"{count_instances(side.labels):d}"}
    if matching and matching.instances:
        metrics["ap"] = format(average_precision([matching]).ap, METRICS["ap"].format)
    if side.explained:
        inputs = side.explained.inputs
        scores = snapshot.workspace.scorer.score(
            inputs.params, classes, inputs.pins, progress, inputs.edits
        )
        metrics |= {n: METRICS[n].text(scores) for n in ("scene_view_agreement", "boundary_share")}
    return metrics


def flip_columns(found: list[Flip]) -> list[Column]:
    def ratios(side: Literal["A", "B"]) -> Column:
        texts = []
        for flip in found:
            decision = flip.decision_in(side)
            ratio = (
                "–" if not decision else f"{decision.ratio:.2f}" if decision.direction else "pin"
            )
            texts.append(ratio + " ✓" * (side == flip.joined_in))
        tip = f"The ratio in {side}. ✓: the masks joined there. –: they did not overlap."
        return Column(side, np.array(texts), str, tip)

    return [
        Column("Level", np.array([flip.join.site.level for flip in found]), "d", "Of the merge."),
        Column("Size", np.array([flip.size for flip in found]), ",d", "Of the smaller mask."),
        ratios("A"),
        ratios("B"),
    ]
