"""Which frame to show for a mask, a segment or a vote, and what to outline in it."""

from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Indices, Points
from sam3d.explain.evidence import best_view
from sam3d.explain.history import History
from sam3d.merging.decisions import Vote
from sam3d.refinement.visibility import Views


class Outline(NamedTuple):
    """A 2D mask or a segment, and its side in what is shown: 0, 1 or 2. Each side has a colour."""

    member: int
    side: int


class Photo(NamedTuple):
    """A frame, by its position in the scan, with what to outline in it."""

    frame: int
    outlines: tuple[Outline, ...]
    caption: str


def called(history: History, member: int) -> str:
    """ "mask 168#10" or "segment 14"."""
    name = history.masks.name(member)
    return f"mask {name}" if member < len(history.masks) else name


def photos_of(history: History, *members: int) -> tuple[Photo, ...]:
    """Each 2D mask in its frame, and each segment in the frame that sees most of it, if any."""
    masks, photos = history.masks, []
    for side, member in enumerate(members):
        if member < 0:
            continue
        outlines, name = (Outline(member, side),), masks.name(member)
        if member < len(masks):
            caption = f"Mask {name}: {history.tree.plan.mask_sizes[member]:,} voxels"
            photos.append(Photo(masks.frame_of(member), outlines, caption))
        elif view := best_view(history, history.voxels_of(np.array([member]))):
            caption = f"{name.capitalize()}, in frame {masks.frames[view[0]].name}"
            photos.append(Photo(view[0], outlines, caption))
    return tuple(photos)


def photo_of_vote(history: History, vote: Vote) -> Photo:
    masks = history.masks
    held = [mask for mask in dict.fromkeys(vote.masks) if mask >= 0]
    outlines = tuple(Outline(mask, vote.masks.index(mask)) for mask in held)
    names = " and ".join(masks.name(m) if m >= 0 else "no mask" for m in dict.fromkeys(vote.masks))
    caption = f"{'One thing' if vote.together else 'Two things'}: {names}"
    return Photo(vote.frame, outlines, caption)


def pixels_of(history: History, points: Points, frame: int) -> tuple[Indices, Array]:
    """Which of N×3 `points` a frame sees, and the (x, y) of each in its colour image."""
    shown = history.masks.frames[frame]
    found = Views(points, history.masks, history.tree.plan.config).visibility(frame)
    rows, columns = np.divmod(found.pixels, shown.depth_intrinsics.width)
    size = shown.color_intrinsics.height, shown.color_intrinsics.width
    pixels = np.column_stack(shown.color_pixels_at(rows, columns, *size)[::-1])
    is_inside = pixels.min(axis=1) >= 0
    return found.vertices[is_inside], pixels[is_inside]
