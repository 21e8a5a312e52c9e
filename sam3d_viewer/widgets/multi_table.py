"""A table in which several rows can be selected."""

from collections.abc import Collection

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Signal
from PySide6.QtWidgets import QAbstractItemView

from sam3d_viewer.widgets.table import Table

_Flag = QItemSelectionModel.SelectionFlag


class MultiTable(Table):
    """A `Table` in which Ctrl and Shift select more rows, while `set_multiple` allows it."""

    rows_chosen = Signal(list)
    """The user has selected these rows. It stands in for `chosen` while several may be."""

    def __init__(self, hint: str = "") -> None:
        self._is_multiple = self._is_marking = False
        self._marked_rows: Collection[int] = ()
        super().__init__(hint)

    @property
    def selected_rows(self) -> list[int]:
        spans = self.selectionModel().selection()
        places = (range(spans.at(i).top(), spans.at(i).bottom() + 1) for i in range(spans.count()))
        return sorted({int(self.rows[place]) for span in places for place in span})

    def set_multiple(self, is_multiple: bool) -> None:
        modes = QAbstractItemView.SelectionMode
        self._is_multiple, self._marked_rows = is_multiple, ()
        self.setSelectionMode(modes.ExtendedSelection if is_multiple else modes.SingleSelection)

    def mark_rows(self, rows: Collection[int]) -> None:
        """Highlight these rows, without a signal."""
        self._marked_rows = rows
        if self.selected_rows == sorted(rows):
            return
        model, selection = self.model(), QItemSelection()
        places = np.flatnonzero(np.isin(self.rows, list(rows)))
        for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(places) else ():
            selection.select(model.index(int(run[0]), 0), model.index(int(run[-1]), 0))
        self._is_marking = True
        self.selectionModel().select(selection, _Flag.ClearAndSelect | _Flag.Rows)
        if len(places):
            self.selectionModel().setCurrentIndex(model.index(int(places[0]), 0), _Flag.NoUpdate)
        self._is_marking = False

    def mark(self, row: int | None) -> None:
        """With several rows allowed, it only restores their marks, as is due after sorting."""
        if self._is_multiple:
            self.mark_rows(self._marked_rows)
        else:
            super().mark(row)

    def _on_moved(self) -> None:
        if not self._is_multiple:
            super()._on_moved()
        elif not self._is_marking:
            self._marked_rows = self.selected_rows
            self.rows_chosen.emit(self._marked_rows)
