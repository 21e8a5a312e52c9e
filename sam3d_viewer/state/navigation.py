"""Changes of the selection that need the result, shared by the panels, the menus and the keys."""

from typing import Any

from sam3d.explain.report import Decision
from sam3d.merging.tree import Site
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.selection import STEPS, DecisionKey, Handle, PickedPoint
from sam3d_viewer.viewport.camera import Camera, as_vector


def select_site(document: Document, site: Site | None, **values: Any) -> None:
    """Go to a node, keeping the current frame if the node holds it. `values` are selected too.

    If it is another node, the camera turns.
    """
    if not (snapshot := document.snapshot):
        return
    if site is None or site == snapshot.explainer.last_site:
        document.selection.update(level=None, **values)
    else:
        frames, frame = snapshot.explainer.node(site).frames, snapshot.selection.frame
        frame = frame if frame in frames else frames[0]
        document.selection.update(level=site.level, frame=frame, **values)
    if document.selection.current.site != snapshot.site:
        show_selection(document)


def show_selection(document: Document) -> None:
    """Turn the camera to the selected masks, decision or node, as their frames saw it."""
    document.turn_requested.emit()


def show_masks(document: Document, masks: tuple[int, ...], stage_row: int | None = None) -> None:
    """Highlight 2D masks or segments in the scene and in their frames, and turn to them.

    With a row of the last stage's record, the scene shows that row's two groups instead.
    """
    document.selection.update(
        level=None, instance=None, step="pooled", outlined=masks, stage_row=stage_row
    )
    show_selection(document)


def show_true_instance(document: Document, instance: int, frame: int | None = None) -> None:
    """Show a true instance's outline beside the prediction, and turn to it."""
    selection = document.selection
    frame = selection.current.frame if frame is None else frame
    selection.update(
        level=None, instance=None, step="pooled", picks=(), frame=frame, true_instance=instance
    )
    show_selection(document)


def ask_why(document: Document, a: int, b: int) -> None:
    """Make two of the scene's vertices points A and B."""
    if snapshot := document.snapshot:
        picks = tuple(PickedPoint(as_vector(snapshot.result.points[v]), None) for v in (a, b))
        document.selection.update(level=None, instance=None, step="pooled", picks=picks)


def select_decision(document: Document, decision: Decision) -> None:
    key = DecisionKey(decision.direction, decision.source, decision.target)
    select_site(document, decision.site, decision=key)


def select_instance(document: Document, handle: Handle | None, **values: Any) -> None:
    """The current frame moves to the handle's mask, so that the levels follow the instance."""
    masks = document.snapshot.result.masks if document.snapshot else None
    if masks and handle and (mask := masks.find(handle.mask)) >= 0:
        values["frame"] = masks.frame_of(mask)
    document.selection.update(instance=handle, **values)


def go_to_level(document: Document, level: int) -> None:
    """The level above the root is the scene."""
    if snapshot := document.snapshot:
        is_scene = level >= len(snapshot.result.tree.levels)
        document.selection.update(level=None if is_scene else max(level, 0))
        if is_scene or not snapshot.display.whole_level:
            show_selection(document)


def go_to_scene(document: Document) -> None:
    select_site(document, None)


def step_level(document: Document, levels: int) -> None:
    if snapshot := document.snapshot:
        go_to_level(document, (snapshot.site or snapshot.explainer.last_site).level + levels)


def go_to_node(document: Document, position: int) -> None:
    """Show one node of the current level alone, since the whole level would look the same."""
    if (snapshot := document.snapshot) and (site := snapshot.site):
        last = len(snapshot.result.tree.levels[site.level]) - 1
        show_node(document, Site(site.level, min(max(position, 0), last)))


def show_node(document: Document, site: Site) -> None:
    """Show one node alone, as its frames saw it."""
    document.display.update(whole_level=False)
    select_site(document, site)
    show_selection(document)


def step_node(document: Document, nodes: int) -> None:
    """Move along the level by this many nodes, or at the scene by this many frames."""
    if not (snapshot := document.snapshot):
        return
    if snapshot.site:
        go_to_node(document, snapshot.site.position + nodes)
    else:
        last = len(snapshot.result.masks.frames) - 1
        document.selection.update(frame=min(max(snapshot.selection.frame + nodes, 0), last))


def advance_step(document: Document, count: int) -> None:
    steps = list(STEPS)
    document.selection.update(
        step=steps[(steps.index(document.selection.current.step) + count) % len(steps)]
    )


def look_through_frame(document: Document, index: int | None = None) -> None:
    if document.scan.workspace:
        frame = document.scan.workspace.scan.frames[
            document.selection.current.frame if index is None else index
        ]
        intrinsics = frame.color_intrinsics
        document.view_requested.emit(
            Camera.from_pose(frame.camera_to_world, intrinsics.fy, intrinsics.height)
        )


def clear_selection(document: Document) -> None:
    """If two points were picked for Why, this also returns to the node in which they were."""
    picks = document.selection.current.picks
    if len(picks) == 2:
        select_site(document, picks[0].site)
    had_masks = bool(document.selection.current.outlined)
    document.selection.update(instance=None, picks=(), step="pooled")
    if had_masks or len(picks) == 2:
        show_selection(document)


def hide_instance(document: Document) -> None:
    if handle := document.selection.current.instance:
        document.display.update(hidden=(*document.display.current.hidden, handle), isolate=False)
        document.selection.update(instance=None, picks=())


def show_all(document: Document) -> None:
    document.display.update(hidden=(), isolate=False)
