"""`sam3d sweep`."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from sam3d.cli.arguments import Classes, OutFolder, Source
from sam3d.cli.options import Given, PinTexts, with_parameter_lists, with_scan_options
from sam3d.common.settings import Context, flag
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.scans.truth.classes import class_names
from sam3d.scoring.axes import AXES, STAGE

_USUAL_VALUES = "0.1:0.9:0.1"
_PRINTED = ("ap", "ap50", "scene_view_agreement", "boundary_share", "instances", "labelled_share")


@with_parameter_lists
@with_scan_options()
def sweep(
    source: Source,
    out: OutFolder,
    scan_options: Given,
    parameters: Given,
    stage: Annotated[
        str | None,
        typer.Option(metavar="LIST", help=f"Last stages: any of none,{','.join(Params.stages())}."),
    ] = None,
    ensembles: Annotated[
        str | None, typer.Option(metavar="LIST", help="The ensemble's states: off,on.")
    ] = None,
    plot: Annotated[str, typer.Option(metavar="png|pdf|svg", help="The plot's format.")] = "png",
    classes: Classes = None,
    pin: PinTexts = None,
) -> None:
    """Score every combination of some parameters.

    Any parameter may be a list, such as 0.3,0.5 or FIRST:LAST:STEP. With no list, δ, or with
    --refine its threshold, goes from 0.1 to 0.9. Writes sweep.csv, sweep.png and summary.json.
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
    axes, fixed = _axes(parameters, stage, ensembles)
    project = project_from(source, scan_options, fixed, pin)
    scored = class_names(classes)
    if not axes:
        usual = "delta" if project.params.uses_tree else "refine_threshold"
        axes = {usual: AXES[usual].parse(_USUAL_VALUES, flag(usual))}
    grid = sweeps.sweep_grid(project.params, axes=axes)
    if "criterion" in axes:  # A project's own is then never run.
        project = replace(project, params=project.params.changed(criterion=grid[0].criterion))
    project = replace(project, typed=project.typed | set(axes) - {STAGE, "ensemble"})
    sweeps.load_criteria(grid)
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
            usage = sweeps.sweep_usage(usage, grid, any(AXES[name].chooses_stage for name in axes))
            no_effect = report_settings(pipeline, usage, project, scored, terminal.tell)
            facts = check_and_mask(pipeline, project, terminal, terminal.tell)
            scorer, pins = Scorer(pipeline), project.pins
            cells = list(sweeps.score_grid(scorer, grid, scored, pins, terminal))
            terminal("Plotting", 0, 0)
            sweeps.write_csv(folder / "sweep.csv", cells, axes)
            write_plot(folder / f"sweep.{plot}", cells, pipeline.scan.path.name)
            facts |= {"pins": [p.model_dump() for p in pins], "protocol": cells[0].scores.protocol}
            facts["axes"] = {name: AXES[name].values(grid) for name in axes}
            write_json(folder / SUMMARY, {**provenance(pipeline, project, no_effect), **facts})

    metrics = sweep_metrics(_PRINTED, grid)
    shown = [metric for metric in metrics if metric.of(cells[0].scores) is not None]
    is_usual = set(axes) <= set(sweeps.ALWAYS_LISTED)
    listed = [AXES[name] for name in (sweeps.ALWAYS_LISTED if is_usual else axes)]
    rows = [[*(axis.label for axis in listed), *(metric.label for metric in shown)]]
    for params, scores in cells:
        values = (axis.of(params) for axis in listed)
        setting = (
            f"{value:g}" if isinstance(value, float) else axis.text(value)
            for axis, value in zip(listed, values, strict=True)
        )
        rows.append([*setting, *(metric.text(scores) for metric in shown)])
    print_table(rows)
    print(f"Written to {out}")


def _axes(
    parameters: Given, stage: str | None, ensembles: str | None
) -> tuple[dict[str, list[Any]], Given]:
    """The lists that are swept, and the parameters that have one value for every cell."""
    axes, fixed = {}, {}
    for name, text in parameters.items():
        values = AXES[name].parse(text, flag(name)) if isinstance(text, str) else [text]
        if len(values) > 1 or (values and name in ("delta", "voxel_size", "rule")):
            axes[name] = values
        elif values:
            fixed[name] = values[0]
    for name, option, text in ((STAGE, "--stage", stage), ("ensemble", "--ensembles", ensembles)):
        if values := AXES[name].parse(text or "", option):
            axes[name] = values
    return axes, fixed
