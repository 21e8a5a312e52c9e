"""The layout of rows of panels."""

from sam3d_viewer.figures.layouts.annotations import add_inset, add_link, inset_of
from sam3d_viewer.figures.layouts.geometry import Rect
from sam3d_viewer.figures.layouts.sheet import LEADING, Sheet
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.figures.table import FigureTable, TableRow

_INSET_ASPECT = 1.5


class TableLayout:
    """Places a table on a sheet. An inset goes under its panel, or to the right of a lone one."""

    def __init__(self, sheet: Sheet, table: FigureTable) -> None:
        self._sheet, self._indent = sheet, 0.0
        self._above: list[Rect] = []
        for _ in range(2):  # Labels wrap to the rows' heights, which depend on the labels.
            most = max(len(self._label(table_row)) for table_row in table.table_rows)
            self._indent = min((most * LEADING + 0.25) * sheet.size * (most > 0), sheet.width / 3)
        top = bottom = sheet.margin
        for table_row in table.table_rows:
            top += 1.2 * sheet.small * any(cell.link for cell in table_row.cells)
            bottom = top + self._height(table_row)
            top = self._add_row(table_row, top) + sheet.gap
        if table.beside:
            extra = TableRow(table.beside, table.table_rows[0].columns)
            middle = (sheet.margin + bottom - self._height(extra)) / 2
            top = max(
                top, self._add_row(extra, middle, extra.columns - len(extra.cells)) + sheet.gap
            )
        self.bottom = top - sheet.gap

    def _has_inset(self, table_row: TableRow) -> bool:
        return any(inset_of(self._sheet, cell) for cell in table_row.cells)

    def _cell_width(self, table_row: TableRow) -> float:
        sheet = self._sheet
        columns = max(table_row.columns, 1 + self._has_inset(table_row))
        return (sheet.width - 2 * sheet.margin - self._indent + sheet.gap) / columns - sheet.gap

    def _height(self, table_row: TableRow) -> float:
        """The row's first 3D panel sets it, unless a photograph needs more."""
        aspects = [c.aspect for c in table_row.cells if isinstance(c.content, Photo)]
        aspects += [c.aspect for c in table_row.cells if isinstance(c.content, tuple)][:1]
        return self._cell_width(table_row) / min(aspects, default=4 / 3)

    def _label(self, table_row: TableRow) -> list[str]:
        sheet = self._sheet
        return sheet.fonts.lines(
            sheet.text_of(table_row.label), sheet.size, self._height(table_row)
        )

    def _add_row(self, table_row: TableRow, top: float, first_column: float | None = None) -> float:
        """Place a row's cells and text. Returns the y at which its text ends."""
        sheet, width, height = self._sheet, self._cell_width(table_row), self._height(table_row)
        for number, line in enumerate(self._label(table_row)):
            x = sheet.margin + (number * LEADING + 0.85) * sheet.size
            sheet.write(line, x, top + height / 2, sheet.size, sheet.theme.ink, upright=False)
        if first_column is None:  # A short row is centred.
            first_column = 0 if table_row.label else (table_row.columns - len(table_row.cells)) / 2
        end, rects = top + height, []
        for column, cell in enumerate(table_row.cells):
            left = sheet.margin + self._indent + (first_column + column) * (width + sheet.gap)
            rects.append(rect := Rect(left, top, width, height))
            sheet.place(cell, rect.fitted(cell.aspect) if isinstance(cell.content, Photo) else rect)
            if cell.link:
                add_link(sheet, cell, self._above[column], rect, sheet.small)
            if inset_of(sheet, cell):
                inset = Rect(
                    left, rect.bottom + sheet.gap, width, min(height, width / _INSET_ASPECT)
                )
                inset = (
                    rect._replace(left=rect.right + sheet.gap) if table_row.columns == 1 else inset
                )
                add_inset(sheet, cell, rect, inset)
                rect = rect._replace(height=inset.bottom - top)
            end = max(end, sheet.describe(cell, rect))
        self._above = rects
        return end
