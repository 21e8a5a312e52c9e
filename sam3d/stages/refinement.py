"""Refinement as a last stage: what it keeps between runs, and its decisions in words."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.common.memo import Memo, lazy
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.decisions import Vote
from sam3d.pins import Anchor
from sam3d.progress import Progress
from sam3d.refinement.constraints import constrain_patches
from sam3d.refinement.decisions import Reason
from sam3d.refinement.evidence import Evidence, gather
from sam3d.refinement.hierarchy import Hierarchy
from sam3d.refinement.ideas import ALL_IDEAS, Ideas
from sam3d.refinement.stage import Refinement, refine
from sam3d.refinement.superpoints import Superpoints, cut_superpoints
from sam3d.refinement.visibility import Views
from sam3d.stages.base import StageInput, StageResult
from sam3d.stages.decisions import DecisionColumn, StageAnswer, StageDecisions

_EVIDENCE_BYTES = 200e6
_ANCHORS_PER_POINT = 3
_EXPORTED = {
    **{"source": "b", "target": "a", "source_size": "size_b", "target_size": "size_a"},
    **{name: name for name in ("affinity", "views_for", "views_against", "round")},
}


class RefinementStage:
    """Regroups the scene by the vote of every view. `ideas` switches parts of that off.

    The evidence depends on the scene, its segments and the masks, and the superpoints on the pins
    as well. Both are kept, so that δ and the threshold are live.
    """

    def __init__(self, ideas: Ideas = ALL_IDEAS) -> None:
        self._ideas = ideas
        self._evidence: Memo[Evidence] = Memo(_EVIDENCE_BYTES, lambda kept: max(kept.nbytes, 5e7))
        self._superpoints: Memo[Superpoints] = Memo(
            _EVIDENCE_BYTES, lambda kept: max(kept.evidence.nbytes, 5e7)
        )

    def run(self, given: StageInput, progress: Progress) -> "RefinedScene":
        params, scene, tree, config = given.params, given.scene, given.tree, given.tree.plan.config
        seeing = (config.max_depth_m, config.ignored_frames, config.ignored_masks)
        key = (scene, tree.masks.key, seeing, params.segment_k, params.segment_min_size)

        def gathered() -> Evidence:
            views = Views(scene.surface.points, tree.masks, config)
            return gather(views, scene, given.segments, self._ideas, progress)

        def cut() -> Superpoints:
            evidence = self._evidence.get(key, gathered)
            constraints = constrain_patches(evidence, given.pins, tree.constraints)
            return cut_superpoints(evidence, constraints, self._ideas)

        superpoints = self._superpoints.get((key, given.pins), cut)
        refined = refine(superpoints, tree, given.transferred, params.refine_threshold, self._ideas)
        return RefinedScene(given, refined.labels, refined)


@dataclass(frozen=True, eq=False)
class RefinedScene(StageResult):
    """Refinement's result, as the rest of the program questions it."""

    refinement: Refinement

    @lazy
    def hierarchy(self) -> Hierarchy:
        basis = self.refinement.basis
        rows, count = basis.grown(0.02, ALL_IDEAS).finish(), int(basis.labels.max()) + 1
        nodes, joins = list(range(len(basis.parts.sizes))), []
        for a, b in np.c_[rows.a, rows.b][rows.merged].tolist():
            joins.append((nodes[a], nodes[b]))
            nodes[a] = count + len(joins) - 1
        pairs = basis.parts.pairs
        poll = basis.parts.histograms.poll(pairs, np.zeros(len(pairs), np.bool_))
        joined = np.array(joins, np.int32).reshape(-1, 2)
        return Hierarchy(basis.labels, joined, rows.affinity[rows.merged], pairs, poll.affinity)

    @property
    def confidence(self) -> Array:
        return self.refinement.confidence

    @property
    def label_count(self) -> int:
        return len(self.refinement.confidence)

    @property
    def mask_to_label(self) -> Labels:
        return self.refinement.mask_to_label

    @property
    def mask_sizes(self) -> Array:
        return self.refinement.mask_sizes

    @property
    def record(self) -> StageDecisions:
        return _RefinementDecisions(self.refinement, self.given.tree.masks)

    def contacts(self) -> tuple[Array, Array]:
        parts, labels = self.refinement.basis.parts, self.refinement.superpoint_labels
        sizes = np.bincount(labels, parts.sizes, self.label_count)
        return np.column_stack([labels[parts.pairs], parts.borders]), sizes

    def origin(self, vertex: int) -> tuple[int, str]:
        label, superpoint = int(self.labels[vertex]), int(self.refinement.superpoints[vertex])
        others = np.count_nonzero(self.refinement.superpoint_labels == label) - 1
        text = f"Refinement gave it the label of its superpoint, {superpoint}, which "
        text += f"it grouped with {others} more." if others else "joined no other."
        return label, text + self._before_in_words(label, int(self.given.transferred[vertex]))

    def pin_anchors(self, a: int, b: int) -> Iterable[tuple[Anchor, Anchor]]:
        """Pixels that show two vertices, in the masks that best stand for their instances."""
        return product(_anchors(self.refinement, a), _anchors(self.refinement, b))


