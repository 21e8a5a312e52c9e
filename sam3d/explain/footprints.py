"""Where each 2D mask lies in the root cloud, and which masks lie on any part of it."""

from weakref import WeakKeyDictionary

import numpy as np

from sam3d.common.arrays import Array, Indices
from sam3d.merging.grid import child_to_parent
from sam3d.merging.plan import NodeGeometry, Plan


class Footprints:
    """For each 2D mask, the voxels of the root cloud that it labels in its own frame.

    Rows count the M masks and then, one per frame, what the F frames saw outside every mask. It
    is read from the plan, so it opens no image and does not depend on δ.
    """

    def __init__(self, plan: Plan) -> None:
        from scipy.sparse import csr_array

        count, root = len(plan.masks), plan.levels[-1][0]
        rows, voxels = [], []
        for leaf, at_root in _leaves(root, np.arange(root.size, dtype=np.int32)):
            assert leaf.leaf
            rows.append(np.where(leaf.leaf.labels < 0, count + leaf.frames[0], leaf.leaf.labels))
            voxels.append(at_root)
        cells = np.concatenate(rows), np.concatenate(voxels)
        shape = count + len(plan.masks.frames), root.size
        self._by_mask = csr_array((np.ones(len(cells[0]), bool), cells), shape)
        self._by_voxel = self._by_mask.T.tocsr()

    @staticmethod
    def of(plan: Plan) -> "Footprints":
        """Made once for each plan."""
        if plan not in _by_plan:
            _by_plan[plan] = Footprints(plan)
        return _by_plan[plan]

    def voxels(self, masks: Array) -> Indices:
        """The voxels that any of these masks labels, in rising order."""
        covered = np.zeros(self._by_mask.shape[1], bool)
        covered[self._by_mask[masks].indices] = True
        return np.flatnonzero(covered).astype(np.int32)

    def histogram(self, voxels: Indices) -> Array:
        """(M + F,) how many of these voxels each row holds."""
        return np.bincount(self._by_voxel[voxels].indices, minlength=self._by_mask.shape[0])


_by_plan: WeakKeyDictionary[Plan, Footprints] = WeakKeyDictionary()


def _leaves(node: NodeGeometry, at_root: Indices) -> list[tuple[NodeGeometry, Indices]]:
    """The frames under a node, each with the root voxel of every one of its points."""
    if not node.children:
        return [(node, at_root)]
    if not node.correspondences:
        return _leaves(node.children[0], at_root)
    sides = zip(node.children, child_to_parent(node.correspondences.contents), strict=True)
    return [leaf for child, to_parent in sides for leaf in _leaves(child, at_root[to_parent])]
