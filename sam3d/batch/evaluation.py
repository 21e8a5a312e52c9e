"""Scores of labels that are already on disk."""

from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.batch.preflight import Tell
from sam3d.batch.run import EDITS, LABELS, SUMMARY, labels_digest
from sam3d.common.arrays import Labels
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
from sam3d.scans import ScanOptions, open_scan
from sam3d.scans.text import read_json
from sam3d.scans.truth.annotations import Truth, has_classes, read_labels, read_truth
from sam3d.scoring.ap import Verdict, average_precision, match_instances
from sam3d.scoring.metrics import METRICS, as_row
from sam3d.scoring.protocol import EDITED, corrections, protocol
from sam3d.scoring.scorer import Scorer
from sam3d.scoring.sizes import labelled_share, size_histogram

_NOT_A_SUMMARY = (LookupError, TypeError, ValueError, AttributeError)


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
    path: Path, given: TruthRequest, progress: Progress, tell: Tell
) -> dict[str, Any]:
    """Every metric by name, None where undefined, for a file of labels or a run's folder."""
    is_run = path.is_dir()
    if is_run and not (path / LABELS).is_file():
        raise Sam3dError(f"{path} has no {LABELS}. Give a run's folder, or a file of labels.")
    labels = read_labels(path / LABELS if is_run else path)
    if not is_run and not given.path:
        raise Sam3dError(f"{path} needs ground truth. Give --truth, or a run's folder instead.")
    sizes, request, truth, remarks = size_histogram(labels), given, None, []
    report: dict[str, Any] = dict.fromkeys(METRICS)
    report |= {"instances": sizes.instances, "labelled_share": labelled_share(labels)}
    if is_run:
        try:
            summary = read_json(path / SUMMARY)
            request, remarks = given.completed(summary), _remarks(summary, labels)
            report |= _rescored(path, summary, labels, progress)
        except (Sam3dError, *_NOT_A_SUMMARY) as error:
            why = error if isinstance(error, Sam3dError) else f"{path / SUMMARY} is not a run's."
            tell(f"Note: View agreement and fragmentation are left out. {why}")
    elif path.name == LABELS:
        with suppress(Sam3dError, *_NOT_A_SUMMARY):
            remarks = _remarks(read_json(path.with_name(SUMMARY)), labels)
    if request.path:
        truth = read_truth(request.path, None, request.segments, request.classes, request.label_map)
        if len(truth.labels) != len(labels):
            raise Sam3dError(
                f"{path} has {len(labels):,} ids, but {request.path} is for {len(truth.labels):,} "
                "vertices. Both must be for the same mesh."
            )
        if truth.warning:
            tell(f"Warning: {truth.warning}")
        report |= {**_against(labels, truth), "protocol": protocol(truth, *remarks)}
    no_effect = _ignored(given, request, truth)
    for warning in warnings_about(no_effect):
        tell(warning)
    histogram = {"edges": sizes.edges, "counts": sizes.counts}
    return {**report, "size_histogram": histogram, "no_effect": no_effect}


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


def _rescored(
    folder: Path, summary: dict[str, Any], labels: Labels, progress: Progress
) -> dict[str, Any]:
    """Repeats the run, which view agreement needs, but never starts SAM."""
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
    if not np.array_equal(pipeline.run(params, pins, progress, edits).labels, labels):
        raise Sam3dError("The scan gives other labels: an input has changed, or they were edited.")
    return as_row(Scorer(pipeline).score(params, None, pins, progress, edits))


def _against(labels: Labels, truth: Truth) -> dict[str, Any]:
    matching = match_instances(labels, truth.labels)
    verdicts = Counter(instance.verdict for instance in matching.instances)
    return {
        **asdict(average_precision([matching])),
        "verdicts": {v.name.lower(): verdicts[v] for v in Verdict if v != Verdict.VOID},
        "true_instances": [
            {**asdict(one), "name": truth.names.get(one.id), "verdict": one.verdict.name.lower()}
            for one in matching.instances
        ],
    }