@dataclass(frozen=True, eq=False)
class _RefinementDecisions(StageDecisions):
    refinement: Refinement
    masks: MaskSet

    outcome_names = tuple(reason.words for reason in Reason)

    @property
    def outcomes(self) -> Array:
        return self.refinement.decisions.reason

    @property
    def merged(self) -> Flags:
        return self.refinement.decisions.merged

    def columns(self) -> list[DecisionColumn]:
        rows = self.refinement.decisions
        affinity = "The views' weighted vote for one mask over both"
        threshold = "What it had to exceed: lower for parts, higher for outlined things"
        return [
            DecisionColumn("First", rows.size_a, "d", "Vertices in the first group"),
            DecisionColumn("Second", rows.size_b, "d", "Vertices in the second group"),
            DecisionColumn("Affinity", rows.affinity, ".2f", affinity),
            DecisionColumn("Threshold", rows.threshold, ".2f", threshold),
            DecisionColumn("For", rows.views_for, "d", "Frames that put them in one mask"),
            DecisionColumn("Against", rows.views_against, "d", "Frames that put them in two"),
            DecisionColumn("Outcome", rows.reason, self.outcome_names.__getitem__),
        ]

    def exported(self) -> dict[str, list[Any]]:
        rows = self.refinement.decisions
        return {
            **{column: getattr(rows, field).tolist() for column, field in _EXPORTED.items()},
            "merged": rows.merged.astype(int).tolist(),
            "outcome": [Reason(value).name.lower() for value in rows.reason.tolist()],
        }

    def describe(self, row: int) -> str:
        return _describe(self.refinement, row)

    def sides(self, row: int) -> tuple[Flags, Flags]:
        return self.refinement.sides(row)

    def votes(self, row: int) -> tuple[Vote, ...]:
        return self.refinement.votes(row)

    def why(self, a: int, b: int) -> StageAnswer:
        refinement = self.refinement
        together = refinement.labels[a] == refinement.labels[b]
        row = (_first_union if together else _closest_refusal)(refinement, a, b)
        if row is not None:
            text, (first, second) = self.describe(row), self.sides(row)
            if not all(first[vertex] or second[vertex] for vertex in (a, b)):
                text += " The other point's group joined the larger one in the same round."
            return StageAnswer("joined" if together else "missed", text, row)
        if together:
            text = (
                f"Both lie in superpoint {refinement.superpoints[a]}: one stretch of a segment, "
                "which the views do not cut between them."
            )
            return StageAnswer("one-mask", text)
        names = " and ".join(self.masks.name(int(refinement.labels[vertex])) for vertex in (a, b))
        text = f"Instances {names} are not neighbours, so refinement never weighed joining them."
        return StageAnswer("never-overlapped", text)


def _first_union(refinement: Refinement, a: int, b: int) -> int | None:
    """The row that first put two vertices in one group; None if they share a superpoint."""
    rows = refinement.decisions
    ends = {int(refinement.superpoints[a]), int(refinement.superpoints[b])}
    for row in np.flatnonzero(rows.merged).tolist():
        if rows.b[row] in ends:
            ends = ends - {int(rows.b[row])} | {int(rows.a[row])}
            if len(ends) == 1:
                return None if refinement.superpoints[a] == refinement.superpoints[b] else int(row)
    return None


def _closest_refusal(refinement: Refinement, a: int, b: int) -> int | None:
    """The row that left two vertices' instances apart; None if they are not neighbours."""
    rows, labels = refinement.decisions, refinement.superpoint_labels
    ends = np.sort(np.column_stack([labels[rows.a], labels[rows.b]]))
    between = np.flatnonzero((ends == np.sort(refinement.labels[[a, b]])).all(axis=1))
    return int(between[rows.affinity[between].argmax()]) if len(between) else None


def _describe(refinement: Refinement, row: int) -> str:
    """One decision, as a sentence or two."""
    rows = refinement.decisions
    together, apart = int(rows.views_for[row]), int(rows.views_against[row])
    groups = f"groups of {rows.size_a[row]} and {rows.size_b[row]} vertices"
    affinity, threshold = _told_apart(rows.affinity[row], rows.threshold[row])
    similarity = "they lie in one floor" if rows.smooth[row] else "they touch and are of like size"
    outcome = {
        Reason.AGREED: f"Refinement joined {groups}: affinity {affinity} > {threshold}.",
        Reason.PEERS: f"Refinement joined {groups} as parts of one thing: {similarity}, so "
        f"affinity {affinity} > {threshold} was enough.",
        Reason.ABSORBED: f"Refinement joined {groups}: the frames miss the smaller, which hangs on "
        "the larger.",
        Reason.PINNED_JOIN: f"A pin joined {groups} in refinement, at affinity {affinity}.",
        Reason.UNDER_THRESHOLD: f"Refinement left {groups} apart: affinity {affinity} ≤ "
        f"{threshold}.",
        Reason.OUTLINED: f"Refinement left {groups} apart as two things: SAM outlines each on its "
        f"own in nearly every view, so affinity {affinity} ≤ {threshold} was not enough.",
        Reason.PINNED_APART: f"A pin keeps {groups} apart in refinement, at affinity {affinity}.",
    }[Reason(rows.reason[row])]
    if refinement.is_on_print(row):
        outcome += " A print, found by its colours, counts as one mask in every frame."
    if not together + apart:
        return f"{outcome} No frame saw both with a mask on either."
    frames = "frame" if together + apart == 1 else "frames"
    return f"{outcome} Of {together + apart} {frames}, {together} voted for and {apart} against."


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
    for mask in masks[order[: 3 * _ANCHORS_PER_POINT]].tolist():
        vertices, pixels = views.inside(mask)
        gaps = np.linalg.norm(views.points[vertices] - views.points[vertex], axis=1)
        nearest = np.lexsort((gaps, refinement.labels[vertices] != label))[0]
        x, y = pixels[nearest].tolist()
        name = views.masks.frames[views.masks.frame_of(mask)].name
        elsewhere = evidence.patches[vertices[nearest]] != evidence.patches[vertex]
        anchors.append((bool(elsewhere), Anchor(frame=name, x=x, y=y)))
    return [anchor for _, anchor in sorted(anchors, key=lambda item: item[0])[:_ANCHORS_PER_POINT]]
