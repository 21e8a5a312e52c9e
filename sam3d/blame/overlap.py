"""How one true instance meets a labelling: its best IoU, and its largest error."""

from typing import Literal, NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels, Points


class Fault(NamedTuple):
    """The largest error, and the two sets of points that it is between, as (N,) flags.

    `first` is a part of the true instance. `second` is what shares that part's label if they are
    fused, its other large part if they are split, or else its unlabelled points.
    """

    kind: Literal["fused", "split", "unlabelled"]
    first: Flags
    second: Flags


class Labelled:
    """A labelling of N points, against which true instances are held as (N,) flags."""

    def __init__(self, labels: Labels, counted: Flags | None = None) -> None:
        """Points that are not `counted` belong to no label's size."""
        self.labels = labels if counted is None else np.where(counted, labels, -1)
        self.sizes = np.bincount(self.labels + 1, minlength=2)[1:]

    def shared(self, inside: Flags) -> Array:
        """By label, its points on the true instance."""
        return np.bincount(self.labels[inside] + 1, minlength=len(self.sizes) + 1)[1:]

    def best_iou(self, inside: Flags, present: float = 1) -> float:
        """`present` is the share of the true instance that the points stand for."""
        shared = self.shared(inside)
        return float((shared / (inside.sum() / present + self.sizes - shared)).max())

    def best_union_iou(self, inside: Flags) -> float:
        """The highest IoU of any union of labels: the purest ones, up to some purity."""
        shared = self.shared(inside)
        order = np.argsort(-shared / np.maximum(self.sizes, 1))
        others = (self.sizes - shared)[order].cumsum()
        return float((shared[order].cumsum() / (inside.sum() + others)).max())

    def fault(self, inside: Flags) -> Fault:
        shared, labels = self.shared(inside), self.labels
        is_own = 2 * shared > self.sizes
        own = np.argsort(-shared * is_own, kind="stable")[: np.count_nonzero(is_own)]
        main, host = int(shared.argmax()), int((shared * ~is_own).argmax())
        unlabelled = inside & (labels < 0)
        # Each error counts by the points that it costs.
        errors = {
            "unlabelled": unlabelled.sum(),
            "split": shared[own[1:]].sum(),
            "taken": shared[~is_own].sum(),
            "leaked": (self.sizes - shared)[main] * is_own[main],
        }
        largest = max(errors, key=errors.__getitem__)
        if largest == "unlabelled":
            return Fault("unlabelled", inside & (labels == main), unlabelled)
        if largest == "split":
            return Fault("split", inside & (labels == own[0]), inside & (labels == own[1]))
        fused = labels == (host if largest == "taken" else main)
        return Fault("fused", inside & fused, ~inside & fused)


def heart(points: Points, flags: Flags) -> int:
    """Of the flagged points, the one nearest to their median."""
    chosen = np.flatnonzero(flags)
    offsets = points[chosen] - np.median(points[chosen], axis=0)
    return int(chosen[np.einsum("ij,ij->i", offsets, offsets).argmin()])
