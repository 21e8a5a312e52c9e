"""What one run of the pipeline gives."""

from dataclasses import dataclass

import numpy as np

from sam3d.arrays import Array, Indices, Labels, Points
from sam3d.masks.numbering import MaskSet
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
    def points(self) -> Points:
        return self.scene.surface.points

    @property
    def labels(self) -> Labels:
        """One instance id a vertex; -1 is unlabelled."""
        last = self.refinement or self.ensemble
        return last.labels if last else self.transferred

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
        """Before the ensemble or refinement, which label every vertex."""
        return np.count_nonzero(self.transferred >= 0) / max(len(self.transferred), 1)
