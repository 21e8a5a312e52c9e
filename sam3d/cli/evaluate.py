"""`sam3d eval`."""

from pathlib import Path
from typing import Annotated

import typer

from sam3d.cli.arguments import AsJson, Classes
from sam3d.scans.truth.classes import class_names


def evaluate(
    labels: Annotated[
        Path,
        typer.Argument(
            metavar="LABELS",
            help="A run's folder, an export, or another method's result: ids or masks in .npy, "
            ".npz, .pth or text, ScanNet's format, or a PLY with ids or a colour per instance.",
        ),
    ],
    truth: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="ScanNet's aggregation.json, or a file of labels. A run's own is the default.",
        ),
    ] = None,
    segments: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The aggregation's segs.json, if it is not beside it."),
    ] = None,
    classes: Classes = None,
    label_map: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="ScanNet's label map, which --classes goes by."),
    ] = None,
    mesh: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The scene, for labels that lie on other points."),
    ] = None,
    confidence: Annotated[
        bool,
        typer.Option("--confidence", help="Rank predictions by their confidences, not all as 1."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score labels against ground truth, or a run without any.

    AP, AP50 and AP25 run from 0 to 100. A run's folder also gets view agreement, fragmentation and
    the step that lost each failed true instance. It is scored with its own ground truth and
    classes unless you give others.
    """
    from sam3d.batch.evaluation import TruthRequest, evaluate_labels
    from sam3d.blame import Cause
    from sam3d.cli.terminal import Terminal, print_facts, print_json, score_facts

    with Terminal() as terminal:
        request = TruthRequest(truth, segments, class_names(classes), label_map)
        report = evaluate_labels(labels, request, terminal, terminal.tell, mesh, confidence)
    if as_json:
        print_json(report)
        return
    verdicts = ", ".join(f"{count} {name}" for name, count in report.get("verdicts", {}).items())
    about_truth = {"True instances": verdicts or None, "Protocol": report.get("protocol")}
    print_facts({**score_facts(report), **about_truth})
    for cause, count in report.get("causes", {}).items():
        if count:
            print(f"\n{Cause(cause).words}: {count}")
            rows = [
                r for r in report["true_instances"] if r["blame"] and r["blame"]["cause"] == cause
            ]
            print_facts({f"  {r['id']} {r['name'] or ''}": r["blame"]["text"] for r in rows})
