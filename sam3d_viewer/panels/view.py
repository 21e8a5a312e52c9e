"""The 3D view, following the document, and what a click in it means."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from sam3d.common.arrays import Array, Points
from sam3d.merging.plan import NodeGeometry
from sam3d_viewer import heap
from sam3d_viewer.panels.pointer import EditPointer
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.editing import selecting
from sam3d_viewer.state.editing.draft import EditState, EditStep
from sam3d_viewer.state.editing.pictures import compose_editing, project_on_view
from sam3d_viewer.state.editing.strokes import Stroke
from sam3d_viewer.state.panes.composition import Composition, compose, compose_preview
from sam3d_viewer.state.panes.selected import Sight, selected_points
from sam3d_viewer.state.preview import Preview
from sam3d_viewer.state.selection import PickedPoint
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.camera import Camera, as_vector
from sam3d_viewer.viewport.process.launch import RendererProcess
from sam3d_viewer.viewport.process.messages import RenderScene
from sam3d_viewer.viewport.widget.canvas import Canvas
from sam3d_viewer.widgets.basics import column
from sam3d_viewer.widgets.legend import Legend

_HINT = "Open a posed RGB-D scan from the File menu, or drop its folder here."


class ViewPanel(QWidget):
    """The 3D view: it draws the document's snapshot, and turns clicks into selections."""

    def __init__(self, document: Document, renderer: RendererProcess | None = None) -> None:
        super().__init__()
        self._document = document
        self._composing = document.workers.new(quiet=True)
        self._detailing = document.workers.new(quiet=True)
        self._picking = document.workers.new(quiet=True)
        self._composition = Composition(())
        self._composed: Snapshot | None = None
        self._editing_key: object = None
        """What the last picture of Edit mode was composed from."""
        self._needs_fit = False
        self._place: object = None
        self.canvas = Canvas(renderer=renderer)
        self.canvas.set_hint(_HINT)
        self.canvas.set_style(document.display.current.style)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.canvas.picked.connect(self._on_picked)
        self.canvas.frame_shown.connect(self._add_detail)
        self.canvas.right_clicked.connect(self._on_right_clicked)
        self.legend = Legend(self.canvas)
        editing = document.editing
        self._pointer = EditPointer(editing, self.canvas, partial(self.canvas.pane_area, 0))
        self._pointer.stroked.connect(self._on_stroked)
        self.setLayout(column(self.canvas))
        document.scan.opened.connect(self._on_opened)
        document.scan.opening_changed.connect(self._on_opening_changed)
        document.results.changed.connect(self._compose_preview)
        document.display.cameras_changed.connect(self._compose_preview)
        document.display.style_changed.connect(self._on_style_changed)
        document.snapshot_changed.connect(self._on_snapshot_changed)
        document.view_requested.connect(self._on_view_requested)
        editing.view_requested.connect(self._on_sight_requested)
        editing.mode_changed.connect(self._on_tools_changed)
        editing.tools_changed.connect(self._on_tools_changed)
        editing.draft_changed.connect(self._on_snapshot_changed)

    def fit(self) -> None:
        """Fit the camera to the whole scan, whichever part of it is on show."""
        if snapshot := self._composed:
            geometry = snapshot.workspace.geometries.of_scene(snapshot.result.scene)
        elif self._composition.panes:
            geometry = self._composition.panes[0].layers[0].geometry
        else:
            return
        self.canvas.fit(geometry.points, geometry.normals)

    def fly_to_selection(self) -> None:
        """Fly to the selected decision's masks or instance, or else to the current node."""
        if self._document.editing.summary.size:
            self._document.editing.fly_to_selection()
        elif snapshot := self._document.snapshot:
            self._picking.submit(lambda _: selected_points(snapshot), self._on_view_requested)

    def _on_opened(self) -> None:
        """The camera stays if only the masks or the frame budget have changed."""
        workspace = self._document.scan.workspace
        place = workspace and (workspace.scan.path, workspace.scan.mesh, workspace.poses)
        self._needs_fit, self._place = self._needs_fit or place != self._place, place
        self._picking.drop()
        self._on_opening_changed()

    def _on_opening_changed(self) -> None:
        scan = self._document.scan
        self.canvas.set_hint("Opening…" if scan.is_opening or scan.workspace else _HINT)

    def _on_style_changed(self) -> None:
        """A new scan's style waits for its first panes, so that the old scan is not tilted."""
        if not self._needs_fit:
            self.canvas.set_style(self._document.display.current.style)

    def _compose_preview(self) -> None:
        if isinstance(preview := self._document.results.shown, Preview):
            self._editing_key = None
            self._detailing.drop()
            cameras = self._document.display.current.cameras
            self._composing.submit(
                lambda _: compose_preview(preview, cameras), partial(self._show, None)
            )

    def _on_snapshot_changed(self) -> None:
        """Points that the renderer does not have yet are sent as a coarse cloud first."""
        snapshot, editing = self._document.snapshot, self._document.editing
        if snapshot and editing.is_on:
            self._compose_editing(snapshot)
        elif snapshot:
            self._editing_key = None
            self._detailing.drop()
            whole = None if self._composition.is_coarse else self._composed
            coarse = not whole or _places(whole) != _places(snapshot)
            self._composing.submit(
                lambda _: compose(snapshot, coarse), partial(self._show, snapshot)
            )

    def _compose_editing(self, snapshot: Snapshot) -> None:
        """The frame and the instance follow the selection, and seldom change the picture."""
        draft, tools = self._document.editing.draft, self._document.editing.tools
        instance = snapshot.selection.instance if snapshot.display.isolate else None
        key = snapshot.explained, snapshot.display, snapshot.naming, instance, draft
        if (key, tools.hides_checked) == self._editing_key:
            return
        self._editing_key = key, tools.hides_checked
        self._detailing.drop()
        self._composing.submit(
            lambda _: compose_editing(snapshot, draft, tools), partial(self._show, snapshot)
        )

    def _add_detail(self) -> None:
        """Once a coarse cloud is drawn and the cores are free, send all its points."""
        is_due = self.canvas.is_idle and not (self._composing.is_busy or self._detailing.is_busy)
        snapshot = self._composed
        if snapshot and is_due and self._composition.is_coarse:
            self._detailing.submit(lambda _: _whole(snapshot), partial(self._show, snapshot))

    def _show(self, snapshot: Snapshot | None, composition: Composition) -> None:
        self._composed, self._composition = snapshot, composition
        self.canvas.set_style(self._document.display.current.style)
        self.canvas.set_panes(composition.panes)
        self.legend.show_entries(composition.legend)
        if self._needs_fit:
            self._needs_fit = False
            self.fit()

    def _on_view_requested(self, view: Camera | Points) -> None:
        self._needs_fit = False
        if isinstance(view, Camera):
            self.canvas.set_camera(view)
        elif len(view):
            self.canvas.fly_to(view)

    def _on_sight_requested(self, sight: Sight) -> None:
        canvas = self.canvas
        aspect = canvas.width() / max(canvas.height(), 1)
        self._document.view_requested.emit(
            sight.camera(canvas.camera, canvas.view_style.up, aspect)
        )

    def _on_tools_changed(self) -> None:
        self.canvas.shift_orbits = self._pointer.draws
        self._on_snapshot_changed()

    def _shows_edited_scene(self) -> bool:
        """Whether Edit mode is on, and the picture is of the mesh that it edits."""
        shown, now = self._composed, self._document.snapshot
        is_current = shown and now and not shown.site and shown.result.scene is now.result.scene
        return self._document.editing.is_on and bool(is_current)

    def _on_right_clicked(self, pane: int, layer: int, index: int) -> None:
        if self._shows_edited_scene():
            self._pointer.ask_for_menu(lambda _: index)

    def _on_stroked(self, stroke: Stroke) -> None:
        def apply(state: EditState, view: RenderScene, depth_m: Array) -> EditStep:
            picture = project_on_view(state.snapshot, view, depth_m)
            return selecting.stroke(state, stroke, picture, "photo")

        if self._shows_edited_scene():
            self.canvas.read_depth(partial(self._document.editing.run, apply))

    def _on_picked(self, pane: int, layer: int, index: int, keys: Qt.KeyboardModifier) -> None:
        document, snapshot = self._document, self._composed
        if document.editing.is_on:
            if self._shows_edited_scene():
                self._pointer.click(lambda _: index, keys, "photo")
            return
        if (
            not snapshot
            or not document.snapshot
            or snapshot.workspace is not document.scan.workspace
        ):
            return
        hit = self._composition.point(pane, layer, index) if index >= 0 else None
        if hit is None and len(document.selection.current.picks) == 2:
            navigation.clear_selection(document)
            return
        if hit is None:
            document.selection.update(instance=None)
            return
        position = self._composition.panes[pane].layers[layer].geometry.points[index]
        pick, picks = PickedPoint(as_vector(position), hit[1]), document.selection.current.picks
        if picks and (keys & Qt.KeyboardModifier.ControlModifier):
            document.selection.update(picks=(picks[0], pick), instance=None)
        elif document.is_picking:
            document.selection.update(
                picks=(*picks, pick) if len(picks) == 1 else (pick,), instance=None
            )
        else:
            self._picking.submit(
                lambda _: snapshot.handle_at(*hit),
                lambda handle: navigation.select_instance(document, handle, picks=(pick,)),
            )


def _whole(snapshot: Snapshot) -> Composition:
    composition = compose(snapshot)
    heap.trim()  # pooling a level leaves hundreds of megabytes free
    return composition


def _places(snapshot: Snapshot) -> list[NodeGeometry]:
    return [node.geometry for node in snapshot.nodes]
