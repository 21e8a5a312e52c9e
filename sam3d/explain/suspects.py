"""The few decisions that are worth a look."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sam3d.common.label_ops import count_labels
from sam3d.explain.ancestry import Join
from sam3d.explain.evidence import Evidence
from sam3d.explain.history import History
from sam3d.explain.photos import photo_of_vote
from sam3d.explain.report import Decision
from sam3d.explain.why import SMALL_VOXELS, deciding_masks
from sam3d.merging.decisions import Outcome

LARGE_VOXELS = 50
AGREEMENT = 0.9

SuspectKind = Literal["close-call", "contradiction", "bridge", "miss"]
MOST_PER_KIND: dict[SuspectKind, int] = {
    "close-call": 20,
    "contradiction": 30,
    "bridge": 10,
    "miss": 10,
}


@dataclass(frozen=True)
class Suspect:
    """A decision that may be wrong, with the reason in words.

    `masks` are the two 2D masks that the text names, and that a pin should name to undo or to
    force the decision. A close call is a row of the last stage's record, and has no `decision`.
    """

    kind: SuspectKind
    decision: Decision | None
    masks: tuple[int, int]
    text: str
    is_join: bool = True
    stage_row: int | None = None


def find_suspects(history: History) -> list[Suspect]:
    """Kind by kind, each with its most serious first. The tree's count only if it is used."""
    kinds = [_close_calls(history)]
    if history.result.params.uses_tree:
        kinds += [*_doubtful_joins(history), _misses(history)]
    return [s for kind in kinds if kind for s in kind[: MOST_PER_KIND[kind[0].kind]]]


def _close_calls(history: History) -> list[Suspect]:
    if not (record := history.result.stage_record):
        return []
    suspects = []
    for row in record.close_calls(MOST_PER_KIND["close-call"]):
        evidence, is_join = Evidence(record.votes(row)), bool(record.merged[row])
        if vote := evidence.witness(False) or evidence.witness(True):
            caption = photo_of_vote(history, vote).caption
            text = (
                f"{'Joined' if is_join else 'Left apart'}, with {evidence.together} of "
                f"{len(evidence.votes)} frames for one thing. {caption}"
            )
            suspects.append(Suspect("close-call", None, vote.masks, text, is_join, row))
    return suspects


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
                bridges.append((join.support, _bridge(history, join, pair)))
        if len(a) < len(b):
            a, b = b, a
        for frame, mask in b.items():
            a[frame] = max(a.get(frame, mask), mask, key=sizes.__getitem__)
        largest[min(join.source_group, join.target_group)] = a
    return _ranked(contradictions), _ranked(bridges)


def _contradiction(history: History, decision: Decision, pair: tuple[int, int]) -> Suspect:
    a, b = map(history.masks.name, pair)
    text = f"Unites {a} and {b}, which SAM kept apart, on an overlap of {decision.overlap}"
    return Suspect("contradiction", decision, pair, text)


def _bridge(history: History, join: Join, pair: tuple[int, int]) -> Suspect:
    decision, (a, b) = join.decision, map(history.masks.name, pair)
    text = (
        f"A sliver of {min(decision.source_size, decision.target_size)} voxels bridges {a} and "
        f"{b}, in groups of {join.source_voxels:,} and {join.target_voxels:,}"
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
    for decision, seen in map(best.__getitem__, ranked[: MOST_PER_KIND["miss"]]):
        pair = deciding_masks(history, decision)
        source, target = map(history.masks.name, pair)
        text = (
            f"{source} misses {target} at {decision.ratio:.2f}, yet {decision.overlap} of the "
            f"{seen} voxels that both saw agree"
        )
        suspects.append(Suspect("miss", decision, pair, text, is_join=False))
    return suspects


def _ranked(scored: list[tuple[float, Suspect]]) -> list[Suspect]:
    return [suspect for _, suspect in sorted(scored, key=lambda item: item[0])]
