"""A scan's frames in a figure: their cameras, their photos, and which of them to show."""

from collections.abc import Callable, Collection
from dataclasses import replace

import cv2
import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Colors, Indices, Labels, Points
from sam3d.common.label_ops import label_pairs
from sam3d.common.parallel import parallel_map
from sam3d.scans import Frame
from sam3d_viewer.figures.photos import Photo
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.viewport.camera import Camera, Vector
from sam3d_viewer.viewport.framing import sample

FRUSTUM_SHARE = 0.04
"""How long a camera is drawn, as a share of the scene's size."""
_SAME_DEPTH = 0.04
"""A vertex is seen if a frame's depth is within this share of its own."""
_VOTING_VERTICES = 100_000
_CANDIDATES = 48
_PHOTO_ASPECTS = (1.0, 1.6)
_SHOWN_AGAIN = 0.1
"""What an object counts for once a chosen photo shows it whole."""
_CLEAR_SHARE = 0.15
"""An object gains nothing by taking more of a photo than this."""
_BORDER_SHARE, _BLACK = 0.02, 25
_LABELLED_WEIGHT = 3
_CAMERA_SPACING = 0.15
"""Chosen cameras keep this share of the scene's size apart, where they can."""
_SHARPNESS_PX = 320


def camera_like(frame: Frame) -> Camera:
    """A camera at the frame's pose, with a 40° field of view."""
    lens = frame.color_intrinsics
    return replace(Camera.from_pose(frame.camera_to_world, lens.fy, lens.height), fov_deg=40)


def frustum(frame: Frame, depth_m: float) -> Array:
    """5×3 in world metres: a frame's camera centre, and its image's corners at that depth."""
    lens = frame.color_intrinsics
    x, y = lens.width / 2 / lens.fx, lens.height / 2 / lens.fy
    corners = np.array([(0, 0, 0), (-x, -y, 1), (x, -y, 1), (x, y, 1), (-x, y, 1)]) * depth_m
    return np.asarray(corners @ frame.camera_to_world[:3, :3].T + frame.camera_to_world[:3, 3])


def seen_points(frame: Frame, points: Points) -> tuple[Indices, Indices]:
    """The rows of the points that a frame sees, and their pixels in its flattened depth image."""
    lens, depth = frame.depth_intrinsics, frame.read_depth()
    x, y, z = ((points - frame.camera_to_world[:3, 3]) @ frame.camera_to_world[:3, :3]).T
    rows = np.flatnonzero(z > 1e-6)
    u, v = np.round(lens.project(x[rows] / z[rows], y[rows] / z[rows]))
    inside = (u >= 0) & (u < lens.width) & (v >= 0) & (v < lens.height)
    rows, pixels = rows[inside], (v * lens.width + u)[inside].astype(np.int32)
    measured = depth.values.take(pixels) / depth.units_per_metre
    is_seen = np.abs(measured - z[rows]) < _SAME_DEPTH * z[rows]
    return rows[is_seen].astype(np.int32), pixels[is_seen]


def photo_of(
    frame: Frame, up: Vector, masks: Labels | None = None, table: Colors | None = None
) -> Photo:
    """A frame's photo, turned upright and cropped to a moderate shape. `masks` are H×W."""
    right, down, _ = np.asarray(up) @ frame.camera_to_world[:3, :3]
    turns = int(np.argmax([0.3 - down, right, down, -right]))  # A steep view stays as it is.
    turned = None if masks is None else np.ascontiguousarray(np.rot90(masks, turns))
    photo = Photo(np.ascontiguousarray(np.rot90(frame.read_color(), turns)), turned, table)
    has_border = np.median(photo.pixels[[0, -1]]) < _BLACK  # as undistorting leaves
    return photo.part(
        float(np.clip(photo.aspect, *_PHOTO_ASPECTS)), 1 - 2 * _BORDER_SHARE * has_border
    )


