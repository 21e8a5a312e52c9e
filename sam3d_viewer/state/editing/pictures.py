"""What the 3D view and the photo show in Edit mode."""

from dataclasses import replace

import cv2
import numpy as np

from sam3d.common.arrays import Array, Colors, Flags
from sam3d.common.label_ops import look_up
from sam3d.masks.mask_set import resized_labels
from sam3d.scans import Frame
from sam3d_viewer.state.editing.draft import Draft, Tools
from sam3d_viewer.state.editing.photos import pixels_of, vertex_maps
from sam3d_viewer.state.editing.strokes import Projection, project
from sam3d_viewer.state.panes import frame_pictures
from sam3d_viewer.state.panes.composition import Composition, compose
from sam3d_viewer.state.panes.selected import Sight
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Marker, Pane
from sam3d_viewer.viewport.framing import core, sample, unit
from sam3d_viewer.viewport.process.messages import RenderScene

SELECTED = (255, 20, 140)
_INSIDE, _OUTSIDE = (30, 190, 90), (40, 40, 48)
_LIGHTEN, _TINT, _FADE = 0.3, 0.62, 0.65
_OUTLIER_MARGIN, _FILL, _LEAST_DISTANCE_SPACINGS = 1.5, 0.6, 150
_SELECTION_LABEL = 2**30


def compose_editing(snapshot: Snapshot, draft: Draft | None, tools: Tools) -> Composition:
    """The scene alone, with the selection as its own colours under a tint."""
    instance = snapshot.selection.instance if snapshot.display.isolate else None
    plain = replace(snapshot, selection=Selection(instance=instance), comparison=None)
    made, result = compose(plain), snapshot.result
    layer, markers = made.panes[0].layers[0], list[Marker]()
    if tools.hides_checked and result.checked:
        shown = ~np.isin(result.labels, list(result.checked))
        layer = replace(layer, visible=shown if layer.visible is None else shown & layer.visible)
    if draft and draft.scene is result.scene and draft.size:
        held, own = np.flatnonzero(draft.flags), result.scene.surface.colors
        background = snapshot.display.background
        colors = _mixed(layer.colors, 70 if background and sum(background) < 384 else 236, _FADE)
        colors[held] = (
            SELECTED if own is None else _mixed(_mixed(own[held], 255, _LIGHTEN), SELECTED, _TINT)
        )
        labels = np.zeros(len(colors), np.int32) if layer.labels is None else layer.labels.copy()
        labels[held] = _SELECTION_LABEL
        layer = replace(layer, colors=colors, labels=labels)
        for clicks, color in (draft.inside, _INSIDE), (draft.outside, _OUTSIDE):
            markers += [Marker(result.points[vertex], "", color) for vertex in clicks]
    return replace(made, panes=(Pane((layer,), markers=tuple(markers)),))


def photo(snapshot: Snapshot, draft: Draft | None, frame: Frame, mode: str) -> Colors:
    """A frame with the selection on it. "Masks" shows the scene's instances while there is none."""
    result = snapshot.result
    if draft and draft.scene is result.scene and draft.size:
        picture = frame_pictures.in_mode(frame, mode, None, snapshot.table)
        inside = pixels_of(result.scene, draft.flags, frame)
        return frame_pictures.outlined(picture, inside, SELECTED, fill=0.15)
    vertices = vertex_maps(result.scene).of(frame)
    labels = look_up(result.labels, vertices.ravel(), 0).reshape(vertices.shape)
    return frame_pictures.in_mode(frame, mode, resized_labels(labels, frame), snapshot.table)


def sight_from(draft: Draft, frame: Frame | None) -> Sight:
    """The selection as a frame saw it, or with none from above."""
    held = sample(np.flatnonzero(draft.flags))
    points, forward = core(draft.scene.surface.points[held], _OUTLIER_MARGIN), np.zeros(3)
    if frame:
        forward = unit(points.mean(axis=0) - frame.camera_to_world[:3, 3])
    least_m = _LEAST_DISTANCE_SPACINGS * draft.scene.spacing_m
    return Sight(points, draft.scene.graph.normals[held], forward, _FILL, least_m)


def project_on_view(snapshot: Snapshot, view: RenderScene, depth_m: Array) -> Projection:
    """The vertices in a picture of the 3D view. Those that are hidden or cut off are not in it."""
    scene, style = snapshot.result.scene, view.style
    points = scene.surface.points
    x, y, z_m = view.camera.project(points, view.width, view.height).T
    shown: Flags | None = view.panes[0].layers[0].visible
    if shown is not None:
        x[~shown] = np.nan
    if style.cut is not None:
        x[points @ style.up > style.cut] = np.nan
    return project(scene, x, y, z_m, depth_m)


def _mixed(colors: Colors, other: int | tuple[int, int, int], share: float) -> Colors:
    ramp = np.arange(256)[:, None] * (1 - share) + np.broadcast_to(other, 3) * share
    return np.asarray(cv2.LUT(colors[:, None], ramp.astype(np.uint8)[:, None])[:, 0], np.uint8)
