"""What the models share: when their signals are emitted, and one signal per changed field."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Signal, SignalInstance

T = TypeVar("T")


class SignalQueue(QObject):
    """The emitter of a document's signals, which can hold them while several models change."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._waiting: list[SignalInstance] = []
        self._depth = 0

    def send(self, *signals: SignalInstance) -> None:
        """Emit these in order: now, or at the end of the enclosing `batch`."""
        with self.batch():
            self._waiting += signals

    @contextmanager
    def batch(self) -> Iterator[None]:
        """No handler runs before the block ends, so none sees a change that is half made."""
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if not self._depth:
                waiting, self._waiting = self._waiting, []
                for signal in waiting:
                    signal.emit()


class ValueModel(QObject, Generic[T]):
    """A model that holds one immutable value.

    A subclass declares the signal `NAME_changed` for each attribute NAME that a view follows.
    """

    changed = Signal()
    """Any part of the value has changed."""

    def __init__(self, signals: SignalQueue, value: T) -> None:
        super().__init__(signals)
        self._signals = signals
        self.current = value
        self._attribute_signals: dict[str, SignalInstance] = {
            name.removesuffix("_changed"): getattr(self, name)
            for name, member in vars(type(self)).items()
            if isinstance(member, Signal) and name.endswith("_changed")
        }

    def set(self, value: T) -> None:
        """Replace the value. An equal one emits nothing."""
        old = self.current
        if value == old:
            return
        self.current = value
        differing = [
            signal
            for name, signal in self._attribute_signals.items()
            if old is None or value is None or getattr(old, name) != getattr(value, name)
        ]
        self._signals.send(*differing, self.changed)