def instance_photo(look: SceneLook, index: int) -> Photo:
    """A frame with each 2D mask in the colour of its instance. Muted ones are left untinted."""
    snapshot, masks = look.snapshot, look.snapshot.result.masks
    instances = np.append(_mask_instances(look, index)[0], UNLABELLED)
    is_plain = (instances < 0) | (look.muted_instances[instances] & look.recipe.mute)
    image = masks.color_image(index)
    image = np.where(image >= 0, image - masks.starts[index], UNLABELLED)
    image = np.where(is_plain[image], UNLABELLED, image).astype(np.int32)
    up = snapshot.display.style.up
    return photo_of(masks.frames[index], up, image, snapshot.table[instances])


def best_frames(
    look: SceneLook,
    count: int,
    areas: Array,
    labelled: Collection[int],
    weight: Callable[[Frame], float],
) -> list[int]:
    """Sharp frames that show different objects whole. `areas` are the instances' in the figure."""
    masks = look.snapshot.result.masks
    every = np.linspace(0, len(masks.frames) - 1, min(_CANDIDATES, len(masks.frames)))
    candidates: list[int] = every.round().astype(int).tolist()
    labels, size = look.snapshot.result.labels, len(look.snapshot.table)
    totals = np.bincount(labels[_voters(look)] + 1, minlength=size + 1)[1:]

    def measure(index: int) -> tuple[Array, Array, float]:
        instances, seen = _mask_instances(look, index)
        image = masks.label_map(index)[::4, ::4]
        sizes = np.bincount(image.ravel() + 1, minlength=len(instances) + 1)[1:] / image.size
        shares = np.bincount(instances + 1, sizes, size + 1)[1:]
        wholeness = np.bincount(seen + 1, minlength=size + 1)[1:] / np.maximum(totals, 1)
        with_depth = np.mean(masks.frames[index].read_depth().values[::4, ::4] > 0)
        return (
            np.sqrt(np.minimum(shares, _CLEAR_SHARE)) * with_depth,
            np.minimum(2 * wholeness, 1),
            sharpness(masks.frames[index]),
        )

    sizes, wholeness, sharp = map(np.array, zip(*parallel_map(measure, candidates), strict=True))
    weights = areas**0.75 * ~look.muted_instances
    weights[list(labelled)] *= _LABELLED_WEIGHT
    centres = np.array([masks.frames[index].camera_to_world[:3, 3] for index in candidates])
    fitness, chosen = np.sqrt(sharp + 1e-9) * [weight(masks.frames[i]) for i in candidates], []
    for _ in range(min(count, len(candidates))):
        best = int(np.argmax(fitness * ((sizes * wholeness) @ weights + 1e-9)))
        chosen.append(candidates[best])
        weights *= 1 - (1 - _SHOWN_AGAIN) * wholeness[best]
        gaps = np.linalg.norm(centres - centres[best], axis=1) / (_CAMERA_SPACING * look.size_m)
        fitness *= np.clip(gaps, 0.1, 1)
        fitness[best] = 0
    return chosen


def sharpness(frame: Frame) -> float:
    """How fine a photo's edges are beside its coarse ones. Motion blur lowers it."""
    grey = cv2.cvtColor(frame.read_color(), cv2.COLOR_RGB2GRAY)
    scale = _SHARPNESS_PX / max(grey.shape)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(float)
    fine = min(np.square(np.diff(grey, 2, axis)).mean() for axis in (0, 1))
    return float(fine / (np.square(np.diff(grey[::4, ::4])).mean() + 1))


def _voters(look: SceneLook) -> Indices:
    return sample(np.arange(len(look.snapshot.result.points)), _VOTING_VERTICES)


def _mask_instances(look: SceneLook, index: int) -> tuple[Labels, Labels]:
    """The instance that most of each of a frame's masks shows, and the labels of vertices seen."""
    result, voters = look.snapshot.result, _voters(look)
    rows, pixels = seen_points(result.masks.frames[index], result.points[voters])
    seen = np.ascontiguousarray(result.labels[voters[rows]], np.int32)
    pairs = label_pairs(result.masks.labels_at(index, pixels), seen)
    pairs = pairs[np.argsort(pairs[:, 2], kind="stable")]
    instances = np.full(np.diff(result.masks.starts)[index], UNLABELLED, np.int32)
    instances[pairs[:, 0]] = pairs[:, 1]
    return instances, seen
