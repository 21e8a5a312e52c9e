"""One scan, from its files to a run's folder."""

import hashlib
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.batch.preflight import Tell, check_and_mask
from sam3d.batch.search import FEATURES, NAMES, labels_file_digest
from sam3d.common.arrays import Labels
from sam3d.common.settings import Context
from sam3d.common.storage import write_json
from sam3d.edits.storage import edits_to_json
from sam3d.effects import CommandOptions, Usage, warnings_about
from sam3d.errors import Sam3dError
from sam3d.export import EXPORTS, ExportJob
from sam3d.export.clouds import write_scene
from sam3d.export.files import OutputFolder
from sam3d.export.inputs import protect_folder
from sam3d.export.training import write_names
from sam3d.merging.tree import Site
from sam3d.naming import weights
from sam3d.naming.model import Siglip
from sam3d.naming.namer import Namer
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.project import Project, masks_fingerprint
from sam3d.scans.model import Scan
from sam3d.scoring.ap import average_precision, match_instances
from sam3d.scoring.metrics import as_row
from sam3d.scoring.protocol import corrections, protocol
from sam3d.scoring.scorer import Scorer

LABELS, SUMMARY, EDITS = "labels.npy", "summary.json", "edits.json"
_SCENE, _VOXELS, _NAME_TABLE = "scene.ply", "voxels.npz", "names.csv"
_PACKAGES = ("sam3d-viewer", "numpy", "numba", "open3d", "torch")


@dataclass(frozen=True)
class Run:
    """A request to segment one scan: what to compute, and what to write beside the usual files."""

    project: Project
    out: Path
    exports: tuple[str, ...] = ()
    site: Site | None = None
    classes: tuple[str, ...] | None = None
    all_scores: bool = False
    """Adds the scores that need a second merge."""
    precision: str | None = None
    """SAM's, if the user chose it."""
    name_list: tuple[str, ...] | None = None
    """The names that the model suggests from; None for no suggestions."""

    def __post_init__(self) -> None:
        if unknown := [name for name in self.exports if name not in EXPORTS]:
            raise Sam3dError(f"There is no export {unknown[0]!r}. Use {', '.join(EXPORTS)}.")
        params = self.project.params
        if (
            "min_confidence" in self.project.typed
            and params.min_confidence
            and not params.has_confidence
        ):
            raise Sam3dError("--min-confidence needs --refine, which gives the confidences.")

    @property
    def folder(self) -> OutputFolder:
        return OutputFolder(self.out, "run")

    def usage(self, scan: Scan) -> Usage:
        shows_tree = bool(self.site or {"node", "decisions"} & set(self.exports))
        context = Context(has_classes=self.classes is not None, shows_tree=shows_tree)
        own = CommandOptions(classes=self.classes, precision=self.precision)
        return Usage(self.project.options, self.project.params, scan, context, [own])


def perform(
    run: Run, pipeline: Pipeline, progress: Progress, tell: Tell, stamp: str | None = None
) -> dict[str, Any]:
    """Write the run's folder and return its summary. Earlier results stay until all is ready."""
    project, timings = run.project, dict[str, float]()
    protect_folder(run.folder, pipeline.scan)
    run.folder.require_free([LABELS, SUMMARY, _SCENE, _VOXELS])
    if run.name_list:
        run.folder.require_free([NAMES, _NAME_TABLE, FEATURES])
        project = replace(project, typed=project.typed - {"device"})  # it serves the names too

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        timings[stage] = round(time.perf_counter() - start, 3)

    with run.folder.rewritten() as folder:
        with timed("masks"):
            usage = run.usage(pipeline.scan)
            no_effect = report_settings(pipeline, usage, project, run.classes, tell)
            facts = check_and_mask(pipeline, project, progress, tell)
        with timed("merge"):
            pipeline.merge(project.params, project.pins, progress)
        with timed("scene"):
            result = pipeline.run(project.params, project.pins, progress, project.edits)
        for placed in result.pins:
            if placed.problem:
                tell(f"Warning: A pin ({placed.pin.kind}) has no effect: {placed.problem}.")
        if result.edits and (lost := result.edit_layer.lost):
            tell(f"Warning: {lost} of the {len(result.edits)} edits lie on no part of this mesh.")
        job = ExportJob.of(pipeline, result, run.site)
        namer = Namer(pipeline.scan, Siglip(pipeline.scan.options.device, tell=tell))
        if run.name_list:
            with timed("names"):
                suggested = namer.suggest(result, run.name_list, progress)
                job = replace(job, suggested=suggested, name_list=run.name_list)
        with timed("writing"):
            _write_files(folder, run, job, progress)
            if run.name_list:
                namer.features(result).save(folder / FEATURES, labels_file_digest(folder))
        with timed("scores"):
            scores = _scores(run, pipeline, job, progress)
        summary = {
            **provenance(pipeline, project, no_effect),
            **facts,
            "pins": [{**p.pin.model_dump(), "problem": p.problem or None} for p in result.pins],
            "edits": len(result.edits),
            "min_confidence": result.min_confidence,
            "classes": run.classes,
            "names": _about_names(run, job),
            "vertices": len(job.labels),
            "labels_digest": labels_digest(job.labels),
            **scores,
            "timings": timings,
            "stamp": stamp,
        }
        write_json(folder / SUMMARY, summary)
    return summary


