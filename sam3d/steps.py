"""The pipeline's steps, each remembering its results for the inputs that it depends on."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence

from sam3d.common.arrays import Indices, Labels
from sam3d.common.label_ops import drop_small, look_up
from sam3d.common.memo import Memo
from sam3d.masks.mask_set import MaskSet, read_masks
from sam3d.masks.source import MaskSource
from sam3d.merging.bidirectional import Constraints, Criterion
from sam3d.merging.matching import nearest_points
from sam3d.merging.plan import Plan, PlanConfig, make_plan
from sam3d.merging.tree import MergeTree, merge_bottom_up
from sam3d.merging.user_ratio import ratio_for
from sam3d.params import LastStage, Params
from sam3d.pins import Pin, PlacedPin, SettledPins, ignored, place_pin, settle_pins
from sam3d.progress import Progress
from sam3d.scans.model import Frame
from sam3d.stages.base import Stage
from sam3d.surface.scene import Scene

StageMakers = Mapping[str, Callable[[], Stage]]
"""By a last stage's name, what makes it."""

_PLAN_BYTES = 200e6
_LEAST_TREE_BYTES = 6e7


class CachedSteps:
    """The steps over one set of frames. A change of parameters recomputes only what it touches."""

    def __init__(self, frames: Sequence[Frame], source: MaskSource, makers: StageMakers) -> None:
        self._frames, self._source, self._makers = frames, source, makers
        self._masks: Memo[MaskSet] = Memo(2)
        self._placed: Memo[PlacedPin] = Memo(1000)
        self._settled: Memo[SettledPins] = Memo(16)
        self._plans: Memo[Plan] = Memo(_PLAN_BYTES, lambda plan: plan.nbytes)
        self._trees: Memo[MergeTree] = Memo(
            _PLAN_BYTES, lambda tree: max(tree.plan.nbytes, _LEAST_TREE_BYTES)
        )
        self._nearest: Memo[Indices] = Memo(4)
        self._stages: dict[str, Stage] = {}

    def masks(self, params: Params, progress: Progress) -> MaskSet:
        source = self._source.tuned(params)
        return self._masks.get(source.key, lambda: read_masks(source, self._frames, progress))

    def lift_and_match(
        self, masks: MaskSet, params: Params, pins: Sequence[Pin], progress: Progress
    ) -> Plan:
        placed = self._place(pins, masks)
        config = PlanConfig(
            params.voxel_size,
            params.match_radius,
            params.max_depth,
            ignored(placed, "ignore-frame"),
            ignored(placed, "ignore-mask"),
        )
        key = masks.key, config
        return self._plans.get(key, lambda: make_plan(masks, config, progress))

    def merge(
        self, plan: Plan, params: Params, pins: Sequence[Pin]
    ) -> tuple[MergeTree, tuple[PlacedPin, ...]]:
        """The tree, and the pins with the reason for any that cannot apply."""
        criterion, placed = _criterion(params), self._place(pins, plan.masks)
        key = plan.masks.key, plan.config, criterion

        def merged(constraints: Constraints) -> MergeTree:
            pairs = constraints.join.tobytes(), constraints.apart.tobytes()
            return self._trees.get(
                (key, pairs), lambda: merge_bottom_up(plan, criterion, constraints)
            )

        settled = self._settled.get((key, placed), lambda: settle_pins(placed, plan, merged))
        return merged(settled.constraints), settled.pins

    def transfer(self, tree: MergeTree, scene: Scene, params: Params) -> tuple[Indices, Labels]:
        """Each vertex's nearest root point, and that point's label unless its instance is small."""
        plan, radius_m = tree.plan, params.transfer_radius_m
        nearest = self._nearest.get(
            (scene, plan.config, radius_m),
            lambda: nearest_points(scene.surface.points, plan.root_cloud, plan.grid, radius_m),
        )
        instances = drop_small(tree.root.labels, params.min_size_voxels, 0, len(tree.masks))
        return nearest, look_up(instances, nearest, 0)

    def last_stage(self, kind: LastStage) -> Stage:
        if kind.name not in self._stages:
            make = self._makers.get(kind.name) or pkgutil.resolve_name(kind.location)
            self._stages[kind.name] = make()
        return self._stages[kind.name]

    def _place(self, pins: Sequence[Pin], masks: MaskSet) -> tuple[PlacedPin, ...]:
        def place(pin: Pin) -> PlacedPin:
            return self._placed.get((pin, masks.key), lambda: place_pin(pin, masks))

        return tuple(map(place, pins))


def _criterion(params: Params) -> Criterion:
    rule = params.merge_rule
    return Criterion(
        params.delta,
        rule.every_partner,
        rule.inclusive,
        rule.drop_under,
        rule.drop_under,
        ratio=ratio_for(params.criterion),
    )
