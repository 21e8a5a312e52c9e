"""Edit mode's tools and selection, and what a step of editing is given and gives."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sam3d.common.arrays import UNLABELLED, Flags
from sam3d.common.memo import lazy
from sam3d.edits.edit import Edit
from sam3d.naming.names import Name
from sam3d.result import Result
from sam3d.selection.selector import Selector
from sam3d.surface.scene import Scene
from sam3d_viewer.state.snapshot import Snapshot, nearest
from sam3d_viewer.viewport.camera import as_vector

Tool = Literal["click", "brush", "lasso"]
TOOLS: dict[Tool, str] = {"click": "Click", "brush": "Brush", "lasso": "Lasso"}
Unit = Literal["instances", "segments", "vertices"]
UNITS: dict[Unit, str] = {"instances": "Instances", "segments": "Segments", "vertices": "Vertices"}

Aim = Literal["", "photo", "view"]
"""What should turn to a new selection: nothing, the photo, or the 3D view as well."""


@dataclass(frozen=True)
class Tools:
    """How the pointer selects."""

    tool: Tool = "click"
    unit: Unit = "segments"
    """What a brush or a lasso takes whole."""
    brush_px: float = 16
    """The brush's radius on the screen."""
    reaches_hidden: bool = False
    protects_checked: bool = True
    hides_checked: bool = False
    wants_target: bool = False
    """Whether the next click names the instance to which the selection is added."""


@dataclass(frozen=True, eq=False)
class Draft:
    """The selected vertices of a scene, and the clicks and strokes that chose them.

    Each part is (V,) flags. Strokes overrule the others.
    """

    scene: Scene
    taken: Flags
    """Instances that were selected as they are."""
    proposed: Flags
    """What the clicks `inside` and `outside` propose, `grow` steps up the hierarchy."""
    painted: Flags
    erased: Flags
    inside: tuple[int, ...] = ()
    outside: tuple[int, ...] = ()
    grow: int = 0
    is_list: bool = False
    """Whether it is a list of instances, each of which is named and checked by itself."""
    previous: "Draft | None" = None
    """The selection before the last click or stroke, for Undo."""

    @classmethod
    def of(cls, scene: Scene, taken: Flags | None = None) -> "Draft":
        """A selection of these vertices, or an empty one."""
        nothing = np.zeros(len(scene.surface.points), bool)
        return cls(scene, nothing if taken is None else taken, nothing, nothing, nothing)

    @lazy
    def flags(self) -> Flags:
        return (self.taken | self.proposed | self.painted) & ~self.erased

    @lazy
    def size(self) -> int:
        return int(np.count_nonzero(self.flags))

    @lazy
    def heart(self) -> int:
        """A selected vertex near the middle of the selection, which must not be empty."""
        return central_vertex(self.scene, self.flags)

    def instances(self, result: Result) -> list[int]:
        """The instances that are clicked or mostly selected, by falling share of the selection."""
        inside = result.sizes_within(self.flags)
        found = {*np.flatnonzero(2 * inside > result.sizes), *result.labels[list(self.inside)]}
        return sorted(map(int, found - {UNLABELLED}), key=lambda label: (-inside[label], label))

    def whole_instances(self, result: Result) -> list[int]:
        """The instance that the selection is exactly, or those of a list; else none."""
        whole = np.flatnonzero(result.sizes_within(self.flags))
        is_exact = result.sizes[whole].sum() == self.size and (result.labels[self.flags] >= 0).all()
        return whole.tolist() if is_exact and (self.is_list or len(whole) == 1) else []

    def without_history(self) -> "Draft":
        return replace(self, previous=None) if self.previous else self


def central_vertex(scene: Scene, flags: Flags) -> int:
    held = np.flatnonzero(flags)
    points = scene.surface.points[held]
    return int(held[nearest(points, as_vector(points.mean(axis=0)))])


@dataclass(frozen=True, eq=False)
class EditState:
    """What a step of editing starts from."""

    snapshot: Snapshot
    draft: Draft
    tools: Tools
    selector: Callable[[], Selector]
    """It may take seconds the first time."""
    skipped: frozenset[int] = frozenset()
    """The instances that the user has passed without checking them."""

    @property
    def result(self) -> Result:
        return self.snapshot.result

    @property
    def name(self) -> Name | None:
        """The name that most of the selection has, in instances that are mostly selected."""
        inside, names = self.result.sizes_within(self.draft.flags), self.snapshot.names
        votes: Counter[Name] = Counter()
        for label in np.flatnonzero(2 * inside > self.result.sizes).tolist():
            if label in names:
                votes[names[label]] += int(inside[label])
        return next((name for name, size in votes.items() if 2 * size > self.draft.size), None)

    @lazy
    def protected(self) -> Flags:
        """(V,) what a proposal or a stroke may not take: checked and hidden instances."""
        is_guarded = self.tools.protects_checked or self.tools.hides_checked
        hidden = {*map(self.snapshot.label_of, self.snapshot.display.hidden)} - {UNLABELLED}
        return np.isin(self.result.labels, [*hidden, *(self.result.checked if is_guarded else ())])


@dataclass(frozen=True, eq=False)
class EditStep:
    """What a step of editing gives."""

    draft: Draft
    edits: tuple[Edit, ...] | None = None
    """All the edits, if the step has added any."""
    message: str = ""
    aim: Aim = ""
    skipped: frozenset[int] = frozenset()
    """Instances that this step has passed."""
    menu_over: int | None = None
    """Asks for a context menu, over this instance or over none (-1)."""


Command = Callable[[EditState], EditStep]
"""It runs off the GUI thread, perhaps more than once. `Sam3dError` is a hint for the user."""
