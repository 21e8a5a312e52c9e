"""Why two points share an instance, or do not."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sam3d.explain.ancestry import Join
from sam3d.explain.history import History
from sam3d.explain.report import Decision
from sam3d.explain.tracing import Trace, trace_point
from sam3d.merging.decisions import Decisions, Outcome, Vote
from sam3d.merging.tree import Site
from sam3d.stages.decisions import WhyVerdict


@dataclass(frozen=True)
class Supply:
    """One pair of 2D masks' share in a decision's overlap σ.

    Of the σ points, `points` descend from the mask `source` and matched ones from `target`.
    """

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
    """The answer to why two points share an instance, or do not."""

    verdict: WhyVerdict
    text: str
    traces: tuple[Trace, Trace]
    decision: Decision | None = None
    """The join that first united the points, or the closest miss."""
    chain: tuple[Link, ...] = ()
    stage_row: int | None = None
    """In place of `decision`, where the last stage is no merge: a row of its record."""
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
    if not site and (record := history.result.stage_record):
        verdict, text, row = record.why(a, b)
        votes = () if row is None else record.votes(row)
        return Why(verdict, text, traces, stage_row=row, votes=votes)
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


def deciding_masks(history: History, decision: Decision) -> tuple[int, int]:
    """The 2D masks, of its source and of its target, that gave a decision most of its overlap."""
    if decision.outcome == Outcome.DROPPED:
        return decision.source, decision.target
    share = supplies(history, decision)[0]
    return share.source, share.target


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
        found += [Decision.of(where, rows, row) for row in between]
    return max(found, key=lambda decision: (decision.ratio, decision.overlap), default=None)


def _describe(history: History, decision: Decision) -> str:
    where = history.site_name(decision.site)
    if decision.outcome == Outcome.PINNED_JOIN:
        return f"{where}, by a pin"
    test = history.report(decision.site).inequality(decision)
    return f"{where}, pass {decision.direction}, where {test}"
