"""How a command line starts and ends."""

import io
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from sam3d.errors import Cancelled, Sam3dError

MISTAKE = 2
_INTERRUPTED = 130


def new_app(description: str) -> typer.Typer:
    """An app with plain help, which stays readable with forty options and takes no markup."""
    return typer.Typer(
        help=description,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def run_app(app: typer.Typer, name: str, arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit. A user's mistake gives one message and status 2; Ctrl-C gives 130."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # not every console can print δ
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    try:
        typer.main.get_command(app).main(arguments, prog_name=name)
    except (KeyboardInterrupt, Cancelled):
        sys.exit(_INTERRUPTED)
    except Sam3dError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename or name}: {error.strerror or error}.")
    except MemoryError:
        _fail("Out of memory. Choose fewer --frames or a larger --voxel-size.")
    sys.exit(0)


def _fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(MISTAKE)
