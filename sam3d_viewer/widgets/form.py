"""Editors for declared settings, so that no panel repeats a default, a range or a help text."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QGridLayout,
    QLineEdit,
    QSizePolicy,
    QSlider,
    QToolButton,
    QWidget,
)

from sam3d.common.settings import Declared, Settings
from sam3d_viewer.widgets.basics import boxed, label, row, slider, tool_button, tooltip
from sam3d_viewer.widgets.wheel import require_focus_for_wheel

UNSET = "auto"


class _Number(QDoubleSpinBox):
    """A spin box with no more decimals than its value needs. Below its range it means unset."""

    def __init__(self, setting: Declared) -> None:
        super().__init__()
        self._kind, self._step = setting.kind, setting.shown.step
        self._low = setting.low or 0
        self._is_optional = setting.default is None
        self.setDecimals(0 if setting.kind is int else 6)
        self.setRange(self._low - self._step * self._is_optional, setting.high or 1e9)
        self.setSingleStep(self._step)
        self.setSpecialValueText(UNSET if self._is_optional else "")
        self.setSuffix(f" {setting.shown.unit}" if setting.shown.unit.islower() else "")
        self.setKeyboardTracking(False)
        self.setCorrectionMode(QAbstractSpinBox.CorrectionMode.CorrectToNearestValue)

    @property
    def number(self) -> float | None:
        if self._is_optional and self.value() == self.minimum():
            return None
        return self._kind(max(self.value(), self._low))  # type: ignore[no-any-return]

    def textFromValue(self, value: float) -> str:
        places = max(-int(Decimal(f"{n:g}").as_tuple().exponent) for n in (value, self._step))
        return (
            self.locale()
            .toString(value, "f", max(places, 0))
            .replace(self.locale().groupSeparator(), "")
        )


class SettingsForm(QWidget):
    """A form with a label, an editor and a reset button for each declared setting."""

    edited = Signal(str, object)
    """A setting's name, and the value that the user gave it."""

    def __init__(
        self, settings: Iterable[Declared], own_editors: Mapping[str, QWidget] | None = None
    ) -> None:
        """`own_editors` take the place of the usual ones, and keep themselves up to date."""
        super().__init__()
        self._own_editors = own_editors or {}
        self.editors: dict[str, QWidget] = {}
        self.sliders: dict[str, QSlider] = {}
        self.resets: dict[str, QToolButton] = {}
        self._lines: dict[str, list[QWidget]] = {}
        self._settings = {setting.name: setting for setting in settings}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        self._grid.setColumnStretch(1, 1)
        for setting in self._settings.values():
            self._add(setting)

    def show_values(self, values: Settings) -> None:
        for name, editor in self.editors.items():
            value, setting = getattr(values, name), self._settings[name]
            self.resets[name].setEnabled(value != setting.default)
            if name in self._own_editors:
                continue
            with QSignalBlocker(editor):
                if isinstance(editor, _Number):
                    editor.setValue(editor.minimum() if value is None else value)
                elif isinstance(editor, QCheckBox):
                    editor.setChecked(bool(value))
                elif isinstance(editor, QComboBox):
                    editor.setCurrentText(value or UNSET)
                elif isinstance(editor, QLineEdit):
                    editor.setText("" if value is None else str(value))
            if held := self.sliders.get(name):
                with QSignalBlocker(held):
                    held.setValue(round(value / setting.shown.step))

    def disable(self, reasons: Mapping[str, str]) -> None:
        """Disable the settings that have no effect, and say why in their tooltips. Reset works."""
        for name, widgets in self._lines.items():
            why = f" It has no effect: {reasons[name]}." if name in reasons else ""
            for widget in widgets:
                widget.setEnabled(not why)
                widget.setToolTip(tooltip(self._settings[name].help + why))

    def _add(self, setting: Declared) -> None:
        name, line = setting.name, self._grid.rowCount()
        editor = self.editors[name] = self._own_editors.get(name) or self._editor(setting)
        editor.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        editor.setMinimumWidth(editor.fontMetrics().horizontalAdvance("0.000 voxels"))
        editor.setAccessibleName(setting.shown.label)
        title = label(setting.shown.label, wrap=False)
        reset = self.resets[name] = tool_button(
            "restore",
            f"Reset {setting.shown.label}",
            lambda: self.edited.emit(name, setting.default),
        )
        widgets = self._lines[name] = [title, editor]
        if setting.kind is Path:
            browse = tool_button("folder-open-outline", "Choose", lambda: self._browse(setting))
            editor = boxed(row((editor, 1), browse))
            widgets.append(editor)
        for place, widget in enumerate((title, editor, reset)):
            self._grid.addWidget(widget, line, place)
        if setting.shown.slider:
            widgets.append(self._slider(setting, *setting.shown.slider))
            self._grid.addWidget(widgets[-1], line + 1, 0, 1, 3)
        for widget in widgets:
            widget.setToolTip(tooltip(setting.help))
            require_focus_for_wheel(widget)

    def _editor(self, setting: Declared) -> QWidget:
        def send(value: Any) -> None:
            self.edited.emit(setting.name, value)

        if setting.kind is bool:
            box = QCheckBox()
            box.toggled.connect(send)
            return box
        if setting.choices:
            choice = QComboBox()
            choice.addItems([UNSET] * (setting.default is None) + list(setting.choices))
            choice.currentTextChanged.connect(lambda text: send(None if text == UNSET else text))
            return choice
        if setting.kind in (int, float):
            number = _Number(setting)
            number.valueChanged.connect(lambda: send(number.number))
            return number
        text = QLineEdit()
        text.setPlaceholderText(
            UNSET if setting.kind is Path or setting.shown.unit == "NAME" else setting.shown.unit
        )
        text.editingFinished.connect(lambda: send(text.text().strip() or None))
        return text

    def _slider(self, setting: Declared, low: float, high: float) -> QSlider:
        step = setting.shown.step
        made = slider(round(low / step), round(high / step), setting.shown.label, 5)
        made.valueChanged.connect(lambda n: self.edited.emit(setting.name, round(n * step, 6)))
        self.sliders[setting.name] = made
        return made

    def _browse(self, setting: Declared) -> None:
        title = setting.shown.label
        if setting.shown.unit == "DIR":
            path = QFileDialog.getExistingDirectory(self, title)
        else:
            path = QFileDialog.getOpenFileName(self, title)[0]
        if path:
            self.edited.emit(setting.name, Path(path))
