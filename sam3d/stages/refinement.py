"""Refinement as a last stage: what it keeps between runs, and its decisions in words."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Labels
from sam3d.common.memo import Memo
from sam3d.merging.decisions import Vote
from sam3d.params import Params
from sam3d.pins import Anchor
from sam3d.progress import Progress
from sam3d.refinement.constraints import constrain_patches
from sam3d.refinement.decisions import Reason
from sam3d.refinement.hierarchy import Hierarchy
from sam3d.refinement.instances import Cut, Grown
from sam3d.refinement.result import Refinement
from sam3d.refinement.superpoints import Patches, gather_votes
from sam3d.refinement.visibility import Views
from sam3d.stages.base import StageInput, StageResult
from sam3d.stages.decisions import DecisionColumn, StageAnswer, StageDecisions

_KEPT_BYTES, _LEAST_BYTES = 200e6, 5e7
_NO_PAIRS = np.empty((0, 2), np.int64)
_ANCHORS_PER_POINT = 4
_SUSPECT_VERTICES = 100
_EXPORTED = {
    **{"source": "b", "target": "a", "source_size": "size_b", "target_size": "size_a"},
    **{name: name for name in ("affinity", "views_for", "views_against", "round", "score")},
}


class RefinementStage:
    """Regroups the scene by the vote of every view.

    The votes depend on the scene, its segments and the masks, and the hierarchy on the pins that
    keep apart as well. Both are kept, so that δ and the threshold are live.
    """

    def __init__(self) -> None:
        self._patches: Memo[Patches] = Memo(
            _KEPT_BYTES, lambda kept: max(kept.nbytes, _LEAST_BYTES)
        )
        self._grown: Memo[Grown] = Memo(4)
        self._cuts: Memo[Cut] = Memo(4)

    def run(self, given: StageInput, progress: Progress) -> "RefinedScene":
        params, scene, tree, config = given.params, given.scene, given.tree, given.tree.plan.config
        seeing = (config.max_depth_m, config.ignored_frames, config.ignored_masks)
        key = (scene, tree.masks.key, seeing, params.segment_k, params.segment_min_size)
        views, asked = Views(scene.surface.points, tree.masks, config), tree.constraints

        def cut() -> Cut:
            patches = self._patches.get(
                key, lambda: gather_votes(views, scene, given.segments, progress)
            )
            grown = self._grown.get(key, lambda: Grown.of(patches, _NO_PAIRS, _NO_PAIRS))
            superpoints = grown.patch_superpoints
            instances = grown.groups_above(Params().refine_threshold)[superpoints]
            pins = constrain_patches(patches, superpoints, instances, asked)
            if len(pins.apart):
                pinned = key, pins.join.tobytes(), pins.apart.tobytes()
                grown = self._grown.get(pinned, lambda: Grown.of(patches, pins.join, pins.apart))
            return Cut.of(grown, pins, params.refine_threshold, params.least_refined_m2)

        settings = params.refine_threshold, params.least_refined_m2
        made = self._cuts.get((key, asked.join.tobytes(), asked.apart.tobytes(), settings), cut)
        refined = Refinement.of(made, tree, given.transferred)
        return RefinedScene(given, refined.labels, refined)


@dataclass(frozen=True, eq=False)
class RefinedScene(StageResult):
    """Refinement's result, as the rest of the program questions it."""

    refinement: Refinement

    @property
    def hierarchy(self) -> Hierarchy:
        return self.refinement.cut.grown.hierarchy

    @property
    def confidence(self) -> Array:
        return self.refinement.confidence

    @property
    def label_count(self) -> int:
        return self.refinement.label_count

    @property
    def mask_to_label(self) -> Labels:
        return self.refinement.mask_to_label

    @property
    def mask_sizes(self) -> Array:
        return self.refinement.cut.holders[1]

    @property
    def record(self) -> StageDecisions:
        return _RefinementDecisions(self.refinement)

    def contacts(self) -> tuple[Array, Array]:
        groups, labels = self.refinement.cut.grown.superpoints, self.refinement.superpoint_labels
        sizes = np.bincount(labels + 1, groups.sizes, self.label_count + 1)[1:]
        rows = np.column_stack([labels[groups.pairs], groups.borders])
        return rows[(rows[:, :2] >= 0).all(axis=1)], sizes

    def origin(self, vertex: int) -> tuple[int, str]:
        label, superpoint = int(self.labels[vertex]), int(self.refinement.superpoints[vertex])
        others = np.count_nonzero(self.refinement.superpoint_labels == label) - 1
        text = f"Refinement gave it the label of its superpoint, {superpoint}, which "
        text += f"it grouped with {others} more." if others else "joined no other."
        if label == UNLABELLED:
            text = "Refinement left it unlabelled: it lies in a loose speck under the minimum size."
        return label, text + self._before_in_words(label, int(self.given.transferred[vertex]))

    def pin_anchors(self, a: int, b: int) -> Iterable[tuple[Anchor, Anchor]]:
        """In the masks that best stand for each vertex's instance, and not for the other vertex."""
        return product(self._anchors(a, b), self._anchors(b, a))

    def _anchors(self, vertex: int, other: int) -> list[Anchor]:
        superpoints = self.refinement.superpoints[[vertex, other]]
        here, there = self.refinement.cut.grown.flat.by_mask()[superpoints].toarray()
        is_own = self.mask_to_label == self.labels[vertex]
        masks = np.flatnonzero(is_own | (here > 0))
        order = np.lexsort((-self.mask_sizes, here == 0, there > here / 2, ~is_own))
        best = order[np.isin(order, masks)][:_ANCHORS_PER_POINT]
        return [Anchor.inside(self.given.tree.masks, mask) for mask in best.tolist()]


