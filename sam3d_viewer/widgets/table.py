"""A sortable table over arrays. Only the cells in sight are ever turned into text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from sam3d.common.arrays import Array, Colors, Flags
from sam3d_viewer.widgets.basics import tooltip

Index = QModelIndex | QPersistentModelIndex

_TOP = QModelIndex()
_DISPLAY = Qt.ItemDataRole.DisplayRole.value
_SWATCH = Qt.ItemDataRole.DecorationRole.value
_ALIGNMENT = Qt.ItemDataRole.TextAlignmentRole.value
_FONT = Qt.ItemDataRole.FontRole.value
_TIP = Qt.ItemDataRole.ToolTipRole.value
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_SAMPLED_ROWS = 24


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a `Table`.

    Rows sort by `values`. `text` is a format for a number, or a function that names a value.
    """

    title: str
    values: Array
    """(N,)."""
    text: str | Callable[[Any], str] = ""
    tip: str = ""
    colors: Colors | None = None
    """N×3: a swatch beside each cell."""
    italic: Flags | None = None
    """(N,)."""

    @property
    def alignment(self) -> Qt.AlignmentFlag:
        return _RIGHT if isinstance(self.text, str) else _LEFT

    def cell(self, row: int) -> str:
        value = self.values[row].item()
        return format(value, self.text) if isinstance(self.text, str) else self.text(value)


class _Model(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.columns: Sequence[Column] = ()
        self.order = np.empty(0, np.int64)

    def indent(self, place: int) -> str:
        """Words after a column of numbers would otherwise touch them."""
        alignments = [column.alignment for column in self.columns[max(place - 1, 0) : place + 1]]
        return "  " if alignments == [_RIGHT, _LEFT] else ""

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _ALIGNMENT, _SWATCH, _TIP, _FONT):
            return None
        column, row = self.columns[index.column()], self.order[index.row()]
        if role == _ALIGNMENT:
            return column.alignment
        if role == _SWATCH:
            return None if column.colors is None else QColor(*column.colors[row].tolist())
        if role == _FONT:
            return None if column.italic is None else _font(bool(column.italic[row]))
        if role == _TIP:
            return tooltip(column.cell(row))
        return self.indent(index.column()) + column.cell(row)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role in (_DISPLAY, _TIP, _ALIGNMENT) and orientation == Qt.Orientation.Horizontal:
            column = self.columns[section]
            if role == _ALIGNMENT:
                return column.alignment
            return self.indent(section) + column.title if role == _DISPLAY else tooltip(column.tip)
        return None


def _font(is_italic: bool) -> QFont:
    font = QFont()
    font.setItalic(is_italic)
    return font


class Table(QTableView):
    """A sortable, filterable table of `Column`s.

    A row is always identified by its index in the columns' arrays, wherever it is displayed.
    """

    chosen = Signal(int)
    """The user moved to a row, or clicked it."""

    def __init__(self, hint: str = "") -> None:
        super().__init__()
        self.hint = hint
        """Shown while there are no rows."""
        self._model = _Model()
        self._shown: Flags | None = None
        self._marked: int | None = None
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.setMinimumHeight(80)
        self.setIconSize(QSize(10, 10))
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(8)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setMinimumSectionSize(18)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._arrange)
        self.selectionModel().selectionChanged.connect(self._on_moved)
        self.clicked.connect(self._on_clicked)

    @property
    def rows(self) -> Array:
        """The indices of the rows that pass the filter, in the order displayed."""
        return self._model.order

    def fill(self, columns: Sequence[Column], shown: Flags | None = None) -> None:
        """Replace the content. `shown`, (N,), filters the rows."""
        self._shown, self._marked = shown, None
        self._arrange(columns=columns)
        sample = self.rows[:: max(len(self.rows) // _SAMPLED_ROWS, 1)]
        metrics = self.fontMetrics()
        for place, column in enumerate(columns):
            rows = [*sample.tolist(), int(column.values.argmax())] if len(sample) else []
            if column.values.dtype.kind == "i" and column.values.max(initial=0) < _SAMPLED_ROWS:
                rows += np.unique(column.values, return_index=True)[1].tolist()  # a few codes
            longest = max((column.cell(row) for row in rows), key=len, default="")
            cells = metrics.horizontalAdvance(longest) + 20 * (column.colors is not None)
            margins = 10 + metrics.horizontalAdvance(self._model.indent(place))
            title = max(map(metrics.horizontalAdvance, column.title.split("\n")))
            self.setColumnWidth(place, max(cells, title) + margins)

    def mark(self, row: int | None) -> None:
        """Highlight a row, without emitting `chosen`."""
        self._marked = row
        places = np.flatnonzero(self.rows == row)
        if len(places):
            self.selectRow(int(places[0]))
        else:
            self.clearSelection()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not len(self.rows):
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                area = self.viewport().rect().adjusted(12, 4, -12, -4)
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(area, flags, self.hint)

    def _arrange(self, *_: object, columns: Sequence[Column] | None = None) -> None:
        model, header = self._model, self.horizontalHeader()
        columns = model.columns if columns is None else columns
        order = np.arange(len(columns[0].values) if columns else 0)
        if 0 <= header.sortIndicatorSection() < len(columns):
            order = np.argsort(columns[header.sortIndicatorSection()].values, kind="stable")
            if header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder:
                order = order[::-1]
        scrolled = self.verticalScrollBar().value()
        model.beginResetModel()
        model.columns = columns
        model.order = order if self._shown is None else order[self._shown[order]]
        model.endResetModel()
        self.verticalScrollBar().setValue(scrolled)
        self.mark(self._marked)

    def _on_moved(self) -> None:
        indexes = self.selectionModel().selectedIndexes()
        if indexes and (row := int(self.rows[indexes[0].row()])) != self._marked:
            self._marked = row
            self.chosen.emit(row)

    def _on_clicked(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(int(self.rows[index.row()]))
