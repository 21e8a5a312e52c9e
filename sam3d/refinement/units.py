"""Units: the over-segmentation's segments, cut wherever the views keep cutting them."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from sam3d.arrays import Labels
from sam3d.refinement.evidence import Evidence, Parts
from sam3d.refinement.growing import Growth
from sam3d.refinement.seats import Seats


@dataclass(frozen=True, eq=False)
class Units:
    """A segment's largest unit keeps the segment's id; the other units follow the segments."""

    evidence: Evidence
    labels: Labels
    """One a vertex."""
    parts: Parts
    seats: Seats


def cut_units(evidence: Evidence, seats: Seats) -> Units:
    parts, segments, ideas = evidence.parts, evidence.segments, evidence.views.ideas
    inner = segments[parts.pairs[:, 0]] == segments[parts.pairs[:, 1]]
    within = dataclasses.replace(parts, pairs=parts.pairs[inner], borders=parts.borders[inner])
    growth = Growth(within, seats)
    growth.join_agreeing(ideas.cut_under if ideas.cut_segments else -1)
    growth.absorb(ideas.piece, getattr(ideas, "own1", 0))
    sizes = growth.parts.sizes
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    present, largest = np.unique(segments[by_size], return_index=True)
    ids = np.zeros(len(sizes), np.int32)
    ids[by_size[largest]] = present
    ids[np.delete(by_size, largest)] = np.arange(len(present), len(by_size))
    units = ids[growth.groups]
    return Units(
        evidence, units[evidence.patches], parts.grouped(units, len(by_size)), seats.grouped(units)
    )
