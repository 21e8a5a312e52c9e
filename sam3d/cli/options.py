"""Command-line options made from the settings' declarations."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer
from pydantic import Field, field_validator

from sam3d.common.settings import Declared, Settings, Shown, declared, flag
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
