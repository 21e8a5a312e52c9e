"""Choosing the frames that get masks: how many, and in which order.

A scan has one order of frames, and a budget takes its first so many. So a smaller budget's frames
are among a larger one's, and masks that are computed in this order cover the scan early.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from sam3d.common.arrays import Array, Indices
from sam3d.common.memo import Memo, lazy
from sam3d.common.parallel import parallel_map
from sam3d.progress import Progress, counted, silent
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import reduced_colors
from sam3d.scans.limits import MAX_USED_FRAMES, ROOM_AREA_M2
from sam3d.scans.model import Frame, Scan
from sam3d.scans.options import ScanOptions

_GROWTH = 0.15
"""What each further room's worth of surface adds to a budget, as a share of one room's."""
_SAMPLES_PER_SIDE = 24
_CELLS_PER_DEPTH = 8
"""Cells are the scan's median depth over this, so that an object is treated like a room."""
_FARTHEST_DEPTHS = 3
_CELLS_PER_FACE = 1.5
"""A tilted or noisy surface crosses this many cells for each cell's face of its area."""
_SHARPNESS_WIDTH = 640
_NEIGHBOURS = 4
_MOST_RANKED = 1000

_sharpness: Memo[float] = Memo(MAX_USED_FRAMES)


class FrameChooser:
    """Ranks a scan's frames by the surface that each adds, and by its sharpness."""

    def __init__(self, frames: Sequence[Frame], progress: Progress = silent) -> None:
        self._frames, self._progress = frames, progress
        points, depths_m = map(np.array, zip(*parallel_map(_samples, frames), strict=True))
        typical_m = float(np.median(depths_m[depths_m > 0])) if depths_m.any() else 1.0
        counts = (depths_m > 0) & (depths_m < _FARTHEST_DEPTHS * typical_m)
        cell_m = typical_m / _CELLS_PER_DEPTH
        keys = np.floor((points[counts] - frames[0].camera_to_world[:3, 3]) / cell_m)
        cells, inverse = np.unique(
            keys.astype(np.int64) @ (1 << 42, 1 << 21, 1), return_inverse=True
        )
        self._cells = np.zeros(counts.shape, np.intp)
        """(F, S) the cell in which each frame's samples lie."""
        self._cells[counts] = inverse
        self._weights = np.where(counts, depths_m / typical_m, 0)
        """(F, S) a far sample stands for more surface than a near one, but shows it less well."""
        self.area_m2 = len(cells) * cell_m**2 / _CELLS_PER_FACE
        """An estimate of the surface that the frames see."""

    def cells_seen(self, index: int) -> Array:
        """The cells of the surface in which a frame has samples."""
        seen: Array = self._cells[index][self._weights[index] > 0]
        return seen

    def budget(self, room_frames: int) -> int:
        """The number of frames for this surface, given that for one of `ROOM_AREA_M2`."""
        return max(round(room_frames * (1 + _GROWTH * (self.area_m2 / ROOM_AREA_M2 - 1))), 1)

    def first(self, count: int, among: Sequence[Frame]) -> list[Frame]:
        """The best `count` of some of the frames, best first.

        Each adds the most to the surface seen by those before it, where the nth view of a place is
        worth 1/n. Blur counts against a frame, and so does lying next to a chosen one in time.
        """
        total, allowed = len(self._frames), set(among)
        is_free = np.array([frame in allowed for frame in self._frames])
        views, gaps = np.zeros(self._cells.max() + 1), np.full(total, total)
        chosen: list[int] = []
        while len(chosen) < min(count, len(allowed), _MOST_RANKED):
            gains = np.einsum("fs,fs->f", (1 / (1 + views))[self._cells], self._weights)
            spacing = np.minimum(gaps * (len(chosen) + 1) / total, 1)
            best = int(np.where(is_free, gains * spacing * self.quality, -1).argmax())
            chosen.append(best)
            is_free[best] = False
            views[self.cells_seen(best)] += 1
            gaps = np.minimum(gaps, np.abs(np.arange(total) - best))
        rest = _scattered(np.flatnonzero(is_free).astype(np.int32))
        return [self._frames[index] for index in [*chosen, *rest][:count]]

    @lazy
    def quality(self) -> Array:
        """(F,) each frame's sharpness over that of its neighbours in time, which show the same."""
        step = counted(self._progress, "Choosing frames", len(self._frames))

        def measure(frame: Frame) -> float:
            step()
            return _sharpness.get(frame.fingerprint or frame, lambda: sharpness(frame))

        values = np.array(parallel_map(measure, self._frames)) + 1e-6
        around = np.lib.stride_tricks.sliding_window_view(
            np.pad(values, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1
        )
        quality: Array = np.minimum(values / np.median(around, axis=1), 1.5)
        return quality


def mask_order(scan: Scan, progress: Progress = silent) -> list[Frame]:
    """The scan's frames in the order in which to compute their masks.

    The first n are those that the scan has when it is opened with a `frame_budget` of n.
    """
    return FrameChooser(scan.scene_frames, progress).first(len(scan.frames), scan.frames)


def uses_room_frames(options: ScanOptions, is_rendered: bool) -> bool:
    """`room_frames` gives way to frames that the user names, and `room_views` is for views."""
    return bool(options.room_frames and not (options.frames or is_rendered))


def frames_for_surface(scan: Scan, options: ScanOptions) -> int:
    """How many of the scan's frames `options.room_frames` allows."""
    frames = scan.scene_frames
    if not uses_room_frames(options, scan.is_rendered):
        return len(frames)
    return min(FrameChooser(frames).budget(options.room_frames or 0), len(frames))


def sharpness(frame: Frame) -> float:
    """The standard deviation of the photo's Laplacian. It is 0 if the photo cannot be read."""
    try:
        photo = reduced_colors(frame.read_color, (_SHARPNESS_WIDTH // 3,) * 2)
    except Unusable:
        return 0
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    while max(grey.shape) > _SHARPNESS_WIDTH:
        grey = cv2.pyrDown(grey)
    return float(cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S, ksize=3))[1][0, 0])


def _samples(frame: Frame) -> tuple[Array, Array]:
    """(S, 3) world points and (S,) depths in metres, on a coarse grid of pixels. 0 is invalid."""
    depth, camera = frame.read_depth(), frame.depth_intrinsics
    shares = (np.arange(_SAMPLES_PER_SIDE) + 0.5) / _SAMPLES_PER_SIDE
    rows, columns = (
        (shares[:, None] * camera.height).astype(int),
        (shares * camera.width).astype(int),
    )
    z = depth.values[rows, columns].astype(np.float64) / depth.units_per_metre
    x, y = camera.unproject(columns, rows)
    pose = frame.camera_to_world
    return np.dstack([x * z, y * z, z]).reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3], z.ravel()


def _scattered(indices: Indices) -> Indices:
    """In an order of which every start is spread evenly, by the golden ratio's multiples."""
    return indices[np.argsort(indices * (5**0.5 - 1) / 2 % 1)]
