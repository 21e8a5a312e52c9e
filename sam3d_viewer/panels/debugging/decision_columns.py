"""The columns of the decisions table for a merge."""

from sam3d.explain.report import MergeReport
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.decisions import Outcome
from sam3d_viewer.widgets.table import Column


def merge_columns(report: MergeReport, masks: MaskSet) -> list[Column]:
    rows, groups = report.decisions, report.group_sizes
    seen = (
        "σ over the source's points that have any match: the agreement where both clouds saw. "
        "Near 100% with a low ratio, the camera had turned."
    )
    group = "All the points that carry the {}'s id, on both sides"
    return [
        Column("Pass", rows.direction, "d", "1: the right cloud is the source. 2: the left."),
        Column("Source", rows.source, masks.brief_name, "Frame#label of the mask that chooses"),
        Column("Target", rows.target, masks.brief_name, "Frame#label of its partner"),
        Column("σ", rows.overlap, "d", "The source's points whose match carries the target"),
        Column("Ratio", rows.ratio, ".2f", "σ over the smaller size. It can exceed 1."),
        Column("Outcome", rows.outcome, lambda outcome: Outcome(outcome).words),
        Column("Co-visible overlap", report.seen_agreement, ".0%", seen),
        Column("Source size", rows.source_size, "d", "The source's points on its own side"),
        Column("Target size", rows.target_size, "d", "The target's points on its own side"),
        Column("Source group", groups[:, 0], "d", group.format("source")),
        Column("Target group", groups[:, 1], "d", group.format("target")),
    ]
