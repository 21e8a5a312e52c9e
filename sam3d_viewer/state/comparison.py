"""Two labellings of the scene, A and B, to be compared."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sam3d.common.arrays import Colors, Indices, Labels
from sam3d.common.memo import Memo, lazy
from sam3d.compare import Difference, difference, resample
from sam3d.scans.truth.annotations import Truth, as_truth, read_truth
from sam3d.scans.truth.label_files import read_predictions
from sam3d.scoring.ap import Matching, match_instances, match_masks
from sam3d.scoring.sizes import small_ids
from sam3d.surface.scene import Scene
from sam3d_viewer.state.workspace import ExplainedResult

Arrangement = Literal["sides", "difference", "all"]
ARRANGEMENTS: dict[Arrangement, str] = {
    "sides": "Side by side",
    "difference": "Difference",
    "all": "Sides and difference",
}


@dataclass(frozen=True, eq=False)
class Labelling:
    """One side of a comparison: a result, the ground truth or a label file."""

    name: str
    scene: Scene
    labels: Labels
    """(V,) one id per vertex of `scene`."""
    explained: ExplainedResult | None = None
    """The result that gave the labels, if one did."""
    overlapping: Mapping[int, Indices] | None = None
    """A file's masks, if they overlap. They are scored as they are, and drawn flattened."""

    @classmethod
    def of(cls, explained: ExplainedResult, name: str) -> "Labelling":
        return cls(name, explained.result.scene, explained.result.labels, explained)

    @classmethod
    def from_file(cls, path: Path, scene: Scene) -> "Labelling":
        points = scene.surface.points
        if path.suffix.lower() == ".json":
            return cls(path.name, scene, small_ids(read_truth(path, points).labels))
        found = read_predictions(path, points)
        labels = as_truth(found, path).labels
        return cls(path.name, scene, small_ids(labels), overlapping=found.overlapping)

    def matched(self, truth: Truth) -> Matching:
        if self.overlapping:
            return match_masks(self.overlapping, truth.labels)
        return match_instances(self.labels, truth.labels)

    @lazy
    def _resampled(self) -> Memo[Labels]:
        return Memo(1)

    def on(self, scene: Scene) -> Labels:
        """(V,) its labels on `scene`, which is another mesh if it was fused with other settings."""
        if scene is self.scene:
            return self.labels
        reach_m = 2 * max(scene.spacing_m, self.scene.spacing_m)
        points, onto = self.scene.surface.points, scene.surface.points
        return self._resampled.get(scene, lambda: resample(self.labels, points, onto, reach_m))


ComparedSide = Labelling | Literal["current", "truth"]
"""Fixed labels, or whichever result or ground truth is current."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two sides to compare, and how the 3D view arranges them. Its methods may take a while."""

    a: ComparedSide
    b: ComparedSide = "current"
    arrangement: Arrangement = "sides"
    color_tables: Memo[Colors] = field(default_factory=lambda: Memo(2), init=False)
    """Each side's colours, kept for `panes/comparison.py`."""
    _differences: Memo[Difference] = field(default_factory=lambda: Memo(1), init=False)

    @property
    def sides(self) -> tuple[ComparedSide, ComparedSide]:
        return self.a, self.b

    def labellings(
        self, current: ExplainedResult, classes: tuple[str, ...] | None
    ) -> tuple[Labelling, Labelling]:
        return _resolved(self.a, current, classes), _resolved(self.b, current, classes)

    def difference(self, current: ExplainedResult, classes: tuple[str, ...] | None) -> Difference:
        """On the current scene. Where the ground truth is a side, its void is left out."""

        def compute() -> Difference:
            a, b = (side.on(current.result.scene) for side in self.labellings(current, classes))
            void = a < 0 if self.a == "truth" else b < 0 if self.b == "truth" else None
            return difference(a, b, void)

        return self._differences.get((current, classes), compute)


def _resolved(
    side: ComparedSide, current: ExplainedResult, classes: tuple[str, ...] | None
) -> Labelling:
    if isinstance(side, Labelling):
        return side
    if side == "current":
        return Labelling.of(current, "Current result")
    truth = current.result.scene.truth(classes)
    assert truth
    return Labelling("Ground truth", current.result.scene, small_ids(truth.labels))
