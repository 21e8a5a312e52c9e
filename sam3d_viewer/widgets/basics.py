"""Small widgets. Labels hold plain text, so that a name is never read as markup."""

import html
from collections.abc import Callable, Mapping
from functools import partial

import qtawesome
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidget,
    QPushButton,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from sam3d_viewer.viewport.content import Rgb
from sam3d_viewer.widgets.wheel import require_focus_for_wheel

SPACING = 6
_ICON_COLOR = QColor(122, 131, 145)  # reads on both themes


def icon(name: str) -> QIcon:
    """A Material Design icon."""
    faded = QColor(122, 131, 145, 90)
    return QIcon(qtawesome.icon(f"mdi6.{name}", color=_ICON_COLOR, color_disabled=faded))


def swatch(color: Rgb) -> QPixmap:
    pixmap = QPixmap(24, 24)
    pixmap.setDevicePixelRatio(2)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(*color))
        painter.drawRoundedRect(0, 0, 12, 12, 3, 3)
    return pixmap


def tooltip(text: str) -> str:
    """`text` as a tooltip that wraps and stays text."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    """`role` is a name that the theme styles: hint, heading or warning."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    if wrap:
        made.setMinimumWidth(40)  # a long path must not widen its panel
    return made


def slider(low: int, high: int, name: str, page_step: int = 1) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setRange(low, high)
    made.setPageStep(page_step)
    made.setToolTip(tooltip(name))
    made.setAccessibleName(name)
    return made


def narrow_combo() -> QComboBox:
    """A combo box that a long item does not widen."""
    made = QComboBox()
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return made


def text_list() -> QListWidget:
    """A list whose items wrap."""
    return wrap_items(QListWidget())


def wrap_items(made: QListWidget) -> QListWidget:
    made.setWordWrap(True)
    made.setAlternatingRowColors(True)
    made.setTextElideMode(Qt.TextElideMode.ElideNone)
    made.setResizeMode(QListWidget.ResizeMode.Adjust)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return made


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tooltip(tip))
    made.clicked.connect(lambda: action())
    return made


def tool_button(name: str, tip: str, action: Callable[[], object]) -> QToolButton:
    made = QToolButton()
    made.setIcon(icon(name))
    made.setToolTip(tooltip(tip))
    made.setAccessibleName(tip)
    made.setAutoRaise(True)
    made.clicked.connect(lambda: action())
    return made


Item = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A part of a row or column: with a number it stretches, and None is empty stretch."""


def row(*items: Item, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margin)


def column(*items: Item, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margin)


def boxed(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def _filled(layout: QBoxLayout, items: tuple[Item, ...], margin: int) -> QBoxLayout:
    layout.setSpacing(SPACING)
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        part, stretch = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            for index in range(part.count()):  # such as a grid's or a form's
                require_focus_for_wheel(cell.widget() if (cell := part.itemAt(index)) else None)
            layout.addLayout(part, stretch)
        else:
            require_focus_for_wheel(part)
            layout.addWidget(part, stretch)
    return layout


class Choices(QWidget):
    """A row of buttons of which exactly one is down."""

    chosen = Signal(str)

    def __init__(self, titles: Mapping[str, str]) -> None:
        super().__init__()
        self.buttons = {name: QToolButton(autoRaise=True) for name in titles}
        layout = row(*self.buttons.values(), None)
        layout.setSpacing(1)
        self.setLayout(layout)
        for name, made in self.buttons.items():
            made.setText(titles[name])
            made.setCheckable(True)
            made.setAutoExclusive(True)
            made.clicked.connect(partial(self._on_clicked, name))
        next(iter(self.buttons.values())).setChecked(True)

    def _on_clicked(self, name: str, checked: bool = True) -> None:
        self.chosen.emit(name)
