"""A video's 16:9 picture: a stage, and under it a band that holds one caption at a time."""

from collections.abc import Sequence

import cv2
import numpy as np

from sam3d.common.arrays import Array
from sam3d_viewer.figures.diagrams import LabelledRoom
from sam3d_viewer.figures.figure_renderer import FigureRenderer
from sam3d_viewer.figures.layouts.geometry import Rect
from sam3d_viewer.figures.layouts.room import add_frustum, annotate_room
from sam3d_viewer.figures.layouts.sheet import LEADING, Sheet
from sam3d_viewer.figures.page_layout import lay_out
from sam3d_viewer.figures.page_output import pixels
from sam3d_viewer.figures.table import Cell, FigureTable
from sam3d_viewer.state.project.recipe import Recipe

ASPECT = 16 / 9
_WIDTH_MM, _WIDTH_PT = 200.0, 200.0 / 25.4 * 72
"""The recipe's font size holds at this width."""
_FONT_SCALE = 1.3
_LARGEST_FONT_PT = 24
_MARGIN_PT = 10
_PHOTO_SHARE = 0.33
_FITTED_SHARE = 0.95


class Screen:
    """Draws the pictures of one video, as H×W×4 uint8 RGBA, and the transitions between them."""

    def __init__(self, renderer: FigureRenderer, recipe: Recipe) -> None:
        self._renderer, self._figure_recipe = renderer, recipe
        font_size = min(recipe.font_size * _FONT_SCALE, _LARGEST_FONT_PT)
        self._recipe = recipe.changed(template="teaser", print_width=_WIDTH_MM, font_size=font_size)
        width = recipe.video_width_px
        self.size = width, 2 * round(width / ASPECT / 2)
        self._height = _WIDTH_PT * self.size[1] / width
        band = (2.1 + recipe.scores) * LEADING * font_size + _MARGIN_PT / 2
        self.stage = Rect(0, _MARGIN_PT / 2, _WIDTH_PT, self._height - band - _MARGIN_PT / 2)
        self._band_px = int(self.stage.bottom * width / _WIDTH_PT) + 1
        self.warnings: dict[str, None] = {}

    @property
    def stage_aspect(self) -> float:
        return self.stage.width / self.stage.height

    def show(
        self,
        cell: Cell,
        room: LabelledRoom | None = None,
        photo: Cell | None = None,
        frustum: Array | None = None,
        photo_share: float = 1,
    ) -> Array:
        """A 3D panel over its caption. A photo stands to its left, by `photo_share` in sight."""
        captions = [cell.caption, *(one.caption for one in (room.callouts if room else ()))]
        sheet = Sheet(self._recipe, self.size[0], dict(filter(None, captions)), [cell.note])
        area = self.stage
        if photo:
            width = _PHOTO_SHARE * area.width
            left = (width + _MARGIN_PT) * photo_share
            sheet.place(
                photo, Rect(left - width, area.top, width, area.height).fitted(photo.aspect)
            )
            area = area._replace(left=left, width=area.width - left)
        sheet.place(cell, area)
        view = cell.view.widened(area.width / area.height)
        if frustum is not None and area.holds(corners := area.at(view.project(frustum))):
            add_frustum(sheet, corners, sheet.theme.accent)
        if room:
            annotate_room(sheet, room, area.grown(-_MARGIN_PT / 2), area.fitted(cell.aspect))
        sheet.describe(cell, self.stage, bold=True)
        page = self._renderer.drawn(sheet.finished(self._height), sheet.places)
        self.warnings |= dict.fromkeys(page.warnings)
        return pixels(page)

    def fit(self, table: FigureTable) -> Array:
        """A whole figure, as large as fits."""
        recipe, (width, height) = self._figure_recipe, self.size
        page = lay_out(table, recipe, width)[0]
        fitted = int(_FITTED_SHARE * width * min(height / page.height, 1))
        page = self._renderer.page(table, recipe, max(fitted, 1))
        self.warnings |= dict.fromkeys(page.warnings)
        picture, figure = self.blank(), pixels(page)[:height]
        top, left = (height - len(figure)) // 2, (width - page.width) // 2
        picture[top : top + len(figure), left : left + page.width] = figure
        return picture

    def blank(self) -> Array:
        sheet = Sheet(self._recipe, self.size[0], {})
        return np.array(pixels(sheet.finished(self._height)))

    def dissolved(self, old: Array, new: Array, share: float) -> Array:
        return self._with_one_caption(
            cv2.addWeighted(old, 1 - share, new, share, 0), old, new, share
        )

    def wiped(self, old: Array, new: Array, share: float, span: Sequence[float]) -> Array:
        """`new` up to an edge that crosses `span`, which is in shares of the width."""
        edge = round(float(np.interp(share, (0, 1), span)) * self.size[0])
        picture, reach = np.hstack([new[:, :edge], old[:, edge:]]), max(self.size[0] // 640, 1)
        if 0 < share < 1:
            picture[:, max(edge - reach, 0) : edge + reach, :3] = 255 - old[-1, 0, :3]
        return self._with_one_caption(picture, old, new, share)

    def faded(self, old: Array, new: Array, share: float) -> Array:
        """From one to the other by way of the background, for pictures with text anywhere."""
        strength = abs(2 * share - 1)
        return cv2.addWeighted(new if share > 0.5 else old, strength, self.blank(), 1 - strength, 0)

    def _with_one_caption(self, picture: Array, old: Array, new: Array, share: float) -> Array:
        picture[self._band_px :] = (new if share > 0.5 else old)[self._band_px :]
        return picture
