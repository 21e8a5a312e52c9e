"""Drawing and saving for the figure dialog. matplotlib is imported late, off the GUI thread."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QImage

from sam3d.progress import Progress
from sam3d_viewer.state.project.recipe import Recipe, check_format
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.process.client import RendererClient
from sam3d_viewer.widgets.picture import to_image

if TYPE_CHECKING:
    from sam3d_viewer.figures.figure_renderer import FigureRenderer

_NARROWEST_PX = 64


class DrawnFigure(NamedTuple):
    """A figure as it will be saved, drawn at the preview's size."""

    image: QImage
    panels: list[tuple[QRect, int]]
    """The area and the row of each panel that can have an inset."""
    captions: dict[str, str]
    full_size: tuple[int, int]
    warning: str


class PreviewWorker:
    """The figure dialog's drawing and saving, which run on one background thread."""

    def __init__(self) -> None:
        self._renderer: FigureRenderer | None = None

    def draw(
        self,
        snapshot: Snapshot,
        recipe: Recipe,
        available_size: tuple[int, int],
        progress: Progress,
    ) -> DrawnFigure:
        progress("Getting ready", 0, 0)
        renderer = self._ready()
        from sam3d_viewer.figures.page_layout import lay_out
        from sam3d_viewer.figures.page_output import pixels

        check_format(".png", recipe)
        table = renderer.table(snapshot, recipe, progress)
        full = lay_out(table, recipe, recipe.width_px)[0]
        width = max(
            min(available_size[0], available_size[1] * full.width // full.height), _NARROWEST_PX
        )
        places = lay_out(table, recipe, width)[1]
        return DrawnFigure(
            to_image(pixels(renderer.page(table, recipe, width, progress))),
            [(QRect(*box), cell.row) for cell, box in places if cell.row is not None],
            table.captions,
            (full.width, full.height),
            full.warning,
        )

    def save(self, path: Path, snapshot: Snapshot, recipe: Recipe, progress: Progress) -> None:
        from sam3d_viewer.figures.saving import save_figure

        snapshot.workspace.protect(path)
        save_figure(path, self._ready(), snapshot, recipe, progress, in_subprocess=True)

    def copy(self, snapshot: Snapshot, recipe: Recipe, progress: Progress) -> tuple[bytes, QImage]:
        """The figure as PNG bytes and as an image: Qt would encode it anew at every paste."""
        from PIL import Image

        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "figure.png"), snapshot, recipe, progress)
            with Image.open(path) as picture:
                return path.read_bytes(), to_image(np.asarray(picture))

    def close(self) -> None:
        """End the renderer's process. The next call starts another."""
        renderer, self._renderer = self._renderer, None
        if renderer:
            renderer.client.close()

    def _ready(self) -> "FigureRenderer":
        if not self._renderer:
            client = RendererClient()
            from sam3d_viewer.figures.figure_renderer import FigureRenderer

            self._renderer = FigureRenderer(client, in_window=True)
        return self._renderer
