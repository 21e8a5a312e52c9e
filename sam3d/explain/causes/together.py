"""The causes of two points sharing an instance, in the merge tree or the ensemble."""

from dataclasses import replace

import numpy as np

from sam3d.explain.causes.fixes import FILL_MODE, Fix, IgnoreMask, RemovePin, SetParams
from sam3d.explain.causes.model import Cause, CauseKind, Finding, Question
from sam3d.explain.causes.wording import arithmetic, both, capital, frames_say, points, tally
from sam3d.explain.evidence import Evidence, weigh
from sam3d.explain.history import History
from sam3d.explain.photos import called, photo_of_vote, photos_of
from sam3d.explain.why import SMALL_VOXELS, Link
from sam3d.merging.decisions import Outcome

_COVERED_SHARE, _REST_SHARE = 0.5, 0.25
_PIN_ADVICE = "If they are two things, a pin keeps them apart under any parameters."


def cause_of_joining(question: Question) -> Cause:
    history, why = question.history, question.why
    if why.verdict == "one-mask":
        is_segment = why.traces[0].origin >= len(history.masks)
        return _one_segment(question) if is_segment else _one_mask(question)
    pinned = (link for link in why.chain if link.join.decision.outcome == Outcome.PINNED_JOIN)
    link = next(pinned, why.weakest)
    assert link
    is_pinned = link.join.decision.outcome == Outcome.PINNED_JOIN
    cause = _pin(question, link) if is_pinned else _weak_link(question, link)
    findings = [_finding(history, one, one.evidence) for one in why.chain]
    marked = why.chain.index(link)
    findings[marked] = replace(findings[marked], text=cause.lead.text)
    return replace(cause, findings=tuple(findings), findings_title="The joins from A to B")


def _pin(question: Question, link: Link) -> Cause:
    history, pair = question.history, (link.supplies[0].source, link.supplies[0].target)
    joins = (placed for placed in history.result.pins if placed.pin.kind == "join")
    own = tuple(RemovePin(placed.pin) for placed in joins if {*placed.ids} == {*pair})
    sentence, lead = f"A pin joins {both(history, *pair)}.", _finding(history, link, link.evidence)
    return Cause("pin", sentence, lead, "", own[-1:] + question.by_hand("split"), question.why)


def _weak_link(question: Question, link: Link) -> Cause:
    history, decision = question.history, link.join.decision
    pair = link.supplies[0].source, link.supplies[0].target
    doubts = (one for one in (link.evidence, link.group_evidence) if one.says_apart)
    evidence = next(doubts, link.evidence)

    def cause(kind: CauseKind, sentence: str, evidence: Evidence) -> Cause:
        lead = _finding(history, link, evidence, is_weakest=True)
        fixes = *_undo_ensemble(question), *question.to_part()
        return Cause(kind, sentence, lead, _PIN_ADVICE, fixes, question.why)

    if max(pair) < len(history.masks):
        sizes = history.tree.plan.mask_sizes
        small, large = sorted(pair, key=sizes.__getitem__)
        if sizes[small] < SMALL_VOXELS and evidence.says_apart:
            sliver = f"A sliver of {points(history, decision, int(sizes[small]))}"
            sentence = f"{sliver}, {called(history, small)}, bridges {_two_things(evidence)}."
            return cause("sliver", sentence, evidence)
        split = _split_of(history, large, small)
        if split.says_apart and (witness := split.witness(False)):
            sentence = f"SAM drew {called(history, large)} over {_two_things(split)}."
            found = cause("spanning-mask", sentence, split)
            shown = (*photos_of(history, large), photo_of_vote(history, witness))
            lead, fixes = replace(found.lead, photos=shown), question.to_part(IgnoreMask(large))
            return replace(found, lead=lead, fixes=fixes)
    if evidence.votes and not evidence.says_apart:
        if (ends := question.evidence()).says_apart:
            sentence = (
                f"A chain of masks ties together {_two_things(ends)}, and its weakest link is "
                f"between {both(history, *pair)}."
            )
            return cause("contradicted-join", sentence, evidence)
        agreeing = frames_say(evidence, True, "agree")
        sentence = f"SAM sees one thing here: even at the weakest link, {agreeing}."
        return cause("one-thing", sentence, evidence)
    joiner = "The ensemble" if decision.site == history.last_site else "A merge"
    groups = "" if evidence is link.evidence else "the groups of "
    ending = f"{frames_say(evidence, False, 'see')} two things"
    sentence = (
        f"{joiner} joined {groups}{both(history, *pair)} on an overlap of "
        f"{points(history, decision, decision.overlap)}, though "
        f"{ending if evidence.votes else 'no frame sees both'}."
    )
    return cause("contradicted-join", sentence, evidence)


