"""`sam3d info`."""

from dataclasses import asdict
from typing import Any

from sam3d.cli.arguments import AsJson, Source
from sam3d.cli.options import Given, with_scan_options
from sam3d.common.settings import Context


@with_scan_options()
def info(source: Source, scan_options: Given, as_json: AsJson = False) -> None:
    """Describe a scan, and check that its frames line up."""
    from sam3d.batch.estimates import Estimate, fast_advice
    from sam3d.batch.preflight import describe, own_surface, tell_about
    from sam3d.cli.opening import pipeline_for, project_from, warn_of_typed
    from sam3d.cli.terminal import Terminal, print_facts, print_json
    from sam3d.scans.check import check_scan
    from sam3d.scans.up import estimate_up

    project = project_from(source, scan_options, {})
    with Terminal() as terminal:
        pipeline = pipeline_for(project, terminal)
        warn_of_typed(project, pipeline, Context(), terminal.tell)
        check = check_scan(pipeline.scan, own_surface(pipeline, project.params, terminal))
    scan, masks, frame = pipeline.scan, pipeline.source, pipeline.scan.frames[0]
    facts = {
        "path": scan.path,
        **describe(pipeline, check),
        "color": asdict(frame.color_intrinsics),
        "depth": asdict(frame.depth_intrinsics),
        "depth_scale": frame.read_depth().units_per_metre,
        "typical_depth_m": check.typical_depth_m,
        "pose_convention": scan.pose_convention,
        "up": (estimate_up(scan).round(3) + 0.0).tolist(),
        "mesh": scan.mesh,
        "segments": scan.segments,
        "truth": scan.truth,
        "masks": masks.describe(),
        "preset": project.preset_name,
    }
    if as_json:
        print_json(facts)
        return
    origin = masks.origin
    if model := masks.running_model:
        estimate = Estimate(model, len(scan.frames))
        origin = f"{estimate} Cached frames take no time. {fast_advice(scan, estimate)}".strip()
    verdict = "misread" if check.is_misread else "doubtful" if check.findings else "passed"
    if check.agreement is not None:
        verdict += f"; {check.agreement:.0%} of neighbours' depth agrees"
    print_facts(
        {
            "Scan": scan.path,
            "Layout": scan.layout,
            "Frames": f"{len(scan.frames)} of {scan.total_frames}; {len(scan.skipped)} skipped",
            "Colour": _camera(facts["color"]),
            "Depth": f"{_camera(facts['depth'])}, {facts['depth_scale']:g} units per metre",
            "Typical depth": f"{check.typical_depth_m:.3g} m",
            "Poses": f"{scan.pose_convention}, up {facts['up']}",
            "Mesh": scan.mesh or "none; one is fused from the depth",
            "Segments": scan.segments,
            "Ground truth": scan.truth,
            "Masks": origin,
            "Check": verdict,
        }
    )
    tell_about(pipeline, check, terminal.tell)


def _camera(camera: Any) -> str:
    return "{width}×{height}, fx {fx:.1f}, fy {fy:.1f}, cx {cx:.1f}, cy {cy:.1f}".format(**camera)
