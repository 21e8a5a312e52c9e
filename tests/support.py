"""Helpers that several test packages share."""

import os

import numpy as np
import pytest


def unavailable(reason):
    """Skip the test, or fail it in CI, where everything must be at hand."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def agreement(a, b):
    """The lower of the two shares of points whose label maps to its most overlapped partner."""

    def share(source, target):
        known = (source >= 0) & (target >= 0)
        pairs, counts = np.unique(np.c_[source, target][known], axis=0, return_counts=True)
        best = {}
        for (label, _), count in zip(pairs, counts, strict=True):
            best[label] = max(best.get(label, 0), count)
        return (sum(best.values()) + np.sum((source < 0) & (target < 0))) / len(source)

    return min(share(a, b), share(b, a))


def cloud_agreement(points_a, labels_a, points_b, labels_b, voxel_size):
    """`agreement` of two pooled clouds, paired by cell; an unpaired point is a miss."""
    cells = np.floor(np.concatenate([points_a, points_b]) / voxel_size).astype(np.int64)
    cells -= cells.min(axis=0)
    keys = np.ravel_multi_index(cells.T, cells.max(axis=0) + 1)
    _, a, b = np.intersect1d(keys[: len(points_a)], keys[len(points_a) :], return_indices=True)
    return agreement(labels_a[a], labels_b[b]) * len(a) / max(len(points_a), len(points_b))
