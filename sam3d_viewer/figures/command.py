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
from sam3d_viewer.state.project.recipe import (
    PANELS,
    PRINT_WIDTHS_MM,
    VIEWS,
    FigureRow,
    Recipe,
    check_format,
)
from sam3d_viewer.state.project.saved import SavedProject, SavedView, changed_masks_notice
from sam3d_viewer.state.selection import Handle
from sam3d_viewer.viewport.process.client import RendererClient

if TYPE_CHECKING:
    from sam3d.progress import Progress
    from sam3d_viewer.figures.table import FigureTable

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
        str | None, _option("FRAME#LABEL", "The instance to show, by one of its 2D masks.")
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
        "panels": None if panels is None else _panels(panels),
        "print_width": _named("--column", column, PRINT_WIDTHS_MM) if column else None,
        "background": "transparent" if transparent else None,
        "node": number_pair(node, "--node", "LEVEL,INDEX") if node else None,
        "instance": Handle(mask=instance) if instance else None,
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
    chosen = _recipe(view, recipe, design)
    chosen = chosen.changed(rows=_rows(chosen, view, camera or [], scene or [], inset))
    captions = dict(map(_caption, caption or ()))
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
        from sam3d.project import masks_fingerprint
        from sam3d_viewer.figures.figure_renderer import FigureRenderer
        from sam3d_viewer.figures.saving import save_figure
        from sam3d_viewer.figures.snapshots import load
        from sam3d_viewer.figures.usage import figure_usage

        with Terminal() as terminal:
            saved = saved or _demo(terminal)
            project = saved.project.overridden(scan_options, parameters, pins)
            snapshot = load(replace(saved, project=project), terminal)
            if saved.path and (then := project.masks_fingerprint):
                now = masks_fingerprint(snapshot.workspace.pipeline, project.params)
                if now != then:
                    terminal.tell(f"Warning: {changed_masks_notice(saved.path)}")
            given = {*project.typed, *design}  # a project's other values may serve other figures
            reasons = figure_usage(snapshot, chosen, out.suffix).without_effect()
            ignored = {name: why for name, why in reasons.items() if name in given}
            for warning in warnings_about(ignored | overruled):
                terminal.tell(warning)
            if cut is not None:
                style = replace(snapshot.display.style, cut=cut)
                snapshot = replace(snapshot, display=snapshot.display.changed(style=style))
            renderer = FigureRenderer(client)
            if captions:
                _check_captions(captions, renderer.table(snapshot, chosen, terminal))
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


def _named(option: str, name: str, choices: dict[str, Any]) -> Any:
    if name not in choices:
        remedy = f"Choose from {', '.join(choices)}." if choices else "The project has none."
        raise Sam3dError(f"{option} cannot be {name!r}. {remedy}")
    return choices[name]


def _recipe(view: SavedView, name: str | None, design: Given) -> Recipe:
    if name or view.figures:
        recipe: Recipe = _named("--recipe", name or list(view.figures)[-1], view.figures)
    else:
        recipe = Recipe.for_view(view.display, view.viewpoint)
    if "template" in design:
        recipe = recipe.as_template(design["template"])
    return recipe.changed(**({"width": None} if "dpi" in design else {}) | design)


def _panels(text: str) -> tuple[str, ...]:
    for name in words(text) or [text]:
        if name not in PANELS and not Path(name).is_file():
            raise Sam3dError(
                f"--panels cannot hold {name!r}. Choose from {', '.join(PANELS)}, or name a file "
                "with one label per vertex."
            )
    return words(text)


def _rows(
    recipe: Recipe, view: SavedView, cameras: list[str], scenes: list[Path], inset: str | None
) -> tuple[FigureRow, ...]:
    known = dict.fromkeys(VIEWS) | view.cameras
    rows = [FigureRow(view=name, viewpoint=_named("--camera", name, known)) for name in cameras]
    rows = [
        *(rows or recipe.rows),
        *(FigureRow.of_scene(p, SavedProject.read(p).view.viewpoint) for p in scenes),
    ]
    if len(rows) > 1 and (scenes or cameras) and recipe.template != "comparison":
        raise Sam3dError("Only a comparison has several rows. Give one --camera and no --scene.")
    if inset is None:
        return tuple(rows)
    place = numbers(inset, "--inset")
    if len(place) != 2 or not all(0 <= share <= 1 for share in place):
        raise Sam3dError(f"--inset cannot be {inset!r}. Write two shares from 0 to 1, as 0.4,0.3.")
    return tuple(row.changed(inset=place) for row in rows)


def _caption(text: str) -> tuple[str, str]:
    key, equals, words = text.partition("=")
    if not equals:
        raise Sam3dError(f"--caption cannot be {text!r}. Write KEY=TEXT, such as sam3d=Ours.")
    return key, words


def _check_captions(captions: dict[str, str], table: "FigureTable") -> None:
    for key in captions:
        _named("The key of a --caption", key, table.captions)
