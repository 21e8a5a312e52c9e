"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Source = Annotated[
    Path,
    typer.Argument(
        metavar="SCAN|PROJECT",
        help="A scan's folder, a .sens or .r3d file, a mesh or point cloud, or a saved project.",
    ),
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
Exports = Annotated[
    list[str] | None,
    typer.Option(
        "--export",
        metavar="NAME",
        help="Also write instances, scannet, pth, node, decisions or frames. Repeat it for more.",
    ),
]
Classes = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,…|FILE",
        help="Score only these classes of ScanNet's ground truth. A file may be text or CSV.",
    ),
]
