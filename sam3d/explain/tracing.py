"""How one point came by its label, or came to have none."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sam3d.common.arrays import NO_MATCH, UNLABELLED
from sam3d.explain.history import History
from sam3d.merging.grid import child_to_parent
from sam3d.merging.lifting import lift_frame
from sam3d.merging.tree import Node, Site

Cause = Literal[
    "mask", "inherited", "pooled", "transferred", "stage", "edit",
    "no-mask", "ignored", "dropped", "too-small", "too-far", "low-confidence",
]  # fmt: skip


@dataclass(frozen=True)
class Step:
    """One event in the history of a point's label: its cause, its node, and a sentence."""

    cause: Cause
    site: Site | None
    text: str
    mask: int | None = None
    """The 2D mask that was dropped or ignored."""


@dataclass(frozen=True)
class Trace:
    """The history of one point's label, from the latest step back.

    `origin` is the 2D mask or segment from which the label descends.
    """

    label: int
    origin: int
    steps: tuple[Step, ...]


def trace_point(history: History, point: int, site: Site | None) -> Trace:
    if site:
        return _trace_cloud(history, history.node(site), point)
    result = history.result
    label = int(result.labels[point])
    if result.edits:
        trace = trace_point(history.unedited, point, None)
        if not (note := result.edit_note(point)):
            return trace
        edit = Step("edit", None, note)
        return Trace(label, trace.origin, (edit,) if label == UNLABELLED else (edit, *trace.steps))
    own = result.stage.labels[point] if result.stage else label
    if label != own and result.confidence is not None:
        text = (
            f"Its instance has the confidence {result.confidence[own]:.3f}, under the least "
            f"confidence of {result.min_confidence:g}."
        )
        return Trace(UNLABELLED, UNLABELLED, (Step("low-confidence", history.last_site, text),))
    if result.stage and (found := result.stage.origin(point)):
        return Trace(label, found[0], (Step("stage", history.last_site, found[1]),))
    nearest, root = int(result.nearest[point]), history.tree.root
    if nearest == NO_MATCH:
        radius = f"{result.params.transfer_radius_m:.3g} m"
        text = f"No point of the root cloud lies within the transfer radius, {radius}."
        return Trace(label, UNLABELLED, (Step("too-far", None, text),))
    below = _trace_cloud(history, root, nearest)
    if label != below.label:
        text = (
            f"Its instance has {np.count_nonzero(root.labels == below.label)} voxels, under the "
            f"minimum size of {result.params.min_size_voxels}."
        )
        return Trace(label, UNLABELLED, (Step("too-small", Site(root.level, 0), text),))
    step = Step("transferred", None, "It follows the nearest point of the root cloud.")
    return Trace(label, below.origin, (step, *below.steps))


def _trace_cloud(history: History, node: Node, point: int) -> Trace:
    label = int(node.labels[point])
    if label == UNLABELLED:
        return Trace(label, UNLABELLED, (_why_unlabelled(history, node, point),))
    steps = []
    while node.children:
        if not node.merge:
            node = node.children[0]
            continue
        site, left_size = node.site, node.children[0].geometry.size
        where = history.site_name(site)
        winner, supplier = (int(column[point]) for column in history.suppliers(node))
        labels = history.report(site).passes.second
        rivals = {int(labels[side][i]) for side, i in _child_points(node, point)}
        if rivals := rivals - {UNLABELLED, int(node.labels[point])}:
            text = f"At {where} its label won the voxel from {history.masks.name(rivals.pop())}."
            steps.append(Step("pooled", site, text))
        if winner != supplier:
            text = f"At {where} it had no label, and inherited its match's."
            steps.append(Step("inherited", site, text))
        on_right = supplier >= left_size
        node, point = node.children[on_right], supplier - on_right * left_size
    origin = int(node.labels[point])
    text = f"The label comes from the 2D mask {history.masks.name(origin)}."
    return Trace(label, origin, (*steps, Step("mask", Site(0, node.index), text)))


def _child_points(node: Node, point: int) -> list[tuple[int, int]]:
    """(side, index) of the one or two child points that were pooled into `point`."""
    if not node.geometry.correspondences:
        return [(0, point)]
    to_parent = child_to_parent(node.geometry.correspondences.contents)
    return [(side, int(i)) for side in (0, 1) for i in np.flatnonzero(to_parent[side] == point)]


def _why_unlabelled(history: History, node: Node, point: int) -> Step:
    site = node.site
    if not node.children:
        return _why_no_mask(history, node, point)
    found = []
    for side, index in _child_points(node, point):
        child = node.children[side]
        if (label := int(child.labels[index])) != UNLABELLED:
            size = np.count_nonzero(child.labels == label)
            text = (
                f"Its mask {history.masks.name(label)}, of {size} voxels, was dropped as small "
                f"at {history.site_name(site)}."
            )
            return Step("dropped", site, text, label)
        found.append(_why_unlabelled(history, child, index))
    return min(found, key=lambda step: step.cause == "no-mask")


def _why_no_mask(history: History, leaf: Node, point: int) -> Step:
    site, plan, masks = Site(0, leaf.index), history.tree.plan, history.masks
    if any(mask in leaf.geometry.masks for mask in plan.config.ignored_masks):
        lifted = lift_frame(masks.frames[leaf.index], plan.grid, plan.config.max_depth_m)
        labels = lifted.vote(masks.labels_at(leaf.index, lifted.pixels))
        if (label := int(labels[point])) != UNLABELLED:
            mask = leaf.geometry.masks.start + label
            return Step("ignored", site, f"Its mask {masks.name(mask)} is ignored by a pin.", mask)
    text = (
        f"No 2D mask covered it in {history.site_name(site)} or in any other frame that saw its "
        "voxel, and it inherited no label."
    )
    return Step("no-mask", site, text)
