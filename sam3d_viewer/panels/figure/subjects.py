"""The part of the Content page that differs by template: what the figure is of."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from sam3d.common.parsing import numbers
from sam3d.errors import Sam3dError
from sam3d_viewer.panels.figure.teaser import TeaserEditor
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.project.recipe import PANELS, Recipe, default_panels
from sam3d_viewer.widgets import prompts
from sam3d_viewer.widgets.basics import boxed, button, column, label, row, tooltip

_NAME = Qt.ItemDataRole.UserRole


class SubjectEditor(QWidget):
    """The controls for what a figure shows: its panels, grid, node or instance."""

    edited = Signal(object)
    """A dictionary of the recipe's new values."""
    refused = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._recipe = document, Recipe()
        self.panels = QListWidget()
        self.panels.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.panels.setToolTip(tooltip("Tick the panels to show, and drag them into order."))
        self.panels.itemChanged.connect(self._on_panels)
        self.panels.model().rowsMoved.connect(self._on_panels)
        self.add_labels = button(
            "Add labels…", self._add_labels, "A file with one id per vertex of the scene."
        )
        self.deltas, self.voxel_sizes = QLineEdit(), QLineEdit()
        grid = QFormLayout()
        grid.addRow("δ", self.deltas)
        grid.addRow("Voxel sizes (m)", self.voxel_sizes)
        self.deltas.editingFinished.connect(self._on_grid)
        self.voxel_sizes.editingFinished.connect(self._on_grid)
        self._chosen = label()
        self.take = button("Use the selection", self._take)
        automatic = button("Automatic", lambda: self.edited.emit({self._field: None}))
        heading = row(label("Panels", "heading"), None, self.add_labels)
        self.teaser = TeaserEditor(document)
        self.teaser.edited.connect(self.edited)
        self.teaser.refused.connect(self.refused)
        self._pages = {
            ("comparison",): boxed(column(heading, self.panels)),
            ("grid",): boxed(column(grid)),
            ("teaser",): self.teaser,
            ("levels", "merge", "method", "instance"): boxed(
                column(self._chosen, row(self.take, automatic))
            ),
        }
        self.setLayout(column(*self._pages.values()))

    @property
    def _field(self) -> str:
        return "instance" if self._recipe.template == "instance" else "node"

    def show_recipe(self, recipe: Recipe) -> None:
        self._recipe = recipe
        for templates, page in self._pages.items():
            page.setVisible(recipe.template in templates)
        self.deltas.setText(", ".join(f"{value:g}" for value in recipe.deltas))
        self.voxel_sizes.setText(", ".join(f"{value:g}" for value in recipe.voxel_sizes))
        self.teaser.show_recipe(recipe)
        self._chosen.setText(_subject(recipe))
        snapshot = self._document.snapshot
        ticked = recipe.panels or (default_panels(snapshot.result) if snapshot else ())
        if ticked != self._ticked():
            self._list(ticked)

    def _items(self) -> list[QListWidgetItem]:
        return [self.panels.item(place) for place in range(self.panels.count())]

    def _ticked(self) -> tuple[str, ...]:
        checked = Qt.CheckState.Checked
        return tuple(item.data(_NAME) for item in self._items() if item.checkState() == checked)

    def _list(self, ticked: tuple[str, ...]) -> None:
        with QSignalBlocker(self.panels):
            self.panels.clear()
            for name in dict.fromkeys([*ticked, *PANELS]):
                item = QListWidgetItem(PANELS.get(name) or Path(name).name, self.panels)
                item.setData(_NAME, name)
                item.setToolTip("" if name in PANELS else tooltip(name))
                item.setCheckState(Qt.CheckState(2 * (name in ticked)))
        self.panels.setFixedHeight(self.panels.sizeHintForRow(0) * (len(PANELS) + 1) + 6)

    def _on_panels(self) -> None:
        if ticked := self._ticked():
            self.edited.emit({"panels": ticked})
            return
        with QSignalBlocker(self.panels):  # The last panel stays.
            for item in self._items():
                item.setCheckState(Qt.CheckState(2 * (item.data(_NAME) in self._recipe.panels)))

    def _add_labels(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Add labels", filter=prompts.LABEL_FILES)[0]:
            self.edited.emit({"panels": tuple(dict.fromkeys([*self._ticked(), path]))})

    def _on_grid(self) -> None:
        try:
            deltas = numbers(self.deltas.text(), "δ")
            sizes = numbers(self.voxel_sizes.text(), "A voxel size")
        except Sam3dError as error:
            self.refused.emit(str(error))
        else:
            self.edited.emit({"deltas": deltas, "voxel_sizes": sizes})

    def _take(self) -> None:
        snapshot, selection = self._document.snapshot, self._document.selection.current
        chosen: object = selection.instance
        if self._field == "node":
            chosen = snapshot and snapshot.site and tuple(snapshot.site)
            if not chosen and self._recipe.template == "levels":
                chosen = 0, selection.frame
        if chosen:
            self.edited.emit({self._field: chosen})
        else:
            place = "a merge in the tree" if self._field == "node" else "an instance in the 3D view"
            self.refused.emit(f"Select {place} first.")


def _subject(recipe: Recipe) -> str:
    if recipe.template == "instance":
        if recipe.instance:
            mask = recipe.instance.mask
            return f"The instance of mask {mask}." if mask else "The instance that you chose."
        return "A large, whole object."
    if recipe.node:
        node = "level {}, node {}".format(*recipe.node)
        return f"The merge at {node}." if recipe.template != "levels" else f"Growing from {node}."
    if recipe.template != "levels":
        return "Two frames with joins in both passes."
    return "Growing from a frame that faces the view."
