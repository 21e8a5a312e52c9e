"""Turning a scene, or every 3D panel of a table, without its leaving the picture."""

from collections.abc import Callable
from dataclasses import replace

from sam3d_viewer.figures.panel_camera import Crop, PanelCamera, PanelFramer
from sam3d_viewer.figures.table import Cell, FigureTable, wrapped
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.viewport.camera import as_vector
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.framing import bulk, shown_points

_PROBED_YAWS_DEG = range(0, 360, 20)
_TURNING_ROOM = 1.5
_CAPTION_SHARE = 0.15
"""About how much of a panel's width its caption adds to its height."""


def turning_table(
    framer: PanelFramer, table: FigureTable, recipe: Recipe, aspect: float
) -> Callable[[float], FigureTable]:
    """The table at each angle in degrees. A single strip wraps, to fill a picture of that shape."""
    turning: dict[PanelCamera, PanelCamera] = {}
    for cell in reversed(list(table.cells)):  # A camera's last pane shows the most.
        if isinstance(cell.content, tuple) and cell.view not in turning:
            is_own = cell.row is not None and recipe.rows[cell.row].viewpoint is not None
            turning[cell.view] = turning_view(framer, *cell.content, is_own)
    rows = table.table_rows
    if len(rows) == 1 and len(turning) == 1 and not recipe.columns:
        cells, height = rows[0].cells, 1 / next(iter(turning.values())).crop.aspect + _CAPTION_SHARE
        columns = min(
            range(1, len(cells) + 1), key=lambda n: max(n / aspect, -(-len(cells) // n) * height)
        )
        rows = wrapped(cells, columns, rows[0].label)

    def at(yaw_deg: float) -> FigureTable:
        def turned(cell: Cell) -> Cell:
            is_3d = isinstance(cell.content, tuple)
            return cell.seen_by(turning[cell.view].orbited(yaw_deg)) if is_3d else cell

        table_rows = [replace(row, cells=[*map(turned, row.cells)]) for row in rows]
        return FigureTable(table_rows, [*map(turned, table.beside)])

    return at


def turning_view(framer: PanelFramer, pane: Pane, view: PanelCamera, is_own: bool) -> PanelCamera:
    """One crop for every angle. A user's camera turns about its pivot, others about the middle."""
    points, camera = bulk(shown_points([pane])), view.camera
    if not is_own and len(points):
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        eye = middle - camera.rotation[2] * camera.distance_m
        camera = replace(camera, eye=as_vector(eye), pivot=as_vector(middle))
    side = _TURNING_ROOM * max(view.crop.width, view.crop.height)
    loose = replace(view, camera=camera, crop=Crop(0, 0, side, side))
    framed = framer.trimmed(loose, [pane], _PROBED_YAWS_DEG)
    is_close_up = is_own and max(framed.crop[2:]) > 0.98 * side
    return view if is_close_up else framed
