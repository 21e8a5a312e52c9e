"""Moves through the tree, shared by the sliders, the keys and the chart."""

from sam3d.merging.tree import Site
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.selection import STEPS
from sam3d_viewer.viewport.camera import Camera


def go_to_level(document: Document, level: int) -> None:
    """The scene comes after the root."""
    if snapshot := document.snapshot:
        is_scene = level >= len(snapshot.result.tree.levels)
        document.select(level=None if is_scene else max(level, 0))


def climb(document: Document, levels: int) -> None:
    if snapshot := document.snapshot:
        go_to_level(document, (snapshot.site or snapshot.explainer.last_site).level + levels)


def go_to_node(document: Document, position: int) -> None:
    """A node of the current level, shown alone: in the whole level nothing would seem to move."""
    if (snapshot := document.snapshot) and (site := snapshot.site):
        last = len(snapshot.result.tree.levels[site.level]) - 1
        document.show(whole_level=False)
        document.select_site(Site(site.level, min(max(position, 0), last)))


def sidestep(document: Document, nodes: int) -> None:
    """At the scene, which is one node, this moves through the frames."""
    if not (snapshot := document.snapshot):
        return
    if snapshot.site:
        go_to_node(document, snapshot.site.position + nodes)
    else:
        last = len(snapshot.result.masks.frames) - 1
        document.select(frame=min(max(snapshot.selection.frame + nodes, 0), last))


def advance_step(document: Document, count: int) -> None:
    steps = list(STEPS)
    document.select(step=steps[(steps.index(document.selection.step) + count) % len(steps)])


def look_through_frame(document: Document, index: int | None = None) -> None:
    if document.workspace:
        frame = document.workspace.scan.frames[document.selection.frame if index is None else index]
        lens = frame.color_intrinsics
        document.view_requested.emit(Camera.from_pose(frame.camera_to_world, lens.fy, lens.height))


def clear_selection(document: Document) -> None:
    """After a question, this also returns to where it was asked."""
    picks = document.selection.picks
    if len(picks) == 2:
        document.select_site(picks[0].site)
    document.select(instance=None, picks=(), step="pooled")


def hide_instance(document: Document) -> None:
    if handle := document.selection.instance:
        document.show(hidden=(*document.display.hidden, handle), isolate=False)
        document.select(instance=None, picks=())


def show_all(document: Document) -> None:
    document.show(hidden=(), isolate=False)
