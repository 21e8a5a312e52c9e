"""`sam3d-viewer`. Imports wait until they are needed: the start is timed in tenths of a second."""

from pathlib import Path
from typing import Annotated

import typer

from sam3d.cli.command import parse_pin
from sam3d.cli.options import Given, PinTexts, new_app, run_app, with_parameters, with_scan_options
from sam3d.params import Params
from sam3d.scans.options import ScanOptions
from sam3d_viewer.viewport.launch import start_renderer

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
    """Open a posed RGB-D scan or a project, or with no argument a generated room."""
    renderer = start_renderer()
    from sam3d_viewer.application import run_viewer
    from sam3d_viewer.state.document import Opening
    from sam3d_viewer.state.edits import Inputs

    inputs = Inputs(Params(**parameters), tuple(map(parse_pin, pin or ())))
    run_viewer(Opening(scan, ScanOptions(**scan_options), inputs), renderer, screenshot)


def main() -> None:
    run_app(app, "sam3d-viewer")