@dataclass(frozen=True, eq=False)
class _RefinementDecisions(StageDecisions):
    refinement: Refinement

    outcome_names = tuple(reason.words for reason in Reason)

    @property
    def outcomes(self) -> Array:
        return self.refinement.decisions.reason

    @property
    def merged(self) -> Flags:
        return self.refinement.decisions.merged

    def columns(self) -> list[DecisionColumn]:
        rows = self.refinement.decisions
        score = "The affinity, weighed with size and shape. It must exceed the threshold"
        return [
            DecisionColumn("First", rows.size_a, "d", "Vertices in the first group"),
            DecisionColumn("Second", rows.size_b, "d", "Vertices in the second group"),
            DecisionColumn("Score", rows.score, ".2f", score),
            DecisionColumn("Affinity", rows.affinity, ".2f", "The views' vote for one thing"),
            DecisionColumn("For", rows.views_for, "d", "Frames that show them as one thing"),
            DecisionColumn("Against", rows.views_against, "d", "Frames that show them as two"),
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
        rows = self.refinement.decisions
        together, apart = int(rows.views_for[row]), int(rows.views_against[row])
        groups = f"groups of {rows.size_a[row]} and {rows.size_b[row]} vertices"
        score, threshold = _told_apart(rows.score[row], self.refinement.cut.threshold)
        outcome = {
            Reason.AGREED: f"Refinement joined {groups}: score {score} > {threshold}.",
            Reason.ONE_PLANE: f"Refinement joined {groups} as one wall, floor or ceiling: they lie "
            "in one plane, and the smaller does not stand out from it.",
            Reason.ABSORBED: f"Refinement joined {groups}: the second is under the minimum size, "
            "and lies on the first.",
            Reason.PINNED_JOIN: f"A pin joined {groups} in refinement, at score {score}.",
            Reason.UNDER_THRESHOLD: f"Refinement left {groups} apart: score {score} ≤ {threshold}.",
            Reason.JOINS_LOWER: f"Refinement left {groups} apart at score {score}: in the order of "
            f"joins, they meet only under {threshold}.",
            Reason.PINNED_APART: f"A pin keeps {groups} apart in refinement, at score {score}.",
        }[Reason(rows.reason[row])]
        if not together + apart:
            return f"{outcome} No frame saw both with a mask on either."
        frames = "frame" if together + apart == 1 else "frames"
        outcome += f" Of {together + apart} {frames}, {together} voted for and {apart} against."
        if rows.reason[row] == Reason.AGREED and apart > together:
            outcome += " The smaller one's size and border, or the weightiest frames, decided."
        return outcome

    def sides(self, row: int) -> tuple[Flags, Flags]:
        return self.refinement.sides(row)

    def votes(self, row: int) -> tuple[Vote, ...]:
        return self.refinement.votes(row)

    def close_calls(self, count: int) -> list[int]:
        rows = self.refinement.decisions
        voted = np.isin(rows.reason, [Reason.AGREED, Reason.UNDER_THRESHOLD, Reason.JOINS_LOWER])
        sizeable = np.flatnonzero(voted & (rows.size_b >= _SUSPECT_VERTICES))
        margins = np.abs(rows.score[sizeable] - self.refinement.cut.threshold)
        return list(sizeable[np.argsort(margins, kind="stable")[:count]].tolist())

    def why(self, a: int, b: int) -> StageAnswer:
        refinement = self.refinement
        together = refinement.labels[a] == refinement.labels[b]
        row = self._first_union(a, b) if together else self._refusal(a, b)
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
        names = f"{refinement.labels[a]} and {refinement.labels[b]}"
        text = f"Instances {names} are not neighbours, so refinement never weighed joining them."
        return StageAnswer("never-overlapped", text)

    def _first_union(self, a: int, b: int) -> int | None:
        """The row that first put two vertices in one group; None if they share a superpoint."""
        rows, ends = self.refinement.decisions, set(self.refinement.superpoints[[a, b]].tolist())
        for row in np.flatnonzero(rows.merged).tolist():
            if len(ends) == 2 and rows.b[row] in ends:
                ends = ends - {int(rows.b[row])} | {int(rows.a[row])}
                if len(ends) == 1:
                    return int(row)
        return None

    def _refusal(self, a: int, b: int) -> int | None:
        """The row that left two vertices' instances apart; None if they are not neighbours."""
        rows, labels = self.refinement.decisions, self.refinement.superpoint_labels
        ends = np.sort(np.column_stack([labels[rows.a], labels[rows.b]]))
        between = np.flatnonzero((ends == np.sort(self.refinement.labels[[a, b]])).all(axis=1))
        return int(between[0]) if len(between) else None


def _told_apart(a: float, b: float) -> tuple[str, str]:
    """Two numbers with as many decimals as it takes to show that they differ."""
    digits = next((n for n in range(2, 7) if round(a, n) != round(b, n)), 2)
    return f"{a:.{digits}f}", f"{b:.{digits}f}"
