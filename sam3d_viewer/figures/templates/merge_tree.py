"""The templates that show the method at work: the tree's levels, and one merge."""

from dataclasses import replace

import numpy as np

from sam3d.common.arrays import Colors
from sam3d.common.swatches import paint
from sam3d.errors import Sam3dError
from sam3d.merging.tree import MergeTree, Node
from sam3d.progress import Progress
from sam3d.scans import Frame
from sam3d.scoring.sizes import count_instances
from sam3d_viewer.figures.panel_camera import PanelFramer
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.figures.table import Caption, Cell, FigureTable, TableRow, count_text, wrapped
from sam3d_viewer.figures.templates.comparison import scene_pane, scene_view
from sam3d_viewer.state.panes.coloring import nodes_layer, scene_colors
from sam3d_viewer.state.panes.merge_views import step_layers
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.selection import MergeStep, Selection
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Pane

_STEPS: dict[MergeStep, str] = {
    "apart": "Before",
    "pass-1": "After pass 1",
    "pass-2": "After pass 2",
}
_MOST_PER_LINE = 4


def levels(
    snapshot: Snapshot, recipe: Recipe, framer: PanelFramer, progress: Progress
) -> FigureTable:
    """The node that holds one frame, growing against the faint scene."""
    tree, view = snapshot.result.tree, scene_view(snapshot, recipe, framer)
    frame = tree.node(*recipe.node).frames[0] if recipe.node else _facing_frame(tree, view.camera)
    faint = replace(scene_pane(snapshot, scene_colors(snapshot, "rgb")).layers[0], faint=True)
    at_root, cells = replace(snapshot, selection=Selection(tree.root.level)), []
    for level in range(len(tree.levels)):
        progress("Pooling the levels", level, len(tree.levels))
        at_node = replace(snapshot, selection=Selection(level, frame))
        node = at_node.nodes[0]
        masks = count_text(count_instances(node.labels), "mask")
        note = f"{count_text(len(node.frames), 'frame')}, {masks}"
        layer = replace(
            nodes_layer(at_node), colors=paint(_colors_as_at_root(at_node, at_root), node.labels)
        )
        pane = Pane((layer, faint))
        cells.append(Cell((pane, view), Caption(f"level-{level}", f"Level {level}"), note, row=0))
    lines = -(-len(cells) // _MOST_PER_LINE)
    return FigureTable(wrapped(cells, recipe.columns or -(-len(cells) // lines)))


def merge(
    snapshot: Snapshot, recipe: Recipe, framer: PanelFramer, progress: Progress
) -> FigureTable:
    """A row for each child: a frame with its masks, then its cloud before and after each pass."""
    node = _chosen_merge(snapshot.result.tree, recipe)
    at_node = replace(snapshot, selection=Selection(node.level, node.frames[0]))
    report, masks = at_node.report, snapshot.result.masks
    assert report
    steps = {step: step_layers(at_node, report, step)[0] for step in _STEPS}
    pooled = Pane((nodes_layer(at_node),))
    middle = masks.frames[node.frames[len(node.frames) // 2]]
    direction = camera_like(middle) if len(node.frames) <= 4 else None
    display = snapshot.display
    if direction:  # A few frames' clouds have no wall in the way, and their normals are rough.
        display = display.changed(style=replace(display.style, hide_backfaces=False))
    view = framer.view(recipe.rows[0], display, node.points, [pooled], direction)
    table_rows = []
    for side, child in enumerate(node.children):
        frame = child.frames[len(child.frames) // 2]
        table = snapshot.explained.palette.table(child.mask_to_label, child.geometry.masks.start)
        mask_to_label = np.full(len(masks) + 1, -1, np.int32)
        mask_to_label[child.geometry.masks.start : child.geometry.masks.stop] = child.mask_to_label
        photo = Photo(
            masks.frames[frame].read_color(), mask_to_label[masks.color_image(frame)], table
        )
        cells = [Cell(photo, Caption("masks", "2D masks") if side else None)]
        for step, layers in steps.items():
            caption = Caption(step, _STEPS[step]) if side else None
            note = _step_note(node, step) if side else ""
            cells.append(Cell((Pane((layers[side],)), view), caption, note, row=0))
        label = "F" + snapshot.result.tree.span(child, "–")[1:]
        table_rows.append(TableRow(cells, len(cells) + 1, Caption(("left", "right")[side], label)))
    note = count_text(count_instances(node.labels), "mask")
    return FigureTable(table_rows, Cell((pooled, view), Caption("pooled", "Merged"), note, row=0))


def camera_like(frame: Frame) -> Camera:
    """A camera at the frame's pose, with a 40° field of view."""
    lens = frame.color_intrinsics
    return replace(Camera.from_pose(frame.camera_to_world, lens.fy, lens.height), fov_deg=40)


def _colors_as_at_root(at_node: Snapshot, at_root: Snapshot) -> Colors:
    """The node's colours, with the largest part of each final instance in its final colour."""
    labels, table = at_node.nodes[0].labels, at_node.table.copy()
    ids, sizes = np.unique(labels[labels >= 0], return_counts=True)
    ids = ids[np.argsort(-sizes, kind="stable")]
    finals, largest = np.unique(at_root.mask_to_label[ids], return_index=True)
    table[ids[largest]] = at_root.table[finals]
    return table


def _step_note(node: Node, step: MergeStep) -> str:
    if step == "apart":
        return (
            " + ".join(f"{count_instances(child.labels):,}" for child in node.children) + " masks"
        )
    rows = node.decisions
    joins = rows.merged & (rows.direction == (1 if step == "pass-1" else 2))
    return count_text(int(np.count_nonzero(joins)), "join")


def _facing_frame(tree: MergeTree, camera: Camera) -> int:
    """A frame with many points that looks the way `camera` does, in the root's left child."""
    frames = tree.root.children[0].frames if tree.root.children else range(1)
    facing = [
        tree.masks.frames[frame].camera_to_world[:3, 2] @ camera.rotation[2] for frame in frames
    ]
    sizes = [tree.levels[0][frame].geometry.size for frame in frames]
    return int(np.argmax(np.multiply(sizes, np.add(facing, 1) ** 2)))


def _chosen_merge(tree: MergeTree, recipe: Recipe) -> Node:
    """The recipe's node, or else a pair of frames with large joins in both passes."""
    if recipe.node:
        node = tree.node(*recipe.node)
        if not node.merge:
            raise Sam3dError(
                f"Node {node.level},{node.index} is not a merge. Choose one with two children."
            )
        return node
    pairs = [node for node in tree.merges if node.level == 1]
    if not pairs:
        raise Sam3dError("A scan of one frame has no merge to show. Use more frames.")

    def interest(node: Node) -> float:
        rows = node.decisions
        first, second = (rows.overlap[rows.merged & (rows.direction == d)].sum() for d in (1, 2))
        return float(first * np.sqrt(1 + second))

    return max(pairs, key=interest)
