"""A scan's 2D masks, numbered by frame and then by label."""

import hashlib
import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Labels
from sam3d.common.label_ops import count_labels, look_up
from sam3d.common.memo import lazy
from sam3d.common.parallel import parallel_map
from sam3d.masks.packed_map import PackedMap
from sam3d.masks.source import MaskSource
from sam3d.progress import Progress, counted
from sam3d.scans.model import Frame

_MOST_WHOLE_PIXELS = 100_000_000
"""A scan with more keeps its label maps as runs, which are slower to read."""


@dataclass(frozen=True, eq=False)
class MaskSet:
    """The 2D masks of a scan's frames, each with an id. Ids count by frame and then by label."""

    source: MaskSource
    frames: tuple[Frame, ...]
    starts: Array
    """Shape (F + 1,). Frame i has the ids from `starts[i]` up to `starts[i + 1]`."""
    labels: Labels
    """Shape (M,). Each id's label within its frame, as the source gives it."""
    _packed_maps: tuple[PackedMap, ...]
    """Each `label_map` plus one, so that it fits the smallest unsigned type."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def key(self) -> Hashable:
        """Equal for the same masks of one scan's frames."""
        return self.source.key

    def label_map(self, frame: int, step: int = 1) -> Labels:
        """On a frame's depth grid, shape (H, W): id − `starts[frame]`, or -1 where unlabelled.

        With a `step`, only every so many rows and columns are unpacked.
        """
        return _unpacked(self._packed_maps[frame].image[::step, ::step])

    def labels_at(self, frame: int, pixels: Array) -> Labels:
        """`label_map` at these indices of the flattened image, without unpacking the rest."""
        return _unpacked(self._packed_maps[frame].image.take(pixels))

    @lazy
    def fingerprint(self) -> str:
        """A digest of the masks' content. Projects store it, so what it digests must not change."""
        digest = hashlib.sha256(self.labels.astype("<i4").tobytes())
        for frame, packed in zip(self.frames, self._packed_maps, strict=True):
            digest.update(f"{frame.name!a} {packed.shape}".encode())
            digest.update(packed.image.tobytes())
        return digest.hexdigest()[:32]

    def frame_of(self, mask: int) -> int:
        return int(np.searchsorted(self.starts, mask, side="right")) - 1

    def name(self, mask: int) -> str:
        """`168#10` is label 10 of frame 168. Ids past the masks are the ensemble's segments."""
        if mask >= len(self):
            return f"segment {mask - len(self)}"
        return f"{self.frames[self.frame_of(mask)].name}#{self.labels[mask]}"

    def brief(self, text: str) -> str:
        """`text` without the long start that all frames' names share, as timestamps do."""
        return text.replace(self._shared_start, "…") if len(self._shared_start) > 4 else text

    def brief_name(self, mask: int) -> str:
        return self.brief(self.name(mask))

    def find(self, name: str) -> int:
        """The id of the mask called `name`; UNLABELLED if there is none."""
        return self._ids.get(name, UNLABELLED)

    @lazy
    def _shared_start(self) -> str:
        return os.path.commonprefix([frame.name[:-3] for frame in self.frames])  # noqa: RUF071

    @lazy
    def _ids(self) -> dict[str, int]:
        labels, starts = self.labels.tolist(), self.starts.tolist()
        return {
            f"{frame.name}#{labels[mask]}": mask
            for index, frame in enumerate(self.frames)
            for mask in range(starts[index], starts[index + 1])
        }

    def color_image(self, frame: int) -> Labels:
        """The ids of a frame's masks, at the size (H, W) of its colour image."""
        image = self.source.read(self.frames[frame])
        first, end = self.starts[frame : frame + 2]
        ids = np.searchsorted(self.labels[first:end], image) + first
        return resized_labels(np.where(image >= 0, ids, UNLABELLED), self.frames[frame])


def _unpacked(packed: Array) -> Labels:
    labels: Labels = np.subtract(packed, 1, dtype=np.int32)
    return labels


def resized_labels(labels: Array, frame: Frame) -> Labels:
    """Labels of a frame's colour view, at the size of its colour image."""
    size = frame.color_intrinsics.width, frame.color_intrinsics.height
    nearest = cv2.INTER_NEAREST_EXACT
    return np.asarray(cv2.resize(labels.astype(np.int32), size, interpolation=nearest), np.int32)


def read_masks(source: MaskSource, frames: Sequence[Frame], progress: Progress) -> MaskSet:
    """Compute the masks that are missing, then read and number them all."""
    source.compute(frames, progress)
    step = counted(progress, "Reading masks", len(frames))
    pixels = sum(frame.depth_intrinsics.width * frame.depth_intrinsics.height for frame in frames)

    def read(frame: Frame) -> tuple[Labels, PackedMap]:
        image = np.ascontiguousarray(source.read(frame), np.int32)
        present = count_labels(image.reshape(-1), 0, int(image.max()) + 1) > 0
        labels, image = np.flatnonzero(present).astype(np.int32), frame.on_depth_grid(image, -1)
        if not present.all():
            rank = np.cumsum(present, dtype=np.int32) - np.int32(1)
            image = look_up(rank, image.reshape(-1), 0).reshape(image.shape)
        packed = image.astype(np.min_scalar_type(len(labels)))
        packed += 1  # -1 has wrapped round, and now does so again
        step()
        return labels, PackedMap.of(packed, as_runs=pixels > _MOST_WHOLE_PIXELS)

    labels, images = zip(*parallel_map(read, frames), strict=True)
    starts = np.cumsum([0, *map(len, labels)])
    return MaskSet(source, tuple(frames), starts, np.concatenate(labels), images)
