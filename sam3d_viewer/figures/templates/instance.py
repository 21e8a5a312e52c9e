"""The template of one instance: where it stands, close up, and the 2D masks that it came from."""

from dataclasses import replace

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags
from sam3d.errors import Sam3dError
from sam3d.progress import Progress
from sam3d_viewer.figures.panel_camera import Crop, PanelCamera, PanelFramer, facing_corner
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.figures.scene.frames import camera_like
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.table import Caption, Cell, FigureTable, TableRow, count_text
from sam3d_viewer.figures.templates.scores import error_map, instance_score
from sam3d_viewer.state.panes.coloring import scene_colors
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Layer, Pane
from sam3d_viewer.viewport.framing import core, sample

_PHOTOS = 6
_PHOTO_ASPECT = 1.25
_PHOTO_MARGIN = 1.3
_LEAST_AREA_SHARE = 0.4
"""A frame is worth showing if the instance has this share of its largest area in any frame."""
_CLOSE_ASPECT = 1.2
_CLOSE_FILL = 0.8
_RISE_DEG = 8
_FLOOR_M = 0.02
_OUTLIER_REACH = 1.4
"""Points beyond this multiple of the 90th percentile of distance do not widen the close-up."""
_FOREGROUND = 0.1
"""How much stays in front of an instance, as a share of its own depth."""
_CANDIDATES = 60
_OBJECT_REACH_M = 1.0


def instance(look: SceneLook, framer: PanelFramer, progress: Progress) -> FigureTable:
    """One instance in its scene and close up, above the frames that show it best."""
    snapshot, recipe = look.snapshot, look.recipe
    result, masks = snapshot.result, snapshot.result.masks
    label = snapshot.label_of(recipe.instance) if recipe.instance else _default_instance(snapshot)
    inside = result.labels == label
    if label == UNLABELLED or not inside.any():
        named = f" with the mask {recipe.instance.mask!r}" if recipe.instance else ""
        raise Sam3dError(f"The scene has no instance{named}. Select one, or name a mask: 168#10.")
    members = np.array(snapshot.explainer.instance(label).masks, int)
    frames = np.array([masks.frame_of(mask) for mask in members], int)
    areas = np.bincount(frames, snapshot.explained.palette.areas[members])

    rgb = scene_colors(snapshot, "rgb").colors
    colors = np.repeat(rgb.mean(axis=1, keepdims=True) * 0.45 + 135, 3, axis=1).astype(np.uint8)
    colors[inside] = snapshot.table[label]
    context = look.pane(colors, inside.astype(np.int32))
    up = snapshot.display.style.up
    corner = facing_corner(context.layers[0].geometry, up, inside)
    wide = framer.view(recipe.rows[0], snapshot.display, look.points, [context], corner)
    direction = camera_like(masks.frames[int(areas.argmax())]) if len(areas) else corner
    near, close = _close_up(snapshot, context.layers[0], inside, direction, wide)
    layer = replace(context.layers[0], visible=near)
    closely = Pane((replace(layer, colors=rgb, labels=None),)), Pane((layer,))
    sources = f"from {count_text(len(members), 'mask')} in {count_text(len(set(frames)), 'frame')}"
    above = [
        Cell((context, wide), Caption("scene", "Scene"), row=0),
        Cell((closely[0], close), Caption("rgb", "Close-up")),
        Cell(
            (closely[1], close),
            Caption("instance", "Instance"),
            sources,
            scores=instance_score(look, label),
        ),
    ]
    if recipe.errors:
        above.append(error_map(look, result.labels, wide))
    count = recipe.columns or _PHOTOS
    below: list[Cell] = []
    for frame in _representative_frames(areas, count):
        progress("Reading frames", len(below), count)
        name = masks.frames[frame].name
        photo = _photo(snapshot, frame, members, label)
        below.append(Cell(photo, Caption(f"frame-{name}", f"Frame {name}")))
    return FigureTable([TableRow(above, len(above)), *[TableRow(below, count)] * bool(below)])


def _close_up(
    snapshot: Snapshot, whole: Layer, inside: Flags, direction: Camera, wide: PanelCamera
) -> tuple[Flags, PanelCamera]:
    """The instance from the side that a frame saw best, and the vertices that do not block it."""
    points, up = snapshot.result.points, wide.style.up
    own = core(sample(points[inside]), _OUTLIER_REACH)
    camera = replace(direction, orthographic=wide.camera.orthographic).orbit(0, _RISE_DEG, up)
    camera = camera.frame(own, _CLOSE_ASPECT, _CLOSE_FILL)
    forward = camera.rotation[2]
    depths = own @ forward
    near = points @ forward > depths.min() - _FOREGROUND * np.ptp(depths)
    near |= points @ up < (own @ up).min() + _FLOOR_M
    if whole.visible is not None:
        near &= whole.visible
    return near | inside, PanelCamera(camera, Crop(0, 0, _CLOSE_ASPECT, 1), wide.style)


def _default_instance(snapshot: Snapshot) -> int:
    """A large, connected, object-sized instance whose normals point in several directions."""
    result = snapshot.result
    labels, graph = result.labels, result.scene.graph
    sizes = np.bincount(labels[labels >= 0])
    ends = labels[graph.edges]
    within = np.bincount(ends[(ends[:, 0] == ends[:, 1]) & (ends[:, 0] >= 0), 0], None, len(sizes))

    def score(label: int) -> float:
        if not sizes[label]:
            return -1
        normals, points = graph.normals[labels == label], result.points[labels == label]
        sidedness = np.linalg.eigvalsh(normals.T @ normals)[0]
        reach_m = np.quantile(np.linalg.norm(points - points.mean(axis=0), axis=1), 0.9)
        wholeness = within[label] / sizes[label]
        return float(sidedness * wholeness**8 / (1 + (reach_m / _OBJECT_REACH_M) ** 8))

    return int(max(np.argsort(-sizes, kind="stable")[:_CANDIDATES], key=score, default=UNLABELLED))


def _representative_frames(areas: Array, count: int) -> list[int]:
    """Frames that show much of the instance, spread over the scan."""
    seen = np.flatnonzero(areas)
    if len(seen) <= count:
        return [int(frame) for frame in seen]
    least = min(_LEAST_AREA_SHARE * areas.max(), np.sort(areas)[-count])
    runs = np.array_split(np.flatnonzero(areas >= least), count)
    return [int(run[areas[run].argmax()]) for run in runs]


def _photo(snapshot: Snapshot, frame: int, members: Array, label: int) -> Photo:
    """The part of a frame round the instance's masks."""
    masks = snapshot.result.masks
    image = masks.color_image(frame)
    image = np.where(np.isin(image, members), image, UNLABELLED)
    shape, places = np.array(image.shape), np.argwhere(image >= 0)
    low, high = (places.min(axis=0), places.max(axis=0) + 1) if len(places) else (0 * shape, shape)
    form = np.array([1, _PHOTO_ASPECT])
    height = max(((high - low) / form).max() * _PHOTO_MARGIN, shape[0] / 3)
    size = (min(height, (shape / form).min()) * form).astype(int)
    top, left = np.clip((low + high - size) // 2, 0, shape - size)
    part = slice(top, top + size[0]), slice(left, left + size[1])
    table = np.tile(snapshot.table[label], (len(masks), 1))
    return Photo(masks.frames[frame].read_color()[part], image[part], table, 0.5, 0.6)
