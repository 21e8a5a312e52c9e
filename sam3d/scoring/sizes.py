"""How many instances there are, and how large. Every function takes (N,) labels."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Labels


@dataclass(frozen=True)
class SizeHistogram:
    """A histogram of instance sizes: `counts[i]` instances have 2**i to 2**(i + 1) − 1 points."""

    counts: tuple[int, ...]

    @property
    def edges(self) -> tuple[int, ...]:
        return tuple(2**power for power in range(len(self.counts) + 1))

    @property
    def instances(self) -> int:
        return sum(self.counts)


def size_histogram(labels: Labels) -> SizeHistogram:
    sizes = instance_sizes(labels)
    return SizeHistogram(tuple(np.bincount(np.log2(sizes).astype(int)).tolist()))


def instance_sizes(labels: Labels) -> Array:
    """The number of points of each instance, in id order."""
    sizes = np.bincount(small_ids(labels[labels >= 0]))
    return sizes[sizes > 0]


def count_instances(labels: Labels) -> int:
    return len(instance_sizes(labels))


def labelled_share(labels: Labels) -> float:
    """From 0 to 1; 0 with no points."""
    return int(np.count_nonzero(labels >= 0)) / max(len(labels), 1)


def small_ids(labels: Labels) -> Labels:
    """The same instances in the same order, with ids small enough to index a table."""
    if labels.max(initial=0) <= max(len(labels), 2**20):
        return np.asarray(labels, np.int32)
    ranks = np.unique(labels, return_inverse=True)[1]
    return np.where(labels >= 0, ranks, UNLABELLED).astype(np.int32)
