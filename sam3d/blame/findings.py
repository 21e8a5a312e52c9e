"""What went wrong in a step that takes no decisions: frames, masks, transfer, segments, edits."""

import numpy as np

from sam3d.blame.audit import Audit
from sam3d.blame.causes import Cause, Finding
from sam3d.blame.overlap import Fault, heart
from sam3d.common.arrays import NO_MATCH


def in_frames(audit: Audit, slot: int) -> Finding:
    coverage, config = audit.coverage, audit.result.tree.plan.config
    limits = [f"the maximum depth of {config.max_depth_m:g} m"] if config.max_depth_m else []
    limits += ["the pins that ignore"] * bool(config.ignored_frames or config.ignored_masks)
    given = f", given {' and '.join(limits)}" if limits else ""
    if not (seen := coverage.seen[slot]):
        return Finding(Cause.UNSEEN, f"No frame saw it{given}.")
    text = f"The frames saw only {max(seen, 0.01):.0%} of it{given}."
    return Finding(Cause.UNSEEN, text)


def in_masks(audit: Audit, slot: int) -> Finding:
    coverage, masks = audit.coverage, audit.result.masks
    visible, held = coverage.visible[:, slot], coverage.in_masks[:, slot]
    frame, is_own = int(visible.argmax()), coverage.purity(slot) > 0.5
    own = np.arange(*masks.starts[frame : frame + 2])
    shown = tuple(m for m in own[np.argsort(-held[own], kind="stable")[:2]].tolist() if held[m])
    # Of its vertices in all frames: those outside masks, in foreign masks, and in lesser parts.
    parts = np.split(held * is_own, masks.starts[1:-1])
    unmasked, taken = visible.sum() - held.sum(), held[~is_own].sum()
    split = sum(part.sum() - part.max(initial=0) for part in parts)
    if unmasked > max(taken, split):
        fault = "Mostly it is in no mask."
    elif split > taken:
        fault = "Mostly it is cut into several masks."
    else:
        others = coverage.in_masks.T @ (held / np.maximum(coverage.in_masks.sum(axis=1), 1))
        others[slot] = -1
        fault = f"Mostly it shares a mask with {audit.name_at(audit.slots == others.argmax())}."
    whole, seeing = audit.outlines.frames[slot], np.count_nonzero(visible)
    frames = f"the {seeing} frames" if seeing != 1 else "the one frame"
    iou, cause = audit.outlines.iou[slot], Cause.MASKS
    if iou <= 0.5 < coverage.nested.iou[slot]:
        cause = Cause.FLATTENING
        lead = "SAM had it, in masks that lost their pixels to better-scored ones."
    elif not whole:
        lead = f"No mask outlines it in {frames} that saw it."
    else:
        lead = f"Masks outline it in {whole} of {frames} that saw it, but reach only IoU {iou:.2f}."
    return Finding(cause, f"{lead} {fault}", masks=shown)


def in_transfer(audit: Audit, slot: int) -> Finding:
    result, inside = audit.result, audit.slots == slot
    params, fault = result.params, audit.transferred.fault(inside)
    too_far = inside & (result.nearest == NO_MATCH)
    reached = result.nearest[fault.second & ~too_far]
    too_small = np.count_nonzero(result.tree.root.labels[reached] >= 0)
    if fault.kind == "unlabelled" and too_small > too_far.sum():
        text = (
            f"The merges left it in instances under the minimum size of {params.min_size_voxels} "
            "voxels, which the transfer drops."
        )
    elif fault.kind == "unlabelled" and too_far.any():
        text = (
            f"{too_far.sum() / inside.sum():.0%} of its vertices have no point of the root cloud "
            f"within the transfer radius, {params.transfer_radius_m:.3g} m."
        )
    else:
        voxels = np.count_nonzero(audit.in_root(inside))
        outcome = "it in no one instance"
        if fault.kind == "fused":
            outcome = f"it together with {audit.name_at(fault.second)}"
        text = (
            f"The transfer put {outcome}: it has {voxels} voxels of {params.voxel_size:g} m, and "
            f"labels reach {params.transfer_radius_m:.3g} m."
        )
    return Finding(Cause.TRANSFER, text, vertices=vertices_of(audit, fault))


def in_segments(audit: Audit, slot: int) -> Finding:
    inside, segmented = audit.slots == slot, audit.segmented
    shared = segmented.shared(inside)
    crossing = segmented.labels == np.minimum(shared, segmented.sizes - shared).argmax()
    fault = Fault("fused", crossing & inside, crossing & ~inside)
    piece = "superpoint" if audit.result.refinement else "segment"
    text = f"No group of {piece}s has an IoU over {segmented.best_union_iou(inside):.2f} with it."
    if vertices := vertices_of(audit, fault):
        text = (
            f"One {piece} holds {fault.first.sum() / inside.sum():.0%} of it and also lies on "
            f"{audit.name_at(fault.second)}. {text}"
        )
    return Finding(Cause.SEGMENTS, text, vertices=vertices)


def in_edits(audit: Audit, slot: int) -> Finding:
    fault = audit.edited.fault(audit.slots == slot)
    text = f"The edits {outcome_of(audit, fault)}."
    return Finding(Cause.EDIT, text, vertices=vertices_of(audit, fault))


def outcome_of(audit: Audit, fault: Fault) -> str:
    """A fault among the scene's vertices, as what a step did."""
    if fault.kind == "fused":
        return f"fused it with {audit.name_at(fault.second)}"
    return "left it in parts" if fault.kind == "split" else "left much of it unlabelled"


def vertices_of(audit: Audit, fault: Fault) -> tuple[int, int] | None:
    if not fault.second.any():
        return None
    points = audit.result.points
    first = fault.first if fault.first.any() else fault.second
    return heart(points, first), heart(points, fault.second)
