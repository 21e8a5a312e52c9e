"""`sam3d search`."""

from pathlib import Path
from typing import Annotated

import typer

from sam3d.cli.arguments import AsJson

_LEAST_ROWS = 5


def search(
    folder: Annotated[Path, typer.Argument(metavar="RUN_FOLDER", help="What sam3d run wrote.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help='Such as "something to sit on".')],
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Where features are computed: cpu, cuda, cuda:1 or mps."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find a run's instances by a description.

    Lists the best matches, and with --json every instance, best first. The first search downloads
    SigLIP 2 (1.5 GB). A run that was made without --names has its features computed once.
    """
    from sam3d.batch.search import search_run
    from sam3d.cli.terminal import Terminal, print_json, print_table

    with Terminal() as terminal:
        found = search_run(folder, text, device, terminal, terminal.tell)
    if as_json:
        print_json(found)
        return
    rows = [("Instance", "Score", "Match", "Name")]
    for instance, score, name in zip(
        found["instances"], found["scores"], found["names"], strict=True
    ):
        is_best = instance in found["best"]
        if is_best or len(rows) <= _LEAST_ROWS:
            origin = "" if instance in found["typed"] else " (model-labelled)"
            named = f"{name}{origin}" if name else ""
            rows.append((str(instance), f"{score:.1f}", "best" if is_best else "weak", named))
    print_table(rows if any(found["names"]) else [row[:-1] for row in rows])
