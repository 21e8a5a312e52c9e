"""A room's walls, floor and ceiling: large planes with almost nothing behind them."""

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Labels
from sam3d.refinement import constants
from sam3d.refinement.affinity import summing
from sam3d.surface.scene import Scene

_PARALLEL = np.cos(np.radians(45))
_SAMPLES = 5000
_REFITS = 3


def room_planes(scene: Scene, segments: Labels) -> Labels:
    """Each segment's plane, or -1. Planes grow from the largest flat segments."""
    from scipy.spatial import KDTree

    count = int(segments.max(initial=-1)) + 1
    planes = np.full(count, UNLABELLED, np.int32)
    if not count:
        return planes
    points = scene.surface.points - scene.surface.points[0]
    sums, sizes = summing(segments, count), np.bincount(segments).clip(1)[:, None]
    centres, normals = sums @ points / sizes, sums @ scene.inward_normals / sizes
    offsets = (points - centres[segments]).astype(np.float32)
    spreads = np.stack([sums @ (offsets * axis[:, None]) / sizes for axis in offsets.T], axis=1)
    areas_m2, lengths = sizes[:, 0] * scene.spacing_m**2, np.linalg.norm(normals, axis=1)
    samples = points[:: len(points) // _SAMPLES + 1]

    def fit(members: Array, facing: Array) -> tuple[Array, Array]:
        centre = np.average(centres[members], 0, areas_m2[members])
        away = centres[members] - centre
        spread = np.average(
            spreads[members] + away[..., None] * away[:, None], 0, areas_m2[members]
        )
        normal = np.linalg.eigh(spread)[1][:, 0]
        return centre, normal * np.sign(normal @ facing)

    is_seed = (areas_m2 > constants.PART_M2) & (lengths > _PARALLEL)
    for seed in np.argsort(-areas_m2, kind="stable"):
        if not is_seed[seed]:
            continue
        members = np.array([seed])
        for _ in range(_REFITS):
            centre, normal = fit(members, normals[seed])
            squares = ((centres - centre) @ normal) ** 2 + spreads @ normal @ normal
            is_on = (squares < constants.PLANE_TOLERANCE_M**2) & (planes < 0)
            members = np.union1d(
                seed, np.flatnonzero(is_on & (normals @ normal > _PARALLEL * lengths))
            )
        is_seed[members] = False
        if areas_m2[members].sum() < constants.PLANE_M2:
            continue
        on_plane = samples[np.isin(segments[:: len(points) // _SAMPLES + 1], members)]
        around = samples[KDTree(on_plane).query(samples)[0] < np.sqrt(constants.PLANE_M2)]
        behind = np.count_nonzero((around - centre) @ normal < -3 * constants.PLANE_TOLERANCE_M)
        if behind < constants.PLANE_BEHIND * len(around):
            planes[members] = planes.max() + 1
    return planes
