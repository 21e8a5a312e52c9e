"""A result's nodes by site, with the records that every explanation starts from."""

from typing import Self, cast

import numpy as np

from sam3d.common.arrays import Array, Flags, Indices, Labels
from sam3d.common.label_ops import look_up
from sam3d.common.memo import Memo, lazy
from sam3d.explain.ancestry import Ancestry
from sam3d.explain.footprints import Footprints
from sam3d.explain.report import Decision, Junction, MergeReport
from sam3d.merging.decisions import Decisions
from sam3d.merging.grid import RIGHT_HEAVIER, child_to_parent
from sam3d.merging.tree import Node, Site
from sam3d.result import Result


class History:
    """A result's nodes and merges by site, with the records that explanations start from.

    Wherever a `site` may be None, None is the scene: the result's own vertices and labels.
    """

    def __init__(self, result: Result) -> None:
        self.result = result
        self.tree = result.tree
        self.masks = result.masks
        self.last_site = Site(len(self.tree.levels), 0)
        self._last_merge = result.stage.merge if result.stage else None
        self._reports: Memo[MergeReport] = Memo(8)
        self._origins: dict[Node, Labels] = {}
        self._unedited = type(self)(result.unedited) if result.edits else None

    @property
    def unedited(self) -> Self:
        """The same for what the method alone gave."""
        return cast(Self, self._unedited or self)

    @lazy
    def junctions(self) -> list[Junction]:
        """Every merge, from the bottom up, and then the last stage's."""
        return [*self.tree.merges, *filter(None, [self._last_merge])]

    @lazy
    def ancestry(self) -> Ancestry:
        sizes = self.tree.plan.mask_sizes
        if last := self._last_merge:
            sizes = np.concatenate([sizes, np.bincount(last.merge.sides.right)[len(sizes) :]])
        return Ancestry(self.junctions, sizes)

    @lazy
    def all_decisions(self) -> tuple[Decisions, Array]:
        """Every merge's rows, and for each its merge's index in `junctions`."""
        parts = [junction.decisions for junction in self.junctions]
        junction_of_row = np.repeat(
            np.arange(len(parts)), np.array([len(part) for part in parts], int)
        )
        return Decisions.stacked(parts), junction_of_row

    def decision(self, row: int) -> Decision:
        """A row of `all_decisions`."""
        rows, junction_of_row = self.all_decisions
        junction = self.junctions[junction_of_row[row]]
        return Decision.of(junction.site, rows, row)

    def node(self, site: Site) -> Node:
        return self.tree.levels[site.level][site.position]

    def junction(self, site: Site) -> Junction | None:
        """The merge at `site`, if there is one."""
        if site == self.last_site:
            return self._last_merge
        return self.node(site) if self.node(site).merge else None

    def report(self, site: Site) -> MergeReport:
        junction = self.junction(site)
        if not junction:
            raise ValueError(f"there is no merge at {site}")
        return self._reports.get(site, lambda: MergeReport(junction))

    def site_name(self, site: Site) -> str:
        if site == self.last_site:
            return self.result.stage.kind.phrase if self.result.stage else "the scene"
        if site.level == 0:
            return f"frame {self.masks.frames[site.position].name}"
        return f"level {site.level}, node {site.position}"

    def labels(self, site: Site | None) -> Labels:
        return self.node(site).labels if site else self.result.labels

    def mask_to_label(self, site: Site | None) -> Labels:
        """For every member, the method's label for it at `site`; -1 if it is not under it."""
        if site:
            node = self.node(site)
            mask_to_label = np.full(len(self.masks), -1, np.int32)
            mask_to_label[node.geometry.masks.start : node.geometry.masks.stop] = node.mask_to_label
            return mask_to_label
        return (self.result.stage or self.tree.root).mask_to_label

    @property
    def footprints(self) -> Footprints:
        return Footprints.of(self.tree.plan)

    def voxels_of(self, members: Array) -> Indices:
        """The root voxels that these 2D masks and segments cover, in rising order."""
        count = len(self.masks)
        voxels = self.footprints.voxels(members[members < count])
        if members.max(initial=0) < count:
            return voxels
        on_segments = np.isin(self.result.segments, members - count)
        return np.union1d(voxels, self.voxels_at(on_segments)).astype(np.int32)

    def voxels_at(self, vertices: Array) -> Indices:
        """The root voxels that some vertices take their labels from, in rising order."""
        reached = np.zeros(self.tree.root.geometry.size + 1, bool)
        reached[self.result.nearest[vertices]] = True
        return np.flatnonzero(reached[:-1]).astype(np.int32)

    def vertices_of(self, member: int) -> Flags:
        """(V,) flags of the scene's vertices in one 2D mask or segment. UNLABELLED has none."""
        if member >= len(self.masks):
            return np.asarray(self.result.segments == member - len(self.masks))
        covered = np.zeros(self.tree.root.geometry.size + 1, bool)
        covered[self.footprints.voxels(np.array([member] if member >= 0 else [], int))] = True
        return covered[self.result.nearest]

    def origins(self, node: Node) -> Labels:
        """For each point, the 2D mask from which its label descends."""
        if not node.merge:
            return self.origins(node.children[0]) if node.children else node.labels
        if node not in self._origins:
            below = np.concatenate([self.origins(child) for child in node.children])
            self._origins[node] = look_up(below, self.suppliers(node)[1], 0)
        return self._origins[node]

    def side_origins(self, site: Site) -> tuple[Labels, Labels]:
        """The origins of a merge's left and right points, as they enter it."""
        if site != self.last_site:
            left, right = map(self.origins, self.node(site).children)
            return left, right
        reached = look_up(self.origins(self.tree.root), self.result.nearest, 0)
        assert self._last_merge
        return reached, self._last_merge.merge.sides.right

    def suppliers(self, node: Node) -> tuple[Indices, Indices]:
        """For each point of a merge: the child point that won its cell, and the one whose label
        that point carried, which differs where it inherited. Left points count first.
        """
        assert node.geometry.correspondences
        report = self.report(node.site)
        contents = node.geometry.correspondences.contents
        left, right = report.passes.second
        every = np.arange(len(left) + len(right), dtype=np.int32)
        left_to_parent, right_to_parent = child_to_parent(contents)
        winners = np.full(len(contents), -1, np.int32)
        agrees = left == node.labels[left_to_parent]
        winners[left_to_parent[agrees]] = every[: len(left)][agrees]
        preferred = (winners[right_to_parent] < 0) | (contents[right_to_parent] == RIGHT_HEAVIER)
        agrees = (right == node.labels[right_to_parent]) & preferred
        winners[right_to_parent[agrees]] = every[len(left) :][agrees]
        carried = report.carried(every[: len(left)], every[len(left) :])[2]
        return winners, look_up(np.concatenate(carried), winners, 0)
