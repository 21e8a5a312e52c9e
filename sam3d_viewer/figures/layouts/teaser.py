"""The teaser's layout: a column of photos, an arrow, and the room."""

import numpy as np

from sam3d_viewer.figures.diagrams import Teaser
from sam3d_viewer.figures.layouts.geometry import Rect
from sam3d_viewer.figures.layouts.room import add_badge, annotate_room, place_result
from sam3d_viewer.figures.layouts.sheet import Sheet
from sam3d_viewer.figures.table import Cell

_HEIGHT_SHARES = (0.38, 0.5)
_ROOM_SHARE = 0.7
"""The room takes about this much of the width, and its shape sets the height, within limits."""
_MOST_PER_COLUMN = 4
_WIDEST_PHOTOS = 0.27
_ARROW_SHARE = 0.045


def lay_out_teaser(sheet: Sheet, teaser: Teaser) -> float:
    """Returns the y at which the figure ends."""
    share = np.clip(_ROOM_SHARE / teaser.room.cell.aspect, *_HEIGHT_SHARES)
    margin, height = sheet.margin, float(share) * sheet.width
    area = Rect(margin, margin, sheet.width - 2 * margin, height)
    end = area.bottom
    if teaser.photos:
        block = _add_photos(sheet, teaser, area)
        text = Cell(None, teaser.photos_caption, teaser.photos_note)
        end = sheet.describe(text, block.grown(margin)._replace(top=area.top, height=height), True)
        left = block.right + _ARROW_SHARE * sheet.width
        ends = (block.right + 1.2 * sheet.gap, area.y), (left - 0.4 * sheet.gap, area.y)
        sheet.arrow(ends, sheet.theme.note, 1.5)
        area = area._replace(left=left, width=area.right - left)
    area, panel, side_end = place_result(sheet, teaser.room.cell, teaser.error_map, area)
    annotate_room(sheet, teaser.room, area, panel)
    return max(end, side_end, sheet.describe(teaser.room.cell, area, True))


def _add_photos(sheet: Sheet, teaser: Teaser, area: Rect) -> Rect:
    """Returns the rectangle round them."""
    gap, aspect = 0.7 * sheet.gap, teaser.photos[0].aspect
    columns = -(-len(teaser.photos) // _MOST_PER_COLUMN)
    rows = -(-len(teaser.photos) // columns)
    height = min((area.height + gap) / rows - gap, _WIDEST_PHOTOS * area.width / columns / aspect)
    width, top = height * aspect, area.y - (rows * (height + gap) - gap) / 2
    for number, cell in enumerate(teaser.photos):
        row, column = divmod(number, columns)
        rect = Rect(area.left + column * (width + gap), top + row * (height + gap), width, height)
        sheet.place(cell, rect)
        add_badge(sheet, number + 1, rect.left + 0.95 * sheet.small, rect.top + 0.95 * sheet.small)
    return Rect(area.left, top, columns * (width + gap) - gap, rows * (height + gap) - gap)
