"""The dialog's work, for one thread that is not the GUI's. matplotlib is first imported there."""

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


class Proof(NamedTuple):
    """The figure as it will be saved, with fewer pixels."""

    image: QImage
    panels: list[tuple[QRect, int]]
    """Those that can have an inset, with their rows."""
    captions: dict[str, str]
    full_size: tuple[int, int]
    warning: str


class PreviewWorker:
    def __init__(self) -> None:
        self._artist: FigureRenderer | None = None

    def proof(
        self, snapshot: Snapshot, recipe: Recipe, room: tuple[int, int], progress: Progress
    ) -> Proof:
        progress("Getting ready", 0, 0)
        artist = self._ready()
        from sam3d_viewer.figures.page_layout import lay_out
        from sam3d_viewer.figures.page_output import pixels

        check_format(".png", recipe)
        table = artist.table(snapshot, recipe, progress)
        full = lay_out(table, recipe, recipe.width_px)[0]
        width = max(min(room[0], room[1] * full.width // full.height), _NARROWEST_PX)
        places = lay_out(table, recipe, width)[1]
        return Proof(
            to_image(pixels(artist.page(table, recipe, width, progress))),
            [(QRect(*box), cell.row) for cell, box in places if cell.row is not None],
            table.captions,
            (full.width, full.height),
            full.warning,
        )

    def save(self, path: Path, snapshot: Snapshot, recipe: Recipe, progress: Progress) -> None:
        from sam3d_viewer.figures.saving import save_figure

        save_figure(path, self._ready(), snapshot, recipe, progress, in_subprocess=True)

    def copy(self, snapshot: Snapshot, recipe: Recipe, progress: Progress) -> tuple[bytes, QImage]:
        """As a PNG too: Qt would otherwise encode one on the GUI thread at every paste."""
        from PIL import Image

        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "figure.png"), snapshot, recipe, progress)
            with Image.open(path) as picture:
                return path.read_bytes(), to_image(np.asarray(picture))

    def close(self) -> None:
        """End the renderer's process. The next call starts another."""
        artist, self._artist = self._artist, None
        if artist:
            artist.client.close()

    def _ready(self) -> "FigureRenderer":
        if not self._artist:
            client = RendererClient()
            from sam3d_viewer.figures.figure_renderer import FigureRenderer

            self._artist = FigureRenderer(client, in_window=True)
        return self._artist
