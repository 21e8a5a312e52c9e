"""From a figure's content to a page of a given width."""

from sam3d.errors import Sam3dError
from sam3d_viewer.figures.diagrams import Figure, Method, Teaser
from sam3d_viewer.figures.layouts.method import lay_out_method
from sam3d_viewer.figures.layouts.sheet import Sheet
from sam3d_viewer.figures.layouts.table import TableLayout
from sam3d_viewer.figures.layouts.teaser import lay_out_teaser
from sam3d_viewer.figures.page import Box, Page
from sam3d_viewer.figures.table import Cell
from sam3d_viewer.state.project.recipe import Recipe

_MOST_PIXELS = 100_000_000
_TALLEST_PX = 16_384


def lay_out(figure: Figure, recipe: Recipe, width: int) -> tuple[Page, list[tuple[Cell, Box]]]:
    """A page with its text and shapes but no pictures yet, and the box for each cell's picture."""
    sheet = Sheet(recipe, width, figure.captions, figure.texts)
    sheet.page.warnings += figure.warnings
    if isinstance(figure, Teaser):
        bottom = lay_out_teaser(sheet, figure)
    elif isinstance(figure, Method):
        bottom = lay_out_method(sheet, figure)
    else:
        bottom = TableLayout(sheet, figure).bottom
    page = sheet.finished(bottom + sheet.margin)
    if page.height > _TALLEST_PX or page.width * page.height > _MOST_PIXELS:
        raise Sam3dError(
            f"This figure would be {page.width:,} × {page.height:,} pixels, which is too large. "
            "Make it narrower, or give it fewer rows or more columns."
        )
    return page, sheet.places
