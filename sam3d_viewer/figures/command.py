"""`sam3d-viewer figure`. The engine is imported when it runs, so that help is quick."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sam3d.cli.options import Given, PinTexts, with_parameters, with_scan_options, with_settings
from sam3d.cli.running import new_app
from sam3d.common.parsing import number_pair, numbers, words
from sam3d.errors import Sam3dError
from sam3d.pins import parse_pin
from sam3d_viewer.figures.options import (
    designed_recipe,
    named,
    parse_caption,
    parse_crop,
    parse_instance,
    parse_label,
    parse_panels,
    parse_rows,
    parse_views,
)
from sam3d_viewer.state.project.recipe import PANELS, PRINT_WIDTHS_MM, Recipe, check_format
from sam3d_viewer.state.project.recipe_parts import VIEWS
from sam3d_viewer.state.project.saved import SavedProject, SavedView, changed_masks_notice
from sam3d_viewer.viewport.process.client import RendererClient

if TYPE_CHECKING:
    from sam3d.progress import Progress

app = new_app("Make a figure with no display.")


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


@app.command()
@with_parameters()
@with_scan_options()
@with_settings("design", Recipe, ())
def figure(
    out: Annotated[Path, _option("FILE", "A .png, .pdf, .svg, .jpg or .mp4 file to write.")],
    scan_options: Given,
    parameters: Given,
    design: Given,
    source: Annotated[Path | None, typer.Argument(metavar="[SCAN|PROJECT]")] = None,
    recipe: Annotated[
        str | None, _option("NAME", "One of the project's figures. Default: the latest.")
    ] = None,
    panels: Annotated[
        str | None, _option("A,B,…", f"Any of {', '.join(PANELS)}, and files of labels.")
    ] = None,
    camera: Annotated[
        list[str] | None,
        _option("NAME", f"A project's camera, or {', '.join(VIEWS)}. Repeat it for more rows."),
    ] = None,
    scene: Annotated[
        list[Path] | None, _option("SCAN|PROJECT", "Add a row of another scene. Repeat for more.")
    ] = None,
    caption: Annotated[
        list[str] | None, _option("KEY=TEXT", "Replace a caption, such as sam3d=Ours. Repeatable.")
    ] = None,
    inset: Annotated[
        str | None, _option("X,Y", "Enlarge this place, in shares of a panel from its top left.")
    ] = None,
    column: Annotated[
        str | None, _option("NAME", f"A print width by name: {', '.join(PRINT_WIDTHS_MM)}.")
    ] = None,
    transparent: Annotated[
        bool, typer.Option("--transparent", help="The same as --background transparent.")
    ] = False,
    cut: Annotated[float | None, _option("M", "Hide everything above this height.")] = None,
    node: Annotated[
        str | None, _option("LEVEL,INDEX", "The merge to show, or the node that the levels follow.")
    ] = None,
    instance: Annotated[
        str | None, _option("OBJECT", "The instance to show: its id, its name or a 2D mask.")
    ] = None,
    label: Annotated[
        list[str] | None,
        _option("OBJECT[=TEXT]", "Label an instance in a teaser, as 412=Sofa. Repeat it for more."),
    ] = None,
    names: Annotated[
        str | None,
        _option("A,B,…|FILE", "Have the model name the instances from this list, or from default."),
    ] = None,
    photo_frames: Annotated[
        str | None, _option("A,B,…", "The frames of a teaser's photos, by name.")
    ] = None,
    crop: Annotated[
        str | None,
        _option("A:B,C:D,E:F", "Keep these shares of the room's length, width and height."),
    ] = None,
    path: Annotated[
        str | None,
        _option("A,B,…", "The cameras that a video flies through. Default: the project's."),
    ] = None,
    deltas: Annotated[str | None, _option("A,B,…", "The grid's columns.")] = None,
    voxel_sizes: Annotated[str | None, _option("A,B,…", "The grid's rows, in metres.")] = None,
    pin: PinTexts = None,
) -> None:
    """Make a figure of a scan or a project, or with neither of a generated room.

    What you type overrides a project's values.
    """
    saved = SavedProject.read(source) if source else None
    view = saved.view if saved else SavedView()
    typed = {
        "panels": None if panels is None else parse_panels(panels),
        "print_width": named("--column", column, PRINT_WIDTHS_MM) if column else None,
        "background": "transparent" if transparent else None,
        "node": number_pair(node, "--node", "LEVEL,INDEX") if node else None,
        "photo_frames": words(photo_frames or "") or None,
        "crop": parse_crop(crop) if crop else None,
        "path": parse_views("--path", words(path or ""), view) or None,
        "deltas": numbers(deltas, "--deltas") or None,
        "voxel_sizes": numbers(voxel_sizes, "--voxel-sizes") or None,
    }
    overruled = {}
    if column and "print_width" in design:
        overruled["column"] = "--print-width is given"
    if transparent and design.get("background", "transparent") != "transparent":
        overruled["transparent"] = "--background is given"
    if inset and out.suffix.lower() == ".mp4":
        overruled["inset"] = "a video has no insets"
    design = {name: value for name, value in typed.items() if value is not None} | design
    chosen = designed_recipe(view, recipe, design)
    chosen = chosen.changed(rows=parse_rows(chosen, view, camera or [], scene or [], inset))
    if chosen.motion == "path" and not chosen.path:
        chosen = chosen.changed(path=parse_views("--path", list(view.cameras), view))
    captions = dict(map(parse_caption, caption or ()))
    for key, text in captions.items():
        chosen = chosen.captioned(key, text)
    check_format(out.suffix, chosen)
    if cut is not None and not math.isfinite(cut):
        raise Sam3dError(f"--cut cannot be {cut}. Write a height in metres.")
    pins = [*map(parse_pin, pin or ())]

    client = RendererClient()  # It starts while the scan is merged.
    try:
        from sam3d.cli.terminal import Terminal
        from sam3d.effects import warnings_about
        from sam3d.naming.vocabulary import read_names
        from sam3d.project import masks_fingerprint
        from sam3d_viewer.figures.figure_renderer import FigureRenderer
        from sam3d_viewer.figures.saving import save_figure
        from sam3d_viewer.figures.snapshots import load, with_suggested_names
        from sam3d_viewer.figures.usage import figure_usage
        from sam3d_viewer.figures.video.motions import caption_keys

        with Terminal() as terminal:
            saved = saved or _demo(terminal)
            project = saved.project.overridden(scan_options, parameters, pins)
            name_list = project.name_list if names is None else read_names(names)
            snapshot = load(replace(saved, project=project), terminal, tell=terminal.tell)
            if saved.path and (then := project.masks_fingerprint):
                now = masks_fingerprint(snapshot.workspace.pipeline, project.params)
                if now != then:
                    terminal.tell(f"Warning: {changed_masks_notice(saved.path)}")
            if chosen.template != "teaser" and not instance:
                overruled |= {"names": "it needs the template teaser"} if names else {}
            elif name_list:
                snapshot = with_suggested_names(snapshot, name_list, terminal, terminal.tell)
            if instance:
                design["instance"] = parse_instance("--instance", instance, snapshot)
                chosen = chosen.changed(instance=design["instance"])
            if label and chosen.template != "teaser":
                overruled["label"] = "it needs the template teaser"
            elif label:
                chosen = chosen.changed(labels=[parse_label(text, snapshot) for text in label])
            given = {*project.typed, *design}  # a project's other values may serve other figures
            reasons = figure_usage(snapshot, chosen, out.suffix).without_effect()
            ignored = {name: why for name, why in reasons.items() if name in given}
            for warning in warnings_about(ignored | overruled):
                terminal.tell(warning)
            if cut is not None:
                style = replace(snapshot.display.style, cut=cut)
                snapshot = replace(snapshot, display=snapshot.display.changed(style=style))
            renderer = FigureRenderer(client, tell=terminal.tell)
            if captions:
                known = renderer.table(snapshot, chosen, terminal).captions
                own = caption_keys(snapshot) if out.suffix.lower() == ".mp4" else ()
                for key in captions:
                    named("The key of a --caption", key, known | dict.fromkeys(own))
            if warning := save_figure(out, renderer, snapshot, chosen, terminal):
                terminal.tell(f"Warning: {warning}")
    finally:
        client.close()
    print(f"The figure is in {out}")


def _demo(progress: "Progress") -> SavedProject:
    from sam3d.demo import demo_scan
    from sam3d.project import Project
    from sam3d.scans.options import ScanOptions

    scan, masks = demo_scan(progress)
    return SavedProject(Project(scan, ScanOptions(masks=masks)))
