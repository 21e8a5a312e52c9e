"""The result's metrics, and how well each ground-truth instance was found."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyqtgraph
from PySide6.QtWidgets import QCheckBox, QFileDialog, QGridLayout, QLabel, QLineEdit, QSizePolicy

from sam3d.common.arrays import NO_MATCH, Normals, Points
from sam3d.errors import Sam3dError
from sam3d.progress import Progress
from sam3d.scans.truth.annotations import Truth
from sam3d.scans.truth.classes import class_names, spell_class_list
from sam3d.scoring.ap import MIN_VERTICES, TrueInstance, Verdict
from sam3d.scoring.metrics import METRICS
from sam3d.scoring.scorer import Scores
from sam3d.scoring.sizes import SizeHistogram
from sam3d_viewer.panels.base import DebouncedPanel
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.panes.coloring import VERDICT_COLORS
from sam3d_viewer.state.selection import Handle, Selection
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.camera import Camera, Vector
from sam3d_viewer.viewport.widget.canvas import Canvas
from sam3d_viewer.widgets import prompts
from sam3d_viewer.widgets.basics import boxed, button, column, label, row, tool_button, tooltip
from sam3d_viewer.widgets.plots import plot
from sam3d_viewer.widgets.table import Column, Table

_METRIC_ROWS = (
    ("ap", "ap50", "ap25"),
    ("scene_view_agreement", "boundary_share", "pieces_per_instance"),
    ("instances",),
    ("labelled_share",),
)
_BAR_COLOR = (79, 143, 221)
_NO_TRUTH = (
    "AP needs ground truth. View agreement measures consistency with SAM, not correctness: it "
    "shows a result that has failed, but does not tell the better of two similar ones."
)
_VERDICTS = (
    "Matched: an IoU over 0.5. Split: in several instances. Merged: in one with something else. "
    "Missed: half or more is unlabelled."
)


class _Content(NamedTuple):
    scores: Scores
    truth: Truth | None


class ScorePanel(DebouncedPanel[_Content]):
    """The panel with the result's metrics, and the verdict on each ground-truth instance."""

    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__(document, "Scores appear here once there is a result to score.")
        self._canvas = canvas
        self._finding = document.workers.new(quiet=True)
        self._instances: tuple[TrueInstance, ...] = ()
        self._chosen: int | None = None
        self.metrics: dict[str, QLabel] = {}
        self.histogram = plot(height=40)
        self.histogram.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.bars = pyqtgraph.BarGraphItem(x0=[], width=0.9, height=[], brush=_BAR_COLOR, pen=None)
        self.histogram.addItem(self.bars)
        self._grid = self._metric_grid()
        self._tiles = boxed(self._grid)

        self.verdicts = label()
        self.errors = QCheckBox("Colour by errors")
        self.errors.setToolTip(tooltip(_VERDICTS))
        self.errors.clicked.connect(
            lambda on: document.display.update(color_mode="errors" if on else "instance")
        )
        self.table = Table(f"No true instance of these classes has {MIN_VERTICES} vertices.")
        self.table.setMinimumHeight(60)
        self.table.chosen.connect(self._on_chosen)
        self.classes = QLineEdit(placeholderText="all but wall, floor and ceiling")
        self.classes.setAccessibleName("Classes")
        self.classes.setToolTip(tooltip("Score only these classes, such as: chair, table"))
        self.classes.editingFinished.connect(lambda: self._set_classes(self.classes.text()))
        browse = tool_button("folder-open-outline", "Read a list of classes", self._choose_classes)
        self._class_row = boxed(row(label("Classes", wrap=False), (self.classes, 1), browse))
        self._with_truth = boxed(
            column(row((self.verdicts, 1), self.errors), (self.table, 1), self._class_row)
        )
        self.unmatched, self.protocol = label(role="warning"), label(role="hint")
        self.add_truth = button("Choose ground truth…", self._choose_truth)
        content = column(
            self._tiles,
            (self._with_truth, 1),
            self.unmatched,
            self.protocol,
            row(self.add_truth, None),
        )
        content.addStretch(0)
        self.set_content(content)
        document.scan.opened.connect(self._on_opened)
        document.results.changed.connect(self._on_results_changed)
        document.display.color_mode_changed.connect(self._on_color_mode_changed)
        document.display.classes_changed.connect(self.refresh)

    def gather(self, snapshot: Snapshot, progress: Progress) -> _Content:
        inputs, classes = snapshot.explained.inputs, snapshot.display.classes
        scores = snapshot.workspace.scorer.score(
            inputs.params, classes, inputs.pins, progress, inputs.edits
        )
        return _Content(scores, snapshot.result.scene.truth(classes))

    def present(self, snapshot: Snapshot, content: _Content) -> None:
        scores, truth = content
        for name, value in self.metrics.items():
            value.setText(METRICS[name].text(scores))
        agreement, root = METRICS["scene_view_agreement"], METRICS["root_view_agreement"]
        tip = f"{agreement.help} The root cloud's mask IoU is {root.text(scores)}."
        self.metrics[agreement.name].setToolTip(tooltip(tip))
        self._show_sizes(scores.sizes)
        self.protocol.setText(scores.protocol or f"{_NO_TRUTH} {scores.corrections}".strip())
        self.unmatched.setText(truth.warning if truth else "")
        self.unmatched.setVisible(bool(self.unmatched.text()))
        self._with_truth.setVisible(truth is not None)
        self.add_truth.setVisible(bool(snapshot.workspace.scan.mesh and not truth))
        self._grid.setRowMinimumHeight(8, 0 if truth else 70)  # the table's room, for the histogram
        if truth and scores.matching:
            classes = snapshot.display.classes
            self._class_row.setVisible(bool(truth.names or classes))
            if not self.classes.isModified():
                self.classes.setText(spell_class_list(classes or ()))
            self._show_instances(scores.matching.instances, truth)
        self._on_results_changed()

    def _metric_grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setContentsMargins(2, 0, 2, 0)
        grid.setVerticalSpacing(0)
        for line, names in enumerate(_METRIC_ROWS):
            for place, name in enumerate(names):
                title = label(METRICS[name].label, "hint", wrap=False)
                value = self.metrics[name] = label(role="heading", wrap=False)
                value.setStyleSheet(f"font-size: {1.3 * self.font().pointSizeF():.0f}pt")
                for offset, part in enumerate((title, value)):
                    part.setToolTip(tooltip(METRICS[name].help))
                    part.setMinimumWidth(30)
                    grid.addWidget(part, 2 * line + offset, place)
                width = title.fontMetrics().horizontalAdvance(title.text())
                grid.setColumnStretch(place, max(grid.columnStretch(place), width))
                value.setContentsMargins(0, 0, 0, 3)
        grid.addWidget(label("Instances by size, in vertices", "hint", wrap=False), 4, 1, 1, 2)
        grid.addWidget(self.histogram, 5, 1, 4, 2)
        return grid

    def _show_sizes(self, sizes: SizeHistogram) -> None:
        count, top = len(sizes.counts), max(sizes.counts, default=1)
        self.bars.setOpts(x0=np.arange(count) + 0.05, height=np.array(sizes.counts))
        ticks = [(np.log2(10**power), f"{10**power:,}") for power in range(8)]
        self.histogram.getAxis("bottom").setTicks([ticks])
        self.histogram.getAxis("left").setTicks([[(0, "0"), (top, f"{top:,}")]])
        self.histogram.setRange(xRange=(-0.2, max(count, 7) + 1), yRange=(0, 1.15 * top), padding=0)

    def _show_instances(self, instances: tuple[TrueInstance, ...], truth: Truth) -> None:
        self._instances = instances
        ids = np.array([instance.id for instance in instances], np.int64)
        verdicts = np.array([instance.verdict for instance in instances], np.int64)
        colors = np.array([VERDICT_COLORS[i.verdict] for i in instances], np.uint8)
        names = np.array([truth.names.get(instance.id, "") for instance in instances], str)
        columns = [
            Column("Id", ids, "d", "The true instance's id."),
            *[Column("Class", names, str)] * bool(truth.names),
            Column("Vertices", np.array([i.size for i in instances]), ",d"),
            Column(
                "Best IoU",
                np.array([instance.best_iou for instance in instances]),
                ".2f",
                "With any predicted instance. A click on a row selects that one and flies there.",
            ),
            Column("Verdict", verdicts, lambda v: Verdict(v).name.capitalize(), _VERDICTS, colors),
        ]
        self.table.fill(columns)
        if truth.names:
            self.table.resizeColumnToContents(1)
        self.table.mark(next((r for r, i in enumerate(instances) if i.id == self._chosen), None))
        counts = ((np.count_nonzero(verdicts == v), v.name.lower()) for v in VERDICT_COLORS)
        self.verdicts.setText(", ".join(f"{count} {name}" for count, name in counts if count))

    def _on_opened(self) -> None:
        self._chosen = None
        self._finding.drop()

    def _on_results_changed(self) -> None:
        """Metrics are greyed while they are about an earlier result."""
        self._tiles.setEnabled(self.live is not None)

    def _on_color_mode_changed(self) -> None:
        self.errors.setChecked(self.document.display.current.color_mode == "errors")

    def _on_chosen(self, place: int) -> None:
        if not (snapshot := self.live):
            return
        instance = self._instances[place]
        self._chosen, camera = instance.id, self._canvas.camera

        def find(_: Progress) -> tuple[Handle | None, Points, Camera]:
            truth = snapshot.result.scene.truth(snapshot.display.classes)
            assert truth
            inside, scene = truth.labels == instance.id, snapshot.result.scene
            best, at_scene = instance.best_prediction, replace(snapshot, selection=Selection())
            return (
                None if best == NO_MATCH else at_scene.handle_on(best),
                scene.surface.points[inside],
                _facing(camera, scene.graph.normals[inside], snapshot.display.style.up),
            )

        def go(found: tuple[Handle | None, Points, Camera]) -> None:
            handle, points, turned = found
            navigation.select_instance(self.document, handle, level=None, step="pooled")
            self.document.view_requested.emit(turned)
            self.document.view_requested.emit(points)

        self._finding.submit(find, go)

    def _set_classes(self, text: str) -> None:
        self.classes.setModified(False)
        try:
            self.document.display.update(classes=class_names(text.strip()) or None)
        except Sam3dError as error:
            self.document.notified.emit(str(error))

    def _choose_classes(self) -> None:
        kinds = "A list of classes (*.txt *.csv);;All files (*)"
        if path := QFileDialog.getOpenFileName(self, "A list of classes", filter=kinds)[0]:
            self._set_classes(path)

    def _choose_truth(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Ground truth", filter=prompts.LABEL_FILES)[0]:
            self.document.reopen(truth=Path(path))


def _facing(camera: Camera, normals: Normals, up: Vector) -> Camera:
    """`camera`, orbited to the front of a surface whose (N, 3) normals mostly face away."""
    if np.mean(normals @ camera.rotation[2] < -0.2) >= 0.5:
        return camera
    turned = (camera.orbit(yaw_deg, 0, up) for yaw_deg in range(0, 360, 15))
    return min(turned, key=lambda other: float(other.rotation[2] @ normals.mean(axis=0)))
