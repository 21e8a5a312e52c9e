"""`sam3d batch`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sam3d.cli.arguments import AsJson, Classes, Exports, Names, OutFolder
from sam3d.cli.options import Given, with_parameters, with_scan_options
from sam3d.common.parsing import words
from sam3d.errors import Sam3dError
from sam3d.scans.truth.classes import class_names

_SOME_FAILED = 1


@with_parameters()
@with_scan_options()
def batch(
    root: Annotated[Path, typer.Argument(metavar="ROOT", help="The folder that holds the scans.")],
    out: OutFolder,
    scan_options: Given,
    parameters: Given,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers see the same files."),
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="SAM's bfloat16, float16 or float32. Unset, what suits this machine or --device.",
        ),
    ] = None,
    projects: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A scan with a project NAME.sam3d.json here takes its settings, pins and edits.",
        ),
    ] = None,
    export: Exports = None,
    names: Names = None,
    classes: Classes = None,
    as_json: AsJson = False,
) -> None:
    """Segment every scan under a folder.

    Writes a run's folder for each, and results.csv. Scans whose results are current are left
    alone, so the same command resumes. --masks names a folder with one subfolder per scan, and
    {scan} in any path stands for the scan's name. The status is 1 if a scan failed.
    """
    from sam3d.batch.cluster import process_on_cluster
    from sam3d.batch.estimates import Estimate
    from sam3d.batch.finding import PLACEHOLDER, find_scans, options_for, saved_projects
    from sam3d.batch.run import SUMMARY, Run
    from sam3d.batch.table import TABLE, write_results
    from sam3d.batch.tasks import Task, process_here
    from sam3d.cli.terminal import Terminal, print_facts, print_json, score_facts
    from sam3d.export.files import OutputFolder
    from sam3d.masks.source import open_source
    from sam3d.merging.user_ratio import ratio_for
    from sam3d.naming.vocabulary import read_names
    from sam3d.project import Project

    root, out = (path.resolve() if ".." in path.parts else path.absolute() for path in (root, out))
    shared = Project(root).overridden(scan_options, parameters)
    options, target = shared.options, OutputFolder(out, "batch")
    ratio_for(shared.params.criterion)  # One that cannot be loaded would fail every scan.
    each = Run(
        shared,
        out,
        words(*export or ()),
        classes=class_names(classes),
        all_scores=True,
        precision=precision,
        name_list=None if names is None else read_names(names),
    )
    if out.resolve() == root.resolve():
        raise Sam3dError(f"{out} holds the scans themselves. Give --out a folder of its own.")
    if options.masks and PLACEHOLDER not in str(options.masks) and not options.masks.is_dir():
        raise Sam3dError(f"--masks {options.masks} is not a folder. Check the path.")
    target.require_free([TABLE, SUMMARY])
    scans = find_scans(root, options, [out, *filter(None, [options.masks])])
    saved = saved_projects(projects, scans, scan_options, parameters) if projects else {}

    with target.rewritten() as folder, Terminal() as terminal:
        is_masked = options.masks or len(saved) == len(scans)
        if not is_masked and (model := open_source(options, precision).running_model):
            options, precision = options.changed(model=model.name), model.precision
            remote = f"Every worker runs {model.title} in {precision}."
            terminal.tell(remote if scheduler else str(Estimate(model, 1)))
        tasks = []
        for name, scan in scans.items():
            project = replace(shared, scan=scan, options=options_for(name, scan, options))
            project = saved.get(name, project)
            tasks.append(Task(name, replace(each, project=project, out=out / name), precision))
        terminal.overall("Scans", 0, len(tasks))
        outcomes = {}
        for outcome in (
            process_on_cluster(tasks, scheduler, terminal.tell)
            if scheduler
            else process_here(tasks, terminal, terminal.tell)
        ):
            outcomes[outcome.name] = outcome
            for remark in outcome.remarks:
                terminal.tell(f"{outcome.name}: {remark}")
            verdict = {"done": "done", "kept": "up to date", "failed": f"Failed: {outcome.error}"}
            terminal.tell(
                f"[{len(outcomes)}/{len(tasks)}] {outcome.name}: {verdict[outcome.status]}"
            )
            terminal.overall("Scans", len(outcomes), len(tasks))
        summary = write_results(folder, [outcomes[name] for name in scans])

    if as_json:
        print_json(summary)
    else:
        pooled = {f"Pooled {k}": v for k, v in score_facts(summary["pooled"] or {}).items()}
        failed = ", ".join(summary["failed"]) or None
        print_facts({"Scans": len(scans), "Failed": failed, **pooled, "Table": out / TABLE})
    if summary["failed"]:
        raise typer.Exit(_SOME_FAILED)
