"""The `sam3d` command. Each command imports the engine when it runs, so that help is quick."""

import sys


def main() -> None:
    from sam3d.cli.running import new_app, run_app

    if sys.argv[1:2] == ["search"]:  # Declaring the other commands takes longer than a search.
        from sam3d.cli.search import search

        alone = new_app("")
        alone.command()(search)
        run_app(alone, "sam3d search", sys.argv[2:])

    from sam3d.cli.app import app

    run_app(app, "sam3d")
