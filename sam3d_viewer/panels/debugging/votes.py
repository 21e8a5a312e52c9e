"""How the frames voted on one decision of a last stage."""

from collections.abc import Sequence

import numpy as np

from sam3d.masks.mask_set import MaskSet
from sam3d.merging.decisions import Vote
from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.table import Column, Table


class VotesTable(Table):
    """Choosing a vote shows its two masks in the Frame panel."""

    def __init__(self, document: Document) -> None:
        super().__init__("Select a decision to see how the frames voted.")
        self._votes: Sequence[Vote] = ()
        self.chosen.connect(lambda row: document.select(outlined=self._votes[row].masks))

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
