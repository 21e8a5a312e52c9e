"""Scores of labels that are already on disk."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.arrays import Labels
from sam3d.batch.preflight import Tell
from sam3d.batch.run import LABELS, SUMMARY
from sam3d.errors import Sam3dError
from sam3d.masks.models import choose_model
from sam3d.masks.sam import SamMasks
from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.scans import open_scan
from sam3d.scans.annotations import Truth, read_labels, read_truth
from sam3d.scans.text import read_json
from sam3d.scoring.ap import Verdict, average_precision, match_instances
from sam3d.scoring.metrics import METRICS, as_row
from sam3d.scoring.scorer import Scorer
from sam3d.scoring.sizes import labelled_share, size_histogram


def evaluate_labels(
    path: Path,
    truth: Path | None,
    segments: Path | None,
    classes: Collection[str] | None,
    progress: Progress,
    tell: Tell,
) -> dict[str, Any]:
    """Every metric by name, None where undefined, for a file of labels or a run's folder."""
    is_run = path.is_dir()
    if is_run and not (path / LABELS).is_file():
        raise Sam3dError(f"{path} has no {LABELS}. Give a run's folder, or a file of labels.")
    labels = read_labels(path / LABELS if is_run else path)
    if not is_run and not truth:
        raise Sam3dError(f"{path} needs ground truth. Give --truth, or a run's folder instead.")
    sizes = size_histogram(labels)
    report: dict[str, Any] = dict.fromkeys(METRICS)
    report |= {"instances": sizes.instances, "labelled_share": labelled_share(labels)}
    if is_run:
        try:
            summary = read_json(path / SUMMARY)
            inputs = summary["inputs"]
            if not truth and inputs["truth"] and Path(inputs["truth"]).is_file():
                truth = Path(inputs["truth"])
                segments = segments or (inputs["segments"] and Path(inputs["segments"]))
            report |= _rescored(summary, labels, progress)
        except (Sam3dError, LookupError, TypeError) as error:
            why = error if isinstance(error, Sam3dError) else f"{path / SUMMARY} is not a run's."
            tell(f"Note: View agreement and fragmentation are left out. {why}")
    if truth:
        true = read_truth(truth, None, segments, classes)
        if len(true.labels) != len(labels):
            raise Sam3dError(
                f"{path} has {len(labels):,} ids, but {truth} is for {len(true.labels):,} "
                "vertices. Both must be for the same mesh."
            )
        report |= _against(labels, true)
    return {**report, "size_histogram": {"edges": sizes.edges, "counts": sizes.counts}}


def _rescored(summary: dict[str, Any], labels: Labels, progress: Progress) -> dict[str, Any]:
    """Repeats the run, which view agreement needs, but never starts SAM."""
    scan = open_scan(summary["inputs"]["scan"], progress=progress, **summary["inputs"]["options"])
    params, made_by = Params(**summary["parameters"]), summary["model"]
    pins = [Pin(kind=pin["kind"], anchors=pin["anchors"]) for pin in summary["pins"]]
    source = None
    if not scan.options.masks:
        source = SamMasks(choose_model(made_by["model"], None, made_by["precision"]))
        if source.missing(scan.frames, params.thresholds):
            raise Sam3dError("The run's masks are not in this machine's cache.")
    pipeline = Pipeline(scan, source)
    if not np.array_equal(pipeline.run(params, pins, progress).labels, labels):
        raise Sam3dError(
            "The scan gives other labels: an input has changed, or they were cut by confidence."
        )
    return as_row(Scorer(pipeline).score(params, None, pins, progress))


def _against(labels: Labels, truth: Truth) -> dict[str, Any]:
    matching = match_instances(labels, truth.labels)
    verdicts = Counter(instance.verdict for instance in matching.instances)
    return {
        **asdict(average_precision([matching])),
        "protocol": truth.protocol,
        "verdicts": {v.name.lower(): verdicts[v] for v in Verdict if v != Verdict.VOID},
        "true_instances": [
            {**asdict(one), "name": truth.names.get(one.id), "verdict": one.verdict.name.lower()}
            for one in matching.instances
        ],
    }
