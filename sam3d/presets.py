"""Presets: named values of the scan options and parameters that trade time for quality.

A preset is only a way to fill those in. Projects and summaries hold the values, so a change here
does not change them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sam3d.common.settings import Settings
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d.scans.options import ScanOptions

Values = Mapping[str, Any]

SLOW_SECONDS = 300
"""Where `paper` would take longer than this, `fast` is suggested."""


@dataclass(frozen=True)
class Preset:
    """Scan options for `open_scan`, and parameters for `Pipeline.run`, that belong together."""

    name: str
    summary: str
    options: ScanOptions
    params: Params

    def under(self, options: Values, params: Values) -> tuple[dict[str, Any], dict[str, Any]]:
        """The preset's option and parameter values, with the user's own laid over them.

        They include the default of whatever only another preset sets, so they replace any other's.
        """
        own_options = {name: getattr(self.options, name) for name in _OPTION_NAMES}
        own_params = {name: getattr(self.params, name) for name in _PARAM_NAMES}
        if any(params.get(switch) for switch in Params.stages()):
            own_params |= self.params.stage_switches(None)
        elif stage := self.params.last_stage:
            own_params |= self.params.stage_switches(stage.name)
        return {**own_options, "frame_budget": None, **options}, {**own_params, **params}


_SAM2 = ScanOptions(model="sam2.1_large", input_size=512, prompts=128)
_UNFILTERED_AND_REFINED = Params(sam_iou=0, sam_stability=0, refine=True)

PAPER = Preset("paper", "The method as published.", ScanOptions(), Params())
FAST = Preset(
    "fast",
    "SAM 2.1 on a few sharp frames, with refinement.",
    _SAM2.changed(room_frames=64, room_views=100),
    _UNFILTERED_AND_REFINED,
)
BEST = Preset(
    "best",
    "SAM 2.1 on many frames, with refinement.",
    _SAM2.changed(room_frames=200, room_views=150),
    _UNFILTERED_AND_REFINED,
)
PRESETS = {one.name: one for one in (PAPER, FAST, BEST)}

_OPTION_NAMES = sorted({name for one in PRESETS.values() for name in one.options.non_default()})
_PARAM_NAMES = sorted({name for one in PRESETS.values() for name in one.params.non_default()})


def preset(name: str) -> Preset:
    """The preset of this name: paper, fast or best."""
    if name not in PRESETS:
        raise Sam3dError(f"There is no preset {name!r}. Use {', '.join(PRESETS)}.")
    return PRESETS[name]


def expanded(options: Values, params: Values) -> tuple[dict[str, Any], dict[str, Any]]:
    """Typed options and parameters, with a "preset" among the options replaced by its values."""
    own = dict(options)
    name = own.pop("preset", None)
    return (own, dict(params)) if name is None else preset(name).under(own, params)


def preset_of(options: ScanOptions) -> Preset | None:
    """The preset that these options hold, with whichever model. None if they hold other values."""
    names = [name for name in _OPTION_NAMES if name != "model"]
    for one in PRESETS.values():
        if all(getattr(options, name) == getattr(one.options, name) for name in names):
            return one
    return None


def set_by_presets(group: Settings) -> set[str]:
    """The names of those of a group's values that some preset has, and no default."""
    return {
        name
        for one in PRESETS.values()
        for values in (one.options, one.params)
        for name in values.non_default()
        if getattr(group, name, None) == getattr(values, name)
    }
