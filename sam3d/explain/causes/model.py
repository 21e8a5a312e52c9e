"""A question about two points, and the parts of its answer."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sam3d.common.arrays import Indices
from sam3d.explain.causes.fixes import EditPoints, Fix, PinPoints, RemovePin
from sam3d.explain.evidence import Evidence, best_view, weigh
from sam3d.explain.history import History
from sam3d.explain.photos import Outline, Photo
from sam3d.explain.report import Decision
from sam3d.explain.why import Why, why
from sam3d.merging.tree import Site
from sam3d.pins import PinKind

CauseKind = Literal[
    "sliver", "spanning-mask", "contradicted-join", "one-thing", "one-mask", "one-segment",
    "turned-camera", "other-partner", "small-overlap", "two-things", "never-met", "dropped",
    "fill-mode", "stage", "pin", "edit", "unlabelled",
]  # fmt: skip

_AROUND_VOXELS = 2


@dataclass(frozen=True)
class Finding:
    """A join, a miss or a frame's vote: a line of text, its photos, and its numbers."""

    text: str
    photos: tuple[Photo, ...]
    arithmetic: str = ""
    decision: Decision | None = None
    stage_row: int | None = None

    @property
    def members(self) -> tuple[int, ...]:
        """The first 2D mask or segment that is outlined for each side; -1 where there is none."""
        outlines = [outline for photo in self.photos for outline in photo.outlines]
        by_side = {side: member for member, side in reversed(outlines)}
        return tuple(by_side.get(side, -1) for side in range(max(by_side, default=-1) + 1))


@dataclass(frozen=True)
class Cause:
    """Why two points are together or apart, and what to do if that is wrong."""

    kind: CauseKind
    sentence: str
    lead: Finding
    """What the sentence is about."""
    advice: str
    fixes: tuple[Fix, ...]
    """The likeliest first."""
    why: Why
    findings: tuple[Finding, ...] = ()
    """The chain of joins from A to B, the misses, or the frames' votes."""
    findings_title: str = ""


@dataclass(frozen=True)
class Question:
    """Points A and B, of the node at `site` or else of the scene, with the plain answer."""

    history: History
    a: int
    b: int
    site: Site | None
    why: Why

    @property
    def tree_labels(self) -> tuple[int, int] | None:
        """What the merge tree gave the points, if it labelled both and a last stage followed."""
        result = self.history.result
        if self.site or not result.stage:
            return None
        a, b = result.transferred[[self.a, self.b]].tolist()
        return (a, b) if min(a, b) >= 0 else None

    def unedited_why(self) -> Why:
        return why(self.history.unedited, self.a, self.b, self.site)

    def surroundings(self) -> list[Indices]:
        """For each point, the root voxels of what has its label and lies close to it."""
        history, site = self.history, self.site
        points = (history.node(site) if site else history.result).points
        labels, reach_m = history.labels(site), _AROUND_VOXELS * history.result.params.voxel_size

        def around(point: int) -> Indices:
            alike = np.flatnonzero(labels == labels[point])
            near = alike[np.abs(points[alike] - points[point]).max(axis=1) <= reach_m]
            if not site:
                return history.voxels_at(near)
            plan = history.tree.plan
            is_held = np.isin(plan.root_cloud.cells, plan.grid.cells(points[near]))
            return np.flatnonzero(is_held).astype(np.int32)

        return [around(self.a), around(self.b)]

    def evidence(self) -> Evidence:
        """The votes of the frames that see both points."""
        return weigh(self.history, *self.surroundings())

    def photos(self) -> tuple[Photo, ...]:
        """For each point, the frame that sees it best, with the mask that it has there."""
        masks, photos = self.history.masks, []
        for side, voxels in enumerate(self.surroundings()[: 1 + (self.a != self.b)]):
            if view := best_view(self.history, voxels):
                frame, mask = view
                held = f"in mask {masks.name(mask)}" if mask >= 0 else "in no mask"
                caption = f"{'AB'[side]} in frame {masks.frames[frame].name}, {held}"
                photos.append(Photo(frame, (Outline(mask, side),) if mask >= 0 else (), caption))
        return tuple(photos)

    def by_hand(self, kind: Literal["merge", "split"]) -> tuple[Fix, ...]:
        """Only the scene can be edited."""
        return () if self.site else (EditPoints(kind),)

    def to_part(self, *more: Fix) -> tuple[Fix, ...]:
        return PinPoints("apart"), *more, *self.by_hand("split")

    def to_join(self) -> tuple[Fix, ...]:
        return PinPoints("join"), *self.by_hand("merge")

    def to_unpin(self, kind: PinKind) -> tuple[Fix, ...]:
        """The newest pin of a kind, and by preference one on the masks of the points' instances."""
        held = self.history.mask_to_label(self.site)
        labels = {trace.label for trace in self.why.traces}
        pins = [p for p in self.history.result.pins[::-1] if p.pin.kind == kind and not p.problem]
        best = max(pins, key=lambda p: set(held[list(p.ids)].tolist()) == labels, default=None)
        return (RemovePin(best.pin),) if best else ()
