"""The current frame with its 2D masks, or the two masks behind the selected decision."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPoint, QSignalBlocker, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QComboBox

from sam3d.common.arrays import NO_MATCH, UNLABELLED, Colors, Labels
from sam3d.common.swatches import SWATCHES, paint
from sam3d.errors import Sam3dError
from sam3d.masks.mask_set import resized_labels
from sam3d.pins import Anchor, Pin, PinKind
from sam3d.progress import Progress
from sam3d_viewer.panels.base import ResultPanel
from sam3d_viewer.panels.pointer import EditPointer, Locate
from sam3d_viewer.state import navigation
from sam3d_viewer.state.document import Document
from sam3d_viewer.state.editing import pictures, selecting
from sam3d_viewer.state.editing.draft import EditState, EditStep
from sam3d_viewer.state.editing.photos import project_on_photo, vertex_maps
from sam3d_viewer.state.editing.strokes import Stroke
from sam3d_viewer.state.panes import frame_pictures
from sam3d_viewer.state.panes.merge_views import SOURCE, TARGET
from sam3d_viewer.state.panes.selected import selected_masks
from sam3d_viewer.state.preview import Preview
from sam3d_viewer.state.selection import Handle
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.widgets.basics import button, column, row, slider, tool_button
from sam3d_viewer.widgets.gallery import Gallery
from sam3d_viewer.widgets.picture import PictureView, to_image

_MODES = ("Masks", "Colour", "Depth")


class _Shown(NamedTuple):
    frame: int
    image: QImage
    caption: str
    ids: Labels | None = None
    """(H, W) the 2D mask at each pixel."""
    mask: int = UNLABELLED


class FramePanel(ResultPanel[list[_Shown]]):
    """The panel that shows a frame with its 2D masks, and makes pins from them.

    In Edit mode it shows the selection, and takes clicks and strokes as the 3D view does.
    """

    def __init__(self, document: Document) -> None:
        super().__init__(document, "A scan's frames appear here, with their 2D masks.")
        self._shown: list[_Shown] = []
        self._mode = _MODES[0]
        self.slider = slider(0, 0, "Frame")
        self.slider.valueChanged.connect(
            lambda frame: document.selection.update(frame=frame, decision=None)
        )
        self.mode = QComboBox()
        self.mode.addItems(_MODES)
        self.mode.currentTextChanged.connect(self._on_mode_chosen)
        self.look = tool_button(
            "camera-outline", "Look through this frame's camera (L)", self._look
        )
        self.pictures = PictureView(), PictureView()
        self.pictures[0].clicked.connect(lambda x, y: self._on_clicked(0, x, y))
        self.pictures[1].clicked.connect(lambda x, y: self._on_clicked(1, x, y))
        photo, editing = self.pictures[0], document.editing
        self._pointer = EditPointer(editing, photo, photo.image_area)
        self._pointer.stroked.connect(self._on_stroked)
        photo.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        photo.customContextMenuRequested.connect(self._on_menu_requested)
        self.pins = {
            kind: button(text, lambda kind=kind: self._pin(kind), tip)  # type: ignore[misc]
            for kind, text, tip in (
                ("apart", "Keep apart", "Never let these two masks share an instance"),
                ("join", "Join", "Make these two masks share an instance"),
                ("ignore-mask", "Ignore mask", "Treat the first mask's pixels as unlabelled"),
                ("ignore-frame", "Ignore frame", "Leave the first frame out of the merge"),
            )
        }
        controls = row((self.slider, 1), self.mode, self.look)
        self.gallery = Gallery(self.pictures)
        self.set_content(column(controls, (self.gallery, 1), row(*self.pins.values())))
        document.scan.opened.connect(self._on_frame_changed)
        document.selection.frame_changed.connect(self._on_frame_changed)
        document.selection.changed.connect(self.refresh)
        document.display.recolored_changed.connect(self.refresh)
        editing.mode_changed.connect(self.refresh)
        editing.draft_changed.connect(self.refresh)

    def present_no_result(self) -> None:
        """While masks are missing, the current frame with any that it has so far."""
        preview, workspace = self.document.results.shown, self.document.scan.workspace
        if not (workspace and isinstance(preview, Preview)):
            super().present_no_result()
            return
        self._presented = None
        index, mode = self.document.selection.current.frame, self._mode
        frame = workspace.scan.frames[index]

        def draw(progress: Progress) -> list[_Shown]:
            labels = resized_labels(preview.source.read(frame), frame)
            table = np.resize(SWATCHES["default"], (labels.max() + 1, 3))
            picture = frame_pictures.in_mode(frame, mode, labels, table)
            return [_Shown(index, to_image(picture), f"Frame {frame.name}")]

        self._worker.submit(draw, self._show)

    def gather(self, snapshot: Snapshot, progress: Progress) -> list[_Shown]:
        masks, mode, shown = snapshot.result.masks, self._mode, []
        if (editing := self.document.editing).is_on:
            frame = masks.frames[index := snapshot.selection.frame]
            picture = pictures.photo(snapshot, editing.draft, frame, mode)
            return [_Shown(index, to_image(picture), masks.brief(f"Frame {frame.name}"))]
        table: Colors = paint(snapshot.table, snapshot.mask_to_label[: len(masks)])
        pair, decision = selected_masks(snapshot), snapshot.decision
        groups = (decision.source, decision.target) if decision else pair
        for mask, color, group in zip(pair, (SOURCE, TARGET), groups, strict=False):
            if not 0 <= mask < len(masks):
                continue
            index = masks.frame_of(mask)
            ids, size = masks.color_image(index), snapshot.result.tree.plan.mask_sizes[mask]
            picture = frame_pictures.in_mode(masks.frames[index], mode, None, table)
            picture = frame_pictures.outlined(picture, ids == mask, color)
            caption = f"{masks.brief_name(mask)}: {size:,} voxels"
            caption += f", in {masks.brief_name(group)}" if group != mask else ""
            shown.append(_Shown(index, to_image(picture), caption, ids, mask))
        return shown or [_whole_frame(snapshot, mode, table)]

    def present(self, snapshot: Snapshot, content: list[_Shown]) -> None:
        self._show(content)

    def _show(self, content: list[_Shown]) -> None:
        self._shown = content
        self._pages.setCurrentIndex(1)
        for picture, shown in zip(self.pictures, content, strict=False):
            picture.show_image(shown.image, shown.caption)
        self.pictures[1].setVisible(len(content) == 2)
        for kind in ("apart", "join"):
            self.pins[kind].setVisible(len(content) == 2)
        for kind in ("ignore-mask", "ignore-frame"):
            self.pins[kind].setVisible(not self.document.editing.is_on)
        self.pins["ignore-mask"].setEnabled(content[0].mask != UNLABELLED)
        self.pins["ignore-frame"].setEnabled(content[0].ids is not None)

    def _on_frame_changed(self) -> None:
        if workspace := self.document.scan.workspace:
            with QSignalBlocker(self.slider):
                self.slider.setMaximum(len(workspace.scan.frames) - 1)
                self.slider.setValue(self.document.selection.current.frame)

    def _on_mode_chosen(self, mode: str) -> None:
        self._mode = mode
        self.refresh()

    def _look(self) -> None:
        navigation.look_through_frame(self.document, self._shown[0].frame)

    def _vertex_at(self, x: int, y: int) -> Locate:
        return partial(_vertex_at, self._shown[0].frame, x, y)

    def _on_menu_requested(self, place: QPoint) -> None:
        photo = self.pictures[0]
        if self.document.editing.is_on and (area := photo.image_area()).contains(place):
            pixel = (place.toPointF() - area.topLeft()) * photo.image.width() / area.width()
            self._pointer.ask_for_menu(self._vertex_at(int(pixel.x()), int(pixel.y())))

    def _on_stroked(self, stroke: Stroke) -> None:
        self.document.editing.run(_stroke_on_photo, self._shown[0].frame, stroke)

    def _on_clicked(self, place: int, x: int, y: int) -> None:
        if self.document.editing.is_on:
            if QApplication.mouseButtons() != Qt.MouseButton.RightButton:
                self._pointer.click(self._vertex_at(x, y), QApplication.keyboardModifiers())
            return
        shown, snapshot = self._shown[place], self.live
        if not snapshot or shown.ids is None:
            return
        masks, mask = snapshot.result.masks, int(shown.ids[y, x])
        if mask == UNLABELLED:
            self.document.selection.update(instance=None)
            return
        position = frame_pictures.lift_pixel(masks.frames[shown.frame], x, y)
        navigation.select_instance(self.document, Handle(mask=masks.name(mask), position=position))

    def _pin(self, kind: PinKind) -> None:
        if not (snapshot := self.live):
            return
        masks = snapshot.result.masks
        if kind == "ignore-frame":
            anchor = Anchor(frame=masks.frames[self._shown[0].frame].name)
            self.document.inputs.add_pin(Pin(kind=kind, anchors=(anchor,)))
        else:
            ids = [shown.mask for shown in self._shown[: 1 if kind == "ignore-mask" else 2]]
            self.document.inputs.make_pin(lambda: Pin.on(kind, masks, *ids))


def _vertex_at(frame: int, x: int, y: int, state: EditState) -> int:
    vertex = vertex_maps(state.result.scene).at(state.result.masks.frames[frame], x, y)
    if vertex == NO_MATCH:
        raise Sam3dError("The scan has no surface at that pixel.")
    return vertex


def _stroke_on_photo(state: EditState, frame: int, stroke: Stroke) -> EditStep:
    seen = project_on_photo(state.result.scene, state.result.masks.frames[frame])
    return selecting.stroke(state, stroke, seen)


def _whole_frame(snapshot: Snapshot, mode: str, table: Colors) -> _Shown:
    """The current frame, with the selected instance's masks outlined."""
    masks, index, handle = (
        snapshot.result.masks,
        snapshot.selection.frame,
        snapshot.selection.instance,
    )
    frame, ids = masks.frames[index], masks.color_image(index)
    picture = frame_pictures.in_mode(frame, mode, ids, table)
    caption = f"Frame {frame.name}: {masks.starts[index + 1] - masks.starts[index]} masks"
    mask = masks.find(handle.mask) if handle else UNLABELLED
    if snapshot.label != UNLABELLED:
        inside = (ids >= 0) & (snapshot.mask_to_label[ids] == snapshot.label)
        picture = frame_pictures.outlined(picture, inside, SOURCE, fill=0)
    if mask != UNLABELLED and masks.frame_of(mask) == index:
        return _Shown(
            index,
            to_image(picture),
            masks.brief(f"{caption}, {masks.name(mask)} selected"),
            ids,
            mask,
        )
    return _Shown(index, to_image(picture), caption, ids)
