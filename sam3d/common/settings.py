"""Declaring a setting once, for the command line, the panels and the project file alike."""

from collections.abc import Callable
from dataclasses import dataclass
from types import UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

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


@dataclass(frozen=True)
class Context:
    """The facts about a command and its scan that decide which settings have an effect."""

    fuses_mesh: bool = True
    may_be_rendered: bool = True
    may_have_photos: bool = True
    may_have_mesh: bool = True
    uses_scene: bool = True
    has_truth: bool = True
    has_classes: bool = True
    reads_segments: bool = True
    """Whether the scan's segments file is needed, by a stage or by the ground truth."""
    shows_tree: bool = False
    """Whether the merge tree itself is shown or exported, and not only the scene's instances."""
    keeps_ids: bool = False
    """Whether the same instances under other ids count as another result."""
    shows_segments: bool = False
    may_be_video: bool = True
    may_be_picture: bool = True


@dataclass(frozen=True)
class NoEffect:
    """Declares a case in which a setting has no effect. `when` takes the setting's group."""

    when: Callable[[Any, Context], bool]
    because: str


WITHOUT_SCENE = NoEffect(lambda _, c: not c.uses_scene, "this command labels no scene")
WITHOUT_TRUTH = NoEffect(lambda _, c: not c.has_truth, "there is no ground truth")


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

    def without_effect(self, context: Context) -> dict[str, str]:
        """The reason for each setting that has no effect here, whatever its value."""
        reasons: dict[str, str] = {}
        for name, field in type(self).model_fields.items():
            for case in field.metadata:
                if isinstance(case, NoEffect) and case.when(self, context):
                    reasons.setdefault(name, case.because)
        return reasons

    def non_default(self) -> set[str]:
        """The names of the settings that differ from their defaults."""
        return {name for name, value in self if value != type(self).model_fields[name].default}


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
        if get_origin(kind) in (Union, UnionType):
            kind = get_args(kind)[0]
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        low = next((item.ge for item in field.metadata if hasattr(item, "ge")), None)
        high = next((item.le for item in field.metadata if hasattr(item, "le")), None)
        kind = str if choices else kind
        help_text = field.description or ""
        found.append(Declared(name, kind, choices, field.default, low, high, help_text, shown[0]))
    return found


def flag(name: str) -> str:
    """A setting's command-line option."""
    return f"--{name.replace('_', '-')}"


def _describe(error: ValidationError) -> str:
    first = error.errors()[0]
    name = ".".join(map(str, first["loc"]))
    message = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if first["type"] == "missing" or not name:
        return f"{name}: {message}.".lstrip(": ")
    return f"{name} cannot be {first['input']!r:.80}: {message}."
