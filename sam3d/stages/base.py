"""What a last stage is given, and what the rest of the program asks of its result.

The least that a stage must do is to return `StageResult.of_groups`. The tree, Decisions, Why,
exports and figures then show it. A stage with a record of its own overrides `decisions` or `merge`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Labels
from sam3d.common.label_ops import border_pairs, count_labels, label_pairs, look_up, pair_off
from sam3d.common.memo import lazy
from sam3d.merging.bidirectional import Merge
from sam3d.merging.decisions import Decisions
from sam3d.merging.tree import MergeTree, Site
from sam3d.params import LastStage, Params
from sam3d.pins import Anchor, PlacedPin
from sam3d.progress import Progress
from sam3d.stages.decisions import OverlapDecisions, StageDecisions
from sam3d.surface.scene import Scene


@dataclass(frozen=True, eq=False)
class StageInput:
    """The outcome of the paper's steps 1 to 6."""

    params: Params
    pins: tuple[PlacedPin, ...]
    tree: MergeTree
    scene: Scene
    transferred: Labels
    """(V,) each vertex's label from the merge tree."""
    segments: Labels
    """(V,) each vertex's segment of the over-segmentation."""


class Stage(Protocol):
    """A last stage. Each pipeline makes its own, so a stage may keep work between runs."""

    def run(self, given: StageInput, progress: Progress) -> "StageResult": ...


@dataclass(frozen=True, eq=False)
class StageMerge:
    """A stage's bidirectional merge, which the debugger treats as the tree's last node.

    Both sides are the scene's vertices, and the left one has the tree's labels.
    """

    level: int
    merge: Merge
    decisions: Decisions
    mask_to_label: Labels
    side_names: tuple[str, str]
    delta_parameter: str
    """The name of the parameter that holds its δ."""
    index: int = 0

    @property
    def site(self) -> Site:
        return Site(self.level, self.index)


@dataclass(frozen=True, eq=False)
class StageResult:
    """The labels that a last stage gave the scene, and its answers to questions about them."""

    given: StageInput
    labels: Labels
    """(V,) an id under `len(masks)` is that 2D mask's; a higher one is geometry only."""

    labels_unseen_surface: ClassVar[bool] = False
    """Whether it labels every vertex regardless, so that the labelled share is taken before it."""

    @staticmethod
    def of_groups(given: StageInput, groups: Labels) -> "StageResult":
        """From any (V,) labelling. A group keeps the id of a tree's instance that it continues."""
        ids = np.arange(groups.max(initial=-1) + 1, dtype=np.int32) + len(given.tree.masks)
        for group, label in pair_off(label_pairs(groups, given.transferred)).items():
            ids[group] = label
        return StageResult(given, look_up(ids, groups, 0))

    @property
    def kind(self) -> LastStage:
        assert self.given.params.last_stage
        return self.given.params.last_stage

    @property
    def merge(self) -> StageMerge | None:
        """Its bidirectional merge, if it is one. It is then explained as any other merge is."""
        return None

    @property
    def confidence(self) -> Array | None:
        """By label, from 0 to 1, if the stage can tell."""
        return None

    @property
    def label_count(self) -> int:
        """Every label is below this."""
        return max(len(self.given.tree.masks), int(self.labels.max(initial=-1)) + 1)

    @property
    def mask_to_label(self) -> Labels:
        """For each 2D mask, the label that holds it in the end; -1 if none does."""
        return self._followed_masks

    @property
    def mask_sizes(self) -> Array:
        """For each 2D mask, its weight within that label."""
        return self.given.tree.plan.mask_sizes

    @property
    def record(self) -> StageDecisions:
        """The rows that Decisions and Why show, for a stage that is no merge."""
        return self._overlaps

    def contacts(self) -> tuple[Array, Array]:
        """N×3 rows of (label, label, border length), and each label's size, to choose colours."""
        pairs = border_pairs(self.labels, self.given.scene.graph.edges)
        return pairs, count_labels(self.labels, 0, self.label_count)

    def origin(self, vertex: int) -> tuple[int, str] | None:
        """The id from which a vertex's label descends, and how in words.

        None if the vertex simply kept what the merge tree gave it.
        """
        label, before = int(self.labels[vertex]), int(self.given.transferred[vertex])
        done = "left it unlabelled" if label == UNLABELLED else f"put it in instance {label}"
        return label, f"{self.kind.subject} {done}.{self._before_in_words(label, before)}"

    def pin_anchors(self, a: int, b: int) -> Iterable[tuple[Anchor, Anchor]] | None:
        """Anchors for a pin between two vertices, if the stage's pins hold at surface points.

        None if they hold at 2D masks, as in the merge tree.
        """
        return None

    def _before_in_words(self, label: int, before: int) -> str:
        if before == UNLABELLED:
            return " The merge tree had left it unlabelled."
        return f" The merge tree had put it in instance {before}." if before != label else ""

    @lazy
    def _overlaps(self) -> OverlapDecisions:
        given = self.given
        return OverlapDecisions(self.kind.subject, given.tree.masks, given.transferred, self.labels)

    @lazy
    def _followed_masks(self) -> Labels:
        pairs = label_pairs(self.given.transferred, self.labels)
        pairs = pairs[np.argsort(pairs[:, 2], kind="stable")]
        successors = np.full(len(self.given.tree.masks), UNLABELLED, np.int32)
        successors[pairs[:, 0]] = pairs[:, 1]
        return look_up(successors, self.given.tree.root.mask_to_label, 0)
