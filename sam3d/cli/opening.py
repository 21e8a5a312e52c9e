"""From a command's arguments to a pipeline."""

from collections.abc import Sequence
from pathlib import Path

from sam3d.batch.preflight import Tell
from sam3d.cli.options import Given
from sam3d.common.settings import Context
from sam3d.effects import Usage, warnings_about
from sam3d.pins import parse_pin
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.project import Project, open_project
from sam3d.scans import open_scan
from sam3d.scans.truth.annotations import has_classes


def project_from(
    source: Path, scan_options: Given, parameters: Given, pins: Sequence[str] | None = None
) -> Project:
    """A saved project or a new one, with what the user typed laid over it."""
    saved = open_project(source)
    project = saved.overridden(scan_options, parameters, [*map(parse_pin, pins or ())])
    typed = {Path(value) for value in scan_options.values() if isinstance(value, Path | str)}
    if saved.scan != source:
        project.require_inputs(source, but=typed)
    return project


def pipeline_for(project: Project, progress: Progress) -> Pipeline:
    return Pipeline(open_scan(project.scan, project.options, progress=progress))


def saved_classes(project: Project, pipeline: Pipeline) -> tuple[str, ...] | None:
    """The classes that a project scores, if the ground truth in use has any."""
    truth = pipeline.scan.truth
    return project.classes if project.classes and truth and has_classes(truth) else None


def warn_of_typed(project: Project, pipeline: Pipeline, context: Context, tell: Tell) -> None:
    """For a command that uses only part of a project: warn of typed settings without effect."""
    reasons = Usage(project.options, project.params, pipeline.scan, context).without_effect()
    for warning in warnings_about({n: why for n, why in reasons.items() if n in project.typed}):
        tell(warning)
