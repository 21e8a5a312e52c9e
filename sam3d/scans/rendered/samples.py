"""A coarse, even sample of a surface, on which up is estimated and views are compared."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array, Normals, Points
from sam3d.common.point_clouds import cell_means, cells_within
from sam3d.scans.rendered.discs import Discs

_MOST_SAMPLES = 9000


@dataclass(frozen=True, eq=False)
class SurfaceSamples:
    """Points about `cell_m` apart, each with a normal of either sign and its share of the area."""

    points: Points
    normals: Normals
    areas_m2: Array
    cell_m: float

    def discs(self) -> Discs:
        radii_m = np.sqrt(self.areas_m2).clip(0.3 * self.cell_m, self.cell_m) * 0.9
        return Discs(self.points, self.normals, radii_m.astype(np.float32))


def sample_surface(points: Points, normals: Normals, areas_m2: Array) -> SurfaceSamples:
    """From a dense sample, in which each point stands for an area."""
    cell_m = float(np.sqrt(areas_m2.sum() / _MOST_SAMPLES * 2))
    cells = cells_within(points, cell_m, _MOST_SAMPLES)
    products = np.column_stack([cell_means(normals * axis[:, None], cells) for axis in normals.T])
    mean_normals = np.linalg.eigh(products.reshape(-1, 3, 3))[1][:, :, 2].astype(np.float32)
    return SurfaceSamples(
        cell_means(points, cells), mean_normals, np.bincount(cells, areas_m2), cell_m
    )
