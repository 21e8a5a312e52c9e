"""The rows of a figure: each one's scene, viewpoint and inset."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QListWidget,
    QMenu,
    QPushButton,
    QWidget,
)

from sam3d.errors import Sam3dError
from sam3d_viewer.state.project.bookmarks import Bookmarks
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import VIEWS, FigureRow, Viewpoint
from sam3d_viewer.state.project.saved import SavedProject
from sam3d_viewer.widgets import prompts
from sam3d_viewer.widgets.basics import boxed, button, column, label, narrow_combo, row, tool_button


class RowsEditor(QWidget):
    """The controls for a figure's rows: each one's scene, viewpoint and inset."""

    edited = Signal(object)
    """A dictionary of the recipe's new values."""
    refused = Signal(str)

    def __init__(self, bookmarks: Bookmarks, viewpoint: Callable[[], Viewpoint]) -> None:
        super().__init__()
        self._bookmarks = bookmarks
        self._rows: tuple[FigureRow, ...] = (FigureRow(),)
        self._choices: list[FigureRow] = []
        self.table = QListWidget()
        self.table.setFixedHeight(self.fontMetrics().height() * 5)
        self.table.currentRowChanged.connect(self._show_row)
        self.adding = QMenu(self)
        self.adding.addAction("The 3D view", lambda: self._add(FigureRow.of_view(viewpoint())))
        self.adding.addAction("Another project…", self._add_project)
        self.adding.addAction("Another scan…", self._add_scan)
        add = QPushButton("Add a row")
        add.setMenu(self.adding)
        self.remove = tool_button("delete-outline", "Remove the row", self._remove)
        self.view = narrow_combo()
        self.view.setAccessibleName("View")
        self.view.activated.connect(lambda place: self._look(self._choices[place]))
        self.take = button(
            "Use the 3D view",
            lambda: self._look(FigureRow.of_view(viewpoint())),
            "Take the camera of the main window, which you can move while this is open.",
        )
        self.inset = QCheckBox("Enlarged inset")
        self.inset.clicked.connect(
            lambda on: self.place_inset(self._place, (0.5, 0.5) * on or None)
        )
        self._list = boxed(
            column(row(label("Rows", "heading"), None, add, self.remove), self.table)
        )
        self.setLayout(
            column(
                self._list,
                row(label("View", wrap=False), (self.view, 1), self.take),
                self.inset,
                label("Click a panel to place the inset, and right-click to remove it.", "hint"),
            )
        )

    @property
    def _place(self) -> int:
        return 0 if self._list.isHidden() else max(self.table.currentRow(), 0)

    def show_recipe(self, recipe: Recipe) -> None:
        place = len(recipe.rows) if len(recipe.rows) > len(self._rows) else self._place
        self._rows = recipe.rows
        self._list.setVisible(recipe.template == "comparison")
        self.remove.setEnabled(len(recipe.rows) > 1)
        with QSignalBlocker(self.table):
            self.table.clear()
            for one in recipe.rows:
                self.table.addItem(f"{one.scene.name}: {one.title}" if one.scene else one.title)
            self.table.setCurrentRow(min(place, len(recipe.rows) - 1))
        self._show_row()

    def place_inset(self, place: int, inset: tuple[float, ...] | None) -> None:
        if place < len(self._rows):
            self._replace(place, self._rows[place].changed(inset=inset))

    def _show_row(self) -> None:
        current = self._rows[self._place]
        own = FigureRow(view=current.view, viewpoint=current.viewpoint)
        cameras = {} if current.scene else self._bookmarks.cameras
        named = [FigureRow(view=name, viewpoint=viewpoint) for name, viewpoint in cameras.items()]
        self._choices = list(
            dict.fromkeys([*(FigureRow(view=name) for name in VIEWS), *named, own])
        )
        self.view.clear()
        self.view.addItems([choice.title for choice in self._choices])
        self.view.setCurrentIndex(self._choices.index(own))
        self.take.setEnabled(not current.scene)
        self.inset.setChecked(current.inset is not None)

    def _look(self, like: FigureRow) -> None:
        current = self._rows[self._place]
        self._replace(self._place, current.changed(view=like.view, viewpoint=like.viewpoint))

    def _replace(self, place: int, *new: FigureRow) -> None:
        self.edited.emit({"rows": (*self._rows[:place], *new, *self._rows[place + 1 :])})

    def _add(self, new: FigureRow) -> None:
        self.edited.emit({"rows": (*self._rows, new)})

    def _remove(self) -> None:
        self._replace(self._place)

    def _add_project(self) -> None:
        self._add_scene(
            QFileDialog.getOpenFileName(self, "Add a project", filter=prompts.SCENE_FILES)[0]
        )

    def _add_scan(self) -> None:
        self._add_scene(QFileDialog.getExistingDirectory(self, "Add a scan"))

    def _add_scene(self, path: str) -> None:
        try:
            if path:
                self._add(
                    FigureRow.of_scene(Path(path), SavedProject.read(Path(path)).view.viewpoint)
                )
        except Sam3dError as error:
            self.refused.emit(str(error))
