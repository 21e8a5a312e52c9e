"""Declaring a setting once, for the command line, the panels and the project file alike."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from sam3d.errors import Sam3dError


@dataclass(frozen=True)
class Shown:
    """How a setting is presented. `slider` is the useful part of its range."""

    label: str
    unit: str = ""
    step: float = 1
    slider: tuple[float, float] | None = None
    main: bool = False


class Settings(BaseModel):
    """An immutable, hashable group of checked values. A bad value raises `Sam3dError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise Sam3dError(_describe(error)) from None

    def changed(self, **values: Any) -> Self:
        """A checked copy with some values replaced."""
        return type(self)(**{**dict(self), **values})


@dataclass(frozen=True)
class Declared:
    """One setting, as an interface needs it. `kind` is float, int, bool, str or Path."""

    name: str
    kind: type
    choices: tuple[str, ...]
    default: Any
    low: float | None
    high: float | None
    help: str
    shown: Shown


def declared(group: type[Settings]) -> list[Declared]:
    """The settings of `group` that carry a `Shown`, in order."""
    found = []
    for name, field in group.model_fields.items():
        shown = [item for item in field.metadata if isinstance(item, Shown)]
        if not shown:
            continue
        kind: Any = field.annotation
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        low = next((item.ge for item in field.metadata if hasattr(item, "ge")), None)
        high = next((item.le for item in field.metadata if hasattr(item, "le")), None)
        kind = str if choices else kind
        help_text = field.description or ""
        found.append(Declared(name, kind, choices, field.default, low, high, help_text, shown[0]))
    return found


def _describe(error: ValidationError) -> str:
    first = error.errors()[0]
    name = ".".join(map(str, first["loc"]))
    message = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if first["type"] == "missing" or not name:
        return f"{name}: {message}.".lstrip(": ")
    return f"{name} cannot be {first['input']!r:.80}: {message}."
