"""The commands, in the order of use."""

from typing import Annotated

import typer

from sam3d.cli import batch, evaluate, info, run, search, sweep, tools
from sam3d.cli.running import new_app

app = new_app("SAM3D: 3D instances from Segment Anything's masks of posed RGB-D frames.")
app.command("info")(info.info)
app.command("masks")(tools.masks)
app.command("run")(run.run)
app.command("search")(search.search)
app.command("overseg")(tools.overseg)
app.command("eval")(evaluate.evaluate)
app.command("sweep")(sweep.sweep)
app.command("batch")(batch.batch)
app.command("demo")(tools.demo)


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print(f"sam3d {metadata.version('sam3d-viewer')}")
        raise typer.Exit
    if not context.invoked_subcommand:
        print(context.get_help())
