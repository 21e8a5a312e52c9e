"""The cause of two points being together or apart: one sentence, photos, and the next step."""

from dataclasses import replace

from sam3d.edits.layer import UNEDITED
from sam3d.explain.causes.apart import cause_of_parting
from sam3d.explain.causes.fixes import EditPoints
from sam3d.explain.causes.model import Cause, Question
from sam3d.explain.causes.overriding import cause_in_edits, cause_in_stage
from sam3d.explain.causes.together import cause_of_joining
from sam3d.explain.causes.unlabelled import cause_of_no_label

__all__ = ["Cause", "Question", "find_cause"]


def find_cause(question: Question) -> Cause:
    result, verdict = question.history.result, question.why.verdict
    if verdict == "edited":
        return cause_in_edits(question)
    if question.site or not result.edits:
        return _cause_in_method(question)
    method = question.history.unedited
    cause = _cause_in_method(replace(question, history=method, why=question.unedited_why()))
    is_held = (result.edit_layer.assigned[[question.a, question.b]] != UNEDITED).any()
    if not is_held or verdict == "unlabelled":
        return replace(cause, why=question.why)
    advice = "An edit, a name or a check holds an instance here, so only an edit can change it."
    by_hand = tuple(fix for fix in cause.fixes if isinstance(fix, EditPoints))
    return replace(cause, why=question.why, advice=advice, fixes=by_hand)


def _cause_in_method(question: Question) -> Cause:
    verdict = question.why.verdict
    if verdict == "unlabelled":
        return cause_of_no_label(question)
    if not question.site and question.history.result.stage_record:
        return cause_in_stage(question)
    is_together = verdict in ("joined", "one-mask")
    return cause_of_joining(question) if is_together else cause_of_parting(question)
