"""One merge, step by step, and one decision within it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sam3d.common.arrays import NO_MATCH, Array, Colors, Flags
from sam3d.common.swatches import GREY, paint
from sam3d.explain.report import Decision, MergeReport
from sam3d.explain.why import deciding_masks
from sam3d.merging.tree import Site
from sam3d_viewer.state.panes.coloring import dimmed
from sam3d_viewer.state.selection import MergeStep
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Geometry, Layer, Rgb

SOURCE: Rgb = (240, 130, 30)
TARGET: Rgb = (40, 110, 220)
MATCHED: Rgb = (30, 170, 110)
SOURCE_UNSEEN: Rgb = (250, 205, 150)
TARGET_UNSEEN: Rgb = (165, 200, 245)
THIRD: Rgb = (200, 70, 200)
SIDES = SOURCE, TARGET, THIRD
"""The colours of outlined masks, in their order."""
PICK: Rgb = (226, 60, 90)
"""Points A and B."""
LEFT, RIGHT = TARGET, SOURCE
"""In pass 1 the right side is the source."""

TWO_PANE_STEPS = ("apart", "pass-1", "pass-2")
"""The steps that show the two sides in two panes."""

LegendEntries = tuple[tuple[str, Rgb], ...]

_ROLES = np.array([TARGET, TARGET_UNSEEN, SOURCE, SOURCE_UNSEEN, MATCHED, THIRD], np.uint8)


def side_sites(snapshot: Snapshot, report: MergeReport) -> tuple[Site | None, ...]:
    """Where a merge's left and right points live. A last stage's are both the scene's."""
    if report.site == snapshot.explainer.last_site:
        return None, None
    return tuple(node.site for node in snapshot.explainer.node(report.site).children)


def side_titles(snapshot: Snapshot, report: MergeReport) -> tuple[str, ...]:
    stage = snapshot.result.stage
    if stage and stage.merge and stage.merge.site == report.site:
        left, right = stage.merge.side_names
    else:
        left, right = map(snapshot.result.tree.span, snapshot.explainer.node(report.site).children)
    return f"Left: {left}", f"Right: {right}"


def step_layers(
    snapshot: Snapshot, report: MergeReport, step: MergeStep
) -> tuple[list[Layer], LegendEntries]:
    """The left and the right side at a step before pooling."""
    merge, passes = report.merge, report.passes
    geometries = _geometries(snapshot, report)
    if step in ("overlaid", "matched") and geometries[0] is not geometries[1]:
        unseen = [matches == NO_MATCH for matches in (merge.left_matches, merge.right_matches)]
        legend: LegendEntries = (("Left", LEFT), ("Right", RIGHT))
        if step == "matched":
            legend += (("Left, no match", TARGET_UNSEEN), ("Right, no match", SOURCE_UNSEEN))
        roles = [2 * side + (unseen[side] & (step == "matched")) for side in (0, 1)]
        return [Layer(geometries[side], _ROLES[roles[side]]) for side in (0, 1)], legend
    sides, mask_to_label = {
        "pass-1": (passes.first, passes.first_mask_to_label),
        "pass-2": (passes.second, passes.mask_to_label),
    }.get(step, (merge.sides, merge.mask_to_label))
    table = _table(snapshot, report, mask_to_label)
    return [
        Layer(g, paint(table, side), side) for g, side in zip(geometries, sides, strict=True)
    ], ()


def decision_layers(
    snapshot: Snapshot, report: MergeReport, decision: Decision
) -> tuple[list[Layer], LegendEntries]:
    """The left and the right side, dim but for the decision's two masks."""
    sides, roles = report.sides_before(decision), []
    parts = report.involved(decision)[:: 1 if decision.direction == 2 else -1]
    for side, involved in zip(sides, parts, strict=True):
        # A mask that an earlier pass carried to the other side is highlighted there too.
        role = np.select([side == decision.source, side == decision.target], [2, 0], -1)
        roles.append(np.where(involved.matched, 4, role + involved.unseen).astype(np.int32))
    geometries, name = _geometries(snapshot, report), snapshot.result.masks.name
    if geometries[0] is geometries[1]:
        roles = [np.maximum(*roles)] * 2
    table = _table(
        snapshot,
        report,
        report.passes.first_mask_to_label
        if decision.direction == 2
        else report.merge.mask_to_label,
    )
    layers = [
        _highlighted(snapshot, geometry, paint(table, side), role)
        for geometry, side, role in zip(geometries, sides, roles, strict=True)
    ]
    source, target = deciding_masks(snapshot.explainer, decision)

    def named(group: int, mask: int) -> str:
        """A group goes by its first mask, which need not be the one in the photo."""
        return name(group) if group == mask else f"{name(group)}, with {name(mask)}"

    legend: LegendEntries = (
        (f"Source {named(decision.source, source)}", SOURCE),
        (f"Target {named(decision.target, target)}", TARGET),
        ("Matched", MATCHED),
    )
    if geometries[0] is not geometries[1]:
        legend += (("Source, unseen", SOURCE_UNSEEN), ("Target, unseen", TARGET_UNSEEN))
    return layers, legend


def groups_layer(
    snapshot: Snapshot, layer: Layer, a: Flags, b: Flags
) -> tuple[Layer, LegendEntries]:
    """`layer`, dim but for the two groups of a last stage's decision."""
    roles = np.select([a, b], [2, 0], -1).astype(np.int32)
    highlighted = replace(
        _highlighted(snapshot, layer.geometry, layer.colors, roles), visible=layer.visible
    )
    return highlighted, (("First group", SOURCE), ("Second group", TARGET))


def masks_layer(
    snapshot: Snapshot, layer: Layer, outlined: Sequence[Flags]
) -> tuple[Layer, LegendEntries]:
    """`layer`, dim but for the vertices of the outlined 2D masks."""
    shared = np.sum(outlined[:2], axis=0) > 1
    roles = np.select([shared, *outlined], [4, 2, 0, 5][: len(outlined) + 1], -1).astype(np.int32)
    highlighted = _highlighted(snapshot, layer.geometry, layer.colors, roles)
    named = zip(snapshot.selection.outlined, SIDES, strict=False)
    legend = tuple((snapshot.result.masks.brief_name(m), color) for m, color in named if m >= 0)
    both = (("Both", MATCHED),) if shared.any() else ()
    return replace(highlighted, visible=layer.visible), legend + both


def _highlighted(snapshot: Snapshot, geometry: Geometry, colors: Colors, roles: Array) -> Layer:
    muted = colors // 4 + np.uint8(GREY[0] * 3 // 4)
    faded = dimmed(muted, snapshot.display.style.background)
    faded[roles >= 0] = _ROLES[roles[roles >= 0]]
    return Layer(geometry, faded, roles)


def _geometries(snapshot: Snapshot, report: MergeReport) -> list[Geometry]:
    cache, result = snapshot.workspace.geometries, snapshot.result
    return [
        cache.of_nodes(result.tree.plan, [snapshot.explainer.node(site)]).geometry
        if site
        else cache.of_scene(result.scene)
        for site in side_sites(snapshot, report)
    ]


def _table(snapshot: Snapshot, report: MergeReport, mask_to_label: Array) -> Colors:
    palette, first = snapshot.explained.palette, report.merge.first_id
    segments = max(first + len(mask_to_label) - len(snapshot.result.masks), 0)
    return np.concatenate([palette.table(mask_to_label, first), palette.pale(segments)])
