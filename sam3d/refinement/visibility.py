"""Which vertices a frame sees, and how many of them lie in each of its 2D masks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Indices, Labels, Points
from sam3d.common.parallel import kernel
from sam3d.masks.candidates import Candidates
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.plan import PlanConfig
from sam3d.refinement import constants


class Visibility(NamedTuple):
    """The vertices that one frame sees, in rising order. All arrays have shape (N,).

    A frame sees a vertex that agrees with its depth.
    """

    vertices: Indices
    pixels: Indices
    """Indices in the flattened depth image."""
    masks: Labels
    """As in `MaskSet.label_map`: -1 is unlabelled."""
    weights: Array
    """1 where the depths are equal, falling to 0 at the tolerance."""


@dataclass(frozen=True, eq=False)
class Views:
    """A scene's vertices as each frame sees them. Nothing is kept: a long scan would not fit."""

    points: Points
    masks: MaskSet
    config: PlanConfig

    def visibility(self, index: int) -> Visibility:
        """An ignored frame or mask sees nothing, so it votes neither way."""
        frame = self.masks.frames[index]
        depth, camera = frame.read_depth(), frame.depth_intrinsics
        vertices, pixels, weights = _project(
            self.points[:0] if index in self.config.ignored_frames else self.points,
            np.linalg.inv(frame.camera_to_world),
            np.array(camera.pinhole, np.float64),
            np.array(depth.values, np.float32, order="C") / np.float32(depth.units_per_metre),
            self.config.max_depth_m or np.inf,
            constants.DEPTH_TOLERANCE_M,
        )
        masks = self.masks.labels_at(index, pixels)
        found = Visibility(vertices, pixels, masks, weights)
        if ignored := self.config.ignored_labels(self.masks, index):
            kept = ~np.isin(masks, ignored)
            return Visibility(*(column[kept] for column in found))
        return found

    def count_nested(self, index: int, found: Visibility, slots: Array) -> Array:
        """Visible vertices by nested mask (the rows), summed in the columns that `slots` gives."""
        frame = self.masks.frames[index]
        nested = self.masks.source.nested_masks(frame)
        rows, columns = np.divmod(found.pixels, frame.depth_intrinsics.width)
        ys, xs = frame.color_pixels_at(rows, columns, *nested.shape)
        pixels = np.where((ys >= 0) & (xs >= 0), ys * nested.shape[1] + xs, -1)
        order = np.argsort(pixels, kind="stable")
        pixels, slots, weights = pixels[order], slots[order], found.weights[order]
        kept = self._undoubted(nested, index)
        counts = np.zeros((len(kept), slots.max(initial=-1) + 1), np.float32)
        for row, mask in zip(counts, kept, strict=True):
            _add_mask(nested.runs(mask), pixels, slots, weights, row)
        return counts

    def _undoubted(self, nested: Candidates, index: int) -> list[int]:
        """A mask that holds most of an ignored one is in doubt too."""
        frame, kept = self.masks.frames[index], list(range(len(nested)))
        for value in self.config.ignored_labels(self.masks, index):
            ignored = self.masks.label_map(index) == value
            kept = [
                i
                for i in kept
                if 2 * frame.on_depth_grid(nested.mask(i), False)[ignored].sum() <= ignored.sum()
            ]
        return kept


@kernel
def _add_mask(runs: Indices, pixels: Array, slots: Array, weights: Array, counts: Array) -> None:
    for run in range(len(runs)):
        i = np.searchsorted(pixels, runs[run, 0])
        while i < len(pixels) and pixels[i] < runs[run, 1]:
            counts[slots[i]] += weights[i]
            i += 1


@kernel
def _project(
    points: Points,
    world_to_camera: Array,
    camera: Array,
    depth_m: Array,
    max_depth_m: float,
    tolerance_m: float,
) -> tuple[Indices, Indices, Array]:
    height, width = depth_m.shape
    vertices, pixels = np.empty(len(points), np.int32), np.empty(len(points), np.int32)
    weights = np.empty(len(points), np.float32)
    r, s, t = world_to_camera[0], world_to_camera[1], world_to_camera[2]
    used = 0
    for vertex in range(len(points)):
        x, y, z = points[vertex, 0], points[vertex, 1], points[vertex, 2]
        ahead = t[0] * x + t[1] * y + t[2] * z + t[3]
        if not ahead > 0:
            continue
        column = (r[0] * x + r[1] * y + r[2] * z + r[3]) / ahead * camera[0] + camera[2] + 0.5
        row = (s[0] * x + s[1] * y + s[2] * z + s[3]) / ahead * camera[1] + camera[3] + 0.5
        if not (0 <= column < width and 0 <= row < height):
            continue
        measured = depth_m[int(row), int(column)]
        error = abs(measured - ahead) / (tolerance_m * (1 + ahead / 3))
        if error < 1 and 0 < measured <= max_depth_m:
            vertices[used], pixels[used] = vertex, int(row) * width + int(column)
            weights[used] = 1 - error * error
            used += 1
    return vertices[:used].copy(), pixels[:used].copy(), weights[:used].copy()
