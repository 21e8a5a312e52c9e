"""What a video shows over time. Every motion ends on the segmented scene, and holds it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.memo import lazy
from sam3d.progress import Progress
from sam3d_viewer.figures.figure_renderer import FigureRenderer
from sam3d_viewer.figures.panel_camera import PanelCamera, PanelFramer
from sam3d_viewer.figures.scene.frames import FRUSTUM_SHARE, frustum, instance_photo, seen_points
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.scene.viewing import still_view
from sam3d_viewer.figures.snapshots import for_print
from sam3d_viewer.figures.table import Caption, Cell, FigureTable
from sam3d_viewer.figures.templates.merge_tree import level_cells
from sam3d_viewer.figures.templates.teaser import chosen_labels, labelled_room, room_cell
from sam3d_viewer.figures.video.camera_path import CameraPath, eased
from sam3d_viewer.figures.video.encoding import FRAMES_PER_SECOND, write_mp4
from sam3d_viewer.figures.video.screen import Screen
from sam3d_viewer.figures.video.turntable import turning_table, turning_view
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import FigureRow
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Pane

_RGB = Caption("rgb", "Scene")
_ENDING_SHARE, _LONGEST_ENDING_S = 0.22, 2.5
_TRANSITION_SHARE = 0.35
"""Of the ending, and of each level's time."""
_WIPE_TIMES = (0.2, 0.95)
_MOST_FRAMES = 240

Moments = Callable[[float], Array]
"""The picture at each time from 0 to 1. Times are asked for in order."""


def write_video(
    path: Path, renderer: FigureRenderer, snapshot: Snapshot, recipe: Recipe, progress: Progress
) -> str:
    """Returns a warning, or nothing. An inset would lose its subject, and is left out."""
    recipe = recipe.changed(rows=tuple(row.changed(inset=None) for row in recipe.rows))
    video = Video(renderer, snapshot, recipe, progress)
    count = max(round(recipe.seconds * FRAMES_PER_SECOND), 1)
    write_mp4(path, video.pictures(count), video.screen.size, count, progress)
    return " ".join(video.screen.warnings)


def caption_keys(snapshot: Snapshot) -> list[str]:
    """Those of a video's own captions, beside its figure's."""
    return [
        "rgb",
        "room",
        "frame",
        *(f"level-{n}" for n in range(len(snapshot.result.tree.levels))),
    ]


