"""The templates that show the method at work: the tree's levels, and one merge."""

from dataclasses import replace

import numpy as np

from sam3d.merging.tree import MergeTree, Site
from sam3d.progress import Progress
from sam3d.scoring.sizes import count_instances
from sam3d_viewer.figures.panel_camera import PanelCamera, PanelFramer
from sam3d_viewer.figures.scene.clouds import node_pane
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.table import Caption, Cell, FigureTable, TableRow, count_text, wrapped
from sam3d_viewer.figures.templates.one_merge import chosen_merge, merge_cells
from sam3d_viewer.figures.templates.scores import ap_text, error_map
from sam3d_viewer.state.project.recipe_parts import FigureRow
from sam3d_viewer.viewport.camera import Camera

_MOST_PER_LINE = 4


def levels(look: SceneLook, framer: PanelFramer, progress: Progress) -> FigureTable:
    """The node that holds one frame, growing against the faint scene."""
    recipe, result = look.recipe, look.snapshot.result
    view = look.view(framer, recipe.rows[0])
    cells = level_cells(look, view, progress)
    if scores := ap_text(look, result.transferred):
        cells[-1] = replace(cells[-1], scores=scores)
    if recipe.errors:
        cells.append(error_map(look, result.transferred, view))
    lines = -(-len(cells) // _MOST_PER_LINE)
    return FigureTable(wrapped(cells, recipe.columns or -(-len(cells) // lines)))


def level_cells(look: SceneLook, view: PanelCamera, progress: Progress) -> list[Cell]:
    """A panel for each level, with the node that holds the recipe's frame."""
    tree, chosen, cells = look.snapshot.result.tree, look.recipe.node, []
    frame = tree.node(*chosen).frames[0] if chosen else _facing_frame(tree, view.camera)
    for level in range(len(tree.levels)):
        progress("Pooling the levels", level, len(tree.levels))
        node = tree.node(*Site.over(frame, level))
        masks = count_text(count_instances(node.labels), "mask")
        note = f"{count_text(len(node.frames), 'frame')}, {masks}"
        caption = Caption(f"level-{level}", f"Level {level}")
        cells.append(Cell((node_pane(look, node), view), caption, note, row=0))
    return cells


def merge(look: SceneLook, framer: PanelFramer, progress: Progress) -> FigureTable:
    """A row for each child: a frame with its masks, its cloud, and a deciding pair of each pass."""
    recipe, result = look.recipe, look.snapshot.result
    node = chosen_merge(look)
    made = merge_cells(look, node, framer, recipe.rows[0])
    beside = [replace(made.merged, row=0)]
    if recipe.errors:
        errors = error_map(look, result.transferred, look.view(framer, FigureRow()))
        beside.append(replace(errors, scores=ap_text(look, result.transferred)))
    table_rows = []
    for side, child in enumerate(node.children):
        cells = [pair[side] for pair in (made.masks, made.clouds, *made.passes)]
        label = Caption(("left", "right")[side], "F" + result.tree.span(child, "–")[1:])
        table_rows.append(TableRow(cells, len(cells) + len(beside), label))
    return FigureTable(table_rows, beside)


def _facing_frame(tree: MergeTree, camera: Camera) -> int:
    """A frame with many points that looks the way `camera` does, in the root's left child."""
    frames = tree.root.children[0].frames if tree.root.children else range(1)
    facing = [
        tree.masks.frames[frame].camera_to_world[:3, 2] @ camera.rotation[2] for frame in frames
    ]
    sizes = [tree.levels[0][frame].geometry.size for frame in frames]
    return int(np.argmax(np.multiply(sizes, np.add(facing, 1) ** 2)))
