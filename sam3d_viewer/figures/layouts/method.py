"""The method overview's layout: one merge from left to right, above the tree and the result."""

from sam3d_viewer.figures.diagrams import Method
from sam3d_viewer.figures.layouts.annotations import add_link
from sam3d_viewer.figures.layouts.geometry import Rect, s_curve
from sam3d_viewer.figures.layouts.room import place_result
from sam3d_viewer.figures.layouts.sheet import LEADING, Sheet
from sam3d_viewer.figures.layouts.tree import add_tree
from sam3d_viewer.figures.table import Caption, Cell

# These are in the sheet's units, of which the figure's width has 500.
_ARROW = 17
_PAD = 4
_ROW_GAP = 10
_MERGED_SCALE = 1.1
_LOWER_HEIGHT = 128
_TREE_SHARE = 0.56
_LAST_ARROW = 34
_CORNER = 4
_LARGEST_TEXT = 9.5


def lay_out_method(sheet: Sheet, method: Method) -> float:
    """Returns the y at which the figure ends."""
    sheet.limit_text(_LARGEST_TEXT * sheet.unit)  # Text among the panels has no room to wrap.
    return _add_tree_and_result(sheet, method, _add_merge(sheet, method) + 1.6 * sheet.gap)


def _add_merge(sheet: Sheet, method: Method) -> float:
    """The upper half: frames, masks, clouds, and the merge on a card. Returns where it ends."""
    merge, titles, unit = method.merge, method.titles, sheet.unit
    arrow, pad, passes = _ARROW * unit, _PAD * unit, len(merge.passes)
    spare = sheet.width - 2 * sheet.margin - 3.6 * arrow - (passes + 1) * pad
    width = spare / (3 + passes + _MERGED_SCALE)
    lefts = [sheet.margin + number * (width + arrow) for number in range(3)]
    card = Rect(lefts[2] + width + 0.7 * arrow, sheet.margin, 0, 0)
    card = card._replace(width=sheet.width - sheet.margin - card.left)
    spans = [Rect(left, card.top, width, 0).grown(sheet.margin) for left in lefts] + [card]
    keys = "frames", "masks", "clouds", "merge"
    top = max(
        _title(sheet, titles[key], span, card.top) for key, span in zip(keys, spans, strict=True)
    )
    height = width / merge.frames[0].aspect
    tops = top, top + height + _ROW_GAP * unit
    lefts += [card.left + pad + number * (width + pad) for number in range(passes)]
    end = tops[1] + height
    columns = merge.frames, merge.masks, merge.clouds, *merge.passes
    for number, (left, cells) in enumerate(zip(lefts, columns, strict=True)):
        rects = [Rect(left, y, width, height) for y in tops]
        for cell, rect in zip(cells, rects, strict=True):
            sheet.place(cell, rect)
            if number < 3:
                title = (titles["model"], titles["lift"], None)[number]
                _arrow(sheet, rect.right, min(left + width + arrow, card.left), rect.y, title)
        if cells[1].link:
            add_link(sheet, cells[1], rects[0], rects[1], sheet.small)
        end = max(end, _subtitle(sheet, cells[1], rects[1]))
    middle, joint = (top + tops[1] + height) / 2, lefts[-1] + width
    merged = Rect(joint + 0.9 * arrow, top, _MERGED_SCALE * width, tops[1] + height - top)
    for y in tops:
        curve = s_curve((joint + unit, y + height / 2), (merged.left - 5 * unit, middle))
        sheet.arrow([*curve, (merged.left, middle)], sheet.theme.note, 0.8)
    sheet.place(merge.merged, merged)
    end = max(end, _subtitle(sheet, merge.merged, merged)) + pad / 2
    _card(sheet, card._replace(height=end - card.top))
    return end


def _add_tree_and_result(sheet: Sheet, method: Method, top: float) -> float:
    pad, inner = _PAD * sheet.unit, sheet.width - 2 * sheet.margin
    card = Rect(sheet.margin, top, _TREE_SHARE * inner, 0)
    left = card.right + _LAST_ARROW * sheet.unit
    result = Rect(left, top, sheet.width - sheet.margin - left, 0)
    below = max(
        _title(sheet, method.titles["tree"], card, top),
        _title(sheet, method.titles["result"], result, top),
    )
    tree = Rect(card.left + 1.5 * pad, below, card.width - 3 * pad, _LOWER_HEIGHT * sheet.unit)
    add_tree(sheet, method, tree)
    card = card._replace(height=tree.bottom + pad - top)
    _card(sheet, card)
    _arrow(sheet, card.right, left, tree.y - sheet.small * 0.6, method.titles["stage"])
    lines = bool(method.result.note and sheet.recipe.notes) + bool(method.result.scores)
    area = Rect(left, below, result.width, tree.height - lines * LEADING * sheet.small)
    area, _, end = place_result(sheet, method.result, method.error_map, area)
    return max(card.bottom, end, sheet.describe(method.result, area))


def _title(sheet: Sheet, title: Caption, span: Rect, top: float) -> float:
    """Returns the y at which the panels under it start."""
    text, top, ink = sheet.text_of(title), top + 2.5 * sheet.unit, sheet.theme.ink
    return (
        sheet.paragraph(text, span.x, top, span.width, sheet.size, ink, bold=True) + 3 * sheet.unit
    )


def _subtitle(sheet: Sheet, cell: Cell, rect: Rect) -> float:
    """A cell's caption and note, as one small line. Returns the y at which it ends."""
    text = ": ".join(filter(None, [sheet.text_of(cell.caption), cell.note * sheet.recipe.notes]))
    top = rect.bottom + 1.5 * sheet.unit
    return sheet.paragraph(text, rect.x, top, rect.width, sheet.small, sheet.theme.note)


def _arrow(sheet: Sheet, left: float, right: float, y: float, title: Caption | None) -> None:
    gap, text, size = 2.5 * sheet.unit, sheet.text_of(title), sheet.small
    sheet.arrow([(left + gap, y), (right - gap, y)], sheet.theme.note, 0.8)
    if text := " ".join(text.split()):
        size *= min((right - left - gap) / sheet.fonts.width(text, size), 1)
        sheet.write(text, (left + right) / 2, y - 3.4 * sheet.unit, size, sheet.theme.ink)


def _card(sheet: Sheet, rect: Rect) -> None:
    sheet.polygon(rect.outline(_CORNER * sheet.unit), sheet.theme.card, behind=True)
    sheet.page.shapes.insert(0, sheet.page.shapes.pop())
