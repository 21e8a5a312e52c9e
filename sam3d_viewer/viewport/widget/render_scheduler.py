"""The thread between the widget and the renderer's process.

One job runs at a time. In order of priority: a draft of the newest scene, a pick or a depth
image, that scene in more detail, a thumbnail.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d_viewer.viewport.process import backend_choice
from sam3d_viewer.viewport.process.client import RendererClient, RendererDied
from sam3d_viewer.viewport.process.launch import RendererProcess
from sam3d_viewer.viewport.process.messages import (
    Detail,
    Draw,
    DrawnPanes,
    Pick,
    Probe,
    ReadDepth,
    RenderImage,
    RenderScene,
    shared_pictures,
)

_IDLE_BEFORE_DETAIL_S = 0.15
"""A moving camera gets a more detailed picture once it has been still for this long."""
_WATCH_S = 0.5
_PROBE_AFTER_S = 8.0
_PROBE_LIMIT_S = 90.0
_MAX_CRASHES = 3

_Question = Pick | ReadDepth | RenderImage
_Queue = deque[tuple[_Question, Callable[[Any], None]]]


@dataclass(frozen=True, eq=False)
class RenderedView:
    """A finished picture of each pane, with the scene that it shows."""

    scene: RenderScene
    drawn: DrawnPanes
    pictures: Array
    """Panes × H × W × 4 uint8 RGBA."""


class RenderScheduler:
    """Chooses the renderer's next job, and restarts its process if that crashes.

    Callbacks run through `post`, which carries them to the caller's thread.
    """

    def __init__(
        self,
        child: RendererProcess | None,
        post: Callable[[Callable[[], None]], None],
        on_rendered: Callable[[RenderedView], None],
        on_failure: Callable[[RenderScene, str], None],
        on_message: Callable[[str], None],
    ) -> None:
        self.client = RendererClient(child)
        self._post, self._on_rendered = post, on_rendered
        self._on_failure, self._on_message = on_failure, on_message
        self._changed = threading.Condition()
        self._scene: RenderScene | None = None
        self._wanted: Detail | None = None
        self._moving, self._shown_at = False, time.monotonic()
        self._picks: _Queue = deque()
        self._thumbnails: _Queue = deque()
        self._choice = "auto"
        self._backend: str | None = None
        self._gpu_is_untried = False
        self._probe_client: RendererClient | None = None
        self._crashes, self._closed = 0, False
        self._thread = threading.Thread(target=self._run, name="render-scheduler", daemon=True)
        self._thread.start()

    def show(self, scene: RenderScene | None, moving: bool = False) -> None:
        """Draw `scene` in place of any earlier one, first as a draft."""
        with self._changed:
            self._scene, self._moving, self._shown_at = scene, moving, time.monotonic()
            self._wanted = Detail.DRAFT if scene else None
            self.client.interrupt()
            self._changed.notify()

    def camera_stopped(self) -> None:
        """Start on the more detailed picture without waiting."""
        with self._changed:
            self._moving = False
            self._changed.notify()

    def ask(self, job: _Question, callback: Callable[[Any], None]) -> None:
        with self._changed:
            self._queue_of(job).append((job, callback))
            if not isinstance(job, RenderImage):
                self.client.interrupt()
            self._changed.notify()

    def set_backend(self, choice: str) -> None:
        with self._changed:
            self._choice, self._backend = choice, None

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        # The thread may be starting a new child just now.
        while self._thread.is_alive() and self._thread is not threading.current_thread():
            for client in filter(None, (self.client, self._probe_client)):
                client.child.process.kill()
            self._thread.join(0.05)

    def _queue_of(self, job: _Question) -> _Queue:
        return self._thumbnails if isinstance(job, RenderImage) else self._picks

    def _run(self) -> None:
        while task := self._next_task():
            job, callback = task
            try:
                value = self.client.ask(job, self._current_backend())
            except RendererDied:
                self._recover(job, callback)
            except (Sam3dError, OSError) as error:
                self._fail(job, str(error))
            else:
                self._crashes = 0
                if not isinstance(job, Draw):
                    self._deliver(callback, value)
                elif value is not None:
                    self._on_drawn(job.scene, value)
        for client in filter(None, (self.client, self._probe_client)):
            client.child.process.kill()
            client.child.process.wait()
        self.client.close()

    def _next_task(self) -> tuple[Draw | _Question, Any] | None:
        with self._changed:
            while not self._closed:
                if self._scene and self.client.has_died():
                    self._wanted = Detail.DRAFT
                idle_s = time.monotonic() - self._shown_at
                is_waiting = self._moving and idle_s < _IDLE_BEFORE_DETAIL_S
                if self._picks and self._wanted is not Detail.DRAFT:
                    return self._picks.popleft()
                if self._scene and self._wanted is not None:
                    if self._wanted is Detail.DRAFT or not is_waiting:
                        self.client.interrupt(False)
                        return Draw(self._scene, self._wanted, self._moving), None
                elif self._thumbnails:
                    return self._thumbnails.popleft()
                elif self._gpu_is_untried and idle_s > _PROBE_AFTER_S:
                    self._gpu_is_untried = False
                    threading.Thread(target=self._probe, daemon=True).start()
                self._changed.wait(_IDLE_BEFORE_DETAIL_S - idle_s if is_waiting else _WATCH_S)
        return None

    def _on_drawn(self, scene: RenderScene, drawn: DrawnPanes) -> None:
        shared = self.client.child.shared
        pictures = shared_pictures(shared, len(scene.panes), drawn.height, drawn.width).copy()
        with self._changed:
            if scene is self._scene:
                self._wanted = None if drawn.detail is Detail.FINAL else Detail(drawn.detail + 1)
        self._deliver(self._on_rendered, RenderedView(scene, drawn, pictures))

    def _current_backend(self) -> str:
        backend, choice = self._backend, self._choice
        if backend is None:
            known = backend_choice.known_backend(choice)
            backend, self._gpu_is_untried = known or "cpu", known is None
            with self._changed:
                self._backend = backend if choice == self._choice else None
            self._deliver(self._on_message, f"Drawing on the {backend.upper()}.")
        return backend

    def _recover(self, job: Draw | _Question, callback: Any) -> None:
        self._crashes += 1
        if self._backend == "gpu" and self._crashes > 1:
            self._backend, self._crashes = "cpu", 0
            backend_choice.remember("cpu")
            text = "The GPU renderer keeps stopping, so the view is drawn on the CPU."
        elif self._crashes < _MAX_CRASHES:
            text = "The renderer stopped and was restarted."
        else:
            self._crashes = 0
            self._fail(job, "The renderer keeps stopping. Free some memory, then move the view.")
            return
        self._deliver(self._on_message, text)
        if not isinstance(job, Draw):
            with self._changed:
                self._queue_of(job).appendleft((job, callback))

    def _fail(self, job: Draw | _Question, text: str) -> None:
        with self._changed:
            if isinstance(job, Draw) and job.scene is self._scene:
                self._wanted = None
        if isinstance(job, Draw):
            self._deliver(self._on_failure, job.scene, text)
        self._deliver(self._on_message, text)

    def _probe(self) -> None:
        """Try the GPU in a process of its own, since a missing driver aborts it."""
        probe_client = self._probe_client = RendererClient()
        limit = threading.Timer(
            0 if self._closed else _PROBE_LIMIT_S, probe_client.child.process.kill
        )
        limit.daemon, better = True, False
        limit.start()
        with suppress(Sam3dError):
            better = probe_client.ask(Probe(), "cpu")
        limit.cancel()
        probe_client.close()
        if not self._closed:
            backend_choice.remember("gpu" if better else "cpu")
            if better:
                self.set_backend(self._choice)

    def _deliver(self, callback: Callable[..., None], *arguments: object) -> None:
        if not self._closed:
            self._post(partial(callback, *arguments))
