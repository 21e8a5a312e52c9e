"""Parameters and pins, with undo and redo."""

import time
from dataclasses import dataclass, field

from sam3d.params import Params
from sam3d.pins import Pin

_MOST_STEPS = 200
_GESTURE_SECONDS = 0.8


@dataclass(frozen=True)
class Inputs:
    params: Params = field(default_factory=Params)
    pins: tuple[Pin, ...] = ()


class UndoStack:
    """Changes to the same parameters in quick succession, such as a slider's, are one step."""

    def __init__(self, inputs: Inputs) -> None:
        self.current = inputs
        self._past: list[Inputs] = []
        self._future: list[Inputs] = []
        self._gesture: tuple[object, float] = None, 0

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def apply(self, inputs: Inputs, gesture: object = None) -> None:
        last, when = self._gesture
        now = time.monotonic()
        if gesture is None or gesture != last or now - when > _GESTURE_SECONDS:
            self._past = [*self._past[-_MOST_STEPS:], self.current]
        self.current, self._future, self._gesture = inputs, [], (gesture, now)

    def undo(self) -> None:
        self._move(self._past, self._future)

    def redo(self) -> None:
        self._move(self._future, self._past)

    def _move(self, origin: list[Inputs], destination: list[Inputs]) -> None:
        if origin:
            destination.append(self.current)
            self.current, self._gesture = origin.pop(), (None, 0)
