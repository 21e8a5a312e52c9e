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
from sam3d.surface.ensemble import Ensemble
from sam3d.surface.scene import Scene


@dataclass(frozen=True, eq=False)
class Result:
    """Results share arrays with each other and with their pipeline: copy one before editing it."""

    params: Params
    pins: tuple[PlacedPin, ...]
    tree: MergeTree
    scene: Scene
    nearest: Indices
    """Each vertex's nearest root point; NO_MATCH beyond the transfer radius."""
    transferred: Labels
    """Each vertex's label from the merge tree alone."""
    ensemble: Ensemble | None
    refinement: Refinement | None = None
    """A result has the ensemble or refinement, never both."""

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
        last = self.refinement or self.ensemble
        labels = last.labels if last else self.transferred
        if self.confidence is None or not self.params.min_confidence:
            return labels
        is_kept = self.confidence[labels] >= self.params.min_confidence
        return np.where(is_kept, labels, UNLABELLED).astype(np.int32)

    @property
    def confidence(self) -> Array | None:
        """By label, from 0 to 1: how well the views agree on an instance. Refined results only."""
        return self.refinement.confidence if self.refinement else None

    @property
    def masks(self) -> MaskSet:
        return self.tree.masks

    @property
    def segments(self) -> Labels:
        return self.scene.segments(self.params.segment_k, self.params.segment_min_size)

    @property
    def labelled_share(self) -> float:
        """Of the vertices. It is measured before the ensemble, which labels them all."""
        labels = self.transferred if self.ensemble else self.labels
        return np.count_nonzero(labels >= 0) / max(len(labels), 1)
