"""Why two points share an instance, or do not."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from sam3d.explain.ancestry import Join
from sam3d.explain.evidence import Evidence, weigh
from sam3d.explain.history import History
from sam3d.explain.report import Decision
from sam3d.explain.tracing import Trace, trace_point
from sam3d.merging.decisions import Decisions, Outcome, Vote
from sam3d.merging.tree import Site
from sam3d.stages.decisions import WhyVerdict

SMALL_VOXELS = 20
"""A mask with fewer is a sliver."""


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
    evidence: Evidence
    """Whether the views see its two masks as one thing. A sliver's group stands in for it."""
    group_evidence: Evidence
    """The same for the two groups, as they were when they joined."""

    @property
    def strength(self) -> float:
        """From 0 to 1: how far the views support it."""
        return (self.evidence.affinity + self.group_evidence.affinity) / 2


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
    misses: tuple[Decision, ...] = ()
    """Every decision between the two instances. Those on a large overlap, which is most of what
    both clouds saw, come first."""

    @property
    def weakest(self) -> Link | None:
        """The link that the views support least. A pin is never weak."""
        decided = [link for link in self.chain if link.join.decision.outcome == Outcome.JOINED]
        return min(decided, key=lambda link: link.strength, default=None)


def why(history: History, a: int, b: int, site: Site | None) -> Why:
    traces = first, second = trace_point(history, a, site), trace_point(history, b, site)
    if history.result.edits and not site:
        return _why_edited(traces, why(history.unedited, a, b, None))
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
    return Why("joined", text, traces, join.decision, chain(history, first.origin, second.origin))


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


def chain(history: History, a: int, b: int) -> tuple[Link, ...]:
    """From member a to member b: their first union, and how its suppliers reached either."""
    ancestry, links = history.ancestry, []
    pending: list[tuple[int, int] | Link] = [(a, b)]
    while pending:
        item = pending.pop()
        if isinstance(item, Link):
            links.append(item)
        elif join := ancestry.first_union(*item):
            shares = supplies(history, join.decision)
            near, far = shares[0].source, shares[0].target
            if ancestry.group(item[0], before=join.time) != join.source_group:
                near, far = far, near
            link = Link(join, near, far, shares, *_judge(history, join, shares[0]))
            pending += [(far, item[1]), link, (item[0], near)]
    return tuple(links)


def _judge(history: History, join: Join, share: Supply) -> tuple[Evidence, Evidence]:
    groups = [history.voxels_of(members) for members in history.ancestry.united(join)]
    masks = [history.voxels_of(np.array([mask])) for mask in (share.source, share.target)]
    pairs = zip(masks, groups, strict=True)
    sides = [mask if len(mask) >= SMALL_VOXELS else group for mask, group in pairs]
    return weigh(history, *sides), weigh(history, *groups)


def _why_edited(traces: tuple[Trace, Trace], method: Why) -> Why:
    """The method's answer stands, unless an edit has changed which points are together."""

    def relation(a: Trace, b: Trace) -> tuple[bool, ...]:
        return a.label < 0, b.label < 0, a.label == b.label

    if relation(*traces) == relation(*method.traces):
        return replace(method, traces=traces)
    texts = [
        f"{letter}: {trace.steps[0].text}"
        for letter, trace in zip("AB", traces, strict=True)
        if trace.steps[0].cause == "edit"
    ]
    return Why("edited", " ".join(texts), traces)


def _why_apart(history: History, traces: tuple[Trace, Trace], site: Site | None) -> Why:
    labels = traces[0].label, traces[1].label
    if not (misses := _misses(history, labels, site)):
        text = f"Instances {labels[0]} and {labels[1]} never overlapped in any merge."
        return Why("never-overlapped", text, traces)
    miss = max(misses, key=lambda decision: (decision.ratio, decision.overlap))
    text = f"Their instances came closest at {_describe(history, miss)}."
    if miss.outcome == Outcome.JOINED:
        text += " In fill mode, though, a labelled vertex keeps its own instance."
    return Why("missed", text, traces, miss, misses=misses)


def _misses(history: History, labels: tuple[int, int], site: Site | None) -> tuple[Decision, ...]:
    """The decisions between members of two instances."""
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
        found += [Decision.of(where, rows, row) for row in between.tolist()]
    return tuple(sorted(found, key=lambda miss: -(miss.overlap**2) / max(miss.source_seen, 1)))


def _describe(history: History, decision: Decision) -> str:
    where = history.site_name(decision.site)
    if decision.outcome == Outcome.PINNED_JOIN:
        return f"{where}, by a pin"
    test = history.report(decision.site).inequality(decision)
    return f"{where}, pass {decision.direction}, where {test}"
