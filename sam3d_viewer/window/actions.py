"""Making the actions that menus and the toolbar share."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from sam3d_viewer.widgets.basics import icon

T = TypeVar("T")


class Actions:
    """The menus' actions by name, whose enabled and checked states follow the given signals."""

    def __init__(self, *signals: SignalInstance) -> None:
        self.named: dict[str, QAction] = {}
        self._updates: list[Callable[[], None]] = []
        for signal in signals:
            signal.connect(self.update)

    def add(
        self,
        menu: QMenu,
        text: str,
        run: Callable[[], object],
        keys: str = "",
        symbol: str = "",
        enabled: Callable[[], object] = lambda: True,
        checked: Callable[[], bool] | None = None,
    ) -> QAction:
        action = menu.addAction(text)
        action.setShortcut(QKeySequence(keys))
        action.setCheckable(checked is not None)
        name = text.replace("&", "").removesuffix("…")
        native = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{name} ({native})" if keys else name)
        if symbol:
            action.setIcon(icon(symbol))
            action.setIconVisibleInMenu(checked is None)

        def update() -> None:
            action.setEnabled(bool(enabled()))
            action.setChecked(bool(checked and checked()))

        action.triggered.connect(lambda: run())
        action.triggered.connect(update)
        self.named[name] = action
        self._updates.append(update)
        update()
        return action

    def add_switch(
        self,
        menu: QMenu,
        text: str,
        keys: str,
        name: str,
        values: Callable[[], object],
        change: Callable[..., object],
        symbol: str = "",
    ) -> None:
        """A toggle for the attribute `name` of `values()`, which `change` takes as a keyword."""

        def is_on() -> bool:
            return bool(getattr(values(), name))

        self.add(menu, text, lambda: change(**{name: not is_on()}), keys, symbol, checked=is_on)

    def add_choice(
        self,
        menu: QMenu,
        titles: Mapping[T, str],
        current: Callable[[], T],
        choose: Callable[[T], object],
        keys: Mapping[T, str] | None = None,
        enabled: Callable[[T], object] = lambda value: True,
    ) -> None:
        """One of several, as radio items."""
        group = QActionGroup(menu)

        def add(value: T) -> QAction:
            return self.add(
                menu,
                titles[value],
                lambda: choose(value),
                (keys or {}).get(value, ""),
                enabled=lambda: enabled(value),
                checked=lambda: current() == value,
            )

        for value in titles:
            group.addAction(add(value))

    def update(self) -> None:
        for update in self._updates:
            update()
