"""Trimming: a patch on the border of two things goes to the one whose masks cover it."""

import numpy as np

from sam3d.common.arrays import Labels
from sam3d.refinement.constraints import PinConstraints
from sam3d.refinement.evidence import Evidence

_SWEEPS = 3
_NEIGHBOURS_WEIGHT = 0.3
# Fusion rounds creases, so its segments overshoot them. A scan's own mesh is usually sharper, and
# annotators paint its segments whole, so there it takes a clear lead to move a patch.
_FUSED_LEAD, _OWN_MESH_LEAD = 0.0, 0.5


def trim(
    evidence: Evidence, superpoints: Labels, groups: Labels, constraints: PinConstraints
) -> Labels:
    """Each patch's superpoint afterwards. `groups` gives each one's thing. Pinned patches stay.

    A patch leans to a thing by the share of its visible vertices that lie in that thing's masks,
    and by the share of its border that it has with it.
    """
    from scipy.sparse import csr_array, diags_array

    patches, flat = evidence.parts, evidence.flat
    held = flat.grouped(groups[superpoints], len(groups)).by_mask()
    purity = held @ diags_array(1 / held.sum(axis=0).clip(1e-9))
    by_mask = flat.by_mask()
    # One more view of each vertex, in no mask, keeps a single frame from deciding.
    shares = diags_array(1 / (by_mask.sum(axis=1) + patches.sizes)) @ by_mask @ purity.T

    sources, targets = np.r_[patches.pairs, patches.pairs[:, ::-1]].T
    contacts = _NEIGHBOURS_WEIGHT * np.tile(patches.borders, 2) / patches.perimeters[sources]
    is_free = ~np.isin(sources, constraints.join + constraints.apart) & (
        patches.printed[sources] == 0
    )
    least_lead = _FUSED_LEAD if evidence.scene.is_fused else _OWN_MESH_LEAD
    superpoints = superpoints.copy()
    for _ in range(_SWEEPS):
        things = groups[superpoints]
        leaning = csr_array((contacts, (sources, things[targets])), shares.shape) + shares
        moves = np.flatnonzero(is_free & (things[sources] != things[targets]))
        if not len(moves):
            break
        movers, hosts = sources[moves], targets[moves]
        leads = leaning[movers, things[hosts]] - leaning[movers, things[movers]]
        best_last = np.argsort(leads, kind="stable")[np.count_nonzero(leads <= least_lead) :]
        superpoints[movers[best_last]] = superpoints[hosts[best_last]]
    return superpoints
