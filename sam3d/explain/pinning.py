"""Choosing the 2D masks for a pin between two picked points."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Literal

import numpy as np

from sam3d.common.arrays import Flags
from sam3d.errors import Sam3dError
from sam3d.explain.explainer import Explainer
from sam3d.explain.suspects import LARGE_VOXELS, Suspect
from sam3d.explain.why import Why, deciding_masks
from sam3d.merging.decisions import Outcome
from sam3d.merging.tree import Site
from sam3d.pins import Pin
from sam3d.pipeline import Pipeline

_TRIALS = 16
_GOOD_ENOUGH = 0.01


def pin_points(
    pipeline: Pipeline,
    explainer: Explainer,
    kind: Literal["join", "apart"],
    a: int,
    b: int,
    site: Site | None = None,
) -> Pin:
    """The pin that unites two points, or that parts them most cleanly.

    Each likely pair of masks is tried. The best join gives the two instances' union: one low in the
    tree changes later merges, and can merely move the split. The cleanest parting starts by
    refusing the least overlap for the size of the smaller part, so it cuts at the fault and not at
    the last join above it. Where the last stage anchors pins at the points themselves, it
    leaves the largest parts.
    """
    explainer = explainer.unedited
    result, answer = explainer.result, explainer.why(a, b, site)
    if answer.verdict == "unlabelled":
        raise Sam3dError(f"A pin needs two labelled points. {answer.text}")
    held = result.given_pins
    anchors = result.stage.pin_anchors(a, b) if result.stage and not site else None
    if anchors is not None:
        pins = (Pin(kind=kind, anchors=pair) for pair in anchors)
    else:
        pairs = dict.fromkeys(_likely_pairs(explainer, answer, site))
        usable = (pair for pair in pairs if pair[0] != pair[1] and max(pair) < len(result.masks))
        pins = (Pin.on(kind, result.masks, *pair) for pair in usable)
    wanted = np.isin(explainer.labels(site), [trace.label for trace in answer.traces])
    costs: dict[Pin, float] = {}
    for pin in islice(pins, _TRIALS):
        trial = Explainer(pipeline.run(result.params, [*held, pin]))
        labels = trial.labels(site)
        if min(labels[a], labels[b]) < 0 or (labels[a] == labels[b]) != (kind == "join"):
            continue
        if kind == "join":
            costs[pin] = float(np.count_nonzero((labels == labels[a]) != wanted))
            if costs[pin] <= _GOOD_ENOUGH * np.count_nonzero(wanted):
                break
            continue
        rows = trial.all_decisions[0]
        refusals = rows.overlap[
            (rows.outcome == Outcome.PINNED_APART) & _crossing(trial, a, b, site)
        ]
        refused = 1 if anchors is not None or not len(refusals) else refusals[0]
        costs[pin] = refused / min(np.count_nonzero(labels == labels[point]) for point in (a, b))
    if not costs:
        verb = "unites" if kind == "join" else "parts"
        edit = "merge" if kind == "join" else "split"
        raise Sam3dError(f"No pin on their 2D masks {verb} these points. An edit can {edit} them.")
    return min(costs, key=costs.__getitem__)


def _crossing(explainer: Explainer, a: int, b: int, site: Site | None) -> Flags:
    """Which of all decisions were between the two points' instances."""
    rows, labels = explainer.all_decisions[0], explainer.labels(site)[[a, b]]
    mask_to_label = np.append(explainer.mask_to_label(site), np.int32(-1))
    ends = mask_to_label.take([rows.source, rows.target], mode="clip")
    return np.asarray(np.isin(ends, labels).all(axis=0) & (ends[0] != ends[1]))


def pin_suspect(pipeline: Pipeline, explainer: Explainer, suspect: Suspect) -> Pin:
    """The pin that undoes a doubtful join, or that unites the two instances of a miss."""
    if (record := explainer.result.stage_record) and suspect.stage_row is not None:
        first, second = (np.flatnonzero(side) for side in record.sides(suspect.stage_row))
        middles = int(first[len(first) // 2]), int(second[len(second) // 2])
        return pin_points(pipeline, explainer, "apart" if suspect.is_join else "join", *middles)
    if suspect.is_join:
        return Pin.on("apart", explainer.masks, *suspect.masks)
    root = explainer.tree.root
    points = [np.flatnonzero(root.labels == root.mask_to_label[mask]) for mask in suspect.masks]
    if not all(map(len, points)):
        return Pin.on("join", explainer.masks, *suspect.masks)
    a, b = (int(held[len(held) // 2]) for held in points)
    return pin_points(pipeline, explainer, "join", a, b, Site(root.level, 0))


def _likely_pairs(
    explainer: Explainer, answer: Why, site: Site | None
) -> Iterator[tuple[int, int]]:
    first, second = answer.traces
    if answer.verdict == "missed" and answer.decision:
        yield deciding_masks(explainer, answer.misses[0])
    yield first.origin, second.origin
    if first.label != second.label:
        own, other = (explainer.instance(trace.label, site).masks for trace in answer.traces)
        if own and other:  # these meet highest in the tree, where a join disturbs least
            yield from ((min(own), max(other)), (max(own), min(other)))
        yield from product(own[:3], other[:3])
        return
    # The chain's masks, from the first point to the second: cut it at each link, weakest first.
    path = [mask for link in answer.chain for mask in (link.near, link.far)]
    sizes = explainer.tree.plan.mask_sizes
    for cut in sorted(range(len(answer.chain)), key=lambda i: answer.chain[i].strength):
        sides = [*path[2 * cut :: -1], first.origin], [*path[2 * cut + 1 :], second.origin]
        masks = [[mask for mask in dict.fromkeys(side) if mask < len(sizes)] for side in sides]
        # Large masks hold their voxels at any voxel size; a sliver may not.
        nearby = [sorted(side, key=lambda mask: sizes[mask] < LARGE_VOXELS)[:2] for side in masks]
        yield from product(*nearby)
