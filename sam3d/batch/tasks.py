"""A batch's unit of work, which is the same here and on a cluster's worker."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from sam3d.batch.preflight import Tell
from sam3d.batch.run import SUMMARY, Run, perform, versions
from sam3d.edits.storage import edits_to_json
from sam3d.errors import Cancelled, Sam3dError
from sam3d.masks.source import open_source
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress, silent
from sam3d.scans import open_scan
from sam3d.scans.images.files import file_identity
from sam3d.scans.names import Folder
from sam3d.scans.text import read_json
from sam3d.scans.truth.classes import find_label_map


@dataclass(frozen=True)
class Task:
    """One scan's run within a batch. `precision` is that of the model, if one runs."""

    name: str
    run: Run
    precision: str | None = None


@dataclass(frozen=True)
class TaskOutcome:
    """How a task ended. `kept` means that an earlier result was still current."""

    name: str
    status: Literal["done", "kept", "failed"]
    summary: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    remarks: tuple[str, ...] = ()
    """The notes and warnings of a cluster's worker, which has no terminal."""


def process(task: Task, progress: Progress = silent, tell: Tell | None = None) -> TaskOutcome:
    """Run one scan unless its folder is current. Whatever goes wrong is an outcome too."""
    remarks: list[str] = []
    try:
        pipeline = _pipeline(task, progress)
        stamp = _stamp(task.run, pipeline)
        with suppress(Sam3dError):
            earlier = read_json(task.run.out / SUMMARY)
            if task.run.folder.is_complete and earlier.get("stamp") == stamp:
                return TaskOutcome(task.name, "kept", earlier)
        summary = perform(task.run, pipeline, progress, tell or remarks.append, stamp)
        return TaskOutcome(task.name, "done", summary, remarks=tuple(remarks))
    except Cancelled:
        raise
    except Exception as error:  # One scan must not end the work on hundreds.
        return failure(task, error, remarks)


def failure(task: Task, error: BaseException, remarks: Sequence[str] = ()) -> TaskOutcome:
    text = str(error) if isinstance(error, Sam3dError) else f"{type(error).__name__}: {error}"
    return TaskOutcome(task.name, "failed", error=text, remarks=tuple(remarks))


def process_here(tasks: Sequence[Task], progress: Progress, tell: Tell) -> Iterator[TaskOutcome]:
    for task in tasks:

        def named(sentence: str, name: str = task.name) -> None:
            tell(f"{name}: {sentence}")

        yield process(task, progress, named)


def _pipeline(task: Task, progress: Progress) -> Pipeline:
    options = task.run.project.options
    scan = open_scan(task.run.project.scan, options, progress=progress)
    return Pipeline(scan, open_source(scan.options, task.precision))


def _stamp(run: Run, pipeline: Pipeline) -> str:
    """Changes with the settings, and with any input. Large files go by their size and time."""
    scan, source = pipeline.scan, pipeline.source.tuned(run.project.params)
    files = [path for path in (scan.mesh, scan.segments, scan.truth) if path]
    files += Folder(scan.truth.parent).files("*.segs.json") if scan.truth else []
    if scan.truth and run.classes:
        files += filter(None, [scan.options.label_map or find_label_map(scan.truth)])
    parts: list[object] = [
        versions().get("sam3d-viewer"),
        scan.options.changed(device=None),
        (run.project.params, sorted(set(run.exports)), run.classes, run.name_list),
        source.fingerprint(scan.frames),
        [file_identity(path) for path in files],
        scan.skipped,
        [
            (f.fingerprint, f.camera_to_world.tolist(), f.depth_intrinsics, f.color_intrinsics)
            for f in scan.frames
        ],
    ]
    if run.project.pins or run.project.edits:
        parts += [run.project.pins, edits_to_json(run.project.edits)]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
