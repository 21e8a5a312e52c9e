"""The checks, notes and masks that come before a command's own work."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from sam3d.batch.estimates import Estimate, fast_advice
from sam3d.merging.user_ratio import ratio_for
from sam3d.params import Params
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.project import Project, masks_fingerprint
from sam3d.scans.check import ScanCheck, require_sound
from sam3d.scans.frame_choice import mask_order
from sam3d.scans.model import Surface

Tell = Callable[[str], None]
"""Takes a sentence for the user."""


def own_surface(pipeline: Pipeline, params: Params, progress: Progress) -> Surface | None:
    """The scan's mesh, for the scan check, if it has one. Annotations that misfit are refused."""
    scan = pipeline.scan
    has_files = scan.mesh or scan.segments or scan.truth
    return pipeline.scene(params, progress).surface if has_files else None


def require_sound_scan(
    pipeline: Pipeline, params: Params, progress: Progress, tell: Tell
) -> ScanCheck:
    """Refuse a misread scan, and say what was noticed about any other."""
    surface = own_surface(pipeline, params, progress)
    progress("Checking the scan", 0, 0)
    check = require_sound(pipeline.scan, surface)
    tell_about(pipeline, check, tell)
    return check


def check_and_mask(
    pipeline: Pipeline, project: Project, progress: Progress, tell: Tell
) -> dict[str, Any]:
    """Check the scan and get its masks, saying what is noticed. Returns that, for a summary."""
    params = project.params
    ratio_for(params.criterion)  # One that cannot be loaded is refused before any long work.
    check = require_sound_scan(pipeline, params, progress, tell)
    pipeline.scene(params, progress)  # A scene that is empty or too large is refused before SAM.
    compute_masks(pipeline, params, progress, tell)
    pipeline.masks(params, progress)
    facts = describe(pipeline, check)
    if project.masks_fingerprint not in ("", masks_fingerprint(pipeline, params)):
        changed = "The masks have changed since the project was saved, so the labels may differ."
        facts["notes"].append(changed)
        tell(f"Warning: {changed}")
    return facts


def notes_on(pipeline: Pipeline, check: ScanCheck | None) -> list[str]:
    """What was assumed or decided about a scan and its masks."""
    decided = filter(None, [pipeline.source.note])
    return [*pipeline.scan.notes, *decided, *(check.notes if check else ())]


def tell_about(pipeline: Pipeline, check: ScanCheck, tell: Tell) -> None:
    for note in notes_on(pipeline, check):
        tell(f"Note: {note}")
    for skipped in pipeline.scan.skipped:
        tell(f"Skipped frame {skipped.frame}: {skipped.reason}")
    for finding in check.findings:
        tell(f"Warning: {finding}")


def describe(pipeline: Pipeline, check: ScanCheck) -> dict[str, Any]:
    scan = pipeline.scan
    return {
        "layout": scan.layout,
        "frames": len(scan.frames),
        "total_frames": scan.total_frames,
        "skipped": [asdict(skipped) for skipped in scan.skipped],
        "notes": notes_on(pipeline, check),
        "depth_agreement": check.agreement,
        "findings": list(check.findings),
        "misread": check.is_misread,
        "better": check.better,
    }


def compute_masks(pipeline: Pipeline, params: Params, progress: Progress, tell: Tell) -> None:
    """Say how long the missing masks will take, and compute those first that cover the scan."""
    source, scan = pipeline.source.tuned(params), pipeline.scan
    if not (missing := set(source.missing(scan.frames))):
        return
    if model := source.running_model:
        estimate = Estimate(model, len(missing))
        needed = f"{len(missing)} of {len(scan.frames)} frames need masks."
        tell(f"{needed} {estimate} An interrupted run resumes.")
        if advice := fast_advice(scan, estimate):
            tell(advice)
    source.compute([frame for frame in mask_order(scan, progress) if frame in missing], progress)