def report_settings(
    pipeline: Pipeline, usage: Usage, project: Project, classes: tuple[str, ...] | None, tell: Tell
) -> dict[str, str]:
    """Warn of settings without effect and of classes that match nothing. Returns the former."""
    reasons = usage.ignored(project.typed)
    for warning in warnings_about(reasons):
        tell(warning)
    if classes is not None and pipeline.scan.truth:
        truth = pipeline.scene(project.params).truth(classes)
        if truth and truth.warning:
            tell(f"Warning: {truth.warning}")
    return reasons


def labels_digest(labels: Labels) -> str:
    """Tells labels as a run wrote them from edited ones."""
    return hashlib.sha256(labels.astype("<i4").tobytes()).hexdigest()[:32]


def provenance(pipeline: Pipeline, project: Project, no_effect: dict[str, str]) -> dict[str, Any]:
    """What a result was made from, for its summary. A stage that did not run is recorded as off."""
    scan = pipeline.scan
    off = {name: False for name, value in project.params if value is True and name in no_effect}
    files = {"scan": scan.path, "mesh": scan.mesh, "segments": scan.segments, "truth": scan.truth}
    return {
        "inputs": {
            **{name: path and str(path) for name, path in files.items()},
            "options": scan.options.model_dump(exclude_none=True),
            "frames": [frame.name for frame in scan.frames],
            "masks_fingerprint": masks_fingerprint(pipeline, project.params),
        },
        "preset": project.preset_name,
        "parameters": project.params.model_dump() | off,
        "criterion_sha256": getattr(project.params.criterion, "digest", None),
        "no_effect": no_effect,
        "model": pipeline.source.describe(),
        "versions": versions(),
    }


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def _scores(run: Run, pipeline: Pipeline, job: ExportJob, progress: Progress) -> dict[str, Any]:
    project, scores = run.project, dict[str, float | None]()
    if run.all_scores:
        inputs = project.params, run.classes, project.pins, progress, project.edits
        scores = as_row(Scorer(pipeline).score(*inputs))
    scores |= {"instances": len(job.instances), "labelled_share": float(job.result.labelled_share)}
    if not (truth := job.result.scene.truth(run.classes)):
        return {"scores": scores}
    counts = match_instances(job.labels, truth.labels).counts
    if counts.truths:
        scores |= asdict(average_precision([counts]))
    corrected = corrections(job.result.pins_in_force, job.result.min_confidence, len(project.edits))
    return {"scores": scores, "protocol": protocol(truth, corrected), "ap_counts": asdict(counts)}


def _about_names(run: Run, job: ExportJob) -> dict[str, Any] | None:
    """Which instances have model-labelled names, and which typed ones."""
    if not (run.name_list or job.names):
        return None
    return {
        "model": weights.REPOSITORY if run.name_list else None,
        "list": run.name_list,
        "model_labelled": [i for i, name in job.names.items() if name.is_model_labelled],
        "typed": [i for i, name in job.names.items() if not name.is_model_labelled],
    }


def _write_files(folder: Path, run: Run, job: ExportJob, progress: Progress) -> None:
    root = job.result.tree.root
    np.save(folder / LABELS, job.labels)
    np.savez(folder / _VOXELS, points=root.points, colors=root.colors, labels=root.labels)
    if job.result.edits:
        write_json(folder / EDITS, edits_to_json(job.result.edits))
    if run.name_list or job.names:
        write_json(folder / NAMES, {str(i): name.text for i, name in job.names.items()})
        write_names(folder / _NAME_TABLE, job, job.instances)
    write_scene(folder / _SCENE, job)
    for name, export in EXPORTS.items():
        if name != "scene" and (name in run.exports or (name == "node" and run.site)):
            stem = job.scene_name if name == "pth" else name
            export.write(folder / f"{stem}{export.suffix}", job, progress)
