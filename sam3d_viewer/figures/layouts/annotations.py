"""What is drawn on and between panels: insets, and the arrow of a merge's deciding pair."""

from dataclasses import replace

import numpy as np

from sam3d_viewer.figures.layouts.geometry import Rect, bezier, circle
from sam3d_viewer.figures.layouts.sheet import Sheet
from sam3d_viewer.figures.table import Cell

_INSET_LINE = 0.8
_BEND = 0.22


def inset_of(sheet: Sheet, cell: Cell) -> tuple[float, float] | None:
    """The place in a cell that the recipe enlarges, if any."""
    is_3d = isinstance(cell.content, tuple)
    return sheet.recipe.rows[cell.row].inset if is_3d and cell.row is not None else None


def add_inset(sheet: Sheet, cell: Cell, panel: Rect, inset: Rect) -> None:
    """Enlarge a part of `panel` into `inset`, which lies to its right or under it."""
    middle = inset_of(sheet, cell)
    assert middle and isinstance(cell.content, tuple)
    shares = np.minimum(np.divide(inset[2:], panel[2:]) / sheet.recipe.inset_zoom, 1)
    low = np.clip(middle - shares / 2, 0, 1 - shares)
    pane, view = cell.content
    crop = view.crop.widened(panel.width / panel.height).part(low, low + shares)
    sheet.place(Cell((pane, replace(view, crop=crop))), inset)
    source, accent = Rect(*panel.at(low), *(shares * panel[2:])), sheet.theme.accent
    is_under = inset.top >= panel.bottom - 1e-6
    for corner in (0, 1):
        ends = ((corner, 1), (corner, 0)) if is_under else ((1, corner), (0, corner))
        sheet.line([source.at(ends[0]), inset.at(ends[1])], f"{accent}80", _INSET_LINE / 2)
    for rect in (source, inset):
        sheet.polygon(rect.outline(), None, accent, _INSET_LINE)


def add_link(sheet: Sheet, cell: Cell, upper: Rect, lower: Rect, size: float) -> None:
    """The arrow of the cell in `lower`, with its text in the gap between the two panels."""
    link, theme = cell.link, sheet.theme
    assert link
    ends = [
        rect.at(cell.view.widened(rect.width / rect.height).project(point))
        for rect, point in ((upper, link.upper), (lower, link.lower))
    ]
    start, end = ends[:: -1 if link.points_up else 1]
    if upper.holds(ends[0]) and lower.holds(ends[1]):
        bend = (end - start)[::-1] * (1, -1) * _BEND
        sheet.arrow(bezier(start, (start + end) / 2 + bend, end), theme.ink, 0.8, halo=True)
        sheet.polygon(circle(start, 1.2 * sheet.unit), theme.ink, theme.paper, 0.4)
    size *= min(lower.width / (sheet.fonts.width(link.text, size) + size), 1)
    width = sheet.fonts.width(link.text, size) + size
    tag = Rect.about(lower.x, (upper.bottom + lower.top) / 2, width, 1.3 * size)
    sheet.polygon(tag.outline(size), theme.paper, theme.line, 0.45)
    sheet.write(link.text, tag.x, tag.y + 0.32 * size, size, theme.ink)
