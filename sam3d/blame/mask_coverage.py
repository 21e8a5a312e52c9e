"""What the frames saw of each true instance, and how well their 2D masks outline it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.common.parallel import parallel_map
from sam3d.progress import Progress, counted
from sam3d.refinement.visibility import Views, Visibility


class Outlines(NamedTuple):
    """How well a kind of mask holds each of T true instances. Both arrays have shape (T,).

    A mask is *whole* if its IoU with what its frame sees of the instance is over 0.5.
    """

    iou: Array
    """That of the union of the whole masks, or of the best single mask if that is higher."""
    frames: Array
    """How many frames have a whole mask."""


@dataclass(frozen=True, eq=False)
class MaskCoverage:
    """T true instances in F frames with M masks. Column T stands for all other surface."""

    seen: Array
    """(T,) the share of its vertices that some frame sees."""
    visible: Array
    """(F, T + 1) the vertices that each frame sees."""
    in_masks: Array
    """(M, T + 1) the vertices under each 2D mask."""
    flat: Outlines
    nested: Outlines
    """With the masks that flattening discards or cuts, if the source keeps those."""

    def best_frame(self, slot: int) -> int | None:
        """The frame that sees the most of a true instance, if any sees it."""
        return int(self.visible[:, slot].argmax()) if self.seen[slot] else None

    def purity(self, slot: int) -> Array:
        """(M,) the share of each mask that lies on a true instance; 0.5 if it covers no vertex."""
        sizes = self.in_masks.sum(axis=1)
        return np.where(sizes > 0, self.in_masks[:, slot] / np.maximum(sizes, 1), 0.5)


class _Tally:
    """The whole masks so far. Frames add to it from several threads, each in its own row."""

    def __init__(self, slots: Labels, count: int, frames: int) -> None:
        self._slots, self._count = slots, count
        self._sizes = np.bincount(slots, minlength=count + 1)[:count]
        self._covered = np.zeros(len(slots), np.bool_)
        self._shared, self._spill, self._single = np.zeros((3, frames, count))

    def add(self, frame: int, masks: list[Array], visible: Array) -> Array:
        """Takes each mask's vertices, and returns their counts by true instance."""
        width, every = self._count + 1, np.arange(self._count)
        counts = np.array([np.bincount(self._slots[mask], minlength=width) for mask in masks])
        if not masks:
            return counts.reshape(0, width)
        shared = counts[:, :-1]
        spill = counts.sum(axis=1, keepdims=True) - shared
        ious = shared / np.maximum(visible[:-1] + spill, 1)
        best = ious.argmax(axis=0)
        self._single[frame] = (shared / (self._sizes + spill)).max(axis=0)
        for slot in np.flatnonzero(ious[best, every] > 0.5):
            mask = masks[best[slot]]
            self._covered[mask[self._slots[mask] == slot]] = True
            self._shared[frame, slot] = shared[best[slot], slot]
            self._spill[frame, slot] = spill[best[slot], slot]
        return counts

    def share(self, flags: Flags) -> Array:
        return np.divide(np.bincount(self._slots, flags)[: self._count], self._sizes)

    def outlines(self) -> Outlines:
        # Spill differs from frame to frame, so a union would sum it. Its mean rate stands for it.
        covered = self.share(self._covered)
        rate = self._spill.sum(axis=0) / np.maximum(self._shared.sum(axis=0), 1)
        iou = np.maximum(covered / (1 + covered * rate), self._single.max(axis=0))
        return Outlines(iou, np.count_nonzero(self._shared, axis=0))


def measure_coverage(views: Views, slots: Labels, count: int, progress: Progress) -> MaskCoverage:
    """`slots`, (V,), numbers the `count` true instances from 0, and is `count` elsewhere."""
    masks = views.masks
    flat, nested = (_Tally(slots, count, len(masks.frames)) for _ in range(2))
    seen = np.zeros(len(slots), np.bool_)
    step = counted(progress, "Holding the masks against the ground truth", len(masks.frames))

    def measure(frame: int) -> tuple[Array, Array]:
        found = views.visibility(frame)
        seen[found.vertices] = True
        visible = np.bincount(slots[found.vertices], minlength=count + 1)
        order = np.argsort(found.masks, kind="stable")
        ids = np.arange(masks.starts[frame + 1] - masks.starts[frame])
        own = np.split(found.vertices[order], found.masks[order].searchsorted(ids))[1:]
        more = _nested_masks(views, frame, found) if masks.source.has_nested_masks else []
        nested.add(frame, own + more, visible)
        step()
        return visible, flat.add(frame, own, visible).astype(np.int32)

    visible, in_masks = zip(*parallel_map(measure, range(len(masks.frames))), strict=True)
    return MaskCoverage(
        flat.share(seen),
        np.array(visible),
        np.concatenate(in_masks),
        flat.outlines(),
        nested.outlines(),
    )


def _nested_masks(views: Views, index: int, found: Visibility) -> list[Array]:
    """The vertices under each of a frame's overlapping masks."""
    frame = views.masks.frames[index]
    nested = views.masks.source.nested_masks(frame)
    rows, columns = np.divmod(found.pixels, frame.depth_intrinsics.width)
    ys, xs = frame.color_pixels_at(rows, columns, *nested.shape)
    pixels = np.where((ys >= 0) & (xs >= 0), ys * nested.shape[1] + xs, -1)
    order = np.argsort(pixels)
    pixels, vertices, masks = pixels[order], found.vertices[order], []
    for mask in range(len(nested)):
        starts, ends = pixels.searchsorted(nested.runs(mask)).T
        lengths = ends - starts
        masks.append(vertices[(ends - lengths.cumsum()).repeat(lengths) + np.arange(lengths.sum())])
    return masks
