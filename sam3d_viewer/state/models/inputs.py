"""Parameters, pins and edits, with undo and redo."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal

from sam3d.params import Params
from sam3d.pins import Pin
from sam3d.progress import Progress
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.models.base import SignalQueue, ValueModel
from sam3d_viewer.state.workspace import Inputs

_MOST_STEPS = 200
_GESTURE_SECONDS = 0.8


class UndoStack:
    """The inputs before and after the current ones."""

    def __init__(self) -> None:
        self._past: list[Inputs] = []
        self._future: list[Inputs] = []
        self._gesture: tuple[object, float] = None, 0

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def push(self, replaced: Inputs, gesture: object = None) -> None:
        """Edits with equal `gesture`s in quick succession, such as a slider's, are one step."""
        last, when = self._gesture
        now = time.monotonic()
        if gesture is None or gesture != last or now - when > _GESTURE_SECONDS:
            self._past = [*self._past[-_MOST_STEPS:], replaced]
        self._future, self._gesture = [], (gesture, now)

    def undo(self, current: Inputs) -> Inputs:
        return self._move(current, self._past, self._future)

    def redo(self, current: Inputs) -> Inputs:
        return self._move(current, self._future, self._past)

    def _move(self, current: Inputs, origin: list[Inputs], destination: list[Inputs]) -> Inputs:
        if not origin:
            return current
        destination.append(current)
        self._gesture = None, 0
        return origin.pop()


class InputsModel(ValueModel[Inputs]):
    """The parameters and pins that the user asks for. The result on show may lag behind them."""

    params_changed = Signal()
    edited = Signal()
    """The user has made, undone or redone a change, so a new result is due."""

    def __init__(self, signals: SignalQueue, workers: Workers) -> None:
        super().__init__(signals, Inputs())
        self.history = UndoStack()
        self._pinning = workers.new()

    @property
    def params(self) -> Params:
        return self.current.params

    @property
    def pins(self) -> tuple[Pin, ...]:
        return self.current.pins

    def edit(self, inputs: Inputs, gesture: object = None) -> None:
        """Replace them as a step that can be undone; see `UndoStack.push` for `gesture`."""
        if inputs != self.current:
            self.history.push(self.current, gesture)
            self._set_by_user(inputs)

    def set_method(self, inputs: Inputs) -> None:
        """Take the parameters and pins of `inputs`, and keep the edits."""
        self.edit(replace(inputs, edits=self.current.edits))

    def set_params(self, **values: Any) -> None:
        """Switching one last stage on switches the others off."""
        if any(values.get(switch) for switch in self.params.stages()):
            values = self.params.stage_switches(None) | values
        self.edit(replace(self.current, params=self.params.changed(**values)), frozenset(values))

    def add_pin(self, pin: Pin) -> None:
        self.edit(replace(self.current, pins=(*self._pins_without(pin), pin)))

    def make_pin(self, choose: Callable[[], Pin]) -> None:
        """Add the pin that `choose` gives. Choosing reads masks, so it runs in the background."""

        def work(progress: Progress) -> Pin:
            progress("Choosing the masks to pin", 0, 0)
            return choose()

        self._pinning.submit(work, self.add_pin)

    def remove_pin(self, pin: Pin) -> None:
        self.edit(replace(self.current, pins=self._pins_without(pin)))

    def undo(self) -> None:
        self._set_by_user(self.history.undo(self.current))

    def redo(self) -> None:
        self._set_by_user(self.history.redo(self.current))

    def reset(self, inputs: Inputs) -> None:
        """Start again from these, with nothing to undo."""
        self._pinning.drop()
        self.history = UndoStack()
        self.set(inputs)

    def _pins_without(self, pin: Pin) -> tuple[Pin, ...]:
        return tuple(held for held in self.pins if held != pin)

    def _set_by_user(self, inputs: Inputs) -> None:
        self.set(inputs)
        self._signals.send(self.edited)
