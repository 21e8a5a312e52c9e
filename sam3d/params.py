"""The method's parameters, each declared once."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator

from sam3d.common.settings import Context, NoEffect, Settings, Shown
from sam3d.common.storage import portable_path
from sam3d.criteria import (
    CriterionError,
    CriterionFile,
    CriterionFunction,
    parse_criterion,
    saved_criterion,
)


@dataclass(frozen=True)
class SamThresholds:
    """The thresholds by which SAM's automatic generator keeps masks, with SAM's defaults."""

    predicted_iou: float = 0.88
    stability: float = 0.95
    box_nms: float = 0.7


@dataclass(frozen=True)
class Rule:
    """A named preset of merge options. Sizes are in voxels, or vertices for the ensemble."""

    every_partner: bool = False
    inclusive: bool = False
    drop_under: int = 0
    min_size: int = 10
    transfer_radius_m: float | None = None
    ensemble_passes: int = 2
    ensemble_drop_under: int = 0


RULES = {
    "paper": Rule(),
    "all-pairs": Rule(every_partner=True),
    "released": Rule(
        inclusive=True,
        drop_under=50,
        min_size=50,
        transfer_radius_m=0.6,
        ensemble_passes=1,
        ensemble_drop_under=20,
    ),
}
TRANSFER_RADIUS_VOXELS = 3.0
SCANNET_SEGMENTS = (0.01, 20)
"""The k and the minimum size that a scan's own segments stand for."""


@dataclass(frozen=True)
class LastStage:
    """Registers a last stage, by marking the parameter that switches it on.

    Of several that are switched on, the one that is declared last runs.
    """

    name: str
    """As `--panels` and the tree's chart call it."""
    phrase: str
    """As a sentence calls it."""
    location: str
    """Its `Stage` class, as module:name. It is imported when it first runs."""
    shortcut: str = ""
    uses_tree: bool = True
    """Whether the merge tree's parameters shape its instances, and not only their ids."""
    has_confidence: bool = False

    @property
    def subject(self) -> str:
        return self.phrase.capitalize()


ENSEMBLE = LastStage("ensemble", "the ensemble", "sam3d.stages.ensemble:EnsembleStage", "E")
REFINEMENT = LastStage(
    "refined",
    "refinement",
    "sam3d.stages.refinement:RefinementStage",
    "R",
    uses_tree=False,
    has_confidence=True,
)


def _only_in(stage: LastStage, because: str) -> NoEffect:
    return NoEffect(lambda p, _: p.last_stage != stage, because)


_ENSEMBLE_ONLY = _only_in(ENSEMBLE, "the ensemble does not run")
_REFINEMENT_ONLY = _only_in(REFINEMENT, "refinement (--refine) is off")
_CONFIDENCE_ONLY = NoEffect(lambda p, _: not p.has_confidence, _REFINEMENT_ONLY.because)
_TREE_ONLY = NoEffect(
    lambda p, c: not (p.uses_tree or c.shows_tree),
    "refinement makes the instances without the merge tree",
)
_TRANSFER_ONLY = NoEffect(lambda p, c: not (p.uses_tree or c.keeps_ids), _TREE_ONLY.because)
_SEGMENTS_ONLY = NoEffect(
    lambda p, c: not p.uses_segments(c), "only the ensemble and refinement use segments"
)
_FUSION_ONLY = NoEffect(lambda _, c: not c.fuses_mesh, "the scan has its own mesh or cloud")


