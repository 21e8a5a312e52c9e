"""Scores of labels that are already on disk."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.batch.preflight import Tell
from sam3d.batch.run import EDITS, LABELS, SUMMARY, labels_digest
from sam3d.blame import Blame, Blamer, count_causes
from sam3d.common.arrays import Labels, Points
from sam3d.common.settings import Context
from sam3d.criteria import is_unconfirmed
from sam3d.edits.storage import edits_from_json
from sam3d.effects import CommandOptions, warnings_about
from sam3d.errors import Sam3dError
from sam3d.masks.source import open_source
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.result import Result
from sam3d.scans import ScanOptions, open_scan
from sam3d.scans.surface import read_surface
from sam3d.scans.text import read_json
from sam3d.scans.truth.annotations import Truth, has_classes, read_truth
from sam3d.scans.truth.label_files import read_predictions
from sam3d.scans.truth.predictions import Predictions
from sam3d.scoring.ap import (
    Confidences,
    Verdict,
    average_precision,
    match_instances,
    match_masks,
    ranked_average_precision,
)
from sam3d.scoring.metrics import METRICS, as_row
from sam3d.scoring.protocol import EDITED, RANKED, corrections, protocol
from sam3d.scoring.scorer import Scorer
from sam3d.scoring.sizes import labelled_share, size_histogram

_NOT_A_SUMMARY = (LookupError, TypeError, ValueError, AttributeError)
_PLACED_EXPORTS = ("instances", "node", "voxels")


@dataclass(frozen=True)
class TruthRequest:
    """The ground truth to score against, and how to read it. A run supplies what is unset."""

    path: Path | None = None
    segments: Path | None = None
    classes: tuple[str, ...] | None = None
    label_map: Path | None = None

    def completed(self, summary: dict[str, Any]) -> "TruthRequest":
        """With a run's own values. Another truth does not take the run's segments."""
        inputs, path, segments = summary["inputs"], self.path, self.segments
        if not path and inputs["truth"] and Path(inputs["truth"]).is_file():
            path = Path(inputs["truth"])
            segments = segments or (inputs["segments"] and Path(inputs["segments"]))
        classes, own_map = self.classes, inputs["options"].get("label_map")
        if classes is None and summary["classes"] is not None and path and has_classes(path):
            classes = tuple(summary["classes"])
        label_map = self.label_map or (Path(own_map) if own_map else None)
        return TruthRequest(path, segments, classes, label_map)


def evaluate_labels(
    path: Path,
    given: TruthRequest,
    progress: Progress,
    tell: Tell,
    mesh: Path | None = None,
    ranked: bool = False,
) -> dict[str, Any]:
    """Every metric by name, None where undefined, for a file of labels or a run's folder.

    `mesh` places labels that are not one per vertex. With `ranked`, AP goes by the confidences.
    """
    is_run = (path / LABELS).is_file()
    points = _scene_points(path, mesh)
    found = read_predictions(path, points)
    if not is_run and not given.path:
        raise Sam3dError(f"{path} needs ground truth. Give --truth, or a run's folder instead.")
    labels, repeated = found.labels, None
    sizes, request, truth, remarks = size_histogram(labels), given, None, []
    report: dict[str, Any] = dict.fromkeys(METRICS)
    count = len(found.overlapping) if found.overlapping else sizes.instances
    report |= {"instances": count, "labelled_share": labelled_share(labels)}
    if is_run:
        try:
            summary = read_json(path / SUMMARY)
            request, remarks = given.completed(summary), _remarks(summary, labels)
            pipeline, result = repeated = _repeated(path, summary, labels, progress)
            scorer, pins = Scorer(pipeline), result.given_pins
            report |= as_row(scorer.score(result.params, None, pins, progress, result.edits))
            points = result.points
        except (Sam3dError, *_NOT_A_SUMMARY) as error:
            why = error if isinstance(error, Sam3dError) else f"{path / SUMMARY} is not a run's."
            blame = ", and so is blame" * bool(request.path)
            tell(f"Note: View agreement and fragmentation are left out{blame}. {why}")
    elif path.name == LABELS:
        with suppress(Sam3dError, *_NOT_A_SUMMARY):
            remarks = _remarks(read_json(path.with_name(SUMMARY)), labels)
    confidence = repeated[1].confidence if repeated else found.confidence
    if ranked and (confidence is None or not request.path):
        raise Sam3dError(
            f"--confidence needs ground truth, and confidences in {path}: a refined run that can "
            "be repeated, or masks that come with scores."
        )
    if request.path:
        truth = read_truth(
            request.path, points, request.segments, request.classes, request.label_map
        )
        if len(truth.labels) != len(labels):
            raise Sam3dError(
                f"{path} has {len(labels):,} ids, but {request.path} is for {len(truth.labels):,} "
                "vertices. Both must be for the same mesh."
            )
        if truth.warning:
            tell(f"Warning: {truth.warning}")
        remarks += [found.note, RANKED * ranked]
        report |= _against(found, truth, confidence if ranked else None)
        report["protocol"] = protocol(truth, *remarks)
        if repeated:
            _add_blame(report, Blamer(repeated[0]).blame(repeated[1], truth, progress))
    no_effect = _ignored(given, request, truth)
    for warning in warnings_about(no_effect):
        tell(warning)
    histogram = {"edges": sizes.edges, "counts": sizes.counts}
    return {**report, "size_histogram": histogram, "no_effect": no_effect}


def _scene_points(path: Path, mesh: Path | None) -> Points | None:
    """The exports in a run's folder that need the scene find it there."""
    folder = path.parent
    if not mesh and path.stem in _PLACED_EXPORTS and (folder / SUMMARY).is_file():
        mesh = folder / "scene.ply"
    return read_surface(mesh).points if mesh else None


