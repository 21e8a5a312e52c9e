"""The causes that lie over the merges: a last stage with a record of its own, and edits."""

from sam3d.explain.causes.fixes import RemoveEdit
from sam3d.explain.causes.model import Cause, CauseKind, Finding, Question
from sam3d.explain.causes.wording import frames_say, tally
from sam3d.explain.evidence import Evidence
from sam3d.explain.history import History
from sam3d.explain.photos import photo_of_vote
from sam3d.merging.decisions import Vote


def cause_in_stage(question: Question) -> Cause:
    """From the stage's row on the two points, and the frames' votes on it."""
    history, why, row = question.history, question.why, question.why.stage_row
    stage, record = history.result.stage, history.result.stage_record
    assert stage
    assert record
    is_together = why.verdict in ("joined", "one-mask")
    fixes = question.to_part() if is_together else question.to_join()
    advice = "If they are two things, a pin keeps them apart."
    advice = advice if is_together else "If they are one thing, a pin joins them."
    outcome = "" if row is None else record.outcome_names[record.outcomes[row]]
    evidence = Evidence(why.votes)
    if is_pinned := "pin" in outcome.split():
        sentence = "A pin joins them." if is_together else "A pin keeps them apart."
        by_hand = question.by_hand("split" if is_together else "merge")
        advice, fixes = "", question.to_unpin("join" if is_together else "apart") + by_hand
    elif why.verdict == "one-mask":
        evidence = question.evidence()
        sentence = f"Both lie on one segment, which {stage.kind.phrase} did not cut"
        if evidence.says_apart:
            sentence += f", though {frames_say(evidence, False, 'see')} two things"
        sentence += "."
    elif not why.votes:
        sentence = why.text.partition(". ")[0].removesuffix(".") + "."
        evidence = question.evidence()
        advice = f"{tally(evidence)} {advice}"
    else:
        sentence = _with_votes(stage.kind.subject, is_together, outcome, evidence)

    findings = tuple(_finding(history, vote, row) for vote in why.votes)
    shown = [*filter(None, map(evidence.witness, (is_together, not is_together))), *evidence.votes]
    photos = tuple(photo_of_vote(history, vote) for vote in dict.fromkeys(shown[:4]))[:2]
    lead = Finding("", photos or question.photos(), why.text, stage_row=row)
    kind: CauseKind = "pin" if is_pinned else "stage"
    return Cause(kind, sentence, lead, advice, fixes, why, findings, "How the frames voted")


def _with_votes(subject: str, is_together: bool, outcome: str, evidence: Evidence) -> str:
    """An outcome such as "joined as one plane" is a reason of its own, beside the frames' vote."""
    most = not evidence.says_apart
    votes = f"{frames_say(evidence, most, 'see')} {'one thing' if most else 'two things'}"
    manner = outcome.removeprefix("joined") if outcome.startswith("joined") else ""
    if is_together:
        link = ", though" if not most else ", and" if manner else " because"
        return f"{subject} joined their parts{manner}{link} {votes}."
    if most:
        return f"{subject} left them apart ({outcome}), though {votes}."
    return f"{subject} left them apart because {votes}."


def _finding(history: History, vote: Vote, row: int | None) -> Finding:
    photo = photo_of_vote(history, vote)
    text = f"Frame {history.masks.frames[vote.frame].name} sees {photo.caption[0].lower()}"
    return Finding(
        f"{text}{photo.caption[1:]}.", (photo,), f"Its weight is {vote.weight:.2f}.", None, row
    )


def cause_in_edits(question: Question) -> Cause:
    """The latest edit that changed either point's label."""
    result, (first, second) = question.history.result, question.why.traces
    points, last = {"A": question.a, "B": question.b}, result.edit_layer.last_edit

    def relevance(letter: str) -> tuple[bool, int]:
        point = points[letter]
        return bool(last[point] >= 0 and result.edit_note(point)), int(last[point])

    letter = max(points, key=relevance)
    index = int(last[points[letter]])
    method = question.unedited_why()
    if min(first.label, second.label) < 0 or method.verdict == "unlabelled":
        sentence = f"Edit {index + 1} changed {letter}'s label: it {result.edits[index].deed}."
    elif first.label == second.label:
        sentence = f"Edit {index + 1} put them together; the method had them apart."
    else:
        sentence = f"Edit {index + 1} parted them; the method had them together."
    lead = Finding("", question.photos(), f"Without the edits: {method.text}")
    advice = "Edits hold under any parameters and pins."
    return Cause("edit", sentence, lead, advice, (RemoveEdit(index),), question.why)
