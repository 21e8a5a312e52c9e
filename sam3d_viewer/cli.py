"""`sam3d-viewer`. Imports wait until they are needed: the start is timed in tenths of a second."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sam3d.cli.options import Given, PinTexts, with_parameters, with_scan_options
from sam3d.cli.running import new_app, run_app
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.presets import expanded
from sam3d.scans.options import ScanOptions
from sam3d_viewer.viewport.process.launch import RendererProcess

app = new_app("Open a posed RGB-D scan, or with no argument a generated room.")


@app.command()
@with_parameters()
@with_scan_options()
def view(
    scan_options: Given,
    parameters: Given,
    scan: Annotated[Path | None, typer.Argument(metavar="[SCAN | PROJECT]")] = None,
    pin: PinTexts = None,
    screenshot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a picture of the window, and quit.")
    ] = None,
) -> None:
    """Open a posed RGB-D scan or a project, or with no argument a generated room.

    What you type overrides a project's values. `sam3d-viewer figure --help` tells how to make a
    figure with no window.
    """
    renderer = RendererProcess()
    from sam3d.pins import parse_pin
    from sam3d_viewer.application import run_viewer
    from sam3d_viewer.state.project.controller import LaunchRequest
    from sam3d_viewer.state.workspace import Inputs

    options, params = expanded(scan_options, parameters)
    inputs = Inputs(Params(**params), tuple(map(parse_pin, pin or ())))
    request = LaunchRequest(
        scan, ScanOptions(**options), inputs, typed_options=scan_options, typed_params=parameters
    )
    if scan_options or parameters:
        _warn_of_typed(scan, scan_options, parameters)
    run_viewer(request, renderer, screenshot)


def _warn_of_typed(source: Path | None, scan_options: Given, parameters: Given) -> None:
    """The scan is not open yet. What depends on its files is told in the Parameters panel."""
    from sam3d.effects import Usage, warnings_about
    from sam3d.project import open_project

    with suppress(Sam3dError):  # The window reports a damaged project.
        project = open_project(source or Path()).overridden(scan_options, parameters)
        reasons = Usage(project.options, project.params).ignored(project.typed)
        for warning in warnings_about(reasons):
            print(warning, file=sys.stderr)


def main() -> None:
    if sys.argv[1:2] == ["figure"]:
        from sam3d_viewer.figures import command

        run_app(command.app, "sam3d-viewer figure", sys.argv[2:])
    run_app(app, "sam3d-viewer")
