"""The viewer's part of a project file, and a project as something to open."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pydantic import field_validator

from sam3d.common.settings import Settings
from sam3d.common.storage import joined_path, portable_path
from sam3d.errors import Sam3dError
from sam3d.project import Project, is_project, read_project, write_project
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import Viewpoint
from sam3d_viewer.state.selection import Display


class SavedView(Settings):
    """The viewer's part of a project file: the display, cameras and figures."""

    display: Display | None = None
    viewpoint: Viewpoint | None = None
    """Where the 3D view stood."""
    cameras: dict[str, Viewpoint] = {}  # noqa: RUF012 - pydantic copies defaults
    figures: dict[str, Recipe] = {}  # noqa: RUF012
    """The one that was last worked on comes last."""
    is_demo: bool = False
    """The scan is the generated room, which can be made again wherever the project goes."""
    origin: str = ""
    """In an autosave: the project file that it stands for."""
    origin_digest: str | None = None
    """In an autosave: that file's `file_digest` when it was last opened or saved."""

    @field_validator("display")
    @classmethod
    def _check_colors(cls, display: Display | None) -> Display | None:
        if display and any(not 0 <= part <= 255 for _, rgb in display.recolored for part in rgb):
            raise ValueError("a colour's parts lie between 0 and 255")
        return display


@dataclass(frozen=True)
class SavedProject:
    """A project and its view, as read from a file or about to be written to one.

    Paths are absolute here, and relative in the file.
    """

    project: Project
    view: SavedView = field(default_factory=SavedView)
    path: Path | None = None
    digest: str | None = field(default=None, compare=False)
    """The file's `file_digest` when it was read."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """The project in a file, or a new one for a scan."""
        if not is_project(path):
            return cls(Project(path))
        digest = file_digest(path)  # first, so that a change during the reading counts as one
        project, folder = read_project(path), path.resolve().parent
        try:
            view = SavedView(**project.view)
        except (Sam3dError, TypeError) as error:
            raise Sam3dError(
                f"{path} has a damaged view: {error} Fix it in a text editor, or open the scan."
            ) from None
        figures = {
            name: recipe.with_paths(lambda relative: joined_path(folder, relative))
            for name, recipe in view.figures.items()
        }
        return cls(project, view.changed(figures=figures), path.absolute(), digest)

    def write(self, path: Path) -> None:
        folder = path.absolute().parent
        figures = {
            name: recipe.with_paths(lambda target: Path(portable_path(target, folder)))
            for name, recipe in self.view.figures.items()
        }
        view = self.view.changed(figures=figures).model_dump(mode="json", exclude_none=True)
        write_project(path, replace(self.project, view=view))

    @property
    def needs_demo(self) -> bool:
        """Whether it is of the generated room, and that is not where it was."""
        return self.view.is_demo and bool(self.project.missing())

    def on_demo(self, scan: Path, masks: Path) -> Self:
        """With the generated room and its masks where they are now."""
        options = self.project.options
        if options.masks and not options.masks.exists() and options.masks.name == masks.name:
            options = options.changed(masks=masks)
        project = replace(self.project, scan=scan, options=options)
        return replace(self, project=project, view=self.view.changed(is_demo=False))


def file_digest(path: Path) -> str | None:
    """A digest of a file's content; None if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def changed_masks_notice(path: Path) -> str:
    return (
        f"The masks have changed since {path.name} was saved. Labels, pins and colours may differ "
        "from what they were."
    )
