"""The `sam3d` command. Each command imports the engine when it runs, so that help is quick."""


def main() -> None:
    from sam3d.cli.app import app
    from sam3d.cli.options import run_app

    run_app(app, "sam3d")
