"""Choosing pairs of frames that should overlap, to test a reading of the poses.

They are chosen by the angle between two cameras, since no misreading of the poses changes it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from sam3d.scans.model import Frame

Pair = tuple[Frame, Frame]
"""A scan of one frame has one pair, of that frame with itself."""
Reopen = Callable[..., list[Pair]]
"""Gives some pairs again, opened with the given `ScanOptions` values replaced."""

_ANCHORS = 24
_TELLING_DEGREES = 20
_OVERLAPPING_DEGREES = 35
_FURTHEST_GAP = 48
_SHUFFLED = 0.85


def choose_pairs(frames: Sequence[Frame]) -> list[Pair]:
    """Frames spread over the scan, each with one that has moved but should still overlap it.

    That is the last frame before the camera has turned far: at video rate the next frame is so
    near that wrong poses agree nearly as well as right ones. Where even the next frame faces
    elsewhere, it is the frame of the whole scan that faces most alike.
    """
    if len(frames) < 2:
        return [(frames[0], frames[0])]
    rotations = np.array([frame.camera_to_world[:3, :3] for frame in frames])
    pairs = set()
    for anchor in _anchors(frames):
        cosines = ((rotations * rotations[anchor]).sum(axis=(1, 2)) - 1) / 2
        degrees = np.degrees(np.arccos(cosines.clip(-1, 1)))
        later = degrees[anchor + 1 : anchor + 1 + _FURTHEST_GAP]
        if later[0] > _OVERLAPPING_DEGREES:
            degrees[anchor] = np.inf
            partner = int(degrees.argmin())
        else:
            turned = np.flatnonzero(later > _TELLING_DEGREES)
            partner = anchor + max(1, int(turned[0]) if len(turned) else len(later))
        pairs.add((min(anchor, partner), max(anchor, partner)))
    return [(frames[a], frames[b]) for a, b in sorted(pairs)]


def next_door_pairs(frames: Sequence[Frame]) -> list[Pair]:
    """Frames spread over the scan, each with the next."""
    return [(frames[i], frames[min(i + 1, len(frames) - 1)]) for i in _anchors(frames)]


def frames_of(pairs: Sequence[Pair]) -> list[Frame]:
    """Each frame of the pairs once, in the order of its first appearance."""
    return list(dict.fromkeys(frame for pair in pairs for frame in pair))


def is_shuffled(frames: Sequence[Frame]) -> bool:
    """Whether neighbours' cameras are about as far apart as any two."""
    positions = np.array([frame.camera_to_world[:3, 3] for frame in frames])

    def mean_distance(gap: int) -> float:
        return float(np.linalg.norm(positions - np.roll(positions, gap, axis=0), axis=1).mean())

    gaps = np.linspace(1, len(frames) - 1, _ANCHORS).round().astype(int).tolist()
    usual = np.mean([mean_distance(gap) for gap in gaps])
    return len(frames) >= 10 and bool(mean_distance(1) > _SHUFFLED * usual)


def _anchors(frames: Sequence[Frame]) -> list[int]:
    return sorted({round(place) for place in np.linspace(0, max(len(frames) - 2, 0), _ANCHORS)})
