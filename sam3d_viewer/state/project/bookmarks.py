"""What a user has named in a project: cameras and figures."""

from PySide6.QtCore import QObject, Signal

from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import Viewpoint


class Bookmarks(QObject):
    """A project's named cameras and figures.

    The dictionaries are replaced and never changed, so whoever holds one may keep it.
    """

    changed = Signal()
    replaced = Signal()
    """Another project is open, with its own bookmarks or none."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.cameras: dict[str, Viewpoint] = {}
        self.figures: dict[str, Recipe] = {}

    def fill(self, cameras: dict[str, Viewpoint], figures: dict[str, Recipe]) -> None:
        self.cameras, self.figures = cameras, figures
        self.replaced.emit()

    def set_camera(self, name: str, viewpoint: Viewpoint | None) -> None:
        """Store a camera, or with None delete it."""
        cameras = {**self.cameras, name: viewpoint}
        self.cameras = {key: value for key, value in cameras.items() if value}
        self.changed.emit()

    def set_figure(self, name: str, recipe: Recipe | None) -> None:
        """Store a figure as the latest, or with None delete it."""
        others = {key: value for key, value in self.figures.items() if key != name}
        self.figures = {**others, name: recipe} if recipe else others
        self.changed.emit()


def unused_name(stem: str, taken: dict[str, Recipe] | dict[str, Viewpoint]) -> str:
    names = (f"{stem} {number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)
