"""The few decisions that are worth a look."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sam3d.common.label_ops import count_labels
from sam3d.explain.ancestry import Join
from sam3d.explain.history import History
from sam3d.explain.report import Decision
from sam3d.explain.why import supplies
from sam3d.merging.decisions import Outcome

LARGE_VOXELS = 50
SMALL_VOXELS = 20
AGREEMENT = 0.9
MOST_PER_KIND = 30, 10, 10


@dataclass(frozen=True)
class Suspect:
    """A decision that may be wrong, with the reason in words.

    `masks` are the two 2D masks that a pin should name to undo or to force the decision.
    """

    kind: Literal["contradiction", "bridge", "miss"]
    decision: Decision
    masks: tuple[int, int]
    text: str


def find_suspects(history: History) -> list[Suspect]:
    """Contradictions, then bridges, then misses, each kind with its most serious first."""
    contradictions, bridges = _doubtful_joins(history)
    kinds = contradictions, bridges, _misses(history)
    return [s for kind, most in zip(kinds, MOST_PER_KIND, strict=True) for s in kind[:most]]


def _doubtful_joins(history: History) -> tuple[list[Suspect], list[Suspect]]:
    masks, sizes = history.masks, history.tree.plan.mask_sizes.tolist()
    # For each group: the largest of its large masks in each frame.
    largest = {m: {masks.frame_of(m): m} for m, size in enumerate(sizes) if size >= LARGE_VOXELS}
    contradictions: list[tuple[float, Suspect]] = []
    bridges: list[tuple[float, Suspect]] = []
    for join in history.ancestry.joins:
        a, b = largest.pop(join.source_group, {}), largest.pop(join.target_group, {})
        decision = join.decision
        if a and b and decision.outcome == Outcome.JOINED:
            if shared := [(a[frame], b[frame]) for frame in a.keys() & b.keys()]:
                pair = max(sorted(shared), key=lambda pair: min(sizes[pair[0]], sizes[pair[1]]))
                severity = min(sizes[pair[0]], sizes[pair[1]]) / decision.overlap
                contradictions.append((-severity, _contradiction(history, decision, pair)))
            elif min(decision.source_size, decision.target_size) < SMALL_VOXELS:
                pair = (
                    max(a.values(), key=sizes.__getitem__),
                    max(b.values(), key=sizes.__getitem__),
                )
                bridges.append((join.support, _bridge(join, pair)))
        if len(a) < len(b):
            a, b = b, a
        for frame, mask in b.items():
            a[frame] = max(a.get(frame, mask), mask, key=sizes.__getitem__)
        largest[min(join.source_group, join.target_group)] = a
    return _ranked(contradictions), _ranked(bridges)


def _contradiction(history: History, decision: Decision, pair: tuple[int, int]) -> Suspect:
    a, b = map(history.masks.name, sorted(pair))
    text = f"Unites {a} and {b}, which SAM kept apart, on an overlap of {decision.overlap}"
    return Suspect("contradiction", decision, pair, text)


def _bridge(join: Join, pair: tuple[int, int]) -> Suspect:
    decision = join.decision
    text = (
        f"A mask of {min(decision.source_size, decision.target_size)} voxels bridges groups of "
        f"{join.source_voxels} and {join.target_voxels}"
    )
    return Suspect("bridge", decision, pair, text)


def _misses(history: History) -> list[Suspect]:
    """For each two instances, the largest miss whose masks agree wherever both clouds saw."""
    root = history.tree.root
    final_sizes = count_labels(root.labels, 0, len(history.masks))
    best: dict[frozenset[int], tuple[Decision, int]] = {}
    for node in history.tree.merges:
        rows = node.decisions
        ends = np.column_stack([root.mask_to_label[rows.source], root.mask_to_label[rows.target]])
        missed = (rows.outcome == Outcome.UNDER_DELTA) & (ends[:, 0] != ends[:, 1])
        for row in np.flatnonzero(missed & (rows.overlap >= LARGE_VOXELS * AGREEMENT)).tolist():
            report = history.report(node.site)
            decision, seen = report.decision(row), int(report.seen[row])
            key = frozenset(ends[row].tolist())
            larger = key not in best or decision.overlap > best[key][0].overlap
            if larger and seen >= LARGE_VOXELS and decision.overlap > AGREEMENT * seen:
                best[key] = decision, seen
    ranked = sorted(best, key=lambda key: -min(final_sizes[label] for label in key))
    suspects = []
    for decision, seen in map(best.__getitem__, ranked[: MOST_PER_KIND[2]]):
        share = supplies(history, decision)[0]
        text = (
            f"{history.masks.name(decision.source)} misses {history.masks.name(decision.target)} "
            f"at {decision.ratio:.2f}, yet {decision.overlap} of the {seen} voxels that both "
            "saw agree"
        )
        suspects.append(Suspect("miss", decision, (share.source, share.target), text))
    return suspects


def _ranked(scored: list[tuple[float, Suspect]]) -> list[Suspect]:
    return [suspect for _, suspect in sorted(scored, key=lambda item: item[0])]
