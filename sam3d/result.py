"""What one run of the pipeline gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Indices, Labels, Points
from sam3d.common.label_ops import count_labels, label_pairs, look_up
from sam3d.common.memo import lazy
from sam3d.edits.edit import Edit
from sam3d.edits.layer import EditedLabels, EditLayer, editable
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.tree import MergeTree
from sam3d.params import Params
from sam3d.pins import Pin, PlacedPin
from sam3d.refinement.result import Refinement
from sam3d.stages.base import StageResult
from sam3d.stages.decisions import StageDecisions
from sam3d.stages.ensemble import Ensemble
from sam3d.stages.refinement import RefinedScene
from sam3d.surface.scene import Scene


@dataclass(frozen=True, eq=False)
class Result:
    """The labelled scene of one run, with the tree and the stage that made it.

    Results share arrays with each other and with their pipeline: copy one before editing it.
    """

    params: Params
    pins: tuple[PlacedPin, ...]
    tree: MergeTree
    scene: Scene
    nearest: Indices
    """Each vertex's nearest root point; NO_MATCH beyond the transfer radius."""
    transferred: Labels
    """Each vertex's label from the merge tree alone."""
    stage: StageResult | None = None
    """What the last stage made of that, if the parameters chose one."""
    edits: tuple[Edit, ...] = ()
    """The changes by hand that lie over that, oldest first."""
    _unedited: "Result | None" = field(default=None, repr=False)

    def with_edits(self, edits: Iterable[Edit]) -> "Result":
        """The same run under these edits, in place of its own."""
        edits, unedited = tuple(edits), self.unedited
        if edits == self.edits:
            return self
        return replace(unedited, edits=edits, _unedited=unedited) if edits else unedited

    @property
    def unedited(self) -> "Result":
        """What the method alone gave."""
        return self._unedited or self

    @property
    def ensemble(self) -> Ensemble | None:
        return self.stage if isinstance(self.stage, Ensemble) else None

    @property
    def refinement(self) -> Refinement | None:
        return self.stage.refinement if isinstance(self.stage, RefinedScene) else None

    @property
    def stage_record(self) -> StageDecisions | None:
        """The last stage's decisions, unless there is none or it is a bidirectional merge."""
        return self.stage.record if self.stage and not self.stage.merge else None

    @property
    def given_pins(self) -> tuple[Pin, ...]:
        return tuple(placed.pin for placed in self.pins)

    @property
    def pins_in_force(self) -> int:
        return sum(not placed.problem for placed in self.pins)

    @property
    def min_confidence(self) -> float:
        """The least confidence in force: 0 where instances have no confidence."""
        return 0 if self.confidence is None else self.params.min_confidence

    @property
    def points(self) -> Points:
        return self.scene.surface.points

    @lazy
    def labels(self) -> Labels:
        """One instance id per vertex, shape (V,). -1 is unlabelled, as after a low confidence."""
        if self.edits:
            return self._edited.labels
        labels = self.stage.labels if self.stage else self.transferred
        if self.confidence is None or not self.params.min_confidence:
            return labels
        is_kept = self.confidence[labels] >= self.params.min_confidence
        return np.where(is_kept, labels, UNLABELLED).astype(np.int32)

    @lazy
    def label_count(self) -> int:
        """Every label is below this."""
        if self.edits:
            return self._edited.label_count
        return self.stage.label_count if self.stage else len(self.masks)

    @lazy
    def sizes(self) -> Array:
        """By label, its number of vertices."""
        return count_labels(self.labels, 0, self.label_count)

    @lazy
    def by_size(self) -> list[int]:
        """The ids of the instances, largest first."""
        order = np.argsort(-self.sizes, kind="stable")
        return list(order[: np.count_nonzero(self.sizes)].tolist())

    def sizes_within(self, flags: Flags) -> Array:
        """By label, its number of vertices among the (V,) `flags`."""
        return count_labels(self.labels[flags], 0, self.label_count)

    @property
    def names(self) -> Mapping[int, str]:
        """The names that were typed, by instance id."""
        return self.edit_layer.names if self.edits else {}

    @property
    def checked(self) -> frozenset[int]:
        """The ids of the instances that were marked as checked."""
        return self.edit_layer.checked if self.edits else frozenset()

    @property
    def edited(self) -> frozenset[int]:
        """The ids of the instances whose vertices an edit has fixed."""
        return self.edit_layer.instances if self.edits else frozenset()

    def is_geometry_only(self, labels: Array) -> Flags:
        """For each of `labels`, whether neither a 2D mask nor an edit stands behind it."""
        is_unclaimed = (labels >= len(self.masks)) & (labels < self.unedited.label_count)
        return is_unclaimed & ~np.isin(labels, list(self.edited))

    @lazy
    def edit_layer(self) -> EditLayer:
        return editable(self.scene).layer(self.edits)

    def edit_note(self, vertex: int) -> str | None:
        """A sentence on the edit that gave a vertex its label; None if it has the method's."""
        label, own = int(self.labels[vertex]), int(self.unedited.labels[vertex])
        if label == own:
            return None
        method = "left it unlabelled" if own == UNLABELLED else f"put it in instance {own}"
        if (index := int(self.edit_layer.last_edit[vertex])) < 0:
            return f"The method {method}, but an edited instance has that id, so it is {label}."
        return f"Edit {index + 1} {self.edits[index].deed}. The method had {method}."

    def after_edits(self, labels: Labels) -> Labels:
        """For each of the method's `labels`, the label that now holds most of its vertices."""
        return look_up(self._successors, labels, 0) if self.edits else labels

    @lazy
    def confidence(self) -> Array | None:
        """By label, from 0 to 1: how well the views agree on an instance. Refined results only.

        An edited instance has 1.
        """
        own = self.stage.confidence if self.stage else None
        if own is None or not self.edits:
            return own
        displaced = self._edited.displaced
        unused = np.zeros(self.label_count - len(own) - len(displaced), own.dtype)
        confidence = np.concatenate([own, unused, own[displaced]])
        confidence[list(self.edited)] = 1
        return confidence

    @property
    def masks(self) -> MaskSet:
        return self.tree.masks

    @property
    def segments(self) -> Labels:
        return self.scene.segments(self.params.segment_k, self.params.segment_min_size)

    @property
    def labelled_share(self) -> float:
        """Of the vertices. It is measured before the ensemble, which labels them all."""
        is_padded = self.stage and self.stage.labels_unseen_surface
        labels = self.transferred if is_padded else self.labels
        return np.count_nonzero(labels >= 0) / max(len(labels), 1)

    @lazy
    def _edited(self) -> EditedLabels:
        return self.edit_layer.over(self.unedited.labels, self.unedited.label_count)

    @lazy
    def _successors(self) -> Labels:
        pairs = label_pairs(self.unedited.labels, self.labels + np.int32(1))
        pairs = pairs[np.argsort(pairs[:, 2], kind="stable")]
        successors = np.arange(self.label_count, dtype=np.int32)
        successors[list(self.edited)] = UNLABELLED
        successors[pairs[:, 0]] = pairs[:, 1] - 1
        return successors
