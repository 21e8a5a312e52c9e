"""Pins in refinement. A pin names 2D masks, and holds at the thing that each mask mostly shows."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Labels
from sam3d.merging.bidirectional import Constraints
from sam3d.refinement.superpoints import Patches


@dataclass(frozen=True, eq=False)
class PinConstraints:
    """(N, 2) pairs of patches that must end together or apart, and each pinned mask's patch."""

    join: Array
    apart: Array
    patches: dict[int, int]


def constrain_patches(
    patches: Patches, superpoints: Labels, instances: Labels, pins: Constraints
) -> PinConstraints:
    """`superpoints` and `instances` are each patch's, as they would be with no pins.

    A mask takes a patch of the instance that holds most of it, whichever pixel was clicked. What a
    mask that it is kept apart from covers too does not count. A mask that covers no vertex takes
    no patch, so its pin has nothing in the scene to hold.
    """
    masks = np.union1d(pins.join, pins.apart)
    columns = patches.flat.by_mask()[:, masks].toarray().T if len(masks) else []
    counts, chosen = dict(zip(masks.tolist(), columns, strict=True)), dict[int, int]()
    for mask, covered in counts.items():
        own = covered.copy()
        own[list(chosen.values())] = 0
        for other in pins.apart[:, ::-1][pins.apart == mask].tolist():
            if (alone := own * (counts[other] == 0)).any():
                own = alone
        for groups in (instances, superpoints):
            own *= groups == np.bincount(groups, own, 1).argmax()
        if own.any():
            chosen[mask] = int(own.argmax())

    def between(pairs: Array) -> Array:
        held = [(chosen[a], chosen[b]) for a, b in pairs.tolist() if a in chosen and b in chosen]
        return np.array(held, np.int64).reshape(-1, 2)

    return PinConstraints(between(pins.join), between(pins.apart), chosen)
