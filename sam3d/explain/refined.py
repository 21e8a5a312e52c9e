"""Explaining a refined scene: which decision settled two vertices, and how the frames voted."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from sam3d.pins import Anchor
from sam3d.refinement.decisions import Reason
from sam3d.refinement.stage import Refinement

_ANCHORS_A_POINT = 3


def first_union(refinement: Refinement, a: int, b: int) -> int | None:
    """The row that first put two vertices in one group; None if they share a unit."""
    rows = refinement.decisions
    ends = {int(refinement.units[a]), int(refinement.units[b])}
    for row in np.flatnonzero(rows.merged).tolist():
        if rows.b[row] in ends:
            ends = ends - {int(rows.b[row])} | {int(rows.a[row])}
            if len(ends) == 1:
                return None if refinement.units[a] == refinement.units[b] else int(row)
    return None


def closest_refusal(refinement: Refinement, a: int, b: int) -> int | None:
    """The row that left two vertices' instances apart; None if they are not neighbours."""
    rows, labels = refinement.decisions, refinement.unit_labels
    ends = np.sort(np.column_stack([labels[rows.a], labels[rows.b]]))
    between = np.flatnonzero((ends == np.sort(refinement.labels[[a, b]])).all(axis=1))
    return int(between[rows.affinity[between].argmax()]) if len(between) else None


def describe(refinement: Refinement, row: int) -> str:
    """One decision, as a sentence or two."""
    rows = refinement.decisions
    together, apart = int(rows.views_for[row]), int(rows.views_against[row])
    groups = f"groups of {rows.size_a[row]} and {rows.size_b[row]} vertices"
    affinity, bar = _told_apart(rows.affinity[row], rows.bar[row])
    kinship = "they lie in one floor" if rows.smooth[row] else "they touch and are of like size"
    outcome = {
        Reason.AGREED: f"Refinement joined {groups}: affinity {affinity} > {bar}.",
        Reason.PEERS: f"Refinement joined {groups} as parts of one thing: {kinship}, so affinity "
        f"{affinity} > {bar} was enough.",
        Reason.ABSORBED: f"Refinement joined {groups}: the frames miss the smaller, which hangs on "
        "the larger.",
        Reason.PINNED_JOIN: f"A pin joined {groups} in refinement, at affinity {affinity}.",
        Reason.UNDER_THRESHOLD: f"Refinement left {groups} apart: affinity {affinity} ≤ {bar}.",
        Reason.OUTLINED: f"Refinement left {groups} apart as two things: SAM outlines each on its "
        f"own in nearly every view, so affinity {affinity} ≤ {bar} was not enough.",
        Reason.PINNED_APART: f"A pin keeps {groups} apart in refinement, at affinity {affinity}.",
    }[Reason(rows.reason[row])]
    if refinement.is_on_print(row):
        outcome += " A print, found by its colours, counts as one mask in every frame."
    if not together + apart:
        return f"{outcome} No frame saw both with a mask on either."
    frames = "frame" if together + apart == 1 else "frames"
    return f"{outcome} Of {together + apart} {frames}, {together} voted for and {apart} against."


def anchors_on(refinement: Refinement, a: int, b: int) -> Iterator[tuple[Anchor, Anchor]]:
    """Pixels that show two vertices, in the masks that best stand for their instances."""
    return product(_anchors(refinement, a), _anchors(refinement, b))


def _told_apart(a: float, b: float) -> tuple[str, str]:
    """Two numbers with as many decimals as it takes to show that they differ."""
    digits = next((n for n in range(2, 7) if round(a, n) != round(b, n)), 2)
    return f"{a:.{digits}f}", f"{b:.{digits}f}"


def _anchors(refinement: Refinement, vertex: int) -> list[Anchor]:
    """Where no frame sees the vertex itself in a mask, its instance's nearest vertex stands in."""
    evidence, label = refinement.basis.evidence, refinement.labels[vertex]
    views = evidence.views
    on_patch = evidence.flat.by_mask()[[evidence.patches[vertex]]].indices
    masks = on_patch if len(on_patch) else np.flatnonzero(refinement.mask_to_label == label)
    order = np.lexsort((-refinement.mask_sizes[masks], refinement.mask_to_label[masks] != label))
    anchors = []
    for mask in masks[order[: 3 * _ANCHORS_A_POINT]].tolist():
        vertices, pixels = views.inside(mask)
        gaps = np.linalg.norm(views.points[vertices] - views.points[vertex], axis=1)
        nearest = np.lexsort((gaps, refinement.labels[vertices] != label))[0]
        x, y = pixels[nearest].tolist()
        name = views.masks.frames[views.masks.frame_of(mask)].name
        elsewhere = evidence.patches[vertices[nearest]] != evidence.patches[vertex]
        anchors.append((bool(elsewhere), Anchor(frame=name, x=x, y=y)))
    return [anchor for _, anchor in sorted(anchors, key=lambda item: item[0])[:_ANCHORS_A_POINT]]
