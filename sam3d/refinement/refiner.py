"""What refinement keeps between runs, so that δ and its own threshold are live controls."""

from sam3d.common.memo import Memo
from sam3d.merging.tree import MergeTree
from sam3d.params import Params
from sam3d.pins import PlacedPin
from sam3d.progress import Progress
from sam3d.refinement.constraints import seat_pins
from sam3d.refinement.evidence import Evidence, gather
from sam3d.refinement.ideas import Ideas
from sam3d.refinement.superpoints import Superpoints, cut_units
from sam3d.refinement.visibility import Views
from sam3d.surface.scene import Scene

_EVIDENCE_BYTES = 200e6


class Refiner:
    """Evidence depends on the scene, its segments and the masks; units on the pins as well."""

    def __init__(self, ideas: Ideas) -> None:
        self._ideas = ideas
        self._evidence: Memo[Evidence] = Memo(_EVIDENCE_BYTES, lambda kept: max(kept.nbytes, 5e7))
        self._units: Memo[Superpoints] = Memo(
            _EVIDENCE_BYTES, lambda kept: max(kept.evidence.nbytes, 5e7)
        )

    def units(
        self,
        scene: Scene,
        tree: MergeTree,
        pins: tuple[PlacedPin, ...],
        params: Params,
        progress: Progress,
    ) -> Superpoints:
        layout, segmenting = tree.plan.layout, (params.segment_k, params.segment_min_size)
        seeing = (layout.max_depth_m, layout.ignored_frames, layout.ignored_masks)
        key = (scene, tree.masks.thresholds, seeing, segmenting)

        def gathered() -> Evidence:
            views = Views(scene.surface.points, tree.masks, layout)
            return gather(views, scene, scene.segments(*segmenting), self._ideas, progress)

        def cut() -> Superpoints:
            evidence = self._evidence.get(key, gathered)
            return cut_units(evidence, seat_pins(evidence, pins, tree.constraints), self._ideas)

        return self._units.get((key, pins), cut)
