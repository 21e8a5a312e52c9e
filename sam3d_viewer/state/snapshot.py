"""The document at one moment, and what follows from it."""

import operator
from dataclasses import dataclass, field

import numpy as np

from sam3d.common.arrays import UNLABELLED, Colors, Flags, Labels, Points
from sam3d.common.memo import lazy
from sam3d.explain import Explainer
from sam3d.explain.report import Decision, MergeReport
from sam3d.merging.tree import Node, Site
from sam3d.naming.names import Name
from sam3d.result import Result
from sam3d_viewer.state.comparison import Comparison
from sam3d_viewer.state.naming import Naming
from sam3d_viewer.state.selection import Display, Handle, PickedPoint, Selection
from sam3d_viewer.state.workspace import ExplainedResult, Workspace
from sam3d_viewer.viewport.camera import Vector, as_vector


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An immutable view of the document at one moment, which any thread may work from.

    Plain properties are instant. Lazy ones and methods may take a while.
    """

    workspace: Workspace
    explained: ExplainedResult
    selection: Selection
    display: Display
    comparison: Comparison | None = None
    naming: Naming = field(default_factory=Naming)

    def is_of(
        self,
        explained: ExplainedResult,
        selection: Selection,
        display: Display,
        comparison: Comparison | None,
        naming: Naming,
    ) -> bool:
        """Whether it holds these very objects."""
        own = self.explained, self.selection, self.display, self.comparison, self.naming
        return all(map(operator.is_, own, (explained, selection, display, comparison, naming)))

    @property
    def result(self) -> Result:
        return self.explained.result

    @property
    def explainer(self) -> Explainer:
        return self.explained.explainer

    @property
    def site(self) -> Site | None:
        """The current node's site; None for the scene."""
        return self.selection.site

    @property
    def merge_site(self) -> Site | None:
        """The site of the current node or the last stage, if that is a merge."""
        site = self.site or self.explainer.last_site
        return site if self.explainer.junction(site) else None

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes on show: the whole level, or the current one."""
        if not (site := self.site):
            return ()
        level = self.result.tree.levels[site.level]
        return level if self.display.whole_level else (level[site.position],)

    @lazy
    def report(self) -> MergeReport | None:
        return self.explainer.report(self.merge_site) if self.merge_site else None

    @lazy
    def decision(self) -> Decision | None:
        """The selected decision, if these parameters still have it."""
        if self.selection.decision and self.report:
            row = self.report.row_of(*self.selection.decision)
            return None if row is None else self.report.decision(row)
        return None

    @lazy
    def decided_groups(self) -> tuple[Flags, Flags] | None:
        """(V,) flags of the two groups in the selected row of the last stage's record."""
        record, row = self.result.stage_record, self.selection.stage_row
        return record.sides(row) if record and row is not None and not self.site else None

    @lazy
    def true_vertices(self) -> Flags | None:
        """(V,) flags of the selected true instance, if the ground truth still has it."""
        if (wanted := self.selection.true_instance) is None:
            return None
        truth = self.result.scene.truth(self.display.classes)
        return flags if truth and (flags := np.equal(truth.labels, wanted)).any() else None

    @lazy
    def label(self) -> int:
        """The selected instance's label here, or UNLABELLED."""
        return self.label_of(self.selection.instance) if self.selection.instance else UNLABELLED

    @lazy
    def mask_to_label(self) -> Labels:
        """(M,) the label that each 2D mask carries at this level."""
        if not self.site:
            result = self.result
            return result.after_edits((result.stage or result.tree.root).mask_to_label)
        return np.concatenate(
            [node.mask_to_label for node in self.result.tree.levels[self.site.level]]
        )

    @lazy
    def table(self) -> Colors:
        """(L, 3) the colour of each label at this level."""
        palette = self.explained.palette
        table = palette.table(self.mask_to_label) if self.site else palette.scene_table(self.result)
        for handle, color in self.display.recolored:
            if (label := self.label_of(handle)) != UNLABELLED:
                table[label] = color
        return table

    @lazy
    def names(self) -> dict[int, Name]:
        """By the scene's instance ids: each typed name, or else the model's."""
        return self.naming.names_in(self.result)

    @lazy
    def matches(self) -> tuple[int, ...]:
        """The scene's instances that the search lights, best first."""
        return self.naming.matches_in(self.result)

    def label_of(self, handle: Handle) -> int:
        """The label that a handle refers to at this level, or UNLABELLED."""
        mask = self.result.masks.find(handle.mask)
        is_regrouped = self.result.stage_record or self.result.edits
        by_place = not self.site and (mask == UNLABELLED or is_regrouped)
        if by_place and handle.position and len(self.result.points):
            return int(self.result.labels[nearest(self.result.points, handle.position)])
        return UNLABELLED if mask == UNLABELLED else int(self.mask_to_label[mask])

    def handle_at(self, point: int, site: Site | None) -> Handle | None:
        """A handle on the instance of a point, by the 2D mask that its label came from."""
        trace, masks = self.explainer.trace(point, site), self.result.masks
        if trace.label == UNLABELLED:
            return None
        came_from: tuple[int, ...] = (trace.origin,)
        if not 0 <= trace.origin < len(masks):
            came_from = self.explainer.instance(trace.label, site).masks
        name = masks.name(came_from[0]) if came_from else ""
        return Handle(mask=name, position=as_vector(self.points(site)[point]))

    def handle_on(self, label: int) -> Handle | None:
        """A handle on one of the current node's or the scene's labels."""
        held = np.flatnonzero(self.explainer.labels(self.site) == label)
        if not len(held):
            return None
        points = self.points(self.site)[held]
        return self.handle_at(held[nearest(points, as_vector(points.mean(axis=0)))], self.site)

    def points(self, site: Site | None) -> Points:
        """(N, 3) a node's points, or with no site the scene's vertices."""
        return self.explainer.node(site).points if site else self.result.points

    def locate(self, a: PickedPoint, b: PickedPoint) -> tuple[int, int, Site | None] | None:
        """Two picks as points of their lowest common node, or the scene; None if that is empty."""
        site = a.site.lowest_common(b.site) if a.site and b.site else None
        points = self.points(site)
        if not len(points):
            return None
        return nearest(points, a.position), nearest(points, b.position), site


def nearest(points: Points, position: Vector) -> int:
    """The index of the nearest of (N, 3) points."""
    offsets = points - position
    return int(np.einsum("ij,ij->i", offsets, offsets).argmin())
