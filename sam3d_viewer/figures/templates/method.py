"""The template of the method overview: the paper's figure 2, from the user's own scan."""

from dataclasses import replace

from sam3d.merging.shape import Site
from sam3d.progress import Progress
from sam3d.scoring.sizes import count_instances
from sam3d_viewer.figures.diagrams import Method
from sam3d_viewer.figures.panel_camera import PanelFramer
from sam3d_viewer.figures.scene.clouds import node_pane
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.scene.viewing import still_view
from sam3d_viewer.figures.table import Caption, Cell, count_text
from sam3d_viewer.figures.templates.one_merge import chosen_merge, merge_cells
from sam3d_viewer.figures.templates.scores import ap_text, error_map
from sam3d_viewer.state.project.recipe_parts import FigureRow

_PICTURED_LEVELS = 3
_TITLES = {
    "frames": "(a) Posed frames",
    "masks": "(b) 2D masks",
    "clouds": "(c) 3D masks",
    "merge": "(d) Bidirectional merging",
    "tree": "(e) Bottom-up merging",
    "result": "(f) Segmented scene",
    "model": "SAM",
    "lift": "Lift",
}


def method(look: SceneLook, framer: PanelFramer, progress: Progress) -> Method:
    """Frames, masks, lifted clouds, one merge, the tree and the result."""
    result, node = look.snapshot.result, chosen_merge(look)
    cells = merge_cells(look, node, framer, FigureRow())
    names = ", ".join(result.tree.span(child, "–").split(" ", 1)[1] for child in node.children)
    cells = cells._replace(
        frames=(
            cells.frames[0],
            replace(cells.frames[1], note=f"Frames {result.masks.brief(names)}"),
        ),
        masks=(cells.masks[0], replace(cells.masks[1], caption=None)),
        clouds=(cells.clouds[0], replace(cells.clouds[1], caption=None)),
    )
    look, view = still_view(look, framer, look.recipe.rows[0])
    pictured = [one for level in result.tree.levels[-_PICTURED_LEVELS:] for one in level]
    nodes: dict[Site, Cell] = {}
    for one in pictured:
        progress("Pooling the levels", len(nodes), len(pictured))
        nodes[one.site] = Cell((node_pane(look, one), view))
    note = count_text(count_instances(result.labels), "instance")
    stage = result.stage.kind.name.capitalize() if result.stage else "Transfer"
    return Method(
        cells,
        node.site,
        [len(level) for level in result.tree.levels],
        nodes,
        Cell((look.instances, view), None, note, 0, ap_text(look, result.labels)),
        error_map(look, result.labels, view) if look.recipe.errors else None,
        {key: Caption(key, text) for key, text in (_TITLES | {"stage": stage}).items()},
    )