class Video:
    """The pictures of a recipe's video."""

    def __init__(
        self, renderer: FigureRenderer, snapshot: Snapshot, recipe: Recipe, progress: Progress
    ) -> None:
        self._renderer, self._snapshot, self._recipe = renderer, snapshot, recipe
        self._progress, self._framer = progress, PanelFramer(renderer.client, recipe)
        self.screen = Screen(renderer, recipe)
        progress("Framing the video", 0, 0)
        own = for_print(snapshot, recipe.colorblind)
        chosen = chosen_labels(own, recipe) if recipe.template == "teaser" else {}
        self._look, self._view = self._viewed(SceneLook(own, recipe, tuple(chosen)))
        self._room = room_cell(self._look, self._view(1))
        self._show = lru_cache(3)(lambda cell, view: self.screen.show(cell.seen_by(view)))

    def pictures(self, count: int) -> Iterator[Array]:
        ending = max(round(min(_ENDING_SHARE * count, _LONGEST_ENDING_S * FRAMES_PER_SECOND)), 1)
        motions = {
            "turntable": self._turntable,
            "path": self._flight,
            "wipe": self._wipe,
            "frames": self._frames,
            "growth": self._growth,
        }
        moments, transition = motions[self._recipe.video_motion]()
        for time in np.linspace(0, 1, count - ending).tolist():
            yield moments(time)
        steps = int(_TRANSITION_SHARE * ending)
        for step in range(steps):
            yield transition(eased((step + 1) / (steps + 1)))
        yield from [self._final] * (ending - steps)

    @lazy
    def _final(self) -> Array:
        if self._recipe.template != "teaser":
            return self.screen.show(self._room)
        room, warnings = labelled_room(self._look, self._framer, self._room.view)
        self.screen.warnings |= dict.fromkeys(warnings)
        return self.screen.show(room.cell, room)

    def _viewed(self, look: SceneLook) -> tuple[SceneLook, Callable[[float], PanelCamera]]:
        """The look, and the view at each time."""
        recipe, framer = self._recipe, self._framer
        first = recipe.rows[0] if not recipe.rows[0].scene else FigureRow()
        if recipe.video_motion == "turntable":
            view = turning_view(framer, look.rgb, look.view(framer, first), bool(first.viewpoint))
            return look, lambda time: view.orbited(360 * eased(time)) if time < 1 else view
        rows = recipe.path or (FigureRow(view="top"), first)[recipe.video_motion != "path" :]
        if len(rows) == 1:
            look, view = still_view(look, framer, rows[0])
            return look, lambda _: view
        aspect = self.screen.stage_aspect
        return look, CameraPath([look.view(framer, row).widened(aspect) for row in rows])

    def _settling(self, last: Callable[[], Array]) -> Moments:
        return lambda share: self.screen.dissolved(last(), self._final, share)

    def _flight(self) -> tuple[Moments, Moments]:
        def moment(time: float) -> Array:
            return self._show(self._room, self._view(time))

        return moment, self._settling(lambda: moment(1))

    def _turntable(self) -> tuple[Moments, Moments]:
        """A table turns as a whole. Of a teaser or a method overview, the room does."""
        recipe = self._recipe
        if recipe.is_overview:
            return self._flight()
        table = self._renderer.table(self._snapshot, recipe, self._progress)
        assert isinstance(table, FigureTable)
        turned = turning_table(self._framer, table, recipe, self.screen.stage_aspect)
        moment = lru_cache(1)(lambda time: self.screen.fit(turned(360 * eased(time))))
        return moment, lambda share: self.screen.faded(moment(1.0), self._final, share)

    def _wipe(self) -> tuple[Moments, Moments]:
        rgb = Cell((self._look.rgb, self._room.view), _RGB)
        half = min(self._room.aspect / self.screen.stage_aspect, 1) / 2

        def moment(time: float) -> Array:
            share, view = eased(float(np.interp(time, _WIPE_TIMES, (0, 1)))), self._view(time)
            if share in (0, 1):
                return self._show(self._room if share else rgb, view)
            old, new = self._show(rgb, view), self._show(self._room, view)
            return self.screen.wiped(old, new, share, (0.5 - half, 0.5 + half))

        return moment, self._settling(lambda: moment(1))

    def _growth(self) -> tuple[Moments, Moments]:
        """Each level holds still, and then dissolves into the next."""
        cells = level_cells(self._look, self._room.view, self._progress)

        def moment(time: float) -> Array:
            level, within = divmod(min(time, 0.9999) * len(cells), 1)
            view, share = self._view(time), 1 + (within - 1) / _TRANSITION_SHARE
            now = self._show(cells[int(level)], view)
            if share <= 0 or level == len(cells) - 1:
                return now
            return self.screen.dissolved(now, self._show(cells[int(level) + 1], view), share)

        return moment, self._settling(lambda: moment(1))

    def _frames(self) -> tuple[Moments, Moments]:
        """Each frame with its masks, beside the part of the scene that has been seen so far."""
        look, masks = self._look, self._look.snapshot.result.masks
        count, points = len(masks.frames), self._look.geometry.points
        steps = np.linspace(0, count - 1, min(count, _MOST_FRAMES)).round().astype(int).tolist()
        seen, added = np.zeros(len(points), bool), set[int]()

        @lru_cache(1)
        def grown(step: int) -> tuple[Cell, Cell]:
            for index in set(steps[: step + 1]) - added:
                seen[seen_points(masks.frames[index], points)[0]] = True
                added.add(index)
            layers = [
                replace(one, visible=seen.copy() if one.visible is None else seen & one.visible)
                for one in look.instances.layers
                if one.geometry is look.geometry
            ]
            pane = Pane((*layers, *look.base, look.outline))
            caption = Caption("frame", f"Frame {steps[step] + 1:,} of {count:,}")
            return Cell((pane, self._room.view), caption), Cell(instance_photo(look, steps[step]))

        @lru_cache(1)
        def shown(step: int, view: PanelCamera) -> Array:
            (cell, photo), frame = grown(step), masks.frames[steps[step]]
            corners = frustum(frame, FRUSTUM_SHARE * look.size_m)
            return self.screen.show(cell.seen_by(view), None, photo, corners)

        def photo_leaving(share: float) -> Array:
            return self.screen.show(self._room, None, grown(len(steps) - 1)[1], None, 1 - share)

        return lambda time: shown(round(time * (len(steps) - 1)), self._view(time)), photo_leaving
