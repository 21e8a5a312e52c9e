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
from sam3d_viewer.figures.panel_camera import Framer
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.figures.table import Band, Caption, Cell, FigureTable, counted, wrapped
from sam3d_viewer.figures.templates.comparison import scene_pane, scene_shot
from sam3d_viewer.state.panes.coloring import nodes_layer, scene_colors
from sam3d_viewer.state.panes.merge_views import step_layers
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.selection import Selection, Step
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Pane

_STEPS: dict[Step, str] = {"apart": "Before", "pass-1": "After pass 1", "pass-2": "After pass 2"}
_MOST_IN_A_LINE = 4


def levels(snapshot: Snapshot, recipe: Recipe, framer: Framer, progress: Progress) -> FigureTable:
    """The node that holds one frame, growing against the faint scene."""
    tree, shot = snapshot.result.tree, scene_shot(snapshot, recipe, framer)
    frame = tree.node(*recipe.node).frames[0] if recipe.node else _facing_frame(tree, shot.camera)
    faint = replace(scene_pane(snapshot, scene_colors(snapshot, "rgb")).layers[0], faint=True)
    top, cells = replace(snapshot, selection=Selection(len(tree.levels) - 1)), []
    for level in range(len(tree.levels)):
        progress("Pooling the levels", level, len(tree.levels))
        there = replace(snapshot, selection=Selection(level, frame))
        node = there.nodes[0]
        masks = counted(count_instances(node.labels), "mask")
        note = f"{counted(len(node.frames), 'frame')}, {masks}"
        layer = replace(nodes_layer(there), colors=paint(_lasting_table(there, top), node.labels))
        pane = Pane((layer, faint))
        cells.append(Cell((pane, shot), Caption(f"level-{level}", f"Level {level}"), note, row=0))
    lines = -(-len(cells) // _MOST_IN_A_LINE)
    return FigureTable(wrapped(cells, recipe.columns or -(-len(cells) // lines)))


def merge(snapshot: Snapshot, recipe: Recipe, framer: Framer, progress: Progress) -> FigureTable:
    """A band for each side: a frame with its masks, then the cloud at each step."""
    node = _chosen_merge(snapshot.result.tree, recipe)
    there = replace(snapshot, selection=Selection(node.level, node.frames[0]))
    report, masks = there.report, snapshot.result.masks
    assert report
    steps = {step: step_layers(there, report, step)[0] for step in _STEPS}
    pooled = Pane((nodes_layer(there),))
    middle = masks.frames[node.frames[len(node.frames) // 2]]
    direction = looking_as(middle) if len(node.frames) <= 4 else None
    display = snapshot.display
    if direction:  # A few frames' clouds have no wall in the way, and their normals are rough.
        display = display.changed(style=replace(display.style, hide_backfaces=False))
    shot = framer.shot(recipe.rows[0], display, node.points, [pooled], direction)
    bands = []
    for side, child in enumerate(node.children):
        frame = child.frames[len(child.frames) // 2]
        table = snapshot.explained.palette.table(child.mask_to_label, child.place.masks.start)
        mask_to_label = np.full(len(masks) + 1, -1, np.int32)
        mask_to_label[child.place.masks.start : child.place.masks.stop] = child.mask_to_label
        photo = Photo(
            masks.frames[frame].read_color(), mask_to_label[masks.color_image(frame)], table
        )
        cells = [Cell(photo, Caption("masks", "2D masks") if side else None)]
        for step, layers in steps.items():
            caption = Caption(step, _STEPS[step]) if side else None
            note = _step_note(node, step) if side else ""
            cells.append(Cell((Pane((layers[side],)), shot), caption, note, row=0))
        label = "F" + snapshot.result.tree.span(child, "–")[1:]
        bands.append(Band(cells, len(cells) + 1, Caption(("left", "right")[side], label)))
    note = counted(count_instances(node.labels), "mask")
    return FigureTable(bands, Cell((pooled, shot), Caption("pooled", "Merged"), note, row=0))


def looking_as(frame: Frame) -> Camera:
    """A camera with the frame's direction and a portrait lens."""
    lens = frame.color_intrinsics
    return replace(Camera.from_pose(frame.camera_to_world, lens.fy, lens.height), fov_deg=40)


def _lasting_table(there: Snapshot, top: Snapshot) -> Colors:
    """The largest part of each instance has its final colour already, so the eye can follow it."""
    labels, table = there.nodes[0].labels, there.table.copy()
    ids, sizes = np.unique(labels[labels >= 0], return_counts=True)
    ids = ids[np.argsort(-sizes, kind="stable")]
    finals, largest = np.unique(top.mask_to_label[ids], return_index=True)
    table[ids[largest]] = top.table[finals]
    return table


def _step_note(node: Node, step: Step) -> str:
    if step == "apart":
        return (
            " + ".join(f"{count_instances(child.labels):,}" for child in node.children) + " masks"
        )
    rows = node.decisions
    joins = rows.merged & (rows.direction == (1 if step == "pass-1" else 2))
    return counted(int(np.count_nonzero(joins)), "join")


def _facing_frame(tree: MergeTree, camera: Camera) -> int:
    """A frame that saw much, from the side on show, in the fuller half of the tree."""
    frames = tree.root.children[0].frames if tree.root.children else range(1)
    facing = [
        tree.masks.frames[frame].camera_to_world[:3, 2] @ camera.rotation[2] for frame in frames
    ]
    sizes = [tree.levels[0][frame].place.size for frame in frames]
    return int(np.argmax(np.multiply(sizes, np.add(facing, 1) ** 2)))


def _chosen_merge(tree: MergeTree, recipe: Recipe) -> Node:
    """Unless the recipe says: two frames that saw much, with joins in both passes."""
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