def _two_things(evidence: Evidence) -> str:
    return f"two things that {frames_say(evidence, False, 'keep')} apart"


def _split_of(history: History, large: int, small: int) -> Evidence:
    """The votes on a mask against the rest of a larger one that covers it; none if it does not."""
    whole, part = (history.voxels_of(np.array([mask])) for mask in (large, small))
    rest = np.setdiff1d(whole, part)
    is_covered = len(whole) - len(rest) > _COVERED_SHARE * len(part)
    has_rest = len(rest) >= max(SMALL_VOXELS, _REST_SHARE * len(whole))
    return weigh(history, part, rest) if is_covered and has_rest else Evidence()


def _undo_ensemble(question: Question) -> tuple[Fix, ...]:
    """Fill mode, if the merge tree had the points apart."""
    labels = question.tree_labels
    return (FILL_MODE,) if labels and labels[0] != labels[1] else ()


def _one_mask(question: Question) -> Cause:
    history, mask = question.history, question.why.traces[0].origin
    evidence, photos = question.evidence(), photos_of(history, mask)
    sentence = f"Both points take their label from one 2D mask, {history.masks.name(mask)}"
    if evidence.says_apart:
        sentence += f", though {frames_say(evidence, False, 'keep')} them apart"
    if evidence.says_apart and (witness := evidence.witness(False)):
        photos += (photo_of_vote(history, witness),)
    advice = "No merge cuts a mask. If they are two things, ignore it, so that other frames decide."
    fixes = IgnoreMask(mask), *question.by_hand("split")
    lead = Finding("", photos, tally(evidence))
    return Cause("one-mask", f"{sentence}.", lead, advice, fixes, question.why)


def _one_segment(question: Question) -> Cause:
    history, segment = question.history, question.why.traces[0].origin
    evidence, photos = question.evidence(), photos_of(history, segment)
    sentence = f"Both points lie on {called(history, segment)}, and the ensemble never cuts one"
    if witness := evidence.witness(False):
        photos += (photo_of_vote(history, witness),)
    if undoing := _undo_ensemble(question):
        sentence += ", though the merge tree had them apart"
    advice = (
        "Segments follow the geometry alone. Fill mode keeps the merge tree's instances."
        if undoing
        else "Segments follow the geometry alone. Refinement can cut one where the views do."
    )
    fixes = *(undoing or [SetParams("Refine", {"refine": True})]), *question.by_hand("split")
    lead = Finding("", photos, tally(evidence))
    return Cause("one-segment", f"{sentence}.", lead, advice, fixes, question.why)


def _finding(history: History, link: Link, evidence: Evidence, is_weakest: bool = False) -> Finding:
    decision, share = link.join.decision, link.supplies[0]
    photos = photos_of(history, share.source, share.target)
    pair = both(history, link.near, link.far)
    if decision.outcome == Outcome.PINNED_JOIN:
        text = f"{capital(pair)}, joined by a pin."
    else:
        named = f"Weakest: {pair}" if is_weakest else capital(pair)
        text = f"{named}, on {points(history, decision, decision.overlap)}. {tally(evidence)}"
    in_order = photos if link.near == share.source else photos[::-1]
    return Finding(text, in_order, arithmetic(history, decision), decision)
