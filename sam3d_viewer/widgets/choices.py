"""A row of buttons of which one is down."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QToolButton, QWidget

from sam3d_viewer.widgets.basics import row


class Choices(QWidget):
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
