"""The choice of a sweep's one or two parameters, and of their values."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from sam3d.criteria import BUILT_IN
from sam3d.errors import Sam3dError
from sam3d.scoring.axes import AXES, STAGE, UNSET, Axis
from sam3d.scoring.sweep import sweep_grid
from sam3d_viewer.state.document import Document
from sam3d_viewer.widgets.basics import label, narrow_combo, row, tooltip

_LISTS = "A list with commas. Numbers can be a range, FIRST:LAST:STEP."
_USUAL_VALUES = {
    "delta": "0.1:0.9:0.1",
    "voxel_size": "0.03, 0.05, 0.08",
    "refine_threshold": "0.2:0.8:0.1",
    "min_confidence": "0:0.8:0.2",
    "ensemble_delta": "0.1:0.9:0.2",
    "min_size": "0, 10, 50, 200",
    "transfer_radius": "1, 3, 6",
    "max_depth": f"2, 3, 4, {UNSET}",
    "sam_iou": "0.88:0.96:0.04",
    "sam_stability": "0.95:0.99:0.02",
}


class AxisEditor(QWidget):
    """A parameter, and a list of its values."""

    def __init__(self, document: Document, title: str, is_optional: bool) -> None:
        super().__init__()
        self._document = document
        self._typed: dict[str, str] = {}
        self.parameter, self.values = narrow_combo(), QLineEdit()
        if is_optional:
            self.parameter.addItem("Nothing else")
        offered = [a for a in AXES.values() if a.name == STAGE or not a.chooses_stage]
        for axis in sorted(offered, key=lambda a: not (a.setting.shown.main or a.name == STAGE)):
            self.parameter.addItem(axis.label, axis.name)
        self.parameter.setMinimumContentsLength(9)
        self.parameter.view().setMinimumWidth(self.parameter.view().sizeHintForColumn(0) + 20)
        self.parameter.setAccessibleName(title)
        self.values.setAccessibleName(f"{title}: values")
        self.values.setMinimumWidth(50)
        self.values.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(row(self.parameter, (self.values, 1)))
        self.parameter.activated.connect(self._show_values)
        self.values.textEdited.connect(self._on_typed)

    @property
    def axis(self) -> Axis | None:
        return AXES.get(self.parameter.currentData())

    def choose(self, name: str | None) -> None:
        self.parameter.setCurrentIndex(max(self.parameter.findData(name), 0))
        self._show_values()

    def _on_typed(self, text: str) -> None:
        self._typed[self.parameter.currentData()] = text

    def _show_values(self) -> None:
        axis = self.axis
        self.values.setEnabled(axis is not None)
        self.values.setText(self._typed.get(axis.name) or self._suggested(axis) if axis else "")
        self.values.setCursorPosition(0)
        self.values.setToolTip(tooltip(f"{axis.setting.help} {_LISTS}" if axis else ""))

    def _suggested(self, axis: Axis) -> str:
        setting, now = axis.setting, axis.of(self._document.inputs.params)
        if axis.name == "criterion":
            return ", ".join([*BUILT_IN, *self._document.criterion.known])
        if axis.name in _USUAL_VALUES or setting.choices:
            return _USUAL_VALUES.get(axis.name) or ", ".join(setting.choices)
        if setting.kind is bool:
            return "off, on"
        around = np.multiply(now or setting.shown.step, (0.5, 1, 2))
        around = around.clip(setting.low or 0, setting.high or np.inf)
        return ", ".join(dict.fromkeys(f"{setting.kind(value):g}" for value in around))


class SweepAxes(QWidget):
    """Both axes. Until the user touches them, they are those that suit the last stage."""

    changed = Signal()
    entered = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._is_touched = document, False
        self.across = AxisEditor(document, "First parameter", is_optional=False)
        self.up = AxisEditor(document, "Second parameter", is_optional=True)
        self.setLayout(row((self.across, 1), label("×", wrap=False), (self.up, 1)))
        for editor in (self.across, self.up):
            editor.parameter.activated.connect(self._on_touched)
            editor.values.textEdited.connect(self._on_touched)
            editor.values.returnPressed.connect(self.entered)
        document.inputs.params_changed.connect(self._suggest)
        self._suggest()

    def read(self) -> dict[str, list[Any]]:
        """The values by parameter. A second list that is empty is left out."""
        axes: dict[str, list[Any]] = {}
        for editor in (self.across, self.up):
            if (axis := editor.axis) and (values := axis.parse(editor.values.text(), axis.label)):
                if axis.name in axes:
                    raise Sam3dError(f"Both axes are {axis.label}. Choose two parameters.")
                axes[axis.name] = values
        if not axes:
            raise Sam3dError(f"Give some values to sweep. {_LISTS}")
        return axes

    def without_effect(self) -> str:
        """Why the cells along an axis would all be alike; empty if they would not."""
        used = [e for e in (self.across, self.up) if e.axis and e.values.text().strip()]
        axes = [editor.axis for editor in used if editor.axis]
        usage, variants = self._document.usage, [self._document.inputs.params]
        for editor in used:
            if editor.axis == AXES[STAGE]:
                with suppress(Sam3dError):  # Starting says what is wrong.
                    stages = AXES[STAGE].parse(editor.values.text(), "")
                    variants = sweep_grid(variants[0], axes={STAGE: stages})
        context = replace(usage.context, shows_tree=False, shows_segments=False)
        reasons = replace(usage, context=context, variants=variants).without_effect()
        idle = [axis for axis in axes if axis.name in reasons]
        return f"{idle[0].label} has no effect: {reasons[idle[0].name]}." if idle else ""

    def _on_touched(self) -> None:
        self._is_touched = True
        self.changed.emit()

    def _suggest(self) -> None:
        uses_tree = self._document.inputs.params.uses_tree
        names = ("delta", "voxel_size") if uses_tree else ("refine_threshold", None)
        if not self._is_touched and (
            not self.across.values.text() or self.across.axis != AXES[names[0]]
        ):
            for editor, name in zip((self.across, self.up), names, strict=True):
                editor.choose(name)
