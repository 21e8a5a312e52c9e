"""A frame with its 2D masks, drawn with smooth outlines at any size."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import find_objects

from sam3d.common.arrays import UNLABELLED, Array, Colors, Labels
from sam3d.common.swatches import paint

_LARGEST_DRAWN_PX = 1800
_OUTLINE_HEIGHTS = 1 / 260
_BLUR_SHARE = 1 / 400


@dataclass(frozen=True, eq=False)
class Photo:
    """A panel that shows a frame's colour image, tinted by its 2D masks if they are given."""

    pixels: Colors
    """H×W×3."""
    masks: Labels | None = None
    """H×W: a row of `table`, or UNLABELLED."""
    table: Colors | None = None
    """M×3: a colour for each mask."""
    opacity: float = 0.62
    fade: float = 0
    """How far what lies outside the masks fades to a pale grey."""

    @property
    def aspect(self) -> float:
        return float(self.pixels.shape[1] / self.pixels.shape[0])

    def draw(self, width: int, height: int) -> Array:
        """HWC uint8 RGBA."""
        scale = min(2, _LARGEST_DRAWN_PX / max(width, height))
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        photo = _resized(self.pixels, size)
        if self.masks is not None and self.table is not None:
            photo = self._tinted(photo, _smoothly_resized(self.masks, size), self.table)
        return np.asarray(cv2.cvtColor(_resized(photo, (width, height)), cv2.COLOR_RGB2RGBA))

    def part(self, aspect: float, share: float = 1) -> "Photo":
        """The largest centred part of that shape, or a share of its width and height."""
        shape = np.array(self.pixels.shape[:2])
        size = np.round(share * np.minimum(shape, shape[::-1] * (1 / aspect, aspect))).astype(int)
        top, left = (shape - size) // 2
        window = slice(top, top + size[0]), slice(left, left + size[1])
        masks = None if self.masks is None else self.masks[window]
        return replace(self, pixels=self.pixels[window], masks=masks)

    def _tinted(self, photo: Colors, masks: Labels, table: Colors) -> Colors:
        grey = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        colors, inside = paint(table, masks), masks >= 0
        outside = cv2.addWeighted(photo, 1 - self.fade, grey, 0.55 * self.fade, 110 * self.fade)
        tinted = cv2.addWeighted(grey, 1 - self.opacity, colors, self.opacity, 0)
        mixed = np.where(inside[..., None], tinted, outside)
        reach = 2 * max(round(_OUTLINE_HEIGHTS * len(photo) * (1 + self.fade)), 1) + 1
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
        edge = inside & (cv2.morphologyEx(masks.astype(np.float32), cv2.MORPH_GRADIENT, disc) > 0)
        mixed[edge] = colors[edge] // 4 + 191
        return mixed


def _resized(image: Array, size: tuple[int, int]) -> Array:
    method = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=method))


def _smoothly_resized(masks: Labels, size: tuple[int, int]) -> Labels:
    """Each pixel takes the mask that covers most of it, so that outlines are not jagged."""
    chosen = np.full(size[::-1], UNLABELLED, np.int32)
    best = np.zeros(size[::-1], np.uint8)
    scale, sigma = np.divide(size[::-1], masks.shape), max(_BLUR_SHARE * max(masks.shape), 0.7)
    margin = round(3 * sigma)
    for mask, bounds in enumerate(find_objects(masks + 2), -1):
        if not bounds:
            continue
        low = np.maximum([side.start - margin for side in bounds], 0)
        high = np.minimum([side.stop + margin for side in bounds], masks.shape)
        own = (masks[low[0] : high[0], low[1] : high[1]] == mask).astype(np.uint8) * 255
        low, high = np.round(low * scale).astype(int), np.round(high * scale).astype(int)
        if (high > low).all():
            cover = cv2.resize(cv2.GaussianBlur(own, (0, 0), sigma), (high - low)[::-1].tolist())
            window = slice(low[0], high[0]), slice(low[1], high[1])
            chosen[window][cover > best[window]] = mask
            np.maximum(best[window], cover, out=best[window])
    return chosen
