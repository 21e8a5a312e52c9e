"""What is settled and said before any long work starts."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from sam3d.errors import Sam3dError
from sam3d.export.files import OutputFolder
from sam3d.masks.models import Model
from sam3d.masks.sam import SamMasks
from sam3d.params import Params
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.project import Project, masks_fingerprint, option_paths
from sam3d.scans.check import ScanCheck, check_scan
from sam3d.scans.model import Scan

Tell = Callable[[str], None]
"""Takes a sentence for the user."""


def inspect_scan(pipeline: Pipeline, params: Params, progress: Progress) -> ScanCheck:
    """The scan check, with the scan's mesh if it has one. Annotations that misfit are refused."""
    scan = pipeline.scan
    has_files = scan.mesh or scan.segments or scan.truth
    return check_scan(scan, pipeline.scene(params, progress).surface if has_files else None)


def admit(pipeline: Pipeline, project: Project, progress: Progress, tell: Tell) -> dict[str, Any]:
    """Check the scan and get its masks, saying what is noticed. Returns that, for a summary."""
    scan, params = pipeline.scan, project.params
    tell_about(scan, tell)
    check = inspect_scan(pipeline, params, progress)
    if any(getattr(scan.options, name) is None for name in check.better):
        raise Sam3dError(
            f"{scan.path} seems to be misread. {' '.join(check.findings)} Run again with that, "
            "or overrule this check by giving the same option a value of your own."
        )
    for finding in check.findings:
        tell(f"Warning: {finding}")
    announce_sam(pipeline, params, tell)
    pipeline.masks(params, progress)
    facts = describe(scan, check)
    if project.masks_fingerprint not in ("", masks_fingerprint(pipeline, params)):
        changed = "The masks have changed since the project was saved, so the labels may differ."
        facts["notes"].append(changed)
        tell(f"Warning: {changed}")
    return facts


def tell_about(scan: Scan, tell: Tell) -> None:
    for note in scan.notes:
        tell(f"Note: {note}")
    for skipped in scan.skipped:
        tell(f"Skipped frame {skipped.frame}: {skipped.reason}")


def describe(scan: Scan, check: ScanCheck) -> dict[str, Any]:
    return {
        "layout": scan.layout,
        "frames": len(scan.frames),
        "total_frames": scan.total_frames,
        "skipped": [asdict(skipped) for skipped in scan.skipped],
        "notes": list(scan.notes),
        "depth_agreement": check.agreement,
        "findings": list(check.findings),
        "better": check.better,
    }


def announce_sam(pipeline: Pipeline, params: Params, tell: Tell) -> None:
    source, frames = pipeline.source, pipeline.scan.frames
    if isinstance(source, SamMasks) and (missing := source.missing(frames, params.thresholds)):
        tell(
            f"{len(missing)} of {len(frames)} frames need masks. "
            f"{spell_model(source.model, len(missing))} An interrupted run resumes."
        )


def spell_model(model: Model, frame_count: int) -> str:
    seconds = model.seconds_per_frame * frame_count
    time = f"{seconds:.2g} s" if seconds < 99 else f"{seconds / 60:.0f} min"
    work = "a frame" if frame_count == 1 else f"for {frame_count} frames"
    download = f", after a download of {model.download_bytes / 1e9:.1f} GB"
    return (
        f"SAM {model.title} on {model.device} in {model.precision} takes about {time} {work}"
        f"{download if model.download_bytes else ''}."
    )


def protect_inputs(scan: Scan, out: OutputFolder) -> None:
    """Refuse a folder where writing would change the scan or anything else that is being read."""
    given = [scan.path, scan.mesh, scan.segments, scan.truth, *option_paths(scan.options).values()]
    inputs, target = [path.resolve() for path in given if path], out.path.resolve()
    parts = [part.resolve() for part in scan.path.iterdir()] if scan.path.is_dir() else []
    in_scan = any(map(target.is_relative_to, parts))
    if target in inputs or (in_scan and out.is_used_by_others):
        raise Sam3dError(f"{out.path} holds this run's inputs. Give --out a folder of its own.")
    replaced = [file.resolve() for file in out.files()]
    for path in inputs:
        if path.is_relative_to(target) and any(file.is_relative_to(path) for file in replaced):
            raise Sam3dError(
                f"{path} is an input, and writing to {out.path} would replace it. "
                "Give --out another folder."
            )
