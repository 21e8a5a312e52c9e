"""Pins in refinement. Each holds at the patches under its anchors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from sam3d.common.arrays import Labels
from sam3d.merging.bidirectional import Constraints
from sam3d.pins import Anchor, PlacedPin
from sam3d.refinement.evidence import Evidence

Pair = tuple[int, int]


@dataclass(frozen=True)
class PinConstraints:
    """Pairs of parts that must end together or apart, and a part for each pinned 2D mask."""

    join: tuple[Pair, ...] = ()
    apart: tuple[Pair, ...] = ()
    of_masks: tuple[Pair, ...] = ()

    def grouped(self, groups: Labels) -> "PinConstraints":
        def renamed(pairs: Sequence[Pair]) -> tuple[Pair, ...]:
            return tuple((int(groups[a]), int(groups[b])) for a, b in pairs)

        of_masks = tuple((mask, int(groups[part])) for mask, part in self.of_masks)
        return PinConstraints(renamed(self.join), renamed(self.apart), of_masks)


def constrain_patches(
    evidence: Evidence, pins: Sequence[PlacedPin], constraints: Constraints
) -> PinConstraints:
    """The pins as constraints on patches.

    An anchor takes the nearest patch in its mask that no other mask has taken. A mask that covers
    no vertex takes none, so its pin has nothing in the scene to hold.
    """
    mask_of_patch: dict[int, int] = {}
    for placed in reversed(pins):
        if placed.pin.is_pair and not placed.problem:
            for mask, anchor in zip(placed.ids, placed.pin.anchors, strict=True):
                nearest = _patches_by_distance(evidence, mask, anchor)
                patch = next((p for p in nearest if mask_of_patch.get(p, mask) == mask), None)
                if patch is not None:
                    mask_of_patch[patch] = mask
    patches_of = {
        mask: [p for p in mask_of_patch if mask_of_patch[p] == mask]
        for mask in mask_of_patch.values()
    }

    def between(pairs: Labels) -> tuple[Pair, ...]:
        return tuple(
            pair
            for a, b in pairs.tolist()
            for pair in product(patches_of.get(a, ()), patches_of.get(b, ()))
        )

    of_masks = tuple((mask, patches[0]) for mask, patches in patches_of.items())
    return PinConstraints(between(constraints.join), between(constraints.apart), of_masks)


def _patches_by_distance(evidence: Evidence, mask: int, anchor: Anchor) -> list[int]:
    vertices, pixels = evidence.views.inside(mask)
    distances = np.linalg.norm(pixels - (anchor.x, anchor.y), axis=1)
    return list(evidence.patches[vertices[distances.argsort(kind="stable")]].tolist())
