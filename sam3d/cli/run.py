"""`sam3d run`."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from sam3d.cli.arguments import AsJson, Classes, Exports, Names, OutFolder, Source
from sam3d.cli.options import Given, PinTexts, with_parameters, with_scan_options
from sam3d.common.parsing import number_pair, words
from sam3d.scans.truth.classes import class_names


@with_parameters()
@with_scan_options()
def run(
    source: Source,
    out: OutFolder,
    scan_options: Given,
    parameters: Given,
    export: Exports = None,
    node: Annotated[
        str | None,
        typer.Option(
            metavar="LEVEL,INDEX", help="Also write this node's cloud. Level 0 holds the frames."
        ),
    ] = None,
    names: Names = None,
    classes: Classes = None,
    pin: PinTexts = None,
    as_json: AsJson = False,
) -> None:
    """Segment a scan into 3D instances.

    Writes labels.npy, scene.ply, voxels.npz and summary.json. Options override a project's values.
    """
    from sam3d.batch.run import Run, perform
    from sam3d.cli.opening import pipeline_for, project_from, saved_classes
    from sam3d.cli.terminal import Terminal, print_facts, print_json, score_facts
    from sam3d.merging.tree import Site
    from sam3d.naming.vocabulary import read_names

    project = project_from(source, scan_options, parameters, pin)
    site = None if node is None else Site(*number_pair(node, "--node", "LEVEL,INDEX"))
    name_list = project.name_list if names is None else read_names(names)
    exports = words(*export or ())
    wanted = Run(project, out, exports, site, class_names(classes), name_list=name_list)
    with Terminal() as terminal:
        pipeline = pipeline_for(project, terminal)
        if classes is None:
            wanted = replace(wanted, classes=saved_classes(project, pipeline))
        summary = perform(wanted, pipeline, terminal, terminal.tell)
    if as_json:
        print_json(summary)
    else:
        sizes = {"Frames": summary["frames"], "Vertices": f"{summary['vertices']:,}"}
        scores = score_facts(summary["scores"])
        about = {"Names": _count_names(summary["names"]), "Protocol": summary.get("protocol")}
        print_facts({**sizes, **scores, **about, "Written to": out})


def _count_names(names: dict[str, Any] | None) -> str | None:
    if names is None:
        return None
    return f"{len(names['model_labelled']):,} model-labelled, {len(names['typed']):,} typed"
