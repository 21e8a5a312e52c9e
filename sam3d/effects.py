"""Which of the settings that a user chose have no effect, and why.

Each case is declared beside its setting, as a `NoEffect`, or follows from the mask sources'
registrations. Commands warn of them, summaries record them, and the viewer disables their
controls.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated

from sam3d.common.settings import WITHOUT_TRUTH, Context, Settings, flag
from sam3d.mask_sources import unused_settings
from sam3d.params import Params
from sam3d.presets import set_by_presets
from sam3d.scans.options import ScanOptions

if TYPE_CHECKING:
    from sam3d.scans.model import Scan


class CommandOptions(Settings):
    """Options of commands that are neither scan options nor parameters."""

    classes: Annotated[tuple[str, ...] | None, WITHOUT_TRUTH] = None
    precision: str | None = None


@dataclass(frozen=True)
class Usage:
    """How a command or a window uses its settings."""

    options: ScanOptions
    params: Params
    scan: "Scan | None" = None
    """Once it is open, it tells which mesh and ground truth were found beside the frames."""
    context: Context = field(default_factory=Context)
    """What is shown. The facts about the scan are filled in here."""
    others: Sequence[Settings] = ()
    variants: Sequence[Params] = ()
    """The parameters of each result, where a sweep or a figure makes several."""
    replaced: Mapping[str, str] = field(default_factory=dict)
    """The reason for each setting whose value the command replaces with its own."""

    def without_effect(self) -> dict[str, str]:
        """The reason for each setting that affects none of the results, whatever its value."""
        variants = self.variants or [self.params]
        context = self._full_context(variants)
        first, *rest = (params.without_effect(context) for params in variants)
        reasons = {name: why for name, why in first.items() if all(name in one for one in rest)}
        for group in (self.options, *self.others):
            reasons |= group.without_effect(context)
        present = {name for group in (self.options, self.params, *self.others) for name, _ in group}
        reasons |= {n: why for n, why in unused_settings(self.options).items() if n in present}
        return reasons | dict(self.replaced)

    def ignored(self, typed: Collection[str] = ()) -> dict[str, str]:
        """Those of them that the user chose: the `typed` ones, and any whose value is neither its
        default nor a preset's.
        """
        groups = (self.options, self.params, *self.others)
        chosen = set(typed).union(*(g.non_default() - set_by_presets(g) for g in groups))
        reasons = self.without_effect()
        return {
            name: why
            for name, why in reasons.items()
            if name in (typed if name in self.replaced else chosen)
        }

    def _full_context(self, variants: Sequence[Params]) -> Context:
        truth = self.scan.truth if self.scan else None
        has_truth = bool(truth or not self.scan)
        may_be_on_segments = has_truth and (not truth or truth.suffix.lower() == ".json")
        return replace(
            self.context,
            fuses_mesh=not (self.scan or self.options).mesh,
            may_be_rendered=self.scan.is_rendered if self.scan else self.context.may_be_rendered,
            may_have_photos=not self.scan.is_rendered
            if self.scan
            else self.context.may_have_photos,
            may_have_mesh=not self.scan or bool(self.scan.mesh),
            has_truth=has_truth,
            reads_segments=may_be_on_segments
            or any(p.uses_segments(self.context) and p.takes_given_segments for p in variants),
        )


def warnings_about(reasons: Mapping[str, str]) -> list[str]:
    """A sentence for each setting, which is named by its command-line option."""
    return [f"Warning: {flag(name)} has no effect: {why}." for name, why in reasons.items()]
