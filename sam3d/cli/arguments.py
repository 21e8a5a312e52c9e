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
        help="Also write instances, training, pointcept, openmask3d, open3dis, scannet, pth, node, "
        "decisions or frames. Repeat it for more.",
    ),
]
Names = Annotated[
    str | None,
    typer.Option(
        "--names",
        metavar="A,B,…|FILE",
        help="Name each instance from this list, in which the word default stands for the built-in "
        "one. Writes names.json. The first use downloads SigLIP 2 (1.5 GB).",
    ),
]
Classes = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,…|FILE",
        help="Score only these classes of ScanNet's ground truth. A file may be text or CSV.",
    ),
]
