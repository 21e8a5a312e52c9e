"""Scores over a grid of settings, filling in as they arrive."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QMenu,
    QProgressBar,
    QSizePolicy,
    QStackedLayout,
    QToolButton,
)

from sam3d.common.parsing import numbers
from sam3d.effects import Usage
from sam3d.errors import Sam3dError
from sam3d.params import RULES
from sam3d.progress import Progress
from sam3d.scans.options import ScanOptions
from sam3d.scoring.metrics import METRICS, NO_BEST
from sam3d.scoring.sweep import sweep_grid
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.tuning.sweep_chart import SweepChart, setting_name
from sam3d_viewer.panels.tuning.thumbnails import Thumbnails
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.state.sweeping import Sweep, Sweeper, Variant
from sam3d_viewer.viewport.widget.canvas import Canvas
from sam3d_viewer.widgets import prompts
from sam3d_viewer.widgets.basics import SPACING, button, column, label, row, tool_button, tooltip

_LISTS = "A list such as 0.3, 0.5, or a range FIRST:LAST:STEP. Empty keeps the current value."
_HINT = (
    "Sweep scores every combination of these values in the background. "
    "Point at a cell for its picture, or enlarge the panel for all of them. "
    "A click applies a cell."
)
_STALE = "Out of date: pins, classes or another parameter changed. Sweep again."
_KINDS = {".csv": "Table", ".png": "Plot", ".pdf": "Plot", ".svg": "Plot"}


class SweepPanel(ResultPanel[None]):
    """The panel that starts a parameter sweep and charts its scores."""

    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__(document, "A sweep can be run here once there is a result.")
        self.sweeper = Sweeper(document)
        self.thumbnails = Thumbnails(document, canvas)
        self._problem = ""

        self.deltas = self._list_editor("0.1:0.9:0.1", "δ values")
        self.voxel_sizes = self._list_editor("0.03, 0.05, 0.08", "Voxel sizes in metres")
        self.more = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.more.setText("More ▾")
        self.more.setToolTip(tooltip("Also sweep the rule, or the ensemble."))
        menu = QMenu(self)
        self.every_rule = menu.addAction("Every rule")
        self.both_ensembles = menu.addAction("Without and with the ensemble")
        for action in menu.actions():
            action.setCheckable(True)
        self.more.setMenu(menu)
        self.run = button("Sweep", self._run_or_cancel)
        self.score, self.variant = QComboBox(), QComboBox()
        self.score.setAccessibleName("Score")
        self.score.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.score.setMinimumWidth(60)
        self.variant.setAccessibleName("Rule and ensemble")
        self.variant.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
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
        controls = row(
            *(label("δ", wrap=False), (self.deltas, 3)),
            *(label("Voxel size", wrap=False), (self.voxel_sizes, 4)),
            *(self.more, self.run, (self.score, 4), self.save),
        )
        footer = row((self.note, 1), (self.warning, 1), self.progress_bar, self.variant)
        layout = column(controls, (self._body, 1), footer)
        layout.setSpacing(3)
        self.set_content(layout)
        layout.setContentsMargins(SPACING, 3, SPACING, 2)

        self.chart.chosen.connect(self.sweeper.apply)
        for box in (self.score, self.variant):
            box.activated.connect(self._show)
        self.both_ensembles.toggled.connect(self._show)
        self.sweeper.replaced.connect(self._on_sweep_replaced)
        self.sweeper.progressed.connect(self.refresh)
        document.inputs.changed.connect(self._on_inputs_changed)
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

    def _list_editor(self, text: str, name: str) -> QLineEdit:
        editor = QLineEdit(text, placeholderText="current")
        editor.setMinimumWidth(50)
        editor.setAccessibleName(name)
        editor.setToolTip(tooltip(f"{name}. {_LISTS}"))
        editor.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        editor.returnPressed.connect(self._start)
        return editor

    def _run_or_cancel(self) -> None:
        if self.sweeper.is_running:
            self.sweeper.cancel()
        else:
            self._start()

    def _why_cells_are_alike(self) -> str:
        """Why no axis of the grid would have an effect; empty if one would."""
        stages = [False, True] * self.both_ensembles.isChecked()
        grid = sweep_grid(self.document.inputs.params, ensembles=stages)
        return Usage(ScanOptions(), grid[0], variants=grid).without_effect().get("delta", "")

    def _start(self) -> None:
        self._problem = ""
        try:
            self.sweeper.start(
                numbers(self.deltas.text(), "δ"),
                numbers(self.voxel_sizes.text(), "The voxel size"),
                list(RULES) * self.every_rule.isChecked(),
                [False, True] * self.both_ensembles.isChecked(),
            )
        except Sam3dError as error:
            self._problem = str(error)
        self._show()

    def _save(self) -> None:
        prompts.ask_file(self, "Save the sweep", Path("sweep.csv"), _KINDS, self.sweeper.save)

    def _on_sweep_replaced(self) -> None:
        """Also while the panel is hidden, so that it lets go of an old scan."""
        self._list_choices(self.sweeper.sweep)
        self._show()

    def _on_inputs_changed(self) -> None:
        self._follow_variant()
        self._show()

    def _follow_variant(self) -> None:
        params, sweep = self.document.inputs.params, self.sweeper.sweep
        if sweep and (variant := (params.rule, params.ensemble)) in sweep.variants:
            self.variant.setCurrentIndex(sweep.variants.index(variant))

    def _show(self) -> None:
        sweep, is_running = self.sweeper.sweep, self.sweeper.is_running
        self.run.setText("Cancel" if is_running else "Sweep")
        self.save.setEnabled(bool(sweep and sweep.scores))
        self.score.setEnabled(sweep is not None)
        self.variant.setVisible(self.variant.count() > 1)
        self.progress_bar.setVisible(is_running)
        self._body.setCurrentIndex(1 if sweep else 0)
        why = self._why_cells_are_alike()
        for control in (self.deltas, self.voxel_sizes, self.every_rule):
            control.setEnabled(not why)
        self.run.setEnabled(is_running or not why)
        warning = f"δ, the voxel size and the rule have no effect: {why}." if why else ""
        warning = warning or self._problem or _STALE * self.sweeper.is_stale
        for line, text in ((self.warning, warning), (self.note, self._summary(sweep))):
            line.setText(text)
            line.setToolTip(tooltip(text))
        self.warning.setVisible(bool(warning))
        self.note.setVisible(not warning)
        if not sweep:
            return
        self.progress_bar.setMaximum(len(sweep.grid))
        self.progress_bar.setValue(len(sweep.scores))
        variant, name = sweep.variants[self.variant.currentIndex()], self.score.currentData()
        current = self.document.inputs.params
        self.chart.show_variant(sweep, variant, METRICS[name], current, self.sweeper.is_stale)

    def _list_choices(self, sweep: Sweep | None) -> None:
        chosen = self.score.currentData()
        self.chart.clear()
        self.score.clear()
        self.variant.clear()
        if not sweep:
            return
        for name, metric in METRICS.items():
            if sweep.workspace.scan.truth or not name.startswith("ap"):
                self.score.addItem(metric.label, name)
        self.score.view().setMinimumWidth(self.score.view().sizeHintForColumn(0) + 20)
        places = (self.score.findData(name) for name in (chosen, "ap", "instances"))
        self.score.setCurrentIndex(next(place for place in places if place >= 0))
        self.variant.addItems([_variant_name(variant) for variant in sweep.variants])
        self._follow_variant()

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
        variant = f" ({_variant_name((best.rule, best.ensemble))})" * (len(sweep.variants) > 1)
        return f"Highest AP on this scan: {aps[best]:.1f}, with {setting_name(best)}{variant}."


def _variant_name(variant: Variant) -> str:
    return f"{variant[0]}, {'with' if variant[1] else 'no'} ensemble"
