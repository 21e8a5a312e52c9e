"""Every instance, and the ancestry of the selected one."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QColorDialog,
    QListWidget,
    QListWidgetItem,
    QTabWidget,
)

from sam3d.common.arrays import UNLABELLED, Array, Flags
from sam3d.explain.explainer import Instance
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.tables import join_columns
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.panes.frame_pictures import crop
from sam3d_viewer.state.selection import Handle
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import boxed, column, label, row, slider, tool_button, tooltip
from sam3d_viewer.widgets.picture import to_image
from sam3d_viewer.widgets.table import Column, Table

_SMALL_VERTICES = 20
_MOST_CROPS = 40
_CROP_PIXELS = 64


@dataclass
class _Content:
    labels: Array
    """(R,) each row's label."""
    columns: list[Column]
    shown: Flags
    """(R,) which rows are listed."""
    instance: Instance | None = None
    joins: list[Column] = field(default_factory=list)


class InstancesPanel(ResultPanel[_Content]):
    """The table of instances, with the 2D masks and joins that built the selected one."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, "The instances appear here.")
        self._content: _Content | None = None
        self._cropped: Hashable = None
        """The masks and colour of the crops on show, which most new results leave as they are."""
        self._show_small = False
        self._choosing = document.workers.new(quiet=True)
        self._cropping = document.workers.new(quiet=True)
        self.count = label(role="heading", wrap=False)
        self.small = QCheckBox("Small segments")
        self.small.setToolTip(
            tooltip(f"List geometry-only instances under {_SMALL_VERTICES} vertices")
        )
        self.small.toggled.connect(self._on_small_toggled)
        self.confidence = slider(0, 100, "Unlabel instances of lower confidence", 10)
        self.confidence.valueChanged.connect(
            lambda n: document.inputs.set_params(min_confidence=n / 100)
        )
        self._least = label(wrap=False)
        self._filter = boxed(row(self._least, (self.confidence, 1)))
        self.table = Table("There are no instances here.")
        self.table.chosen.connect(self._on_chosen)
        self.summary = label()
        self.isolate = tool_button("filter-outline", "Isolate it (I)", self._toggle_isolation)
        self.isolate.setCheckable(True)
        self.hide_it = tool_button(
            "eye-off-outline", "Hide it (H)", lambda: navigation.hide_instance(document)
        )
        self.recolor = tool_button("palette-outline", "Choose its colour", self._choose_color)
        self.restore = tool_button(
            "eye-outline", "Show all instances (Shift+H)", lambda: navigation.show_all(document)
        )
        self.crops = QListWidget()
        self.crops.setViewMode(QListWidget.ViewMode.IconMode)
        self.crops.setIconSize(QSize(_CROP_PIXELS, _CROP_PIXELS))
        self.crops.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.crops.setMovement(QListWidget.Movement.Static)
        self.crops.setSpacing(3)
        self.crops.itemClicked.connect(self._on_crop_clicked)
        self.joins = Table("No join built it.")
        self.joins.chosen.connect(self._on_join_chosen)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.crops, "2D masks")
        self.tabs.addTab(self.joins, "Joins")
        tools = row((self.summary, 1), self.isolate, self.hide_it, self.recolor, self.restore)
        top = row(self.count, None, self.small)
        self.set_content(column(top, self._filter, (self.table, 1), tools, (self.tabs, 1)))
        document.selection.site_changed.connect(self.reload)
        document.display.hidden_changed.connect(self.reload)
        document.display.recolored_changed.connect(self.reload)
        document.selection.instance_changed.connect(self.refresh)
        document.display.isolate_changed.connect(self.refresh)

    def gather(self, snapshot: Snapshot, progress: Progress) -> _Content:
        content = _list_instances(snapshot, self._show_small)
        if snapshot.label != UNLABELLED:
            content.instance = snapshot.explainer.instance(snapshot.label, snapshot.site)
            joins = content.instance.joins[::-1]
            pairs = [(join.decision.source, join.decision.target) for join in joins]
            content.joins = join_columns(snapshot.explainer, joins, pairs)
        return content

    def present(self, snapshot: Snapshot, content: _Content) -> None:
        self._content, display, result = content, snapshot.display, snapshot.result
        where = snapshot.explainer.site_name(snapshot.site) if snapshot.site else "the scene"
        self.count.setText(f"{content.shown.sum():,} in {where}")
        self.small.setVisible(not snapshot.site and bool(result.stage))
        self._filter.setVisible(not snapshot.site and result.confidence is not None)
        self._least.setText(f"Confidence ≥ {result.min_confidence:.2f}")
        with QSignalBlocker(self.confidence):
            self.confidence.setValue(round(self.document.inputs.params.min_confidence * 100))
        if self.has_new_rows:
            self.table.fill(content.columns, content.shown)
        instance = content.instance
        rows = np.flatnonzero(content.labels == snapshot.label)
        self.table.mark(int(rows[0]) if len(rows) else None)
        self.summary.setText(_describe(snapshot, instance))
        self.isolate.setChecked(display.isolate)
        self.restore.setEnabled(bool(display.hidden or display.isolate))
        for widget in (self.isolate, self.hide_it, self.recolor):
            widget.setEnabled(instance is not None)
        self.tabs.setVisible(instance is not None)
        if instance:
            self.tabs.setTabText(0, f"2D masks ({len(instance.masks):,})")
            self.tabs.setTabText(1, f"Joins ({len(instance.joins):,})")
            self.joins.fill(content.joins)
            self._crop(snapshot, instance)

    def _crop(self, snapshot: Snapshot, instance: Instance) -> None:
        masks, chosen = snapshot.result.masks, instance.masks[:_MOST_CROPS]
        color = tuple(snapshot.table[instance.label].tolist())
        if self._cropped == (masks, chosen, color):
            return
        self._cropped = masks, chosen, color
        self.crops.clear()

        def work(progress: Progress) -> list[tuple[str, QImage]]:
            crops = []
            for mask in chosen:
                progress("Cropping", 0, 0)
                crops.append(
                    (masks.name(mask), to_image(crop(masks, mask, color, 2 * _CROP_PIXELS)))
                )
            return crops

        def done(crops: list[tuple[str, QImage]]) -> None:
            for name, image in crops:
                item = QListWidgetItem(QPixmap.fromImage(image), masks.brief(name), self.crops)
                item.setData(Qt.ItemDataRole.UserRole, name)

        self._cropping.submit(work, done)

    def _on_chosen(self, row: int) -> None:
        if (snapshot := self.live) and self._content:
            chosen = int(self._content.labels[row])
            self._choosing.submit(
                lambda _: snapshot.handle_on(chosen),
                partial(navigation.select_instance, self.document),
            )

    def _on_crop_clicked(self, item: QListWidgetItem) -> None:
        handle = self.document.selection.current.instance
        navigation.select_instance(
            self.document,
            Handle(mask=item.data(Qt.ItemDataRole.UserRole), position=handle and handle.position),
        )

    def _on_join_chosen(self, row: int) -> None:
        if self.live and self._content and self._content.instance:
            navigation.select_decision(
                self.document, self._content.instance.joins[::-1][row].decision
            )

    def _on_small_toggled(self, on: bool) -> None:
        self._show_small = on
        self.reload()

    def _toggle_isolation(self) -> None:
        self.document.display.update(isolate=not self.document.display.current.isolate)

    def _choose_color(self) -> None:
        snapshot, handle = self._presented, self.document.selection.current.instance
        if snapshot and handle:
            color = QColorDialog.getColor(QColor(*snapshot.table[snapshot.label].tolist()), self)
            if color.isValid():
                chosen = handle, (color.red(), color.green(), color.blue())
                self.document.display.update(
                    recolored=(*self.document.display.current.recolored, chosen)
                )


def _list_instances(snapshot: Snapshot, show_small: bool) -> _Content:
    result, site, masks = snapshot.result, snapshot.site, snapshot.result.masks
    sizes = np.bincount(snapshot.explainer.labels(site) + 1)[1:]
    labels = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    members = np.bincount(snapshot.mask_to_label[: len(masks)] + 1, minlength=len(sizes) + 1)[1:]
    is_geometry = labels >= len(masks)
    shown = show_small | ~is_geometry | (sizes[labels] >= _SMALL_VERTICES)
    columns = [
        Column(
            "Instance",
            labels,
            masks.brief_name,
            "Named after its first 2D mask",
            snapshot.table[labels],
        ),
        Column("Voxels" if site else "Vertices", sizes[labels], ",d"),
        Column("2D masks", members[labels], ",d"),
    ]
    if result.confidence is not None and not site:
        columns.append(
            Column("Confidence", result.confidence[labels], ".2f", "How well its views agree")
        )
    is_hidden = np.isin(labels, [snapshot.label_of(handle) for handle in snapshot.display.hidden])
    notes = ("", "geometry only", "hidden", "hidden")
    columns.append(Column("", is_geometry + 2 * is_hidden, notes.__getitem__))
    return _Content(labels, columns, shown)


def _describe(snapshot: Snapshot, instance: Instance | None) -> str:
    if not instance:
        return "Click an instance, here or in the view."
    unit = "voxels" if snapshot.site else "vertices"
    extent = " × ".join(f"{side:.2f}" for side in instance.extent_m)
    return f"{snapshot.result.masks.name(instance.label)}: {instance.size:,} {unit}\n{extent} m"
