"""What one run of the pipeline gives."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Indices, Labels, Points
from sam3d.common.memo import lazy
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.tree import MergeTree
from sam3d.params import Params
from sam3d.pins import Pin, PlacedPin
from sam3d.refinement.stage import Refinement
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
        labels = self.stage.labels if self.stage else self.transferred
        if self.confidence is None or not self.params.min_confidence:
            return labels
        is_kept = self.confidence[labels] >= self.params.min_confidence
        return np.where(is_kept, labels, UNLABELLED).astype(np.int32)

    @property
    def confidence(self) -> Array | None:
        """By label, from 0 to 1: how well the views agree on an instance. Refined results only."""
        return self.stage.confidence if self.stage else None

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
