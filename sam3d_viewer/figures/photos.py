"""A frame with its 2D masks, drawn with smooth outlines at any size."""

from dataclasses import dataclass

import cv2
import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Colors, Labels

_LARGEST_DRAWN_PX = 1800
_OUTLINE_HEIGHTS = 1 / 220


@dataclass(frozen=True, eq=False)
class Photo:
    """A panel that shows a frame's colour image, tinted by its 2D masks."""

    pixels: Colors
    """H×W×3."""
    masks: Labels
    """H×W: a row of `table`, or UNLABELLED."""
    table: Colors
    """M×3: a colour for each mask."""
    opacity: float = 0.7
    fade: float = 0
    """How far what lies outside the masks fades to a pale grey."""

    @property
    def aspect(self) -> float:
        return float(self.pixels.shape[1] / self.pixels.shape[0])

    def draw(self, width: int, height: int) -> Array:
        """HWC uint8 RGBA."""
        scale = min(2, _LARGEST_DRAWN_PX / max(width, height))
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        photo = _resized(self.pixels, size).astype(np.float32)
        masks = _smoothly_resized(self.masks, size)
        inside, colors = masks >= 0, self.table[masks].astype(np.float32)
        grey = photo.mean(axis=2, keepdims=True)
        outside = photo + self.fade * (0.55 * grey + 110 - photo)
        tinted = grey + self.opacity * (colors - grey)
        mixed = np.where(inside[..., None], tinted, outside)
        reach = 2 * max(round(_OUTLINE_HEIGHTS * size[1] * (1 + self.fade)), 1) + 1
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
        edge = inside & (cv2.morphologyEx(masks.astype(np.float32), cv2.MORPH_GRADIENT, disc) > 0)
        mixed[edge] = colors[edge] * 0.72
        picture = _resized(mixed.round().astype(np.uint8), (width, height))
        return np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA))


def _resized(image: Array, size: tuple[int, int]) -> Array:
    method = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=method))


def _smoothly_resized(masks: Labels, size: tuple[int, int]) -> Labels:
    """Each pixel takes the mask that covers most of it, so that outlines are not jagged."""
    chosen = np.full(size[::-1], UNLABELLED, np.int32)
    best = np.zeros(size[::-1], np.uint8)
    for mask in np.unique(masks):
        cover = cv2.GaussianBlur((masks == mask).astype(np.uint8) * 255, (3, 3), 0.7)
        cover = cv2.resize(cover, size)
        chosen[cover > best] = mask
        np.maximum(best, cover, out=best)
    return chosen
