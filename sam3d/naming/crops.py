"""Pictures of instances: square crops of the frames that show each best."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from sam3d.common.arrays import Array, Colors, Points
from sam3d.common.parallel import parallel_map
from sam3d.naming.features import SMALL_VERTICES
from sam3d.progress import Progress, counted
from sam3d.scans.model import Frame

PIXELS = 224
_VIEWS = 3
_SAMPLES, _RANDOM_CROPS = 400, 24
_TOLERANCE_M, _TOLERANCE_PER_M = 0.03, 0.01
_LOOSE_TOLERANCES, _LOOSE_WEIGHT = 5, 0.001
"""A point that misses the depth by so many tolerances serves where an instance has no better."""
_ENOUGH_WIDTH = 0.4
"""Of the image's shorter side. An instance that appears larger is not shown better."""
_SAME_VIEW_DEGREES = 15
_MARGIN, _LEAST_SIDE = 1.4, 0.1
_SURROUNDINGS_CONTRAST = 0.35
_LEAST_BRIGHTNESS, _LEAST_GAMMA = 0.45, 0.45

View = tuple[int, Points]
"""An instance's position in a list, and some of its points."""


def choose_views(
    frames: Sequence[Frame], instances: Sequence[Points], progress: Progress
) -> dict[int, list[View]]:
    """By frame index, the instances to crop there. One that no frame sees is in none."""
    if not instances:
        return {}
    samples = [points[:: len(points) // _SAMPLES + 1] for points in instances]
    owners = np.repeat(np.arange(len(samples)), [*map(len, samples)])
    rate = partial(_view_scores, np.concatenate(samples), owners)
    step = counted(progress, "Choosing views", len(frames))

    def scores_in(frame: Frame) -> Array:
        step()
        return rate(frame)

    eyes = np.array([frame.camera_to_world[:3, 3] for frame in frames])
    chosen = defaultdict(list)
    for index, scores in enumerate(np.array(parallel_map(scores_in, frames)).T):
        count = _VIEWS if len(instances[index]) >= SMALL_VERTICES else 1
        for frame in _best_and_distinct(scores, eyes - samples[index].mean(axis=0), count):
            chosen[frame].append((index, samples[index]))
    return dict(sorted(chosen.items()))


def crops(frame: Frame, views: Sequence[View], up: Array) -> Iterator[tuple[int, Colors]]:
    """Each view's instance and picture, upright even if the camera was held on its side."""
    photo = frame.read_color()
    x, y = up @ frame.camera_to_world[:3, :2]
    is_level = np.hypot(x, y) > 0.4  # a view from above has no up
    turns = round(np.arctan2(x, -y) / (np.pi / 2)) if is_level else 0
    for index, points in views:
        _, rows, columns, weights = _seen(frame, points)
        rows, columns = (values[weights == weights.max()] for values in (rows, columns))
        pixels = np.column_stack(frame.color_pixels_at(rows, columns, *photo.shape[:2])[::-1])
        if len(pixels := pixels[(pixels >= 0).all(axis=1)]):
            yield index, np.ascontiguousarray(np.rot90(_crop(photo, pixels), turns))


def random_crops(frames: Sequence[Frame]) -> list[Colors]:
    """Pictures like the instances', of nothing in particular. They are the same on every call."""
    random, pictures = np.random.RandomState(0), []
    for index in np.linspace(0, len(frames) - 1, _RANDOM_CROPS).astype(int):
        photo = frames[index].read_color()
        size = np.array(photo.shape[1::-1])
        spread = random.uniform(0.04, 0.3, 2) * size.min() * random.uniform(-1, 1, (12, 2))
        pixels = random.uniform(0.1, 0.9, 2) * size + spread
        pictures.append(_crop(photo, pixels.clip(0, size - 1)))
    return pictures


def _seen(frame: Frame, points: Points) -> tuple[Array, Array, Array, Array]:
    """The points that agree with the frame's depth: their indices, rows, columns and weights."""
    camera, depth, pose = frame.depth_intrinsics, frame.read_depth(), frame.camera_to_world
    x, y, z = np.einsum("nj,jk->kn", points - pose[:3, 3], pose[:3, :3])
    ahead = np.maximum(z, 1e-6)
    columns, rows = np.rint(camera.project(x / ahead, y / ahead))
    inside = (z > 0) & (columns >= 0) & (columns < camera.width)
    inside = np.flatnonzero(inside & (rows >= 0) & (rows < camera.height))
    rows, columns, z = rows[inside].astype(int), columns[inside].astype(int), z[inside]
    measured = depth.values[rows, columns] / depth.units_per_metre
    errors = np.abs(measured - z) / (_TOLERANCE_M + _TOLERANCE_PER_M * z)
    agrees = (measured > 0) & (errors < _LOOSE_TOLERANCES)
    weights = np.where(errors[agrees] < 1, 1, _LOOSE_WEIGHT)
    return inside[agrees], rows[agrees], columns[agrees], weights


def _view_scores(points: Points, owners: Array, frame: Frame) -> Array:
    """By instance: the share of it that the frame sees, less where it appears small."""
    seen, rows, columns, weights = _seen(frame, points)
    sizes = np.bincount(owners)
    counts = np.bincount(owners[seen], weights, len(sizes))
    x, y, xx, yy, xy = (
        np.bincount(owners[seen], values * weights, len(sizes)) / np.maximum(counts, _LOOSE_WEIGHT)
        for values in (columns, rows, columns * columns, rows * rows, columns * rows)
    )
    # The side of a square whose pixels have the same generalised variance.
    side = (144 * ((xx - x * x) * (yy - y * y) - (xy - x * y) ** 2).clip(0)) ** 0.25 + 1
    enough = _ENOUGH_WIDTH * min(frame.depth_intrinsics.width, frame.depth_intrinsics.height)
    return np.asarray(counts / sizes * np.sqrt(np.minimum(side / enough, 1)))


def _best_and_distinct(scores: Array, to_eyes: Array, count: int) -> Iterator[int]:
    """The frames of the highest scores, where one from nearly the same side as another has half."""
    directions = to_eyes / np.linalg.norm(to_eyes, axis=1, keepdims=True).clip(1e-9)
    for _ in range(min(count, int(np.count_nonzero(scores)))):
        yield (best := int(scores.argmax()))
        is_alike = directions @ directions[best] > np.cos(np.radians(_SAME_VIEW_DEGREES))
        scores = np.where(is_alike, scores / 2, scores)
        scores[best] = 0


def _crop(photo: Colors, pixels: Array) -> Colors:
    """A square round the (N, 2) x and y, in which all but their convex hull fades to grey.

    A dark instance is brightened.
    """
    size = np.array(photo.shape[1::-1])
    low, high = np.percentile(pixels, [1, 99], axis=0)
    sides = np.minimum(max((high - low + 4).max() * _MARGIN, _LEAST_SIDE * size.min()), size)
    start = np.clip((low + high - sides) / 2, 0, size - sides).astype(int)
    (left, top), (right, bottom) = start, (end := start + sides.astype(int))
    method = cv2.INTER_AREA if sides.min() > PIXELS else cv2.INTER_LINEAR
    picture = cv2.resize(photo[top:bottom, left:right], (PIXELS, PIXELS), interpolation=method)
    places = ((pixels - start + 0.5) * PIXELS / (end - start)).astype(np.int32)
    hull, inside = cv2.convexHull(places), np.zeros((PIXELS, PIXELS), np.uint8)
    cv2.polylines(cv2.fillConvexPoly(inside, hull, 1), [hull], True, 1, 10)
    brightness = np.clip(np.median(picture[inside > 0]) / 255, 0.02, _LEAST_BRIGHTNESS)
    gamma = max(np.log(_LEAST_BRIGHTNESS) / np.log(brightness), _LEAST_GAMMA)
    picture = cv2.LUT(picture, np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    soft = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 5)[..., None]
    contrast = _SURROUNDINGS_CONTRAST + (1 - _SURROUNDINGS_CONTRAST) * soft
    return np.asarray(picture * contrast + 128 * (1 - contrast), np.uint8)
