"""Why two points share an instance, or do not."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sam3d.explain import refined
from sam3d.explain.ancestry import Join
from sam3d.explain.history import History
from sam3d.explain.report import Decision
from sam3d.explain.tracing import Trace, trace_point
from sam3d.merging.decisions import Decisions, Outcome
from sam3d.merging.tree import Site
from sam3d.refinement.mask_histograms import Vote
from sam3d.refinement.stage import Refinement

Verdict = Literal["unlabelled", "one-mask", "joined", "missed", "never-overlapped"]


@dataclass(frozen=True)
class Supply:
    """Of a decision's σ points, `points` descend from one 2D mask and matched another."""

    source: int
    target: int
    points: int


@dataclass(frozen=True)
class Link:
    """A join on the way from the first point to the second, through masks `near` and `far`."""

    join: Join
    near: int
    far: int
    supplies: tuple[Supply, ...]
    """Largest first; `near` and `far` are the first's two masks."""


@dataclass(frozen=True)
class Why:
    verdict: Verdict
    text: str
    traces: tuple[Trace, Trace]
    decision: Decision | None = None
    """The join that first united the points, or the closest miss."""
    chain: tuple[Link, ...] = ()
    refinement_row: int | None = None
    """In a refined scene, in place of `decision`: a row of the refinement's decisions."""
    votes: tuple[Vote, ...] = ()
    """The frames behind that row. Their masks are in the row's order: side a, then side b."""

    @property
    def weakest(self) -> Link | None:
        """The link whose σ is smallest against the groups that it tied. A pin is never weak."""
        decided = [link for link in self.chain if link.join.decision.outcome == Outcome.JOINED]
        return min(decided, key=lambda link: link.join.support, default=None)


def why(history: History, a: int, b: int, site: Site | None) -> Why:
    traces = first, second = trace_point(history, a, site), trace_point(history, b, site)
    name = history.masks.name
    if first.label < 0 or second.label < 0:
        texts = [
            f"Point {letter} is unlabelled. {trace.steps[-1].text}"
            for letter, trace in zip("AB", traces, strict=True)
            if trace.label < 0
        ]
        return Why("unlabelled", " ".join(texts), traces)
    if history.result.refinement and not site:
        return _why_refined(history, history.result.refinement, (a, b), traces)
    if first.label != second.label:
        return _why_apart(history, traces, site)
    join = history.ancestry.first_union(first.origin, second.origin)
    if not join:
        return Why("one-mask", f"Both labels come from {name(first.origin)}, with no join.", traces)
    text = f"They were first united at {_describe(history, join.decision)}."
    return Why("joined", text, traces, join.decision, _chain(history, first.origin, second.origin))


def supplies(history: History, decision: Decision) -> tuple[Supply, ...]:
    """The 2D masks behind a decision's overlap, largest share first."""
    report = history.report(decision.site)
    merge = report.merge
    if decision.outcome == Outcome.PINNED_JOIN:
        pairs = merge.constraints.join
        renamed = merge.mask_to_label[pairs - merge.first_id]
        left, right = pairs[(renamed == (decision.target, decision.source)).all(axis=1)][0].tolist()
        return (Supply(right, left, 0),)
    left, right = history.side_origins(decision.site)
    if decision.direction == 2:
        source, target = report.carried(left, right)[1]
        matches = merge.left_matches
    else:
        source, target, matches = right, left, merge.right_matches
    overlap = report.involved(decision)[0].matched
    met = zip(source[overlap].tolist(), target[matches[overlap]].tolist(), strict=True)
    return tuple(Supply(a, b, points) for (a, b), points in Counter(met).most_common())


def _chain(history: History, a: int, b: int) -> tuple[Link, ...]:
    """From member a to member b: their first union, and how its suppliers reached either."""
    ancestry, chain = history.ancestry, []
    pending: list[tuple[int, int] | Link] = [(a, b)]
    while pending:
        item = pending.pop()
        if isinstance(item, Link):
            chain.append(item)
        elif join := ancestry.first_union(*item):
            shares = supplies(history, join.decision)
            near, far = shares[0].source, shares[0].target
            if ancestry.group(item[0], before=join.time) != join.source_group:
                near, far = far, near
            pending += [(far, item[1]), Link(join, near, far, shares), (item[0], near)]
    return tuple(chain)


def _why_refined(
    history: History, refinement: Refinement, points: tuple[int, int], traces: tuple[Trace, Trace]
) -> Why:
    together = traces[0].label == traces[1].label
    row = (refined.first_union if together else refined.closest_refusal)(refinement, *points)
    if row is not None:
        text = refined.describe(refinement, row)
        a, b = refinement.sides(row)
        if not all(a[point] or b[point] for point in points):
            text += " The other point's group joined the larger one in the same round."
        verdict: Verdict = "joined" if together else "missed"
        return Why(verdict, text, traces, refinement_row=row, votes=refinement.votes(row))
    if together:
        text = (
            f"Both lie in unit {refinement.units[points[0]]}: one stretch of a segment, which the "
            "views do not cut between them."
        )
        return Why("one-mask", text, traces)
    names = " and ".join(history.masks.name(trace.label) for trace in traces)
    text = f"Instances {names} are not neighbours, so refinement never weighed joining them."
    return Why("never-overlapped", text, traces)


def _why_apart(history: History, traces: tuple[Trace, Trace], site: Site | None) -> Why:
    labels = traces[0].label, traces[1].label
    miss = _closest_miss(history, labels, site)
    if not miss:
        names = " and ".join(map(history.masks.name, labels))
        return Why("never-overlapped", f"Instances {names} never overlapped in any merge.", traces)
    text = f"Their instances came closest at {_describe(history, miss)}."
    if miss.outcome == Outcome.JOINED:
        text += " In fill mode, though, a labelled vertex keeps its own instance."
    return Why("missed", text, traces, miss)


def _closest_miss(history: History, labels: tuple[int, int], site: Site | None) -> Decision | None:
    """The decision of greatest ratio between members of two instances."""
    mask_to_label = history.mask_to_label(site)
    found = []
    for junction in history.junctions:
        if site and junction.level > site.level:
            break
        assert junction.merge
        where, rule = junction.site, junction.merge.criterion
        held = mask_to_label[junction.merge.first_id :][: len(junction.mask_to_label)]
        if not all((held == label).any() for label in labels):
            continue
        rows: Decisions = (history.report(where) if rule.drop_left_under else junction).decisions
        ends = np.sort(np.column_stack([mask_to_label[rows.source], mask_to_label[rows.target]]))
        between = np.flatnonzero((ends == sorted(labels)).all(axis=1))
        found += [Decision.from_row(where, rows.table[row]) for row in between]
    return max(found, key=lambda decision: (decision.ratio, decision.overlap), default=None)


def _describe(history: History, decision: Decision) -> str:
    where = history.place_name(decision.site)
    if decision.outcome == Outcome.PINNED_JOIN:
        return f"{where}, by a pin"
    test = history.report(decision.site).inequality(decision)
    return f"{where}, pass {decision.direction}, where {test}"
