"""The causes of a point having no label, each with the setting that would give it one."""

import math

import numpy as np

from sam3d.explain.causes.fixes import PAPER_RULE, Fix, RemovePin, SetParams
from sam3d.explain.causes.model import Cause, Finding, Question
from sam3d.explain.photos import Photo, photos_of
from sam3d.explain.tracing import Step

_MOST_RADIUS_VOXELS = 100
_FILLING = SetParams("Fill from the segments", {"ensemble": True, "ensemble_mode": "fill"})


def cause_of_no_label(question: Question) -> Cause:
    side = 0 if question.why.traces[0].label < 0 else 1
    step = question.why.traces[side].steps[-1]
    reason = step.text.partition(". ")[0].removesuffix(".").rpartition(": ")[2]
    sentence = f"{'AB'[side]} has no label: {reason[0].lower()}{reason[1:]}."
    advice, fixes = _remedy(question, side, step)
    photos: tuple[Photo, ...] = question.photos()
    if step.mask is not None:
        photos = photos_of(question.history, step.mask)
    return Cause("unlabelled", sentence, Finding("", photos), advice, fixes, question.why)


def _remedy(question: Question, side: int, step: Step) -> tuple[str, tuple[Fix, ...]]:
    history, point = question.history, (question.a, question.b)[side]
    result, root = history.result, history.tree.root
    filling = () if question.site or result.stage else (_FILLING,)
    match step.cause:
        case "no-mask":
            return "SAM left it out. The geometry can label it from its neighbours.", filling
        case "dropped":
            return "The paper's rule drops no mask for being small.", (PAPER_RULE,)
        case "ignored":
            pins = (p for p in result.pins if p.pin.kind == "ignore-mask" and step.mask in p.ids)
            return "", tuple(RemovePin(placed.pin) for placed in pins)[:1]
        case "too-small":
            size = int(np.count_nonzero(root.labels == root.labels[result.nearest[point]]))
            fix = SetParams(f"Set the minimum size to {size}", {"min_size": size})
            return "A lower minimum keeps specks too.", (*filling, fix)
        case "too-far" if root.geometry.size:
            gap_m = np.linalg.norm(root.points - result.points[point], axis=1).min()
            radius = math.floor(gap_m / result.params.voxel_size) + 1
            fix = SetParams(f"Set the radius to {radius} voxels", {"transfer_radius": radius})
            wider = (fix,) if radius <= _MOST_RADIUS_VOXELS else ()
            return f"No frame's depth comes nearer to it than {gap_m:.2g} m.", (*filling, *wider)
        case "low-confidence" if result.stage and result.confidence is not None:
            least = math.floor(100 * result.confidence[result.stage.labels[point]]) / 100
            fix = SetParams(f"Set the least confidence to {least:g}", {"min_confidence": least})
            return "Its views agree poorly on it.", (fix,)
        case "stage" if result.refinement:
            fix = SetParams("Set the minimum size to 0", {"min_size": 0})
            return "A lower minimum keeps the other specks too.", (fix,)
    return "", ()
