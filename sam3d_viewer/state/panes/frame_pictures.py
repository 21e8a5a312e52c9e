"""Pictures of frames and their 2D masks. Each is (H, W, 3) uint8 RGB; labels are (H, W)."""

from collections.abc import Sequence

import cv2
import numpy as np

from sam3d.common.arrays import Array, Colors, Labels
from sam3d.common.swatches import paint
from sam3d.masks.mask_set import MaskSet
from sam3d.scans import Frame
from sam3d_viewer.viewport.camera import Vector, as_vector
from sam3d_viewer.viewport.content import Rgb

_TINY_SHARE = 0.004
_TINT = 0.55
_CROP_MARGIN, _LEAST_CROP_PIXELS = 0.2, 48


def in_mode(frame: Frame, mode: str, labels: Labels | None, table: Colors) -> Colors:
    """A frame's "Depth", its "Colour", or its "Masks" if `labels` are given."""
    if mode == "Depth":
        return depth_picture(frame)
    image = frame.read_color()
    return image if mode == "Colour" or labels is None else tinted(image, labels, table)


def tinted(image: Colors, labels: Labels, table: Colors) -> Colors:
    """`image` with each label's colour laid over it, and a light line between labels."""
    mixed = cv2.addWeighted(image, 1 - _TINT, paint(table, labels), _TINT, 0)
    picture = np.where((labels >= 0)[..., None], mixed, image).astype(np.uint8)
    picture[1:, 1:][(labels[1:, 1:] != labels[:-1, 1:]) | (labels[1:, 1:] != labels[1:, :-1])] = 245
    return picture


def outlined(image: Colors, inside: Array, color: Rgb, fill: float = 0.4) -> Colors:
    """`image` with an (H, W) mask filled and outlined. A tiny filled mask is also circled."""
    picture = image.copy()
    picture[inside] = picture[inside] * (1 - fill) + np.multiply(color, fill)
    rings = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    width = max(round(image.shape[1] / 270), 2)
    if fill and 0 < inside.mean() < _TINY_SHARE:
        centre = np.argwhere(inside).mean(axis=0).astype(int)[::-1].tolist()
        cv2.circle(picture, centre, image.shape[1] // 10, color, width, cv2.LINE_AA)
    cv2.drawContours(picture, rings, -1, (255, 255, 255), 2 * width, cv2.LINE_AA)
    cv2.drawContours(picture, rings, -1, color, width, cv2.LINE_AA)
    return picture


def depth_picture(frame: Frame) -> Colors:
    """The depth in the colour camera's view: near is yellow, far is purple, none is black."""
    depth, intrinsics = frame.read_depth().metres, frame.color_intrinsics
    near, far = np.percentile(depth[depth > 0], (1, 99))
    shade = np.interp(depth, (near, far + 1e-6), (255, 0)).astype(np.uint8)
    picture = cv2.applyColorMap(shade, cv2.COLORMAP_VIRIDIS)[..., ::-1] * (depth > 0)[..., None]
    rows, columns = depth_pixels(
        frame, np.arange(intrinsics.width)[None], np.arange(intrinsics.height)[:, None]
    )
    return np.asarray(np.pad(picture, ((0, 1), (0, 1), (0, 0)))[rows, columns], np.uint8)


def crop(masks: MaskSet, mask: int, color: Rgb, size: int) -> Colors:
    """A square of `size` pixels about one 2D mask, with its surroundings darkened."""
    frame = masks.frame_of(mask)
    inside, image = masks.color_image(frame) == mask, masks.frames[frame].read_color()
    return cropped(image, [(inside, color)], size, _LEAST_CROP_PIXELS)


def cropped(
    image: Colors, regions: Sequence[tuple[Array, Rgb]], size: int, least_pixels: float
) -> Colors:
    """A square about some (H, W) masks, each outlined in its colour, with the rest darkened.

    It spans at least `least_pixels` of the image, and stays within it unless the masks are tiny.
    """
    shape = np.array(image.shape[1::-1])
    covered = np.any([inside for inside, _ in regions], axis=0) if regions else None
    box = (0, 0, *shape) if covered is None else cv2.boundingRect(covered.astype(np.uint8))
    corner, extent = np.reshape(box, (2, 2))
    side = max(min(extent.max() * (1 + _CROP_MARGIN), shape.max()), least_pixels)
    start, slack = corner + (extent - side) / 2, shape - side
    if covered is None or covered.mean() >= _TINY_SHARE:
        start = np.where(slack > 0, np.clip(start, 0, slack), slack / 2)
    warp = np.column_stack([np.eye(2), -start]) * size / side

    def warped(values: Array) -> Array:
        return np.asarray(cv2.warpAffine(values, warp, (size, size)), np.uint8)

    picture = warped(image)
    flags = [warped(inside.astype(np.uint8) * 255) > 100 for inside, _ in regions]
    if flags:
        picture[~np.any(flags, axis=0)] //= 2
    for inside, (_, color) in zip(flags, regions, strict=True):
        picture = outlined(picture, inside, color, fill=0)
    return picture


def lift_pixel(frame: Frame, x: int, y: int) -> Vector | None:
    """The world point at a pixel of the colour image, if it has a depth."""
    rows, columns = depth_pixels(frame, np.array([x]), np.array([y]))
    depth, (row,), (column,) = frame.read_depth(), rows, columns
    if min(row, column) < 0 or not (z := depth.values[row, column] / depth.units_per_metre):
        return None
    (ray_x,), (ray_y,) = frame.depth_intrinsics.unproject(columns, rows)
    return as_vector(frame.camera_to_world[:3] @ (ray_x * z, ray_y * z, z, 1))


def depth_pixels(frame: Frame, xs: Array, ys: Array) -> tuple[Array, Array]:
    """The depth rows and columns of colour pixels, which broadcast; -1 outside the image."""
    depth = frame.depth_intrinsics
    columns, rows = (np.round(v).astype(int) for v in depth.project(*frame.color_rays(xs, ys)))
    rows[(rows < 0) | (rows >= depth.height)] = -1
    columns[(columns < 0) | (columns >= depth.width)] = -1
    return rows, columns
