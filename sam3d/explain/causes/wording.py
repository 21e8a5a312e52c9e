"""Phrases that several causes share, and a decision's numbers in words."""

from sam3d.explain.evidence import Evidence
from sam3d.explain.history import History
from sam3d.explain.photos import called
from sam3d.explain.report import Decision
from sam3d.explain.why import deciding_masks, supplies
from sam3d.merging.decisions import Outcome

_MOST_SUPPLIES = 3


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def both(history: History, a: int, b: int) -> str:
    """ "masks 3#1 and 4#0", or "segment 14 and mask 4#0"."""
    if max(a, b) < len(history.masks):
        return f"masks {history.masks.name(a)} and {history.masks.name(b)}"
    return f"{called(history, a)} and {called(history, b)}"


def points(history: History, decision: Decision, count: int) -> str:
    """ "9 voxels", or in the last stage "9 vertices"."""
    if decision.site == history.last_site:
        return f"{count:,} {'vertex' if count == 1 else 'vertices'}"
    return f"{count:,} voxel{'s' * (count != 1)}"


def frames_say(evidence: Evidence, together: bool, verb: str) -> str:
    """ "11 of 12 frames keep", with the verb in its right number."""
    count, total = evidence.together if together else evidence.apart, len(evidence.votes)
    if total == 1:
        return f"{'the only' if count else 'no'} frame with both in view {verb}s"
    if count == total:
        return f"{'both' if total == 2 else f'all {total}'} frames {verb}"
    return f"{count or 'none'} of {total} frames {verb}{'s' * (count <= 1)}"


def tally(evidence: Evidence) -> str:
    """The votes, as a sentence."""
    if not evidence.votes:
        return "No frame sees both sides."
    together = not evidence.says_apart
    return f"{capital(frames_say(evidence, together, 'see'))} {_THINGS[together]}."


_THINGS = {True: "one thing", False: "two things"}


def winner(history: History, decision: Decision) -> tuple[int, str]:
    """For a pair that was not the best, the 2D mask that was preferred, and how that ended."""
    best = history.report(decision.site).best_partner(decision)
    endings = {
        Outcome.SAME_MASK: ", which it had joined already",
        Outcome.UNDER_DELTA: ", which then fell under δ",
        Outcome.PINNED_APART: ", which a pin keeps from it",
    }
    mask, sizes = deciding_masks(history, best)[1], points(history, best, best.overlap)
    ending = endings.get(best.outcome, "")
    return mask, f"{called(history, mask)} ({sizes} against {decision.overlap:,}){ending}"


def arithmetic(history: History, decision: Decision) -> str:
    """Where a decision was taken, its test, and the 2D masks behind its overlap."""
    name, where = history.masks.name, capital(history.site_name(decision.site))
    test = history.report(decision.site).inequality(decision)
    if decision.outcome == Outcome.PINNED_JOIN:
        return f"{where}: {test}"
    lines = [f"{where}, pass {decision.direction}: {test}."]
    if decision.outcome == Outcome.NOT_BEST:
        lines.append(f"The best partner was {winner(history, decision)[1]}.")
    if decision.outcome != Outcome.DROPPED:
        shares = supplies(history, decision)[:_MOST_SUPPLIES]
        listed = ", ".join(f"{s.points} from {name(s.source)} on {name(s.target)}" for s in shares)
        lines.append(f"Of the overlap, {listed}.")
    return " ".join(lines)
