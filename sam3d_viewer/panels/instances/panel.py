"""Every instance, and the ancestry of the selected one."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QColorDialog,
    QListWidget,
    QListWidgetItem,
    QTabWidget,
)

from sam3d.common.arrays import UNLABELLED
from sam3d.explain.explainer import Instance
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.instances.listing import SMALL_VERTICES, Listing, list_instances
from sam3d_viewer.panels.tables import join_columns
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.editing import commands, selecting
from sam3d_viewer.state.editing.draft import EditState, EditStep
from sam3d_viewer.state.panes.frame_pictures import crop
from sam3d_viewer.state.selection import Handle
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import boxed, column, label, row, slider, tool_button, tooltip
from sam3d_viewer.widgets.multi_table import MultiTable
from sam3d_viewer.widgets.picture import to_image
from sam3d_viewer.widgets.table import Column, Table

_MOST_CROPS = 40
_CROP_PIXELS = 64


@dataclass
class _Content:
    listing: Listing
    instance: Instance | None = None
    joins: list[Column] = field(default_factory=list)


class InstancesPanel(ResultPanel[_Content]):
    """The table of instances, with the 2D masks and joins that built the selected one.

    In Edit mode, its selected rows are the selection.
    """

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
            tooltip(f"List geometry-only instances under {SMALL_VERTICES} vertices")
        )
        self.small.toggled.connect(self._on_small_toggled)
        self.confidence = slider(0, 100, "Unlabel instances of lower confidence", 10)
        self.confidence.valueChanged.connect(
            lambda n: document.inputs.set_params(min_confidence=n / 100)
        )
        self._least = label(wrap=False)
        self._filter = boxed(row(self._least, (self.confidence, 1)))
        self.table = MultiTable("There are no instances here.")
        self.table.chosen.connect(self._on_chosen)
        self.table.rows_chosen.connect(self._on_rows_chosen)
        self.table.doubleClicked.connect(document.editing.fly_to_selection)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._on_menu_requested)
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
        document.naming.changed.connect(self.reload)
        document.editing.mode_changed.connect(self._on_mode_changed)
        document.editing.summary_changed.connect(self._show_summary)

    def gather(self, snapshot: Snapshot, progress: Progress) -> _Content:
        is_editing = self.document.editing.is_on
        content = _Content(list_instances(snapshot, self._show_small, is_editing))
        if snapshot.label != UNLABELLED and not is_editing:
            content.instance = snapshot.explainer.instance(snapshot.label, snapshot.site)
            joins = content.instance.joins[::-1]
            pairs = [(join.decision.source, join.decision.target) for join in joins]
            content.joins = join_columns(snapshot.explainer, joins, pairs)
        return content

    def present(self, snapshot: Snapshot, content: _Content) -> None:
        self._content, display, result = content, snapshot.display, snapshot.result
        where = snapshot.explainer.site_name(snapshot.site) if snapshot.site else "the scene"
        listing, is_editing = content.listing, self.document.editing.is_on
        self.count.setText(
            f"{len(result.checked):,} of {len(listing.labels):,} instances checked"
            if is_editing
            else f"{listing.shown.sum():,} in {where}"
        )
        has_filters = not (snapshot.site or is_editing)
        self.small.setVisible(has_filters and bool(result.stage))
        self._filter.setVisible(has_filters and result.confidence is not None)
        self._least.setText(f"Confidence ≥ {result.min_confidence:.2f}")
        with QSignalBlocker(self.confidence):
            self.confidence.setValue(round(self.document.inputs.params.min_confidence * 100))
        if self.has_new_rows:
            self.table.fill(listing.columns, listing.shown)
        instance = content.instance
        rows = np.flatnonzero(listing.labels == snapshot.label)
        self.table.mark(int(rows[0]) if len(rows) else None)
        self.summary.setText(_describe(snapshot, instance))
        self.isolate.setChecked(display.isolate)
        self.restore.setEnabled(bool(display.hidden or display.isolate))
        for widget in (self.isolate, self.hide_it, self.recolor):
            widget.setEnabled(snapshot.label != UNLABELLED)
        self.tabs.setVisible(instance is not None)
        if instance:
            self.tabs.setTabText(0, f"2D masks ({len(instance.masks):,})")
            self.tabs.setTabText(1, f"Joins ({len(instance.joins):,})")
            self.joins.fill(content.joins)
            self._crop(snapshot, instance)
        self._show_summary()

    def _show_summary(self) -> None:
        editing = self.document.editing
        if not (editing.is_on and self._content):
            return
        self.summary.setText(editing.summary.text)
        if editing.is_idle:  # else the user may be a click ahead
            rows = np.flatnonzero(np.isin(self._content.listing.labels, editing.summary.instances))
            self.table.mark_rows(rows.tolist())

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
        editing = self.document.editing
        if editing.is_on:  # a proposal's rows are marked already, so a click there moves nothing
            if editing.is_idle and (editing.tools.wants_target or not editing.summary.is_whole):
                self._on_rows_chosen([row])
        elif (snapshot := self.live) and self._content:
            chosen = int(self._content.listing.labels[row])
            self._choosing.submit(
                lambda _: snapshot.handle_on(chosen),
                partial(navigation.select_instance, self.document),
            )

    def _on_rows_chosen(self, rows: list[int]) -> None:
        editing = self.document.editing
        if not (self._content and self._presented):
            return
        labels = self._content.listing.labels[rows].tolist()
        if editing.tools.wants_target and labels:
            editing.set_tools(wants_target=False)
            editing.run(commands.add_to, labels[0])
        else:
            editing.run(selecting.instances, labels)

    def _on_menu_requested(self, place: QPoint) -> None:
        """A right click is about the instances in the list, so it turns Edit mode on."""
        if self.live and self._content and not self.live.site:
            labels, at = self._content.listing.labels[self.table.rows], self.table.rowAt(place.y())
            label = int(labels[at]) if at >= 0 else UNLABELLED
            self.document.editing.set_on(True)
            self.document.editing.run(_menu_over, label)

    def _on_mode_changed(self) -> None:
        self.table.set_multiple(self.document.editing.is_on)
        self.reload()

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


def _menu_over(state: EditState, label: int) -> EditStep:
    is_selected = label == UNLABELLED or label in state.draft.instances(state.result)
    draft = state.draft if is_selected else selecting.of_instances(state.result, [label])
    return EditStep(draft, menu_over=UNLABELLED)


def _describe(snapshot: Snapshot, instance: Instance | None) -> str:
    if not instance:
        return "Click an instance, here or in the view."
    unit = "voxels" if snapshot.site else "vertices"
    extent = " × ".join(f"{side:.2f}" for side in instance.extent_m)
    if snapshot.site:
        title = snapshot.result.masks.name(instance.label)
    else:
        name = snapshot.names.get(instance.label)
        title = f"Instance {instance.label} {name.text if name else ''}".rstrip()
    return f"{title}: {instance.size:,} {unit}\n{extent} m"
