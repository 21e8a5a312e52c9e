"""The questions that can be put to a result."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.memo import lazy
from sam3d.explain.ancestry import Join
from sam3d.explain.causes import Cause, Question, find_cause
from sam3d.explain.history import History
from sam3d.explain.suspects import Suspect, find_suspects
from sam3d.explain.tracing import Trace, trace_point
from sam3d.explain.why import Link, Why, chain, why
from sam3d.merging.decisions import Vote
from sam3d.merging.tree import Site


@dataclass(frozen=True, eq=False)
class Instance:
    """One label of the scene, or of a node."""

    label: int
    size: int
    extent_m: Array
    """Shape (3,). The sides of its box along the world's axes."""
    masks: tuple[int, ...]
    """The 2D masks that it came from, largest first; none if it is geometry only."""
    joins: tuple[Join, ...]


class Explainer(History):
    """Answers questions about a result: why points share a label, and where it came from.

    Points are indices into the scene's vertices or, given a `site`, into that node's points.
    """

    def why(self, a: int, b: int, site: Site | None = None) -> Why:
        """Why two points share an instance, or do not."""
        return why(self, a, b, site)

    def cause(self, a: int, b: int, site: Site | None = None) -> Cause:
        """`why` in one sentence, with the photos that show it and what to do about it."""
        return find_cause(Question(self, a, b, site, self.why(a, b, site)))

    def chain(self, a: int, b: int) -> tuple[Link, ...]:
        """The joins that lead from one 2D mask or segment to another of the same instance."""
        return chain(self, a, b)

    def trace(self, point: int, site: Site | None = None) -> Trace:
        """How a point came by its label, or came to have none."""
        return trace_point(self, point, site)

    def votes(self, row: int) -> tuple[Vote, ...]:
        """How the frames voted on a row of the last stage's record, by falling weight."""
        record = self.result.stage_record
        return record.votes(row) if record else ()

    @lazy
    def suspects(self) -> list[Suspect]:
        return find_suspects(self)

    def instance(self, label: int, site: Site | None = None) -> Instance:
        points = (self.node(site) if site else self.result).points[self.labels(site) == label]
        held = self.mask_to_label(site)
        members = np.flatnonzero((held if site else self.result.after_edits(held)) == label)
        masks = members[members < len(self.masks)]
        stage = None if site else self.result.stage
        sizes = (stage or self.tree.plan).mask_sizes
        masks = masks[np.argsort(-sizes[masks], kind="stable")]
        joins = self.ancestry.joins_among(members)
        extent = np.ptp(points, axis=0) if len(points) else np.zeros(3)
        return Instance(label, len(points), extent, tuple(masks.tolist()), tuple(joins))
