"""What the views say about two parts of the scene: whether SAM draws one mask over both."""

from dataclasses import dataclass

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Indices
from sam3d.explain.history import History
from sam3d.merging.decisions import Vote

_LEAST_SHARE = 0.1
"""A frame votes if it sees this share of what the best frame sees of each part."""
_DOUBT = 0.3
"""The weight of a made-up vote of 0.5, which keeps one glimpse from deciding an affinity."""


@dataclass(frozen=True)
class Evidence:
    """The votes of the frames that see both of two parts, weightiest first."""

    votes: tuple[Vote, ...] = ()
    affinity: float = 0.5
    """The weighted mean cosine of the two parts' mask histograms, from 0 to 1."""

    @property
    def together(self) -> int:
        return sum(vote.together for vote in self.votes)

    @property
    def apart(self) -> int:
        return len(self.votes) - self.together

    @property
    def says_apart(self) -> bool:
        return self.apart > self.together

    def witness(self, together: bool) -> Vote | None:
        """The weightiest vote on one side."""
        return next((vote for vote in self.votes if vote.together == together), None)


def weigh(history: History, a: Indices, b: Indices) -> Evidence:
    """The evidence on two sets of root voxels.

    A frame votes for one thing if the masks that it has on the one part are those on the other.
    One that has most of both outside every mask does not vote.
    """
    masks, count = history.masks, len(history.masks)
    frame_count = len(masks.frames)
    frame_of = np.repeat(np.arange(frame_count), np.diff(masks.starts))
    first, second = (history.footprints.histogram(part).astype(np.float64) for part in (a, b))

    def by_frame(values: Array) -> Array:
        return np.bincount(frame_of, values[:count], frame_count)

    seen = np.array([by_frame(part) + part[count:] for part in (first, second)])
    norms = [by_frame(part**2) + part[count:] ** 2 for part in (first, second)]
    shared = np.append(first[:count] * second[:count], np.zeros(frame_count))
    cosines = by_frame(shared) / np.sqrt(np.maximum(norms[0] * norms[1], 1))
    shares = seen / np.maximum(seen.max(axis=1, keepdims=True), 1)
    has_mask = (2 * np.array([first[count:], second[count:]]) < seen).any(axis=0)
    voters = np.flatnonzero(has_mask & (shares.min(axis=0) >= _LEAST_SHARE))
    if not len(voters):
        return Evidence()
    weights = shares.prod(axis=0)

    def vote(frame: int) -> Vote:
        is_together = bool(cosines[frame] > 0.5)
        parts = (shared, shared) if is_together else (first, second)
        held = _commonest(history, parts[0], frame), _commonest(history, parts[1], frame)
        return Vote(frame, is_together, float(weights[frame]), held)

    ranked = voters[np.argsort(-weights[voters], kind="stable")]
    affinity = float(cosines[voters] @ weights[voters] + _DOUBT / 2)
    affinity /= float(weights[voters].sum()) + _DOUBT
    return Evidence(tuple(map(vote, ranked.tolist())), affinity)


def best_view(history: History, voxels: Indices) -> tuple[int, int] | None:
    """The frame that sees most of these voxels, and its commonest mask there or UNLABELLED."""
    masks, counts = history.masks, history.footprints.histogram(voxels)
    sums = np.append(0, counts[: len(masks)].cumsum())
    seen = np.diff(sums[masks.starts]) + counts[len(masks) :]
    frame = int(seen.argmax())
    return (frame, _commonest(history, counts, frame)) if seen[frame] else None


def _commonest(history: History, histogram: Array, frame: int) -> int:
    first, end = history.masks.starts[frame : frame + 2].tolist()
    own = histogram[first:end]
    is_masked = len(own) and own.max() >= histogram[len(history.masks) + frame]
    return first + int(own.argmax()) if is_masked else UNLABELLED
