"""From a result and a recipe to a page. The preview and every saved figure use this."""

from collections.abc import Callable
from pathlib import Path

from sam3d.batch.preflight import Tell
from sam3d.common.arrays import Array
from sam3d.common.memo import Memo
from sam3d.errors import Sam3dError
from sam3d.progress import Progress, silent
from sam3d_viewer.figures.diagrams import Figure
from sam3d_viewer.figures.page import Box, Page
from sam3d_viewer.figures.page_layout import lay_out
from sam3d_viewer.figures.panel_camera import PanelCamera, PanelFramer, render_panel
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.snapshots import for_print, load_other
from sam3d_viewer.figures.table import Cell
from sam3d_viewer.figures.templates.comparison import comparison, grid
from sam3d_viewer.figures.templates.instance import instance
from sam3d_viewer.figures.templates.merge_tree import levels, merge
from sam3d_viewer.figures.templates.method import method
from sam3d_viewer.figures.templates.teaser import teaser
from sam3d_viewer.state.project.recipe import PANELS, Recipe
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.process.client import RendererClient

_OF_ONE_SCENE: dict[str, Callable[[SceneLook, PanelFramer, Progress], Figure]] = {
    "teaser": teaser,
    "method": method,
    "levels": levels,
    "merge": merge,
    "grid": grid,
    "instance": instance,
}
_LAYOUT_ONLY = (
    *("captions", "print_width", "dpi", "width", "inset_zoom"),
    *("font", "font_size", "notes", "motion", "seconds", "path"),
)
_KEPT_BYTES = 48e6


class FigureRenderer:
    """Composes figures and draws their panels.

    It caches the latest tables and pictures, so that a new caption needs no drawing. Its calls
    block, and one thread at a time may make them.
    """

    def __init__(
        self, client: RendererClient, in_window: bool = False, tell: Tell | None = None
    ) -> None:
        self.client, self._in_window, self._tell = client, in_window, tell
        self._tables: Memo[Figure] = Memo(2)
        self._others: Memo[Snapshot] = Memo(4)
        self._pictures: Memo[Array] = Memo(_KEPT_BYTES, lambda picture: picture.nbytes)

    def table(self, snapshot: Snapshot, recipe: Recipe, progress: Progress = silent) -> Figure:
        """The panels and captions that the recipe's template makes of the result."""
        plain = {name: Recipe.model_fields[name].default for name in _LAYOUT_ONLY}
        content = recipe.changed(**plain, rows=tuple(r.changed(inset=None) for r in recipe.rows))
        files = [Path(name) for name in recipe.panels if name not in PANELS]
        stamps = tuple(map(_modified_ns, [*files, *(row.scene for row in recipe.rows)]))
        names = tuple(snapshot.names.items()) if recipe.template == "teaser" else ()
        key = snapshot.explained, snapshot.display, content, stamps, names
        return self._tables.get(key, lambda: self._table(snapshot, content, progress))

    def page(self, table: Figure, recipe: Recipe, width: int, progress: Progress = silent) -> Page:
        """`table` laid out `width` pixels wide, with every panel drawn."""
        return self.drawn(*lay_out(table, recipe, width), progress)

    def drawn(
        self, page: Page, places: list[tuple[Cell, Box]], progress: Progress = silent
    ) -> Page:
        """`page` with the picture of each cell in its box."""
        for done, (cell, box) in enumerate(places):
            progress("Drawing the panels", done, len(places))
            if cell.content:
                page.pictures.append((box, self.picture(cell.content, box.width, box.height)))
        return page

    def _table(self, snapshot: Snapshot, recipe: Recipe, progress: Progress) -> Figure:
        progress("Composing the figure", 0, 0)
        if not len(snapshot.result.points):
            raise Sam3dError("The scene is empty, so there is nothing to draw. Check its depths.")
        own, framer = for_print(snapshot, recipe.colorblind), PanelFramer(self.client, recipe)
        if recipe.template != "comparison":
            return _OF_ONE_SCENE[recipe.template](SceneLook(own, recipe), framer, progress)
        params = own.result.params

        def other(path: Path) -> Snapshot:
            key = path, _modified_ns(path), params
            found = self._others.get(
                key, lambda: load_other(path, params, progress, self._in_window, self._tell)
            )
            return for_print(found, recipe.colorblind)

        others = {path: other(path) for path in {row.scene for row in recipe.rows} if path}
        rows = [others[row.scene] if row.scene else own for row in recipe.rows]
        return comparison([*rows, own], recipe, framer, progress)

    def picture(self, content: Photo | tuple[Pane, PanelCamera], width: int, height: int) -> Array:
        def draw() -> Array:
            if isinstance(content, Photo):
                return content.draw(width, height)
            return render_panel(self.client, *content, width, height)

        return self._pictures.get((content, width, height), draw)


def _modified_ns(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and path.exists() else None
