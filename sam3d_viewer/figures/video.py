"""MP4s: a figure on a turntable, and the merge growing level by level."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from sam3d.common.arrays import Array
from sam3d.progress import Progress
from sam3d_viewer.figures.figure_renderer import FigureRenderer
from sam3d_viewer.figures.page_output import pixels
from sam3d_viewer.figures.panel_camera import Crop, PanelCamera, PanelFramer
from sam3d_viewer.figures.table import Cell, FigureTable, TableRow
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.camera import as_vector
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.framing import bulk, shown_points

FRAMES_PER_SECOND = 30
_FADE_SHARE = 0.3
_PROBED_YAWS_DEG = range(0, 360, 20)
_TURNING_ROOM = 1.5
_GROWTH_ASPECT = 16 / 9
_GROWTH_PT_PER_MM = 0.085
"""One panel fills the picture, so its caption is larger than in a figure."""


def write_video(
    path: Path, renderer: FigureRenderer, snapshot: Snapshot, recipe: Recipe, progress: Progress
) -> None:
    import av

    count = max(round(recipe.seconds * FRAMES_PER_SECOND), 1)
    is_growth = recipe.motion == "growth" or (not recipe.motion and recipe.template == "levels")
    frames = (_growth if is_growth else _turntable)(renderer, snapshot, recipe, count, progress)
    first = next(frames)
    with av.open(str(path), "w", "mp4", options={"movflags": "+faststart"}) as file:
        stream = file.add_stream("libx264", FRAMES_PER_SECOND, {"crf": "18", "preset": "fast"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = first.shape[1], len(first) + len(first) % 2
        stream.pix_fmt = "yuv420p"
        # State the colour matrix that PyAV converts with, or players assume BT.709 for HD.
        stream.codec_context.colorspace = 6  # BT.601
        for done, frame in enumerate(itertools.chain([first], frames)):
            progress("Drawing the video", done, count)
            extra = max(stream.height - len(frame), 0)
            even = np.pad(frame[: stream.height, :, :3], ((0, extra), (0, 0), (0, 0)), "edge")
            file.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
        file.mux(stream.encode())


def _growth(
    renderer: FigureRenderer, snapshot: Snapshot, recipe: Recipe, count: int, progress: Progress
) -> Iterator[Array]:
    """Each level holds still, and then fades into the next."""
    font_size = max(recipe.font_size, recipe.print_width * _GROWTH_PT_PER_MM)
    recipe = recipe.model_copy(update={"template": "levels", "font_size": font_size})
    stills: list[Array] = []
    cells = list(renderer.table(snapshot, recipe, progress).cells)
    for cell in cells:
        progress("Drawing the levels", len(stills), len(cells))
        assert isinstance(cell.content, tuple)
        pane, view = cell.content
        wide = replace(view, crop=view.crop.widened(_GROWTH_ASPECT))
        table = FigureTable([TableRow([replace(cell, content=(pane, wide))], 1)])
        stills.append(pixels(renderer.page(table, recipe, recipe.video_width_px)))
    height = max(map(len, stills))
    stills = [np.pad(s, ((0, height - len(s)), (0, 0), (0, 0)), "edge") for s in stills]
    for frame in range(count):
        level, time = divmod((frame + 0.5) * len(stills) / count, 1)
        now, after = stills[int(level)], stills[min(int(level) + 1, len(stills) - 1)]
        blend = max(1 + (time - 1) / _FADE_SHARE, 0)
        yield np.asarray(cv2.addWeighted(now, 1 - blend, after, blend, 0))


def _turntable(
    renderer: FigureRenderer, snapshot: Snapshot, recipe: Recipe, count: int, progress: Progress
) -> Iterator[Array]:
    """One whole turn, so that the video loops. An inset would lose its subject, and is left out."""
    recipe = recipe.changed(rows=tuple(row.changed(inset=None) for row in recipe.rows))
    table, framer = renderer.table(snapshot, recipe, progress), PanelFramer(renderer.client, recipe)
    turning: dict[PanelCamera, PanelCamera] = {}
    for cell in reversed(list(table.cells)):  # A camera's last pane shows the most.
        if isinstance(cell.content, tuple) and cell.content[1] not in turning:
            progress("Framing the turn", 0, 0)
            is_own = cell.row is not None and recipe.rows[cell.row].viewpoint is not None
            turning[cell.content[1]] = _turntable_view(framer, *cell.content, is_own)

    def turned(cell: Cell, yaw_deg: float) -> Cell:
        if not isinstance(cell.content, tuple):
            return cell
        return replace(cell, content=(cell.content[0], turning[cell.content[1]].orbited(yaw_deg)))

    for yaw in np.arange(count) * 360 / count:
        table_rows = [
            replace(b, cells=[turned(cell, yaw) for cell in b.cells]) for b in table.table_rows
        ]
        moment = FigureTable(table_rows, table.beside and turned(table.beside, yaw))
        yield pixels(renderer.page(moment, recipe, recipe.video_width_px))


def _turntable_view(
    framer: PanelFramer, pane: Pane, view: PanelCamera, is_own: bool
) -> PanelCamera:
    """One crop for every angle. A user's camera turns about its pivot, others about the middle."""
    points, camera = bulk(shown_points([pane])), view.camera
    if not is_own and len(points):
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        eye = middle - camera.rotation[2] * camera.distance_m
        camera = replace(camera, eye=as_vector(eye), pivot=as_vector(middle))
    side = _TURNING_ROOM * max(view.crop.width, view.crop.height)
    loose = replace(view, camera=camera, crop=Crop(0, 0, side, side))
    framed = framer.trimmed(loose, [pane], _PROBED_YAWS_DEG)
    is_close_up = is_own and max(framed.crop[2:]) > 0.98 * side
    return view if is_close_up else framed
