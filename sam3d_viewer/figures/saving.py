"""A figure as a file."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from sam3d.common.storage import atomic_path
from sam3d.errors import Sam3dError
from sam3d.export.inputs import protect_file
from sam3d.progress import Progress, silent
from sam3d.project import open_project
from sam3d.scans import open_scan
from sam3d_viewer.figures.figure_renderer import FigureRenderer
from sam3d_viewer.figures.page import Box, Page
from sam3d_viewer.figures.page_output import write_page
from sam3d_viewer.figures.video.motions import write_video
from sam3d_viewer.state.background.subprocess_jobs import run_in_subprocess
from sam3d_viewer.state.project.recipe import PANELS, Recipe, check_format
from sam3d_viewer.state.snapshot import Snapshot


def save_figure(
    path: Path,
    renderer: FigureRenderer,
    snapshot: Snapshot,
    recipe: Recipe,
    progress: Progress = silent,
    in_subprocess: bool = False,
) -> str:
    """Returns a warning, or nothing. Encoding holds the GIL, which `in_subprocess` avoids."""
    check_format(path.suffix, recipe)
    if path.is_dir():
        raise Sam3dError(f"{path} is a folder. Name a file.")
    _protect_inputs(path, snapshot, recipe, progress)
    with atomic_path(path) as scratch:
        scratch.touch()  # A folder that cannot be written is refused before any drawing.
        if path.suffix.lower() == ".mp4":
            return write_video(scratch, renderer, snapshot, recipe, progress)
        table = renderer.table(snapshot, recipe, progress)
        page = renderer.page(table, recipe, recipe.width_px, progress)
        if in_subprocess:
            _write_in_subprocess(scratch, page, bool(recipe.width), progress)
        else:
            progress("Writing the figure", 0, 0)
            write_page(scratch, page, bool(recipe.width))
    return page.warning


def _protect_inputs(path: Path, snapshot: Snapshot, recipe: Recipe, progress: Progress) -> None:
    """Refuse to replace a file of any scene in the figure, or one of its files of labels."""
    if not path.exists():
        return
    labels = [Path(name) for name in recipe.panels if name not in PANELS]
    protect_file(path, snapshot.workspace.scan, labels)
    for scene in {row.scene for row in recipe.rows if row.scene and row.scene.exists()}:
        if not (project := open_project(scene)).missing():
            protect_file(path, open_scan(project.scan, project.options, progress=progress))


def _write_in_subprocess(path: Path, page: Page, in_pixels: bool, progress: Progress) -> None:
    """The pictures go by way of files: pickling them would hold the GIL too."""
    with tempfile.TemporaryDirectory() as folder:
        files = [(box, Path(folder, f"{n}.npy")) for n, (box, _) in enumerate(page.pictures)]
        for (_, file), (_, picture) in zip(files, page.pictures, strict=True):
            np.save(file, picture)
        bare = replace(page, pictures=[])
        run_in_subprocess(_write_from_files, path, bare, files, in_pixels, progress=progress)


def _write_from_files(
    path: Path, page: Page, files: list[tuple[Box, Path]], in_pixels: bool, progress: Progress
) -> None:
    progress("Writing the figure", 0, 0)
    page.pictures = [(box, np.load(file)) for box, file in files]
    try:
        write_page(path, page, in_pixels)
    except OSError as error:  # Only a Sam3dError reaches the parent.
        raise Sam3dError(f"Cannot write to {path.parent}: {error}. Free some space.") from error
