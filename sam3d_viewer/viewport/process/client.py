"""The parent's end of the pipe to the renderer's process. Calls block: not for the GUI thread.

Pickles pass only between this process and the child that it started.
"""

import dataclasses
import pickle
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any

import psutil

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Geometry, Layer, Pane
from sam3d_viewer.viewport.process.launch import RendererProcess
from sam3d_viewer.viewport.process.messages import (
    Drop,
    Job,
    Keep,
    MapPoints,
    Probe,
    RenderImage,
    RenderScene,
    Reply,
    Request,
)
from sam3d_viewer.viewport.style import Style

_MAX_UNUSED_BYTES = 64 << 20
_MAX_UNUSED_ITEMS = 64
"""Limits on what the child caches beyond the present job's needs."""
_WATCH_SECONDS = 30.0
_IDLE_SHARE = 0.005
"""A child that uses less than this share of one core between two checks has hung."""


class RendererDied(Sam3dError):
    """The renderer's process ended. The next request starts another."""


class RendererClient:
    """Sends jobs to the renderer's process and waits for their results.

    Geometries and layers are sent once. The child caches them, and later jobs name them by token.
    """

    def __init__(self, child: RendererProcess | None = None) -> None:
        self.child = child or RendererProcess()
        self._cached: dict[int, Geometry | Layer] = {}
        self._needs_restart = False

    def render_image(
        self,
        pane: Pane,
        camera: Camera,
        style: Style,
        width: int,
        height: int,
        supersample: int = 2,
        shift: tuple[float, float] = (0, 0),
    ) -> Array:
        """H×W×4 uint8 RGBA: `renderer.render_image`, for a process that must not import Open3D."""
        scene = RenderScene((pane,), camera, style, width, height)
        picture: Array = self.ask(RenderImage(scene, supersample, shift), "cpu")
        return picture

    def point_map(
        self,
        pane: Pane,
        camera: Camera,
        style: Style,
        width: int,
        height: int,
        shift: tuple[float, float] = (0, 0),
    ) -> Array:
        """H×W int32: the point of the first layer's geometry that each pixel shows, or -1."""
        scene = RenderScene((pane,), camera, style, width, height)
        points: Array = self.ask(MapPoints(scene, shift), "cpu")
        return points

    def ask(self, job: Job, backend: str) -> Any:
        """Run `job` in the child, which is first replaced if need be, and return its result."""
        if self._needs_restart:
            self.child.close()
            self.child, self._cached, self._needs_restart = RendererProcess(), {}, False
        try:
            with _killed_if_hung(self.child):
                if not isinstance(job, Probe):
                    self._send_content(job.scene)
                self._send(Request(job, backend))
                reply: Reply = pickle.load(self.child.replies)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self._needs_restart = True
            raise RendererDied("The renderer stopped. Try again.") from error
        self._needs_restart = reply.needs_restart
        if reply.error:
            raise Sam3dError(reply.error)
        return reply.value

    def has_died(self) -> bool:
        """Whether the child has ended since it was last asked."""
        return not self._needs_restart and self.child.process.poll() is not None

    def interrupt(self, wanted: bool = True) -> None:
        """From any thread: abandon a `Draw` above draft detail, or with False allow the next."""
        self.child.shared[0] = wanted

    def close(self) -> None:
        self.child.close()
        self._cached.clear()

    def _send_content(self, scene: RenderScene) -> None:
        """Send the scene's content that the child lacks, and drop the least recently used."""
        layers = [layer for pane in scene.panes for layer in pane.layers]
        needed = {id(item): item for layer in layers for item in (layer.geometry, layer)}
        unused_bytes, stale = 0, []
        unused = [token for token in reversed(self._cached) if token not in needed]
        if not any(map(_is_mesh, needed.values())):  # the latest mesh is slow to prepare again
            mesh = next((token for token in unused if _is_mesh(self._cached[token])), None)
            unused = [token for token in unused if token != mesh]
        for age, token in enumerate(unused):
            item = self._cached[token]
            unused_bytes += _bytes(item)
            if unused_bytes > _MAX_UNUSED_BYTES or age >= _MAX_UNUSED_ITEMS:
                stale.append(token)
        gone = {self._cached.pop(token) for token in stale}
        for token, item in list(self._cached.items()):
            if isinstance(item, Layer) and item.geometry in gone:
                stale.append(id(self._cached.pop(token)))
        if stale:
            self._send(Drop(tuple(stale)))
        for token, item in needed.items():
            if self._cached.pop(token, None) is None:
                self._send(Keep(token, item))
            self._cached[token] = item

    def _send(self, message: Keep | Drop | Request) -> None:
        _Pickler(self.child.requests, self._cached).dump(message)
        self.child.requests.flush()


@contextmanager
def _killed_if_hung(child: RendererProcess) -> Iterator[None]:
    """Kill the child if it stops using the CPU. A fixed timeout would stop large figures too."""
    answered = threading.Event()

    def watch() -> None:
        before = float("-inf")
        with suppress(psutil.Error):
            while not answered.wait(_WATCH_SECONDS):
                # On Windows, a virtual environment's Python runs the real one as its child.
                process = psutil.Process(child.process.pid)
                now = sum(sum(p.cpu_times()[:2]) for p in [process, *process.children()])
                if now - before < _IDLE_SHARE * _WATCH_SECONDS:
                    child.process.kill()
                before = now

    threading.Thread(target=watch, name="renderer-watchdog", daemon=True).start()
    try:
        yield
    finally:
        answered.set()


class _Pickler(pickle.Pickler):
    """Writes arrays straight to the pipe, without the GIL, and cached content as its token."""

    def __init__(self, file: IO[bytes], cached: Mapping[int, object]) -> None:
        super().__init__(file, protocol=5)
        self._cached = cached

    def persistent_id(self, value: object) -> int | None:
        return id(value) if id(value) in self._cached else None


def _bytes(item: Geometry | Layer) -> int:
    return sum(
        getattr(getattr(item, field.name), "nbytes", 0) for field in dataclasses.fields(item)
    )


def _is_mesh(item: Geometry | Layer) -> bool:
    return isinstance(item, Geometry) and item.faces is not None
