"""Every score of a result, reusing whatever a change of parameters leaves alone."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sam3d.common.arrays import Indices
from sam3d.common.memo import Memo
from sam3d.edits.edit import Edit
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress, silent
from sam3d.result import Result
from sam3d.scoring.ap import ApScores, Matching, average_precision, match_instances
from sam3d.scoring.fragmentation import Fragmentation, fragmentation
from sam3d.scoring.protocol import corrections, protocol
from sam3d.scoring.sizes import SizeHistogram, labelled_share, size_histogram
from sam3d.scoring.views import (
    HeldOutView,
    LinkedViews,
    lift_view,
    link_views,
    split_frames,
    view_agreement,
)
from sam3d.surface.overseg import neighbour_pairs

_DEFAULTS = Params()


@dataclass(frozen=True)
class Scores:
    """Every score of one result. Each is of the scene's final labels, unless it says otherwise."""

    sizes: SizeHistogram
    labelled_share: float
    """Before the ensemble, which labels every vertex."""
    fragmentation: Fragmentation
    root_view_agreement: float | None
    """The mean mask IoU of the root cloud alone. None if no left-out mask is large enough."""
    scene_view_agreement: float | None
    """The scene's mean mask IoU, times the share of its vertices that are labelled."""
    matching: Matching | None
    """None without ground truth, as is `protocol`, the sentence that says what was void."""
    protocol: str | None
    corrections: str = ""
    """Says which pins and least confidence are in force. `protocol` ends with it."""

    @property
    def instances(self) -> int:
        return self.sizes.instances

    @property
    def ap(self) -> ApScores | None:
        """None without a true instance that is large enough to be scored."""
        if self.matching is None or not self.matching.instances:
            return None
        return average_precision([self.matching])


class Scorer:
    """Scores a pipeline's results. View agreement runs a second one over four fifths of the frames.

    Pins apply to both, but one with an anchor in a left-out frame has no effect on view agreement.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        frames = pipeline.scan.frames
        kept, self._left_out = split_frames(range(len(frames)))
        self._partial = pipeline.over([frames[index] for index in kept])
        self._root_links: Memo[LinkedViews] = Memo(100e6, lambda links: max(links.nbytes, 1e7))
        self._scene_links: Memo[LinkedViews] = Memo(2)
        self._pairs: Memo[Indices] = Memo(2)
        self._scores: Memo[Scores] = Memo(256)

    def score(
        self,
        params: Params = _DEFAULTS,
        classes: Collection[str] | None = None,
        pins: Sequence[Pin] = (),
        progress: Progress = silent,
        edits: Sequence[Edit] = (),
    ) -> Scores:
        """With `classes`, true instances of any other class are void."""
        key = (params, None if classes is None else frozenset(classes), tuple(pins), tuple(edits))
        return self._scores.get(key, lambda: self._score(params, classes, pins, progress, edits))

    def _score(
        self,
        params: Params,
        classes: Collection[str] | None,
        pins: Sequence[Pin],
        progress: Progress,
        edits: Sequence[Edit],
    ) -> Scores:
        result = self.pipeline.run(params, pins, progress, edits)
        scene = result.scene
        truth = scene.truth(classes)
        pairs = self._pairs.get(scene, lambda: neighbour_pairs(scene.graph.edges))
        root, on_scene = (
            self._agreements(result, pins, progress) if self._left_out else (None, None)
        )
        corrected = corrections(result.pins_in_force, result.min_confidence, len(edits))
        return Scores(
            sizes=size_histogram(result.labels),
            labelled_share=float(result.labelled_share),
            fragmentation=fragmentation(pairs, result.labels),
            root_view_agreement=root,
            scene_view_agreement=on_scene,
            matching=match_instances(result.labels, truth.labels) if truth else None,
            protocol=protocol(truth, corrected) if truth else None,
            corrections=corrected,
        )

    def _agreements(
        self, whole: Result, pins: Sequence[Pin], progress: Progress
    ) -> tuple[float | None, float | None]:
        masks, max_depth_m = whole.masks, whole.params.max_depth
        partial = self._partial.run(whole.params, pins, progress, whole.edits)
        plan, seen = partial.tree.plan, (masks.key, max_depth_m)

        def lift(index: int) -> HeldOutView:
            return lift_view(masks.frames[index], masks.label_map(index), max_depth_m)

        views = [functools.partial(lift, index) for index in self._left_out]
        to_root = self._root_links.get(
            (seen, plan.config), lambda: link_views(views, plan.root_cloud.points, progress)
        )
        to_scene = self._scene_links.get(
            (seen, partial.scene), lambda: link_views(views, partial.points, progress)
        )
        # Mask IoU ignores surface that no mask covers, so it is scaled by the labelled share.
        iou = view_agreement(to_scene, partial.labels)
        return (
            view_agreement(to_root, partial.tree.root.labels),
            None if iou is None else iou * labelled_share(whole.labels),
        )