def _ignored(given: TruthRequest, request: TruthRequest, truth: Truth | None) -> dict[str, str]:
    used = truth.segments if truth else None
    context = Context(
        has_truth=bool(truth),
        has_classes=request.classes is not None,
        reads_segments=bool(used and given.segments and used.resolve() == given.segments.resolve()),
    )
    groups = (
        ScanOptions(segments=given.segments, label_map=given.label_map),
        CommandOptions(classes=given.classes),
    )
    return {
        name: why
        for group in groups
        for name, why in group.without_effect(context).items()
        if name in group.non_default()
    }


def _remarks(summary: dict[str, Any], labels: Labels) -> list[str]:
    """What was added by hand, during the run or after it."""
    pins = sum(not pin["problem"] for pin in summary["pins"])
    is_edited = summary.get("labels_digest") not in (None, labels_digest(labels))
    corrected = corrections(pins, float(summary["min_confidence"]), summary.get("edits", 0))
    return [corrected, EDITED if is_edited else ""]


def _repeated(
    folder: Path, summary: dict[str, Any], labels: Labels, progress: Progress
) -> tuple[Pipeline, Result]:
    """Repeats the run, which view agreement and blame need, but never starts SAM."""
    scan = open_scan(summary["inputs"]["scan"], progress=progress, **summary["inputs"]["options"])
    # Version 0.2.0 kept the least confidence apart from the parameters.
    params = Params.from_saved(
        {"min_confidence": summary["min_confidence"], **summary["parameters"]}
    )
    if is_unconfirmed(params.criterion):
        raise Sam3dError("The run's criterion is Python code, which scoring a folder never runs.")
    made_by = summary["model"]
    pins = [Pin(kind=pin["kind"], anchors=pin["anchors"]) for pin in summary["pins"]]
    options = scan.options.changed(model=made_by.get("model"), device=None)
    source = open_source(options, made_by.get("precision"))
    if source.tuned(params).missing(scan.frames):
        raise Sam3dError("The run's masks are not in this machine's cache.")
    pipeline = Pipeline(scan, source)
    edits = edits_from_json(read_json(folder / EDITS)) if summary.get("edits") else ()
    result = pipeline.run(params, pins, progress, edits)
    if not np.array_equal(result.labels, labels):
        raise Sam3dError("The scan gives other labels: an input has changed, or they were edited.")
    return pipeline, result


def _add_blame(report: dict[str, Any], blames: Sequence[Blame]) -> None:
    by_id = {blame.instance.id: blame.exported() for blame in blames}
    report["causes"] = {cause.value: count for cause, count in count_causes(blames).items()}
    for row in report["true_instances"]:
        row["blame"] = by_id.get(row["id"])


def _against(found: Predictions, truth: Truth, confidence: Confidences | None) -> dict[str, Any]:
    if found.overlapping:
        matching = match_masks(found.overlapping, truth.labels, confidence)
    else:
        matching = match_instances(found.labels, truth.labels, confidence)
    score = average_precision if confidence is None else ranked_average_precision
    verdicts = Counter(instance.verdict for instance in matching.instances)
    return {
        **asdict(score([matching])),
        "verdicts": {v.name.lower(): verdicts[v] for v in Verdict if v != Verdict.VOID},
        "true_instances": [
            {**asdict(one), "name": truth.names.get(one.id), "verdict": one.verdict.name.lower()}
            for one in matching.instances
        ],
    }
