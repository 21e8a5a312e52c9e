"""Small aligned blocks of numbers."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from sam3d_viewer.viewport.content import Rgb
from sam3d_viewer.widgets.basics import SPACING, label, swatch, tooltip

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class NumberGrid(QWidget):
    """Named rows of numbers under column titles."""

    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__()
        self._grid = _grid(self)
        self._grid.setColumnStretch(0, 1)
        self._lines: list[list[QLabel]] = []
        for place, title in enumerate(titles, 1):
            if title:
                self._grid.addWidget(label(title, "heading", wrap=False), 0, place, _RIGHT)
            self._grid.setColumnMinimumWidth(place, self.fontMetrics().horizontalAdvance("000.0%"))

    def show_rows(self, rows: Sequence[Sequence[str]]) -> None:
        """A row is a name, its tooltip, and a text for each column."""
        while len(self._lines) < len(rows):
            cells = [label(wrap=False) for _ in range(1, self._grid.columnCount())]
            self._lines.append([label(role="hint", wrap=False), *cells])
            self._grid.addWidget(self._lines[-1][0], len(self._lines), 0)
            for place, cell in enumerate(cells, 1):
                self._grid.addWidget(cell, len(self._lines), place, _RIGHT)
        for place, line in enumerate(self._lines):
            for cell in line:
                cell.setVisible(place < len(rows))
        for line, (name, tip, *texts) in zip(self._lines, rows, strict=False):
            for cell, text in zip(line, (name, *texts), strict=True):
                cell.setText(text)
                cell.setToolTip(tooltip(tip))


class ShareLegend(QWidget):
    """A legend of colours in two columns, with a percentage beside each."""

    def __init__(self, entries: Sequence[tuple[str, Rgb, str]]) -> None:
        """An entry is a name, a colour and a tooltip."""
        super().__init__()
        grid, lines = _grid(self), (len(entries) + 1) // 2
        grid.setHorizontalSpacing(4)
        self.values: dict[str, QLabel] = {}
        for place, (name, color, tip) in enumerate(entries):
            dot, title = label(wrap=False), label(name, "hint", wrap=False)
            dot.setPixmap(swatch(color))
            value = self.values[name] = label(wrap=False)
            value.setAlignment(_RIGHT)
            start = 4 * (place // lines)
            grid.setColumnStretch(start + 1, 1)
            for offset, part in enumerate((dot, title, value)):
                part.setToolTip(tooltip(tip))
                grid.addWidget(part, place % lines, start + offset)
        grid.setColumnMinimumWidth(3, 2)

    def show_shares(self, shares: Sequence[float]) -> None:
        for value, share in zip(self.values.values(), shares, strict=True):
            value.setText("<1%" if 0 < share < 0.005 else f"{share:.0%}")


def _grid(parent: QWidget) -> QGridLayout:
    grid = QGridLayout(parent)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setHorizontalSpacing(SPACING)
    grid.setVerticalSpacing(1)
    return grid
