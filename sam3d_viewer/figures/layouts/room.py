"""The large panel of a room: its cameras, its labels, and the panels beside it."""

from collections.abc import Sequence

import cv2
import numpy as np

from sam3d.common.arrays import Array
from sam3d_viewer.figures.diagrams import LabelledRoom
from sam3d_viewer.figures.layouts.annotations import add_inset, inset_of
from sam3d_viewer.figures.layouts.geometry import Rect, circle
from sam3d_viewer.figures.layouts.leaders import place_labels
from sam3d_viewer.figures.layouts.sheet import LEADING, Sheet, hex_color
from sam3d_viewer.figures.table import Cell

_SIDE_SHARE = 0.33
_INSET_ASPECT = 1.2
_LABEL_SIZE = 0.92
_WIDEST_LABEL = 0.3
_BADGE_RADIUS = 0.6
_LUMA = (0.299, 0.587, 0.114)


def place_result(
    sheet: Sheet, cell: Cell, error_map: Cell | None, area: Rect
) -> tuple[Rect, Rect, float]:
    """Place a large panel, with its inset and an error map in a column to its right.

    Returns what is left of `area`, the panel within it, and the y at which the column ends.
    """
    count = bool(inset_of(sheet, cell)) + bool(error_map)
    width = _SIDE_SHARE * area.width
    own = area._replace(width=area.width - (width + 2 * sheet.gap) * bool(count))
    panel, end = own.fitted(cell.aspect), area.bottom
    sheet.place(cell, panel)
    slot = Rect(area.right - width, area.top, width, area.height / max(count, 1))
    if inset_of(sheet, cell):
        add_inset(sheet, cell, panel, slot.grown(-sheet.unit).fitted(_INSET_ASPECT))
        slot = slot._replace(top=slot.bottom)
    if error_map:
        sheet.place(error_map, rect := slot.fitted(error_map.aspect))
        end = max(end, sheet.describe(error_map, rect._replace(left=slot.left, width=width), True))
    return own, panel, end


def add_badge(sheet: Sheet, number: int, x: float, y: float) -> Rect:
    """The numbered dot that ties a photo to its camera."""
    size, theme = sheet.small, sheet.theme
    sheet.polygon(circle((x, y), _BADGE_RADIUS * size), theme.ink, theme.paper, 0.6)
    sheet.write(str(number), x, y + 0.29 * size, 0.9 * size, theme.paper, bold=True)
    return Rect.about(x, y, 1.3 * size, 1.3 * size)


def add_frustum(sheet: Sheet, corners: Array, color: str) -> Rect:
    """A camera, from the 5×2 places of its centre and its image's corners. Returns its bounds."""
    hull = np.asarray(cv2.convexHull(corners.astype(np.float32)))[:, 0]
    sheet.polygon(hull, f"{sheet.theme.paper}70", f"{sheet.theme.paper}c0", 1.6)
    sheet.polygon(corners[1:], f"{color}38", color, 0.7)
    for corner in corners[1:]:
        sheet.line([corners[0], corner], color, 0.55)
    return Rect(*corners.min(axis=0), *np.ptp(corners, axis=0))


def annotate_room(sheet: Sheet, room: LabelledRoom, area: Rect, panel: Rect) -> None:
    """Draw the cameras that lie within `area`, and then the labels, which keep clear of them."""
    taken = []
    for number, frustum in enumerate(room.frusta, 1):
        corners = panel.at(room.cell.view.project(frustum))
        if area.holds(corners):
            taken.append(add_frustum(sheet, corners, sheet.theme.ink))
            back = corners[0] - corners[1:].mean(axis=0)
            back *= 0.8 * _BADGE_RADIUS * sheet.small / max(float(np.linalg.norm(back)), 1e-9)
            taken.append(add_badge(sheet, number, *(corners[0] + back)))
    _add_labels(sheet, room, area, panel, taken)


def _add_labels(
    sheet: Sheet, room: LabelledRoom, area: Rect, panel: Rect, obstacles: Sequence[Rect]
) -> None:
    size, theme, fonts = _LABEL_SIZE * sheet.size, sheet.theme, sheet.fonts
    callouts = [callout for callout in room.callouts if sheet.text_of(callout.caption)]
    if not callouts:
        return
    widest = _WIDEST_LABEL * area.width
    texts = [fonts.lines(sheet.text_of(one.caption), size, widest, True) for one in callouts]
    widths = [max(fonts.width(line, size, True) for line in lines) + size for lines in texts]
    sizes = np.column_stack([widths, [(len(lines) * LEADING + 0.25) * size for lines in texts]])
    anchors = panel.at([callout.anchor for callout in callouts])
    places = place_labels(anchors, sizes, area, panel, room.clutter, obstacles)
    for callout, lines, anchor, place in zip(callouts, texts, anchors, places, strict=True):
        if not place:
            sheet.page.warnings.append(f"There is no room for the label {' '.join(lines)!r}.")
            continue
        rect, end = place
        sheet.line([anchor, end], theme.ink, 0.55, halo=True)
        sheet.polygon(circle(anchor, 1.35 * sheet.unit), "#ffffff", "#14181f", 0.55)
        sheet.polygon(rect.outline(0.4 * size), hex_color(callout.color), theme.paper, 0.6)
        color = "#14181f" if np.dot(callout.color, _LUMA) > 145 else "#ffffff"
        for number, line in enumerate(lines):
            y = rect.top + (1.02 + number * LEADING) * size
            sheet.write(line, rect.x, y, size, color, bold=True)
