"""The view of a still picture of the whole scene."""

from dataclasses import replace

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Labels
from sam3d_viewer.figures.panel_camera import Crop, PanelCamera, PanelFramer, facing_corner
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.state.project.recipe_parts import FigureRow
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.framing import sample

_YAWS_DEG = [corner + turn for corner in range(0, 360, 90) for turn in (-15, 30)]
"""From a corner's view to those that are 22° off facing a wall."""
_DROP_DEG = 8
_ASPECT = 1.7
"""Of the place that a teaser has for the room."""
_PROBE_PX = 150
_CLEAR_PIXELS = 30
_MAP_PX = 360


def still_view(
    look: SceneLook, framer: PanelFramer, row: FigureRow
) -> tuple[SceneLook, PanelCamera]:
    """The row's view, and the look for it, which lacks what is left of the near walls."""
    is_automatic = look.recipe.is_overview and not row.viewpoint
    camera = _best_direction(look, framer) if is_automatic else None
    if look.recipe.hides_floaters:
        placed = framer.direction(row, look.snapshot.display, look.geometry, camera)
        look = replace(
            look, eye=(placed if row.viewpoint else placed.frame(look.geometry.points)).eye
        )
    return look, look.view(framer, row, camera)


def instances_seen(
    look: SceneLook, framer: PanelFramer, view: PanelCamera, side: int = _MAP_PX
) -> tuple[Labels, Array, Array]:
    """H×W over a view: each pixel's instance, and whether the scene covers it. Then their areas."""
    vertices = framer.point_map(look.rgb, view, side)
    seen = np.where(vertices >= 0, look.snapshot.result.labels[vertices], UNLABELLED)
    return (
        seen,
        vertices >= 0,
        np.bincount(seen.ravel() + 1, None, len(look.snapshot.table) + 1)[1:],
    )


def _best_direction(look: SceneLook, framer: PanelFramer) -> Camera:
    """The view from above in which objects are largest, and walls stand behind them."""
    style = replace(look.snapshot.display.style, mesh=not look.recipe.points)
    look = replace(look, recipe=look.recipe.changed(floaters="show", base="hide"))
    corner = facing_corner(look.geometry, style.up)
    is_object, normals = ~look.muted_instances, sample(look.snapshot.result.scene.graph.normals)

    def score(camera: Camera) -> float:
        view = PanelCamera(camera.frame(look.points, _ASPECT), Crop(0, 0, _ASPECT, 1), style)
        _, covered, areas = instances_seen(look, framer, view, _PROBE_PX)
        facing = np.maximum(-normals @ camera.rotation[2], 0).mean()
        shown = (areas[is_object] ** 0.8).sum() + 1
        labelled = 1 + np.minimum(areas[list(look.objects)] / _CLEAR_PIXELS, 1).sum()
        return float(shown * labelled**2 * covered.mean() * facing**2)

    return max((corner.orbit(yaw, -_DROP_DEG, style.up) for yaw in _YAWS_DEG), key=score)
