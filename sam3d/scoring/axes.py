"""What a sweep can vary: every parameter, and the last stage."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sam3d.common.parsing import numbers, words
from sam3d.common.settings import Declared, Shown, declared
from sam3d.criteria import UserCriterion, parse_criteria
from sam3d.errors import Sam3dError
from sam3d.params import Params

STAGE, NO_STAGE, UNSET = "stage", "none", "auto"
_STATES = {"off": False, "on": True}


@dataclass(frozen=True)
class Axis:
    """One thing that a sweep varies: how its values are typed, set, read back and written."""

    setting: Declared

    @property
    def name(self) -> str:
        return self.setting.name

    @property
    def label(self) -> str:
        return self.setting.shown.label

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters that its values set."""
        return tuple(Params.stages()) if self.chooses_stage else (self.name,)

    @property
    def chooses_stage(self) -> bool:
        return self.name == STAGE or self.name in Params.stages()

    def parse(self, text: str, option: str) -> list[Any]:
        """A typed list. `option` names it in an error. `Params` checks the values' ranges."""
        kind, items = self.setting.kind, words(text)
        if self.name == "criterion":
            return parse_criteria(text)
        if kind is bool:
            if not set(items) <= set(_STATES):
                raise Sam3dError(f"{option} cannot be {text!r}. Write off,on.")
            return [_STATES[item] for item in items]
        if kind not in (int, float):
            return list(items)
        found: list[float | None] = []
        for item in items:
            found += [None] if item == UNSET else numbers(item, option)
        return found

    def changes(self, value: Any) -> dict[str, Any]:
        """The parameters' values that stand for one of its own."""
        if self.name != STAGE:
            return {self.name: value}
        stages = Params.stages().items()
        switches = {switch: value in (switch, stage.name, stage.phrase) for switch, stage in stages}
        if not any(switches.values()) and value not in (NO_STAGE, "off", None):
            choices = ", ".join(self.setting.choices)
            raise Sam3dError(f"The last stage cannot be {value!r}. Use {choices}.")
        return switches

    def of(self, params: Params) -> Any:
        if self.name != STAGE:
            return getattr(params, self.name)
        stages = params.stages().items()
        return next((name for name, stage in stages if stage == params.last_stage), NO_STAGE)

    def values(self, grid: Iterable[Params]) -> list[Any]:
        """Its distinct values in these cells: numbers in rising order, others as they come."""
        found = list(dict.fromkeys(map(self.of, grid)))
        return sorted(found) if all(map(_is_number, found)) else found

    def positions(self, values: list[Any]) -> list[float]:
        """Where its values lie along a plot."""
        return values if self.is_continuous(values) else list(range(len(values)))

    def is_continuous(self, values: list[Any]) -> bool:
        return all(map(_is_number, values))

    def text(self, value: Any) -> str:
        if isinstance(value, UserCriterion):
            return value.label
        if self.name == "voxel_size":
            return f"{100 * value:g} cm"
        if isinstance(value, bool):
            return "on" if value else "off"
        return UNSET if value is None else f"{value:g}" if _is_number(value) else str(value)

    def texts(self, values: list[Any]) -> list[str]:
        """For a plot's ticks. Functions go without their files if that leaves them distinct."""
        short = [v.name if isinstance(v, UserCriterion) else self.text(v) for v in values]
        return short if len(set(short)) == len(short) else [*map(self.text, values)]

    def describe(self, params: Params) -> str:
        """Its label with a cell's value, such as "δ 0.5"."""
        return f"{self.label} {self.text(self.of(params))}"


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


_LAST_STAGE = Declared(
    STAGE,
    str,
    (NO_STAGE, *Params.stages()),
    NO_STAGE,
    None,
    None,
    "What runs after the merge tree.",
    Shown("Last stage"),
)
AXES = {setting.name: Axis(setting) for setting in (*declared(Params), _LAST_STAGE)}


def axis_named(name: str) -> Axis:
    if name not in AXES:
        raise Sam3dError(f"A sweep cannot vary {name!r}. Choose from {', '.join(AXES)}.")
    return AXES[name]


def varied_axes(grid: Iterable[Params]) -> list[Axis]:
    """The axes along which these cells differ, with the one that suits a plot's width first."""
    cells = list(grid)
    varied = [axis for axis in AXES.values() if len(axis.values(cells)) > 1]
    varied = [axis for axis in varied if axis.name == STAGE or not axis.chooses_stage]

    def rank(axis: Axis) -> tuple[bool, bool, bool]:
        is_number = axis.is_continuous(axis.values(cells))
        return axis.name != "delta", not is_number, axis.name == "voxel_size"

    return sorted(varied, key=rank)
