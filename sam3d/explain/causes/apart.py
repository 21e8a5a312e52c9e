"""The causes of two points lying in different instances, in the merge tree or the ensemble."""

from dataclasses import replace
from functools import partial

import numpy as np

from sam3d.explain.causes.fixes import FILL_MODE, PAPER_RULE, SetParams
from sam3d.explain.causes.model import Cause, Finding, Question
from sam3d.explain.causes.wording import (
    arithmetic,
    both,
    capital,
    frames_say,
    points,
    tally,
    winner,
)
from sam3d.explain.evidence import Evidence, weigh
from sam3d.explain.history import History
from sam3d.explain.photos import called, photo_of_vote, photos_of
from sam3d.explain.report import Decision
from sam3d.explain.suspects import AGREEMENT
from sam3d.explain.why import SMALL_VOXELS, deciding_masks
from sam3d.merging.decisions import Outcome
from sam3d.merging.tree import Site

_MOST_MISSES = 8
_LEAST_VOTES = 3
"""If fewer frames see both points, those that see any part of both instances vote."""
_PIN_ADVICE = "If they are one thing, a pin joins them under any parameters."


def cause_of_parting(question: Question) -> Cause:
    history, why = question.history, question.why
    if len((evidence := question.evidence()).votes) < _LEAST_VOTES:
        held = history.mask_to_label(question.site)
        parts = (history.voxels_of(np.flatnonzero(held == trace.label)) for trace in why.traces)
        evidence = weigh(history, *parts)
    if not why.misses:
        return _never_met(question, evidence)
    labels = question.tree_labels
    is_by_ensemble = labels is not None and labels[0] == labels[1]

    def is_decisive(miss: Decision) -> bool:
        overruled = miss.outcome in (Outcome.PINNED_APART, Outcome.JOINED)
        return overruled or (is_by_ensemble and miss.site == history.last_site)

    by_pair: dict[tuple[Site, frozenset[int]], Decision] = {}
    for miss in sorted(why.misses, key=lambda miss: not is_decisive(miss)):
        by_pair.setdefault((miss.site, frozenset((miss.source, miss.target))), miss)
    misses = list(by_pair.values())[:_MOST_MISSES]
    findings = tuple(_finding(history, miss) for miss in misses)
    cause = _cause_at(question, misses[0], findings[0], evidence)
    if is_by_ensemble:
        advice = "The merge tree had them together, and the ensemble parted them."
        cause = replace(cause, advice=advice, fixes=(FILL_MODE, *question.by_hand("merge")))
    title = "Where the two instances met"
    title += f": {len(misses)} of {len(by_pair)} places" if len(by_pair) > len(misses) else ""
    return replace(cause, findings=findings, findings_title=title)


def _cause_at(question: Question, miss: Decision, lead: Finding, evidence: Evidence) -> Cause:
    history = question.history
    source, target = deciding_masks(history, miss)
    pair, by_hand = both(history, source, target), question.by_hand("merge")
    advice = f"{tally(evidence)} {_PIN_ADVICE}"
    cause = partial(Cause, lead=lead, advice=advice, fixes=question.to_join(), why=question.why)
    match miss.outcome:
        case Outcome.PINNED_APART:
            sentence = f"A pin keeps them apart: without it, {pair} would join."
            return cause("pin", sentence, advice="", fixes=question.to_unpin("apart") + by_hand)
        case Outcome.JOINED:
            sentence = "The ensemble would join them, but in fill mode each keeps its own instance."
            fix = SetParams("Use merge mode", {"ensemble_mode": "merge"})
            return cause("fill-mode", sentence, fixes=(*question.to_join(), fix))
        case Outcome.DROPPED:
            small = source if miss.source_size <= miss.target_size else target
            size = points(history, miss, min(miss.source_size, miss.target_size))
            sentence = (
                f"The rule dropped {called(history, small)}, of {size}, before it could join."
            )
            advice = "The paper's rule drops no mask for being small."
            return cause("dropped", sentence, advice=advice, fixes=(PAPER_RULE, *by_hand))
        case Outcome.NOT_BEST:
            sentence = (
                f"{capital(called(history, source))} could have joined {called(history, target)}, "
                f"but a mask joins only its best partner: {winner(history, miss)[1]}."
            )
            return cause("other-partner", sentence)
    if evidence.says_apart:
        return _two_things(question, evidence, lead)
    rule = history.report(miss.site).merge.criterion
    named = "" if rule.ratio.label == "Paper" else f" ({rule.ratio.label})"
    test = (
        f"their ratio{named} is only {_apart_from(miss.ratio, rule.delta)} and δ is {rule.delta:g}"
    )
    is_turned = miss.source_seen >= SMALL_VOXELS and miss.overlap > AGREEMENT * miss.source_seen
    if is_turned and 2 * miss.source_seen < miss.source_size and miss.site != history.last_site:
        sentence = (
            f"The camera had turned: {pair} agree on {miss.overlap:,} of the "
            f"{points(history, miss, miss.source_seen)} that both sides saw, but {test}."
        )
        return cause("turned-camera", sentence)
    sentence = f"{capital(pair)} overlap too little to join: {test}."
    return cause("small-overlap", sentence)


def _two_things(question: Question, evidence: Evidence, lead: Finding) -> Cause:
    """The photos are the best frame on either side of the vote, or the two best against."""
    against = [vote for vote in evidence.votes if not vote.together]
    votes = [against[0], *filter(None, [evidence.witness(True)]), *against[1:]][:2]
    lead = replace(lead, text="", photos=tuple(photo_of_vote(question.history, v) for v in votes))
    sentence = f"SAM sees two things here: {frames_say(evidence, False, 'keep')} them apart."
    return Cause("two-things", sentence, lead, _PIN_ADVICE, question.to_join(), question.why)


def _never_met(question: Question, evidence: Evidence) -> Cause:
    lead = Finding("", question.photos(), question.why.text)
    if evidence.says_apart:
        return _two_things(question, evidence, lead)
    sentence = "Their masks never overlapped, so no merge considered joining them."
    advice = f"{tally(evidence)} {_PIN_ADVICE}"
    return Cause("never-met", sentence, lead, advice, question.to_join(), question.why)


def _finding(history: History, miss: Decision) -> Finding:
    shown = source, target = deciding_masks(history, miss)
    text = f"{capital(both(history, source, target))}, on {points(history, miss, miss.overlap)}: "
    if miss.outcome != Outcome.NOT_BEST:
        photos, outcome = photos_of(history, *shown), miss.outcome.words
    else:
        won = winner(history, miss)[0]
        photos = photos_of(history, *dict.fromkeys([*shown, won]))
        outcome = f"{called(history, won)} was the better partner"
    return Finding(f"{text}{outcome}.", photos, arithmetic(history, miss), miss)


def _apart_from(ratio: float, delta: float) -> str:
    """`ratio` to two decimals, or to three if it would then read as δ."""
    return f"{ratio:.{3 if round(ratio, 2) == round(delta, 2) else 2}f}"