class Params(Settings):
    """The method's parameters: all that shapes a result, given a scan and its masks."""

    delta: Annotated[float, Shown("δ", step=0.01, slider=(0, 1.5), main=True), _TREE_ONLY] = Field(
        default=0.5,
        ge=0,
        le=100,
        description="Two masks join when the criterion's ratio exceeds δ: by default, their "
        "overlap over the smaller one's size. Matches are many-to-one, so that can exceed 1.",
    )
    voxel_size: Annotated[float, Shown("Voxel size", "m", 0.005, (0.02, 0.12), True)] = Field(
        default=0.05,
        ge=0.002,
        le=2,
        description="Edge of the grid cells in which points are pooled.",
    )
    rule: Annotated[
        Literal["paper", "all-pairs", "released"], Shown("Rule", main=True), _TREE_ONLY
    ] = Field(
        default="paper",
        description="paper: a mask joins its best partner. all-pairs: every partner over δ. "
        "released: the settings of the authors' code.",
    )
    criterion: Annotated[
        str | CriterionFile | CriterionFunction,
        PlainValidator(parse_criterion),
        PlainSerializer(str, return_type=str),
        Shown("Criterion", "NAME|FILE.py:FUNCTION", main=True),
        _TREE_ONLY,
    ] = Field(
        default="paper",
        description="The ratio that δ is tested against. paper: the overlap over the smaller "
        "mask. iou: over their union. covisible: over the source mask's points that both clouds "
        "saw. Or your own Python function, which is then run.",
    )
    ensemble: Annotated[bool, Shown("Ensemble", main=True), ENSEMBLE] = Field(
        default=False,
        description="Merge the instances with a geometric over-segmentation of the scene.",
    )
    ensemble_mode: Annotated[
        Literal["merge", "fill"], Shown("Ensemble mode", main=True), _ENSEMBLE_ONLY
    ] = Field(
        default="merge",
        description="merge: every vertex takes the ensemble's label. fill: only unlabelled ones.",
    )
    refine: Annotated[bool, Shown("Refine", main=True), REFINEMENT] = Field(
        default=False,
        description="Regroup the scene's surface by the vote of every view. This goes beyond the "
        "paper, and takes the ensemble's place as the last stage.",
    )
    refine_threshold: Annotated[
        float, Shown("Refine threshold", step=0.01, slider=(0.1, 0.9), main=True), _REFINEMENT_ONLY
    ] = Field(
        default=0.5,
        ge=0,
        le=1,
        description="Refinement joins neighbouring groups whose score, from the views' vote and "
        "their shape, exceeds this. Higher gives parts, and lower gives larger wholes.",
    )
    min_confidence: Annotated[float, Shown("Least confidence", step=0.01), _CONFIDENCE_ONLY] = (
        Field(
            default=0,
            ge=0,
            le=1,
            description="Refined instances of lower confidence become unlabelled.",
        )
    )
    ensemble_delta: Annotated[float | None, Shown("Ensemble δ", step=0.01), _ENSEMBLE_ONLY] = Field(
        default=None, ge=0, le=100, description="A separate δ for the ensemble. Unset, it is δ."
    )
    match_radius: Annotated[float, Shown("Match radius", "voxels", 0.1), _TREE_ONLY] = Field(
        default=1.5,
        ge=0.1,
        le=4,
        description="A point matches the other cloud's nearest point within this distance.",
    )
    min_size: Annotated[int | None, Shown("Minimum size", "voxels")] = Field(
        default=None,
        ge=0,
        le=1_000_000,
        description="Smaller instances become unlabelled, or in refinement join what they lie on. "
        "Unset, it is 10, or what the rule sets for the merge tree.",
    )
    transfer_radius: Annotated[
        float | None, Shown("Transfer radius", "voxels", 0.5), _TRANSFER_ONLY
    ] = Field(
        default=None,
        ge=0.1,
        le=100,
        description="A scene vertex takes the label of the nearest root point within this "
        "distance. Unset, the rule decides.",
    )
    max_depth: Annotated[float | None, Shown("Maximum depth", "m", 0.25)] = Field(
        default=None, ge=0.1, le=1000, description="Pixels farther away are left out."
    )
    mesh_resolution: Annotated[float, Shown("Mesh resolution", "m", 0.005), _FUSION_ONLY] = Field(
        default=0.03,
        ge=0.004,
        le=1,
        description="Cell size of the mesh that is fused for a scan that has none.",
    )
    segment_k: Annotated[float, Shown("Segment k", step=0.005), _SEGMENTS_ONLY] = Field(
        default=0.01,
        ge=0,
        le=100,
        description="The over-segmentation's threshold: higher gives larger segments.",
    )
    segment_min_size: Annotated[int, Shown("Segment size", "vertices"), _SEGMENTS_ONLY] = Field(
        default=20,
        ge=1,
        le=1_000_000,
        description="The over-segmentation joins smaller segments to a neighbour.",
    )
    sam_iou: Annotated[float, Shown("SAM IoU", step=0.01)] = Field(
        default=SamThresholds.predicted_iou,
        ge=0,
        le=1,
        description="SAM keeps masks whose predicted IoU is above this. Raising it is free; "
        "lowering it may run SAM again.",
    )
    sam_stability: Annotated[float, Shown("SAM stability", step=0.01)] = Field(
        default=SamThresholds.stability,
        ge=0,
        le=1,
        description="SAM keeps masks at least this stable. Raising it is free; lowering it may "
        "run SAM again.",
    )
    sam_nms: Annotated[float, Shown("SAM box NMS", step=0.05)] = Field(
        default=SamThresholds.box_nms,
        ge=0.05,
        le=1,
        description="Of two masks whose boxes overlap by more than this IoU, SAM keeps the better.",
    )

    @classmethod
    def from_saved(cls, values: Mapping[str, Any], folder: Path = Path()) -> Self:
        """From the values in a file in `folder`. Code that they name is unconfirmed: it never runs.

        `Params(**values)` would take the file's word for the user's.
        """
        criterion = saved_criterion(values.get("criterion", "paper"), folder)
        return cls(**{**values, "criterion": criterion})

    def confirmed_by(self, given: "Params") -> Self:
        """With the criterion of `given`, which the user chose, if it is the one that these name."""
        is_same = str(self.criterion) == str(given.criterion)
        return self.changed(criterion=given.criterion) if is_same else self

    def to_saved(self, folder: Path) -> dict[str, Any]:
        """The values for a file in `folder`, to which a criterion's path is relative."""
        values, criterion = self.model_dump(), self.criterion
        if isinstance(criterion, CriterionFunction):
            raise CriterionError(
                f"The function {criterion.name} cannot be saved. Put it in a file, and give the "
                'criterion as "FILE.py:FUNCTION".'
            )
        if isinstance(criterion, CriterionFile):
            values["criterion"] = f"{portable_path(criterion.path, folder)}:{criterion.name}"
        return values

    @classmethod
    @functools.cache
    def stages(cls) -> dict[str, LastStage]:
        """The last stages, by the names of their switches."""
        marks = (
            (name, mark) for name, field in cls.model_fields.items() for mark in field.metadata
        )
        return {name: mark for name, mark in marks if isinstance(mark, LastStage)}

    @property
    def last_stage(self) -> LastStage | None:
        """The one place that chooses which stage runs."""
        stages = reversed(self.stages().items())
        return next((stage for switch, stage in stages if getattr(self, switch)), None)

    def stage_switches(self, name: str | None) -> dict[str, bool]:
        """The values that make the stage of this name the last one, or with None no stage."""
        return {switch: stage.name == name for switch, stage in self.stages().items()}

    @property
    def uses_tree(self) -> bool:
        return not self.last_stage or self.last_stage.uses_tree

    @property
    def has_confidence(self) -> bool:
        return bool(self.last_stage and self.last_stage.has_confidence)

    def uses_segments(self, context: Context) -> bool:
        return bool(self.last_stage) or context.shows_segments

    def without_effect(self, context: Context) -> dict[str, str]:
        reasons = super().without_effect(context)
        for switch, stage in self.stages().items():
            if getattr(self, switch) and (last := self.last_stage) and last != stage:
                reasons[switch] = f"{last.phrase} takes {stage.phrase}'s place"
        return reasons

    @property
    def takes_given_segments(self) -> bool:
        return (self.segment_k, self.segment_min_size) == SCANNET_SEGMENTS

    @property
    def merge_rule(self) -> Rule:
        return RULES[self.rule]

    @property
    def thresholds(self) -> SamThresholds:
        return SamThresholds(self.sam_iou, self.sam_stability, self.sam_nms)

    @property
    def min_size_voxels(self) -> int:
        return self.merge_rule.min_size if self.min_size is None else self.min_size

    @property
    def least_refined_m2(self) -> float:
        """The minimum size in refinement, which has no use for the rule."""
        return (Rule.min_size if self.min_size is None else self.min_size) * self.voxel_size**2

    @property
    def transfer_radius_m(self) -> float:
        if self.transfer_radius is not None:
            return self.transfer_radius * self.voxel_size
        return self.merge_rule.transfer_radius_m or TRANSFER_RADIUS_VOXELS * self.voxel_size
