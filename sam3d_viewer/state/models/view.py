"""The models of what the user looks at and how: the selection, the display and the comparison."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal

from sam3d_viewer.state.comparison import Comparison
from sam3d_viewer.state.models.base import ValueModel
from sam3d_viewer.state.selection import Display, Selection
from sam3d_viewer.state.workspace import Workspace


class SelectionModel(ValueModel[Selection]):
    """The current `Selection`. Changes that need the result are in `navigation.py`."""

    level_changed = Signal()
    site_changed = Signal()
    frame_changed = Signal()
    step_changed = Signal()
    decision_changed = Signal()
    stage_row_changed = Signal()
    instance_changed = Signal()
    picks_changed = Signal()
    true_instance_changed = Signal()

    def update(self, **values: Any) -> None:
        """Replace some fields. Going to another node, instance or row deselects the decision."""
        old = self.current
        has_moved = replace(old, **values).site != old.site
        if has_moved or values.keys() & {"instance", "decision", "stage_row"}:
            values = {"decision": None, "stage_row": None, "outlined": (), **values}
        if has_moved or values.keys() & {"decision", "outlined", "picks", "step"}:
            values = {"true_instance": None, **values}
        self.set(replace(old, **values))

    def drop_ids(self, of_masks: bool) -> None:
        """Deselect what a new result numbers anew: the last stage's rows, and perhaps the masks."""
        kept = replace(self.current, stage_row=None)
        self.set(replace(kept, decision=None, outlined=()) if of_masks else kept)


class DisplayModel(ValueModel[Display]):
    """The current `Display`."""

    style_changed = Signal()
    background_changed = Signal()
    color_mode_changed = Signal()
    swatches_changed = Signal()
    whole_level_changed = Signal()
    cameras_changed = Signal()
    isolate_changed = Signal()
    hidden_changed = Signal()
    recolored_changed = Signal()
    classes_changed = Signal()
    name_list_changed = Signal()

    def update(self, **values: Any) -> None:
        """Replace some fields."""
        self.set(self.current.changed(**values))

    def restyle(self, **values: Any) -> None:
        """Replace some fields of the style."""
        self.update(style=replace(self.current.style, **values))

    def reset(self, old: Workspace | None, new: Workspace, saved: Display | None) -> None:
        """For a newly opened scan: a project's display, or else what still applies of this one."""
        display = self.current
        is_same_scan = old is not None and old.scan.path == new.scan.path
        if not is_same_scan:
            display = display.changed(
                hidden=(), recolored=(), isolate=False, classes=None, name_list=None
            )
        if not (old and is_same_scan and old.up == new.up):
            display = display.changed(style=replace(display.style, up=new.up, cut=None))
        display = saved or display
        self.set(display.changed(style=replace(display.style, background=self.current.background)))


class ComparisonModel(ValueModel[Comparison | None]):
    """The current `Comparison`, or None while nothing is compared."""

    sides_changed = Signal()
