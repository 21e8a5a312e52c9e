"""The controls for the cameras that a video passes through."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QListWidget, QMenu, QPushButton, QWidget

from sam3d_viewer.state.project.bookmarks import Bookmarks
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import VIEWS, FigureRow, Viewpoint
from sam3d_viewer.widgets.basics import column, label, row, tool_button


class PathEditor(QWidget):
    """The list of a video's cameras, in the order of its flight."""

    edited = Signal(object)
    """A dictionary of the recipe's new values."""

    def __init__(self, bookmarks: Bookmarks, viewpoint: Callable[[], Viewpoint]) -> None:
        super().__init__()
        self._bookmarks, self._viewpoint, self._recipe = bookmarks, viewpoint, Recipe()
        self.cameras = QListWidget()
        self.cameras.setAccessibleName("The path's cameras")
        self.cameras.setFixedHeight(self.fontMetrics().height() * 7)
        self.adding = QMenu(self)
        self.adding.aboutToShow.connect(self._list_choices)
        add = QPushButton("Add a camera")
        add.setMenu(self.adding)
        self.remove = tool_button("delete-outline", "Remove the camera", self._remove)
        hint = label(
            "The video flies through these in order. To make one, press Save and choose MP4.",
            "hint",
        )
        heading = row(label("Path", "heading"), None, add, self.remove)
        self.setLayout(column(heading, self.cameras, hint))

    def show_recipe(self, recipe: Recipe) -> None:
        if recipe.path != self._recipe.path:
            self.cameras.clear()
            self.cameras.addItems([one.title for one in recipe.path])
        self._recipe = recipe
        self.remove.setEnabled(bool(recipe.path))

    def _list_choices(self) -> None:
        saved = [FigureRow(view=name, viewpoint=v) for name, v in self._bookmarks.cameras.items()]
        self.adding.clear()
        self.adding.addAction(
            "The 3D view", partial(self._add, FigureRow.of_view(self._viewpoint()))
        )
        self.adding.addAction("All saved cameras", partial(self._add, *saved)).setEnabled(
            bool(saved)
        )
        for group in (saved, [FigureRow(view=name) for name in VIEWS]):
            self.adding.addSeparator()
            for one in group:
                self.adding.addAction(one.title.replace("&", "&&"), partial(self._add, one))

    def _add(self, *rows: FigureRow) -> None:
        """A turntable has no path, so it gives way."""
        motion = None if self._recipe.motion == "turntable" else self._recipe.motion
        self.edited.emit({"path": (*self._recipe.path, *rows), "motion": motion})

    def _remove(self) -> None:
        path = list(self._recipe.path)
        del path[self.cameras.currentRow()]  # With none current, the last goes.
        self.edited.emit({"path": tuple(path)})
