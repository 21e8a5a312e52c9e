"""A sweep: its heat map, its curves, and a card for the hovered cell."""

import numpy as np
from PySide6.QtCore import QPoint, QSize, Qt, Signal
from PySide6.QtGui import QHideEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QWidget

from sam3d.common.arrays import Array
from sam3d.params import Params
from sam3d.scoring.metrics import METRICS, Metric, sweep_metrics
from sam3d_viewer.panels.tuning.thumbnails import SIZE, Thumbnails
from sam3d_viewer.state.sweeping import Sweep
from sam3d_viewer.widgets.basics import SPACING, column, label, row
from sam3d_viewer.widgets.curves import Curves, row_colors
from sam3d_viewer.widgets.heat_map import HeatMap, Place
from sam3d_viewer.widgets.number_grid import NumberGrid
from sam3d_viewer.widgets.plots import AXIS_COLOR

_TALL_PX, _WIDE_PX = 175, 800
_ON_CARD = ("ap", "scene_view_agreement", "boundary_share", "instances", "labelled_share")


class SweepChart(QWidget):
    """A heat map and curves of one metric over a sweep's one or two axes."""

    chosen = Signal(object)
    """A cell's `Params`."""

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._thumbnails = thumbnails
        self._is_exposed = True
        self._sweep: Sweep | None = None
        self._cells: dict[Place, Params] = {}
        self._is_running = False
        self.heat_map, self.curves, self.second_curves = HeatMap(), Curves(), Curves()
        self._both_curves = row((self.curves, 1), (self.second_curves, 1))
        self._halves = row((self.heat_map, 5), (self._both_curves, 4))
        self.setLayout(self._halves)

        self.card = QFrame(self, Qt.WindowType.ToolTip)
        self.card.setObjectName("card")
        self.card.setStyleSheet(f"#card {{ border: 1px solid {AXIS_COLOR.name()} }}")
        self.card_title, self.card_picture = label(role="heading", wrap=False), label(role="hint")
        self.card_picture.setFixedSize(*SIZE)
        self.card_picture.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.card_metrics = NumberGrid(("",))
        self.card.setLayout(
            column(self.card_title, self.card_picture, self.card_metrics, margin=SPACING)
        )
        self.heat_map.chosen.connect(lambda *place: self.chosen.emit(self._cells[place]))
        self.heat_map.hovered.connect(self.show_pictures)
        self.heat_map.resized.connect(self.show_pictures)
        thumbnails.drawn.connect(self.show_pictures)

    def clear(self) -> None:
        self._sweep, self._cells = None, {}
        self.show_pictures()

    def show_sweep(
        self, sweep: Sweep, metric: Metric, current: Params, is_stale: bool, is_running: bool
    ) -> None:
        """The second curves show fragmentation or instances."""
        rows, across, self._is_running = sweep.rows, sweep.axes[0], is_running
        columns = [across.of(params) for params in rows[0]]
        places = across.positions(columns)
        if self._sweep is not sweep:
            self._sweep, names = sweep, across.texts(columns)
            self._cells = {(r, c): p for r, line in enumerate(rows) for c, p in enumerate(line)}
            up = sweep.axes[-1]
            sides = [""] if up is across else up.texts([up.of(line[0]) for line in rows])
            self.heat_map.set_axes(names, sides, row_colors(len(rows)))
            for curves in (self.curves, self.second_curves):
                curves.set_axis(
                    across.label if across.name == "delta" else across.label.lower(), places, names
                )
        now = across.of(current)
        if not across.is_continuous([*columns, now]):
            now = places[columns.index(now)] if now in columns else None
        is_fragmentation = metric.name == "boundary_share"
        beside = METRICS["instances" if is_fragmentation else "boundary_share"]
        for curves, drawn in ((self.second_curves, beside), (self.curves, metric)):
            values, (low, high) = _values(sweep, rows, drawn)
            curves.show_curves(drawn, values, (low, high))
            curves.mark(now)
        texts = {
            place: metric.text(sweep.scores[params])
            for place, params in self._cells.items()
            if np.isfinite(values[place])
        }
        marked = next((place for place, p in self._cells.items() if p == current), None)
        marked = None if is_stale else marked
        self.heat_map.show_values((values - low) / ((high - low) or 1), texts, marked)
        self.show_pictures()

    def show_pictures(self) -> None:
        """Show the thumbnails so far, and request those that are due. The scores come first."""
        sweep, heat_map = self._sweep, self.heat_map
        done = {at: p for at, p in self._cells.items() if sweep and p in sweep.scores}
        pointed = done.get(heat_map.pointed) if heat_map.pointed else None
        in_cells = heat_map.has_room_for_pictures and not self._is_running
        wanted = [*filter(None, [pointed]), *[*done.values()] * in_cells]
        self._thumbnails.want(sweep, wanted if self._is_exposed else [])
        images = self._thumbnails.images
        heat_map.show_pictures({at: images[p] for at, p in done.items() if p in images})
        if sweep and pointed and heat_map.pointed and self._is_exposed:
            self._show_card(sweep, pointed, heat_map.pointed)
        else:
            self.card.hide()

    def set_exposed(self, is_exposed: bool) -> None:
        self._is_exposed = is_exposed
        self.show_pictures()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The curves leave room for the cells: stacked in a tall panel, fewer in a small one."""
        is_tall, towards = self.height() > _TALL_PX, QBoxLayout.Direction
        self._both_curves.setDirection(towards.TopToBottom if is_tall else towards.LeftToRight)
        self.second_curves.setVisible(is_tall or self.width() > _WIDE_PX)
        self._halves.setStretch(0, 13 if is_tall else 6 if self.width() > _WIDE_PX else 9)

    def minimumSizeHint(self) -> QSize:
        return QSize(240, 56)

    def hideEvent(self, event: QHideEvent) -> None:
        self.card.hide()

    def _show_card(self, sweep: Sweep, params: Params, place: Place) -> None:
        scores = sweep.scores[params]
        self.card_title.setText(sweep.describe(params))
        if image := self._thumbnails.images.get(params):
            self.card_picture.setPixmap(QPixmap.fromImage(image))
        else:
            self.card_picture.setText("Drawing…")
        metrics = sweep_metrics(_ON_CARD, sweep.grid)
        self.card_metrics.show_rows(
            [(m.label, "", m.text(scores)) for m in metrics if m.of(scores) is not None]
        )
        self.card.adjustSize()
        x = round(self.heat_map.area(place).center().x()) - self.card.width() // 2
        corner = self.heat_map.mapToGlobal(QPoint(x, -self.card.height() - SPACING))
        room = self.screen().availableGeometry()
        if corner.y() < room.top():
            corner.setY(self.heat_map.mapToGlobal(self.heat_map.rect().bottomLeft()).y())
        corner.setX(max(room.left(), min(corner.x(), room.right() - self.card.width())))
        self.card.move(corner)
        self.card.show()


def _values(
    sweep: Sweep, rows: list[list[Params]], metric: Metric
) -> tuple[Array, tuple[float, float]]:
    """(rows, columns) values, NaN where unknown, and their range over the whole sweep."""
    known = {p: v for p, scores in sweep.scores.items() if (v := metric.of(scores)) is not None}
    values = np.array([[known.get(params, np.nan) for params in line] for line in rows], float)
    return values, (min(known.values(), default=0), max(known.values(), default=1))
