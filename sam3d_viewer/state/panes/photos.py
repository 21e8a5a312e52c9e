"""Drawing an explanation's photos: whole, with points A and B, or as thumbnails."""

import cv2
import numpy as np

from sam3d.common.arrays import Array, Colors, Points
from sam3d.explain.history import History
from sam3d.explain.photos import Photo, pixels_of
from sam3d_viewer.state.panes.frame_pictures import cropped, outlined
from sam3d_viewer.state.panes.merge_views import PICK, SIDES
from sam3d_viewer.viewport.content import Rgb

_FILL = 0.3
_LEAST_THUMBNAIL_SHARE = 0.35
"""Of the photo's shorter side, so that a sliver's surroundings can be recognised."""
_WHITE = (255, 255, 255)


def draw_photo(history: History, photo: Photo, picks: Points) -> Colors:
    """The frame with its outlines, and those of the (N, 3) points A and B that it sees."""
    picture = history.masks.frames[photo.frame].read_color().copy()
    for inside, color in _regions(history, photo):
        picture = outlined(picture, inside, color, _FILL)
    radius = max(picture.shape[1] // 42, 6)
    for pick, (x, y) in zip(*pixels_of(history, picks, photo.frame), strict=True):
        centre, font = (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX
        cv2.circle(picture, centre, radius + 2, _WHITE, -1, cv2.LINE_AA)
        cv2.circle(picture, centre, radius, PICK, -1, cv2.LINE_AA)
        (width, height), _ = cv2.getTextSize("AB"[pick], font, radius / 20, 2)
        corner = centre[0] - width // 2, centre[1] + height // 2
        cv2.putText(picture, "AB"[pick], corner, font, radius / 20, _WHITE, 2, cv2.LINE_AA)
    return picture


def draw_thumbnail(history: History, photo: Photo, size: int) -> Colors:
    image = history.masks.frames[photo.frame].read_color()
    least = _LEAST_THUMBNAIL_SHARE * min(image.shape[:2])
    return cropped(image, _regions(history, photo), size, least)


def _regions(history: History, photo: Photo) -> list[tuple[Array, Rgb]]:
    ids, count = history.masks.color_image(photo.frame), len(history.masks)
    return [
        (ids == member if member < count else _segment(history, member, photo.frame), SIDES[side])
        for member, side in photo.outlines
    ]


def _segment(history: History, member: int, index: int) -> Array:
    """(H, W) flags of a segment in a frame: its vertices' pixels, with the gaps closed."""
    frame, points = history.masks.frames[index], history.result.points[history.vertices_of(member)]
    camera, (seen, pixels) = frame.color_intrinsics, pixels_of(history, points, index)
    drawn = np.zeros((camera.height, camera.width), np.uint8)
    if len(seen):
        drawn[pixels[:, 1], pixels[:, 0]] = 1
        distance_m = np.median(np.linalg.norm(points[seen] - frame.camera_to_world[:3, 3], axis=1))
        gap = int(np.clip(camera.fx * history.result.scene.spacing_m / distance_m, 1, 40))
        grown = cv2.dilate(drawn, np.ones((2 * gap + 1, 2 * gap + 1), np.uint8))
        drawn = np.asarray(cv2.erode(grown, np.ones((gap + 1, gap + 1), np.uint8)), np.uint8)
    return drawn > 0
