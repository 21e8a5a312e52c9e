"""Tables that several panels show: joins, and the frames' votes on a decision."""

from collections.abc import Sequence

import numpy as np

from sam3d.explain import Explainer
from sam3d.explain.ancestry import Join
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.decisions import Vote
from sam3d.merging.tree import Site
from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.table import Column, Table


def short_place(explainer: Explainer, site: Site) -> str:
    stage = explainer.result.stage if site == explainer.last_site else None
    return stage.kind.name if stage else f"L{site.level} · {site.position}"


def join_columns(
    explainer: Explainer, joins: Sequence[Join], pairs: Sequence[tuple[int, int]]
) -> list[Column]:
    """`pairs` are the two masks to name for each join."""
    places = {join.time: short_place(explainer, join.decision.site) for join in joins}
    ends = np.array(pairs, int).reshape(-1, 2)
    groups = np.array([min(join.source_voxels, join.target_voxels) for join in joins])
    return [
        Column(
            "Where",
            np.array([join.time for join in joins]),
            places.__getitem__,
            "Level and node",
        ),
        Column("Mask", ends[:, 0], explainer.masks.brief_name),
        Column("With", ends[:, 1], explainer.masks.brief_name),
        Column("σ", np.array([join.decision.overlap for join in joins]), "d", "The overlap"),
        Column("Ratio", np.array([join.decision.ratio for join in joins]), ".2f"),
        Column("Group", groups, "d", "The voxels of the smaller of the two groups"),
    ]


class VotesTable(Table):
    """A table of each frame's vote. Choosing one shows its two masks in the Frame panel."""

    def __init__(self, document: Document) -> None:
        super().__init__("Select a decision to see how the frames voted.")
        self._votes: Sequence[Vote] = ()
        self.chosen.connect(lambda row: document.selection.update(outlined=self._votes[row].masks))

    def show_votes(self, votes: Sequence[Vote], masks: MaskSet) -> None:
        if votes == self._votes:
            return
        self._votes = votes

        def name(mask: int) -> str:
            return masks.brief_name(mask) if mask >= 0 else "no mask"

        frames, together = np.array([v.frame for v in votes]), np.array([v.together for v in votes])
        self.fill(
            [
                Column("Frame", frames, lambda frame: masks.brief(masks.frames[frame].name)),
                Column("Vote", together, lambda same: "together" if same else "apart"),
                Column("Weight", np.array([vote.weight for vote in votes]), ".2f"),
                Column("First group in", np.array([vote.masks[0] for vote in votes]), name),
                Column("Second in", np.array([vote.masks[1] for vote in votes]), name),
            ]
        )
