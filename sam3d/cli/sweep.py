"""`sam3d sweep`."""

from dataclasses import replace
from typing import Annotated

import typer

from sam3d.cli.arguments import Classes, OutFolder, Source
from sam3d.cli.options import Given, PinTexts, with_parameters, with_scan_options
from sam3d.common.parsing import numbers, words
from sam3d.common.settings import Context
from sam3d.errors import Sam3dError
from sam3d.scans.truth.classes import class_names

_USUAL_DELTAS = "0.1:0.9:0.1"
_STATES = {"off": False, "on": True}
_PRINTED = ("ap", "ap50", "scene_view_agreement", "boundary_share", "instances", "labelled_share")


@with_parameters(without=("delta", "voxel_size", "rule"))
@with_scan_options()
def sweep(
    source: Source,
    out: OutFolder,
    scan_options: Given,
    parameters: Given,
    delta: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help=f"Such as 0.3,0.5 or FIRST:LAST:STEP. With no list at all: {_USUAL_DELTAS}.",
        ),
    ] = None,
    voxel_size: Annotated[
        str | None, typer.Option(metavar="LIST", help="In metres, such as 0.02,0.05.")
    ] = None,
    rule: Annotated[
        str | None, typer.Option(metavar="LIST", help="Any of paper,all-pairs,released.")
    ] = None,
    ensembles: Annotated[
        str | None, typer.Option(metavar="LIST", help="The ensemble's states: off,on.")
    ] = None,
    plot: Annotated[str, typer.Option(metavar="png|pdf|svg", help="The plot's format.")] = "png",
    classes: Classes = None,
    pin: PinTexts = None,
) -> None:
    """Score every combination of some parameters.

    Writes sweep.csv, sweep.png and summary.json.
    """
    from sam3d.batch.preflight import check_and_mask
    from sam3d.batch.run import SUMMARY, provenance, report_settings
    from sam3d.cli.opening import pipeline_for, project_from, saved_classes
    from sam3d.cli.terminal import Terminal, print_table
    from sam3d.common.storage import write_json
    from sam3d.effects import CommandOptions, Usage
    from sam3d.export.files import OutputFolder
    from sam3d.export.inputs import protect_folder
    from sam3d.scoring import sweep as sweeps
    from sam3d.scoring.metrics import sweep_metrics
    from sam3d.scoring.plot import PLOT_SUFFIXES, write_plot
    from sam3d.scoring.scorer import Scorer

    if f".{plot}" not in PLOT_SUFFIXES:
        raise Sam3dError(f"--plot cannot be {plot!r}. Use png, pdf or svg.")
    if not set(states := words(ensembles or "")) <= set(_STATES):
        raise Sam3dError(f"--ensembles cannot be {ensembles!r}. Write off,on.")
    axes = (
        numbers(delta if any((delta, voxel_size, rule, ensembles)) else _USUAL_DELTAS, "--delta"),
        numbers(voxel_size, "--voxel-size"),
        words(rule or ""),
        [_STATES[state] for state in states],
    )
    project = project_from(source, scan_options, parameters, pin)
    scored = class_names(classes)
    swept = {
        name for name, axis in zip(("delta", "voxel_size", "rule"), axes, strict=False) if axis
    }
    project = replace(project, typed=project.typed | swept)
    grid = sweeps.sweep_grid(project.params, *axes)
    target = OutputFolder(out, "sweep")
    with Terminal() as terminal:
        pipeline = pipeline_for(project, terminal)
        if classes is None:
            scored = saved_classes(project, pipeline)
        protect_folder(target, pipeline.scan)
        target.require_free(["sweep.csv", f"sweep.{plot}", SUMMARY])
        with target.rewritten() as folder:
            context, own = Context(has_classes=scored is not None), CommandOptions(classes=scored)
            usage = Usage(project.options, project.params, pipeline.scan, context, [own])
            usage = sweeps.sweep_usage(usage, grid, bool(states))
            no_effect = report_settings(pipeline, usage, project, scored, terminal.tell)
            facts = check_and_mask(pipeline, project, terminal, terminal.tell)
            scorer, pins = Scorer(pipeline), project.pins
            cells = [
                *sweeps.sweep(scorer, project.params, *axes, terminal, classes=scored, pins=pins)
            ]
            terminal("Plotting", 0, 0)
            sweeps.write_csv(folder / "sweep.csv", cells)
            write_plot(folder / f"sweep.{plot}", cells, pipeline.scan.path.name)
            facts |= {"pins": [p.model_dump() for p in pins], "protocol": cells[0].scores.protocol}
            write_json(folder / SUMMARY, {**provenance(pipeline, project, no_effect), **facts})

    metrics = sweep_metrics(_PRINTED, grid)
    shown = [metric for metric in metrics if metric.of(cells[0].scores) is not None]
    rows = [["δ", "Voxel size", "Rule", "Ensemble", *(metric.label for metric in shown)]]
    for p, scores in cells:
        setting = [f"{p.delta:g}", f"{p.voxel_size:g}", p.rule, "on" if p.ensemble else "off"]
        rows.append([*setting, *(metric.text(scores) for metric in shown)])
    print_table(rows)
    print(f"Written to {out}")
