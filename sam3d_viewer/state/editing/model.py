"""Edit mode's state, and the queue in which its commands run."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from sam3d.common.arrays import UNLABELLED
from sam3d.errors import Sam3dError
from sam3d.progress import Progress
from sam3d.selection.selector import Selector
from sam3d_viewer.state.background.workers import Workers
from sam3d_viewer.state.editing import commands, selecting
from sam3d_viewer.state.editing.draft import (
    Aim,
    Command,
    Draft,
    EditState,
    EditStep,
    Tools,
)
from sam3d_viewer.state.editing.photos import best_frame
from sam3d_viewer.state.editing.pictures import sight_from
from sam3d_viewer.state.editing.summary import Summary
from sam3d_viewer.state.models.inputs import InputsModel
from sam3d_viewer.state.models.results import ResultsModel
from sam3d_viewer.state.models.view import SelectionModel
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.state.snapshot import Snapshot

_PHOTO_DELAY_SECONDS = 0.08
"""The 3D view shows a new selection first."""


class EditingModel(QObject):
    """Edit mode: whether it is on, its tools, and its selection.

    Commands run off the GUI thread, in order, each on the result that the one before has left.
    """

    mode_changed = Signal()
    tools_changed = Signal()
    draft_changed = Signal()
    summary_changed = Signal()
    told = Signal(str)
    """A sentence for the status bar."""
    view_requested = Signal(object)
    """The `Sight` of the selection."""
    menu_requested = Signal(int)
    """A context menu is due, over this instance or over none (-1)."""

    def __init__(
        self,
        workers: Workers,
        snapshot: Callable[[], Snapshot | None],
        inputs: InputsModel,
        results: ResultsModel,
        selection: SelectionModel,
    ) -> None:
        super().__init__(workers)
        self._snapshot, self._inputs = snapshot, inputs
        self._results, self._selection = results, selection
        self._running, self._preparing = workers.new(), workers.new()
        self._aiming = workers.new(quiet=True)
        self._queue: deque[Command] = deque()
        self._selector_lock = threading.Lock()
        self._skipped: frozenset[int] = frozenset()
        self.is_on = False
        self.tools = Tools()
        self.draft: Draft | None = None
        self.summary = Summary()
        inputs.edited.connect(self._forget_history)
        results.changed.connect(self._on_results_changed)
        results.stopped.connect(self._advance)
        selection.changed.connect(self._on_selection_changed)
        selection.instance_changed.connect(self._adopt_instance)

    @property
    def is_idle(self) -> bool:
        return not self._queue

    @property
    def can_undo(self) -> bool:
        return bool(self.draft and self.draft.previous) or self._inputs.history.can_undo

    def set_on(self, is_on: bool) -> None:
        """It edits the scene, so it leaves the merge tree. The selected instance stays selected."""
        snapshot = self._snapshot()
        if is_on == self.is_on or (is_on and not snapshot):
            return
        self._aiming.drop()
        self._preparing.drop()
        if is_on:
            old = self._selection.current
            self._selection.set(Selection(frame=old.frame, instance=old.instance))
        self.is_on, self.draft, self.summary = is_on, None, Summary()
        self.tools, self._skipped = replace(self.tools, wants_target=False), frozenset()
        self.mode_changed.emit()
        self.summary_changed.emit()
        if snapshot and is_on:
            self._preparing.submit(partial(self._selector, snapshot), lambda _: None)
            self._adopt_instance()

    def set_tools(self, **values: Any) -> None:
        if (tools := replace(self.tools, **values)) != self.tools:
            self.tools = tools
            self.tools_changed.emit()

    def run(self, command: Callable[..., EditStep], *arguments: object) -> None:
        """Queue a `Command` that takes `arguments` after the state. They refer to today's mesh."""
        if not (snapshot := self._snapshot()):
            return
        scene = snapshot.result.scene

        def bound(state: EditState) -> EditStep:
            if arguments and state.result.scene is not scene:
                raise Sam3dError("The mesh has changed. Select again.")
            return command(state, *arguments)

        self._queue.append(bound)
        self._advance()

    def refresh(self) -> None:
        """Bring the summary up to date."""
        if self.is_on and self.is_idle:
            self.run(selecting.keep)

    def clear(self) -> None:
        """Stop waiting for a target, or else select nothing."""
        if self.tools.wants_target:
            self.set_tools(wants_target=False)
        else:
            self._aiming.drop()
            self.run(selecting.clear)

    def undo(self) -> None:
        """Take back the selection's last click or stroke, or else the last change of the inputs."""
        if self.draft and self.draft.previous:
            self._set_draft(self.draft.previous)
            self.refresh()
        else:
            self._inputs.undo()

    def merge(self, instances: Sequence[int]) -> None:
        """This and `split` work outside Edit mode too."""
        self.run(commands.merge, instances)

    def split(self, vertex_a: int, vertex_b: int) -> None:
        self.run(commands.split, vertex_a, vertex_b)

    def fly_to_selection(self) -> None:
        self._aim("view")

    def reset(self) -> None:
        """For a newly opened scan."""
        self._queue.clear()
        self._running.drop()
        self.set_on(False)

    def _selector(self, snapshot: Snapshot, progress: Progress) -> Selector:
        with self._selector_lock:  # an early click waits for the evidence that is being gathered
            return snapshot.workspace.pipeline.selector(snapshot.result, progress)

    def _advance(self) -> None:
        snapshot = self._snapshot()
        if not (snapshot and self._queue) or self._running.is_busy or self._results.is_stale:
            return
        command, tools, draft, scene = self._queue[0], self.tools, self.draft, snapshot.result.scene

        inputs, skipped = self._inputs.current, self._skipped

        def work(progress: Progress) -> tuple[EditStep, Summary]:
            current = draft if draft and draft.scene is scene else Draft.of(scene)
            selector = partial(self._selector, snapshot, progress)
            state = EditState(snapshot, current, tools, selector, skipped)
            try:
                step = command(state)
            except Sam3dError as error:
                step = EditStep(current, message=str(error))
            return step, Summary.of(replace(state, draft=step.draft))

        def done(answer: tuple[EditStep, Summary]) -> None:
            # After an undo or a change of parameters meanwhile, the command runs again.
            if draft is self.draft and inputs is self._inputs.current:
                self._queue.popleft()
                self._apply(*answer)
            self._advance()

        self._running.submit(work, done, lambda _: self._queue.clear())

    def _apply(self, step: EditStep, summary: Summary) -> None:
        is_edit = step.edits is not None and step.edits != self._inputs.current.edits
        if step.edits and is_edit:
            self._inputs.edit(replace(self._inputs.current, edits=step.edits))
        if step.message:
            self.told.emit(step.message)
        if not self.is_on:
            return
        self._set_draft(step.draft.without_history() if is_edit else step.draft)
        self._skipped |= step.skipped
        self._aim(step.aim)
        if not is_edit:  # else the new result brings a summary in its own terms
            self.summary = summary
            self._selection.update(instance=summary.handle)
            self.summary_changed.emit()
        if step.menu_over is not None:
            self.menu_requested.emit(step.menu_over)

    def _set_draft(self, draft: Draft) -> None:
        if draft is not self.draft:
            self.draft = draft
            self.draft_changed.emit()

    def _aim(self, aim: Aim) -> None:
        snapshot, draft = self._snapshot(), self.draft
        if not (aim and snapshot and draft and draft.size):
            return
        frames = snapshot.result.masks.frames

        def done(index: int | None) -> None:
            if index is not None:
                self._selection.update(frame=index)
            if aim == "view":
                self.view_requested.emit(
                    sight_from(draft, None if index is None else frames[index])
                )

        def work(progress: Progress) -> int | None:
            time.sleep(_PHOTO_DELAY_SECONDS if aim == "photo" else 0)
            progress("Choosing a photo", 0, 0)
            return best_frame(draft.scene, draft.flags, frames)

        self._aiming.submit(work, done)

    def _forget_history(self) -> None:
        """Undo now means the inputs."""
        self.draft = self.draft and self.draft.without_history()

    def _on_results_changed(self) -> None:
        if not self._snapshot():
            self.reset()
        self.refresh()
        self._advance()

    def _on_selection_changed(self) -> None:
        """The debugger has been asked for something."""
        now = self._selection.current
        if now != Selection(frame=now.frame, instance=now.instance):
            self.set_on(False)

    def _adopt_instance(self) -> None:
        """Follow an instance that was selected or deselected elsewhere."""
        handle = self._selection.current.instance

        def adopt(state: EditState) -> EditStep:
            label = state.snapshot.label_of(handle) if handle else UNLABELLED
            return selecting.instances(state, [label] if label != UNLABELLED else [])

        if self.is_on and handle != self.summary.handle:
            self.run(adopt)
