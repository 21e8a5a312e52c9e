"""Command-line options made from the settings' declarations, and how a command ends."""

import functools
import inspect
import io
import signal
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, NoReturn

import typer
from pydantic import Field, field_validator

from sam3d.common.settings import Declared, Settings, Shown, declared, flag
from sam3d.errors import Cancelled, Sam3dError
from sam3d.params import Params
from sam3d.presets import PRESETS, preset
from sam3d.scans.options import ScanOptions

Given = dict[str, Any]
"""The settings that the user typed, by name. `settings.changed(**given)` applies them."""
Command = Callable[..., None]

PinTexts = Annotated[
    list[str] | None,
    typer.Option(
        "--pin",
        metavar="KIND:FRAME@X,Y",
        help="A correction; repeat it for more. join:0@10,20:5@30,40, apart:0@10,20:5@30,40, "
        "ignore-mask:0@10,20 or ignore-frame:0.",
    ),
]
"""For `sam3d.pins.parse_pin`."""

MISTAKE = 2
_INTERRUPTED = 130


class _PresetOption(Settings):
    preset: Annotated[str | None, Shown("Preset", "NAME")] = Field(
        default=None,
        description=" ".join(f"{name}: {one.summary}" for name, one in PRESETS.items())
        + " Other options override its values. Default: paper.",
    )

    @field_validator("preset")
    @classmethod
    def _check_preset(cls, name: str | None) -> str | None:
        return None if name is None else preset(name).name


class _TypedScanOptions(ScanOptions, _PresetOption):
    """The scan options of a command line."""


def new_app(description: str) -> typer.Typer:
    """An app with plain help, which stays readable with forty options and takes no markup."""
    return typer.Typer(
        help=description,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def with_scan_options(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Turns a command's argument `scan_options: Given` into an option for each scan option.

    `--preset` is among them. `Project.overridden` or `presets.expanded` turns it into values.
    """
    return with_settings("scan_options", _TypedScanOptions, without)


def with_parameters(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Turns a command's argument `parameters: Given` into an option for each parameter."""
    return with_settings("parameters", Params, without)


def with_parameter_lists(command: Command) -> Command:
    """`with_parameters` for a sweep: all but the switches are text, to be read as lists."""
    return with_settings("parameters", Params, (), as_lists=True)(command)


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


def with_settings(
    argument: str, group: type[Settings], without: Collection[str], as_lists: bool = False
) -> Callable[[Command], Command]:
    settings = [setting for setting in declared(group) if setting.name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def expanded(**values: Any) -> None:
            typed = {setting.name: values.pop(setting.name) for setting in settings}
            given = {name: value for name, value in typed.items() if value is not None}
            if not as_lists:
                group(**given)  # A bad value is refused before any work.
            command(**values, **{argument: given})

        own = inspect.signature(command).parameters.values()
        kept = [parameter for parameter in own if parameter.name != argument]
        parameters = [*kept, *(_parameter(setting, as_lists) for setting in settings)]
        expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        expanded.__annotations__ = {p.name: p.annotation for p in parameters}
        return expanded

    return decorate


def _parameter(setting: Declared, as_list: bool) -> inspect.Parameter:
    """Every default is None, so that a value which the user typed can be told from it."""
    name, unit, facts = flag(setting.name), setting.shown.unit, []
    is_placeholder = unit != unit.lower()
    if setting.kind is bool:
        name += f"/--no-{name[2:]}"
        facts.append(f"Default: {'on' if setting.default else 'off'}.")
    else:
        if not all(f"{choice}:" in setting.help for choice in setting.choices):
            facts.append(f"One of {', '.join(setting.choices)}.")
        if setting.low is not None and setting.high is not None:
            span = f"From {setting.low:.9g} to {setting.high:.9g} {'' if is_placeholder else unit}"
            facts.append(f"{span.strip()}.")
        if setting.default is not None:
            facts.append(f"Default: {setting.default}.")
    metavar = unit if is_placeholder else "NAME" if setting.choices else "N"
    as_list = as_list and setting.kind is not bool
    option = typer.Option(
        name,
        help=" ".join([setting.help, *facts]),
        metavar=None if setting.kind is bool else "LIST" if as_list else metavar,
        show_default=False,
    )
    kind: Any = (str if as_list else setting.kind) | None
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind, option],
    )
