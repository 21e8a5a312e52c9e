"""Scores over a grid of settings, filling in as they arrive."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QProgressBar, QSizePolicy, QStackedLayout

from sam3d.errors import Sam3dError
from sam3d.progress import Progress
from sam3d.scoring.metrics import METRICS, NO_BEST
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.tuning.sweep_axes import SweepAxes
from sam3d_viewer.panels.tuning.sweep_chart import SweepChart
from sam3d_viewer.panels.tuning.thumbnails import Thumbnails
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.state.sweeping import Sweep, Sweeper
from sam3d_viewer.viewport.widget.canvas import Canvas
from sam3d_viewer.widgets import prompts
from sam3d_viewer.widgets.basics import SPACING, button, column, label, row, tool_button, tooltip

_HINT = (
    "Choose one or two parameters and their values. Sweep scores every combination in the "
    "background. Point at a cell for its picture, and click to apply it."
)
_STALE = "Out of date: pins, classes, the criterion or another parameter changed. Sweep again."
_KINDS = {".csv": "Table", ".png": "Plot", ".pdf": "Plot", ".svg": "Plot"}


class SweepPanel(ResultPanel[None]):
    """The panel that starts a parameter sweep and charts its scores."""

    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__(document, "A sweep can be run here once there is a result.")
        self.sweeper = Sweeper(document)
        self.thumbnails = Thumbnails(document, canvas)
        self._problem = ""

        self.axes = SweepAxes(document)
        self.run = button("Sweep", self._run_or_cancel)
        self.score = QComboBox()
        self.score.setAccessibleName("Score")
        self.score.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.save = tool_button("content-save-outline", "Save the table or the plot", self._save)
        self.note = label(role="hint", wrap=False)
        self.warning = label(role="warning", wrap=False)
        for line in (self.note, self.warning):
            line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setMaximumWidth(120)

        self.chart, self.hint = SweepChart(self.thumbnails), label(_HINT, "hint")
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._body = QStackedLayout()
        self._body.addWidget(self.hint)
        self._body.addWidget(self.chart)
        controls = row((self.axes, 1), self.run)
        footer = row(self.score, (self.note, 1), (self.warning, 1), self.progress_bar, self.save)
        layout = column(controls, (self._body, 1), footer)
        layout.setSpacing(3)
        self.set_content(layout)
        layout.setContentsMargins(SPACING, 3, SPACING, 2)

        self.chart.chosen.connect(self.sweeper.apply)
        self.score.activated.connect(self._show)
        self.axes.changed.connect(self._on_axes_changed)
        self.axes.entered.connect(self._start)
        self.sweeper.replaced.connect(self._on_sweep_replaced)
        self.sweeper.progressed.connect(self.refresh)
        document.inputs.changed.connect(self._show)
        document.display.classes_changed.connect(self.refresh)

    @property
    def is_current(self) -> bool:
        return super().is_current and self.thumbnails.is_current

    def set_exposed(self, is_exposed: bool) -> None:
        self.chart.set_exposed(is_exposed)
        super().set_exposed(is_exposed)

    def gather(self, snapshot: Snapshot, progress: Progress) -> None:
        """The sweeper does the work, and goes on while the panel is hidden."""

    def present(self, snapshot: Snapshot, content: None) -> None:
        self._show()

    def _run_or_cancel(self) -> None:
        if self.sweeper.is_running:
            self.sweeper.cancel()
        else:
            self._start()

    def _start(self) -> None:
        self._problem = ""
        try:
            if not self.axes.without_effect():
                self.sweeper.start(self.axes.read())
        except Sam3dError as error:
            self._problem = str(error)
        self._show()

    def _save(self) -> None:
        prompts.ask_file(self, "Save the sweep", Path("sweep.csv"), _KINDS, self.sweeper.save)

    def _on_sweep_replaced(self) -> None:
        """Also while the panel is hidden, so that it lets go of an old scan."""
        self._list_choices(self.sweeper.sweep)
        self._show()

    def _on_axes_changed(self) -> None:
        self._problem = ""
        self._show()

    def _show(self) -> None:
        sweep, is_running = self.sweeper.sweep, self.sweeper.is_running
        self.run.setText("Cancel" if is_running else "Sweep")
        self.save.setEnabled(bool(sweep and sweep.scores))
        self.score.setVisible(sweep is not None)
        self.progress_bar.setVisible(is_running)
        self._body.setCurrentIndex(1 if sweep else 0)
        why = self.axes.without_effect()
        self.run.setEnabled(is_running or not why)
        warning = why or self._problem or _STALE * self.sweeper.is_stale
        for line, text in ((self.warning, warning), (self.note, self._summary(sweep))):
            line.setText(text)
            line.setToolTip(tooltip(text))
        self.warning.setVisible(bool(warning))
        self.note.setVisible(not warning)
        if not sweep:
            return
        self.progress_bar.setMaximum(len(sweep.grid))
        self.progress_bar.setValue(len(sweep.scores))
        metric, current = METRICS[self.score.currentData()], self.document.inputs.params
        self.chart.show_sweep(sweep, metric, current, self.sweeper.is_stale, is_running)

    def _list_choices(self, sweep: Sweep | None) -> None:
        chosen = self.score.currentData()
        self.chart.clear()
        self.score.clear()
        if not sweep:
            return
        for name, metric in METRICS.items():
            if sweep.workspace.scan.truth or not name.startswith("ap"):
                self.score.addItem(metric.label, name)
        places = (self.score.findData(name) for name in (chosen, "ap", "instances"))
        self.score.setCurrentIndex(next(place for place in places if place >= 0))

    def _summary(self, sweep: Sweep | None) -> str:
        if not sweep:
            return ""
        count = f"{len(sweep.scores)} of {len(sweep.grid)} cells"
        if self.sweeper.is_running:
            return count
        if len(sweep.scores) < len(sweep.grid):
            return f"Stopped at {count}."
        aps = {params: ap.ap for params, scores in sweep.scores.items() if (ap := scores.ap)}
        if not aps:
            return NO_BEST
        best = max(aps, key=aps.__getitem__)
        return f"Highest AP on this scan: {aps[best]:.1f}, with {sweep.describe(best)}."
