"""The decision that lost a true instance, in the merge tree or in the last stage."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sam3d.blame.audit import Audit
from sam3d.blame.causes import Cause, Finding
from sam3d.blame.findings import in_masks, outcome_of, vertices_of
from sam3d.blame.overlap import Fault, heart
from sam3d.common.arrays import Array, Flags
from sam3d.explain.report import Decision
from sam3d.explain.tracing import Step
from sam3d.explain.why import Link
from sam3d.merging.tree import Site

_TRACED_POINTS = 9


def in_merges(audit: Audit, slot: int) -> Finding:
    """If no merge did it after all, the fault was in the masks."""
    fault = audit.root.fault(audit.in_root(audit.slots == slot))
    if not fault.second.any():
        return in_masks(audit, slot)
    if fault.kind == "split":
        return _split(audit, slot, fault)
    found = _fused(audit, slot, fault) if fault.kind == "fused" else _dropped(audit, fault)
    return found or in_masks(audit, slot)


def in_last_stage(audit: Audit, slot: int) -> Finding:
    result, explainer, inside = audit.result.unedited, audit.explainer, audit.slots == slot
    assert result.stage
    fault = audit.staged.fault(inside)
    vertices = vertices_of(audit, fault)
    text = f"{result.stage.kind.subject} {outcome_of(audit, fault)}."
    found = Finding(Cause.LAST_STAGE, text, explainer.last_site, vertices=vertices)
    if not vertices:
        return found
    if fault.kind == "unlabelled":
        return replace(found, text=f"{text} {explainer.trace(vertices[1]).steps[0].text}")
    answer = explainer.why(*vertices)
    decision = answer.decision
    if links := [link for link in answer.chain if link.join.decision.site == found.site]:
        segments = np.bincount(result.segments, inside) / np.bincount(result.segments)
        decision = _crossing(links, np.r_[audit.coverage.purity(slot), segments]).join.decision
    if decision and decision.site != found.site:
        decision = None
    return replace(found, decision=decision, stage_row=answer.stage_row)


def _split(audit: Audit, slot: int, fault: Fault) -> Finding:
    explainer, root = audit.explainer, audit.result.tree.root
    a, b = heart(root.points, fault.first), heart(root.points, fault.second)
    vertices = int(audit.root_vertices[a]), int(audit.root_vertices[b])
    if decision := _largest_refusal(audit, slot, root.labels[[a, b]]):
        test = explainer.report(decision.site).inequality(decision)
        text = (
            f"The merge at {explainer.site_name(decision.site)} failed to join two of its "
            f"parts, in pass {decision.direction}: {test}."
        )
        return Finding(Cause.SPLIT, text, decision.site, decision, vertices=vertices)
    masks = explainer.trace(a, root.site).origin, explainer.trace(b, root.site).origin
    first, second = (Site(0, explainer.masks.frame_of(mask)) for mask in masks)
    site = first.lowest_common(second)
    text = (
        "The masks of its two largest parts overlap in no merge. They first meet at "
        f"{explainer.site_name(site)}."
    )
    return Finding(Cause.SPLIT, text, site, masks=masks, vertices=vertices)


def _largest_refusal(audit: Audit, slot: int, parts: Array) -> Decision | None:
    """The refusal of greatest σ between two labels, or else with a third on the instance."""
    explainer, final, counts = (
        audit.explainer,
        audit.result.tree.root.mask_to_label,
        audit.coverage.in_masks,
    )
    rows, junctions = explainer.all_decisions
    in_tree = np.flatnonzero(junctions < len(explainer.tree.merges))
    ends = final[np.column_stack([rows.source, rows.target])[in_tree]]
    is_own = np.bincount(final, 2 * counts[:, slot] - counts.sum(axis=1)) > 0
    is_own[parts] = True
    touched = np.isin(ends, parts).sum(axis=1) * (
        is_own[ends].all(axis=1) & (ends[:, 0] != ends[:, 1])
    )
    if not touched.any():
        return None
    return explainer.decision(int(in_tree[np.lexsort((rows.overlap[in_tree], touched))[-1]]))


def _fused(audit: Audit, slot: int, fault: Fault) -> Finding | None:
    """The join that left the instance, on the way from its best mask to the intruder's."""
    explainer, root, coverage = audit.explainer, audit.result.tree.root, audit.coverage
    intruders = audit.root_vertices[fault.second]
    other, name = np.bincount(audit.slots[intruders]).argmax(), audit.name_at(intruders)
    purity = coverage.purity(slot)
    is_member = root.mask_to_label == root.labels[fault.first.argmax()]
    own = coverage.in_masks[:, slot] * (is_member & (purity > 0.5))
    foreign = coverage.in_masks[:, other] * (is_member & (purity <= 0.5))
    if own.any() and foreign.any():
        link = _crossing(explainer.chain(int(own.argmax()), int(foreign.argmax())), purity)
        decision, masks = link.join.decision, (link.near, link.far)
        text = "The merge at {} fused it with {}, by joining masks {} and {}.".format(
            explainer.site_name(decision.site), name, *map(explainer.masks.name, masks)
        )
        return Finding(Cause.FUSED, text, decision.site, decision, masks=masks)
    # No join did it, so voxels changed hands one by one.
    step = _commonest_step(audit, fault.second if own.any() else fault.first, "pooled", "inherited")
    if not step or not step.site:
        return None
    how = "pooling" if step.cause == "pooled" else "unlabelled points taking their matches' labels"
    text = f"The merge at {explainer.site_name(step.site)} fused it with {name}, by {how}."
    return Finding(Cause.FUSED, text, step.site)


def _dropped(audit: Audit, fault: Fault) -> Finding | None:
    step = _commonest_step(audit, fault.second, "dropped")
    return Finding(Cause.DROPPED, step.text, step.site) if step else None


def _crossing(links: Iterable[Link], purity: Array) -> Link:
    """The link over which the share on the true instance falls the most."""
    return max(links, key=lambda link: purity[link.near] - purity[link.far])


def _commonest_step(audit: Audit, points: Flags, *causes: str) -> Step | None:
    """Among the histories of a few of the root's points, the latest step of these causes."""
    chosen, site = np.flatnonzero(points), audit.result.tree.root.site
    steps = []
    for point in chosen[:: -(-len(chosen) // _TRACED_POINTS)].tolist():
        trace = audit.explainer.trace(point, site)
        steps += [step for step in trace.steps if step.cause in causes][:1]
    sites = [step.site for step in steps]
    return max(steps, key=lambda step: sites.count(step.site), default=None)
