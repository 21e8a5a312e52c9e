"""The work of the renderer's process, with as much detail as there is time for."""

import math
import mmap
import statistics
import time
import weakref
from collections import deque

import numpy as np

from sam3d.errors import Cancelled
from sam3d_viewer import heap
from sam3d_viewer.viewport.content import Geometry, Lines, Pane
from sam3d_viewer.viewport.process.messages import (
    DEPTH_STEP,
    Detail,
    Draw,
    DrawnPanes,
    Job,
    MapPoints,
    Pick,
    ReadDepth,
    RenderImage,
    RenderScene,
    shared_pictures,
)
from sam3d_viewer.viewport.rendering import gpu_probe
from sam3d_viewer.viewport.rendering.pixel_camera import whole_view
from sam3d_viewer.viewport.rendering.prepared_geometry import prepared
from sam3d_viewer.viewport.rendering.renderer import Renderer, open_backend, render_image
from sam3d_viewer.viewport.style import Style

_MOVING_S = 0.032
_STILL_S = 0.04
"""The time for a draft while the camera moves, and after any other change."""
_KEPT_FOR_FIGURES = 1_000_000
"""Pixels of rasters, beside those of the latest picture."""
_SCALE_STEPS = 16
_LEAST_SCALE = 3 / 16
_LEAST_POINTS, _LARGE_POINTS = 150_000, 500_000
_MOST_ANTIALIASED_PIXELS = 2_600_000


class RenderServer:
    """Runs jobs in the renderer's process, and sizes drafts to fit their time budget."""

    def __init__(self, shared: mmap.mmap) -> None:
        self._shared = shared
        self._backend = "cpu"
        self._renderer = Renderer(open_backend(self._backend))
        self._for_figures = Renderer(open_backend(self._backend), _KEPT_FOR_FIGURES)
        self._seconds_per_pixel = [deque([guess], maxlen=3) for guess in (3e-8, 1.2e-7)]
        """What the latest drafts cost: those of points, and those of meshes."""
        self._drafted: weakref.WeakSet[Geometry] = weakref.WeakSet()

    @property
    def needs_restart(self) -> bool:
        return self._renderer.backend.needs_restart

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no later move waits for one."""
        layers, camera = gpu_probe.hill_scene(8)
        lines = Lines(np.zeros((1, 2, 3)), (0, 0, 0))
        for mesh in (False, True):
            render_image(Pane(layers, lines=(lines,)), camera, Style(mesh=mesh), 16, 16, 1, "cpu")
        prepared(layers[0].geometry).thinned(1)

    def forget(self, geometry: Geometry) -> None:
        self._renderer.forget(geometry)
        self._for_figures.forget(geometry)
        if len(geometry.points) > _LARGE_POINTS:
            heap.trim()

    def run(self, job: Job, backend: str) -> object:
        """The job's result, as its class in `messages` describes it."""
        if backend != self._backend:
            self._backend, self._renderer = backend, Renderer(open_backend(backend))
            self._for_figures = Renderer(open_backend(backend), _KEPT_FOR_FIGURES)
        self._renderer.check = lambda: None
        if isinstance(job, Draw):
            return self._draw(job)
        if isinstance(job, Pick):
            scene = job.scene
            view = whole_view(scene.camera, scene.width, scene.height)
            pane = scene.panes[job.pane]
            return self._renderer.pick(pane, scene.camera, scene.style, view, job.x, job.y)
        if isinstance(job, ReadDepth):
            scene = job.scene
            view = whole_view(scene.camera, scene.width, scene.height)
            return self._renderer.solid_raster(
                scene.panes[0], scene.camera, scene.style, view
            ).depth
        if isinstance(job, RenderImage):
            scene = job.scene
            size = scene.width, scene.height, job.supersample
            return render_image(
                scene.panes[0],
                scene.camera,
                scene.style,
                *size,
                backend,
                job.shift,
                self._for_figures,
            )
        if isinstance(job, MapPoints):
            scene = job.scene
            view = whole_view(scene.camera, scene.width, scene.height).shifted(*job.shift)
            return self._renderer.point_map(scene.panes[0], scene.camera, scene.style, view)
        return gpu_probe.gpu_is_better()

    def _draw(self, job: Draw) -> DrawnPanes | None:
        """At the detail asked for, or at a higher one if its rasters are already cached.

        Even colouring every pass of a large scene is slow, so its draft has one.
        """
        scene = job.scene
        view = whole_view(scene.camera, scene.width, scene.height)
        pixels = scene.width * scene.height * len(scene.panes)
        finest = 2 if pixels <= _MOST_ANTIALIASED_PIXELS else 1
        if job.detail > Detail.DRAFT:
            self._renderer.check = self._stop_if_asked
        sizes = (len(layer.geometry.points) for pane in scene.panes for layer in pane.layers)
        is_hurried = job.detail is Detail.DRAFT and max(sizes, default=0) > _LEAST_POINTS
        try:
            for supersample in (1,) if is_hurried else (finest, 1):
                detail = Detail.FINAL if supersample == finest else Detail.FULL
                if job.detail >= detail or all(
                    self._renderer.is_rasterised(pane, scene.camera, scene.style, view, supersample)
                    for pane in scene.panes
                ):
                    return self._draw_panes(scene, scene.width, scene.height, detail, supersample)
        except Cancelled:
            return None
        return self._draft(scene, pixels, _MOVING_S if job.moving else _STILL_S)

    def _draft(self, scene: RenderScene, pixels: int, seconds: float) -> DrawnPanes:
        """At the resolution and point count that recent drafts suggest will take `seconds`."""
        geometries = {layer.geometry for pane in scene.panes for layer in pane.layers}
        meshes = scene.style.mesh and any(one.faces is not None for one in geometries)
        costs = self._seconds_per_pixel[meshes]
        scale = math.sqrt(seconds / (statistics.median(costs) * pixels))
        scale = min(1.0, max(_LEAST_SCALE, math.floor(scale * _SCALE_STEPS) / _SCALE_STEPS))
        width, height = max(1, round(scene.width * scale)), max(1, round(scene.height * scale))
        limit = max(_LEAST_POINTS, width * height)
        thinned = any(len(one.points) > limit for one in geometries)
        detail = Detail.FULL if scale == 1 and not thinned else Detail.DRAFT
        start, passes = time.perf_counter(), self._renderer.passes_made
        drawn = self._draw_panes(scene, width, height, detail, 1, limit if thinned else None)
        # Repainting, and preparing a new geometry, say nothing of what the next draft will cost.
        if self._renderer.passes_made > passes and all(one in self._drafted for one in geometries):
            costs.append((time.perf_counter() - start) / (width * height * len(scene.panes)))
        self._drafted.update(geometries)
        return drawn

    def _draw_panes(
        self,
        scene: RenderScene,
        width: int,
        height: int,
        detail: Detail,
        supersample: int,
        most_points: int | None = None,
    ) -> DrawnPanes:
        view, depths = whole_view(scene.camera, width, height), []
        pictures = shared_pictures(self._shared, len(scene.panes), height, width)
        for pane, picture in zip(scene.panes, pictures, strict=True):
            common = pane, scene.camera, scene.style, view
            picture[:] = self._renderer.render(*common, supersample, most_points)
            depth = self._renderer.solid_raster(*common, most_points).depth
            depths.append(depth[::DEPTH_STEP, ::DEPTH_STEP].copy())
        return DrawnPanes(width, height, detail, tuple(depths))

    def _stop_if_asked(self) -> None:
        if self._shared[0]:
            raise Cancelled
