"""How well a sample of frames' depths agree, under several readings of the same files."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sam3d.arrays import Array, Points
from sam3d.scans.model import Intrinsics, Scan
from sam3d.scans.options import PoseConvention
from sam3d.scans.poses import from_camera_to_world, to_camera_to_world

AGREEING = 0.03
"""Two depths agree if they differ by less than this share."""

_ANCHORS = 32
_PIXELS = 200
_TELLING_TURN_DEGREES = 20
_FURTHEST_GAP = 48


@dataclass(frozen=True)
class Reading:
    """A way to read the files: a convention, and factors on the present depths and positions."""

    convention: PoseConvention
    depth_factor: float = 1
    position_factor: float = 1
    intrinsics: Intrinsics | None = None


@dataclass(frozen=True)
class Fit:
    """Shares of the sampled pixels, once they are carried into another frame."""

    overlap: float
    """Those that land on valid depth."""
    agreement: float
    """Of those that land, the ones whose depths agree."""
    error: float
    """Their mean relative difference in depth, each counted as at most AGREEING."""
    neighbour_overlap: float
    """The overlap of the median pair of next-door frames."""
    neighbour_agreement: float | None

    @property
    def score(self) -> float:
        """High where much is seen twice and agrees closely."""
        return self.overlap * (1 - self.error / AGREEING)


class Sample:
    """Pixels of a few frames, each frame paired with the next and with one that has moved more.

    At video rate the next frame is so near that wrong poses agree nearly as well as right ones.
    """

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        count = len(scan.frames)
        anchors = np.unique(
            np.linspace(0, max(count - 2, 0), _ANCHORS).round().astype(int)
        ).tolist()
        self._pixels = {anchor: self._valid_pixels(anchor) for anchor in anchors}
        pairs = {(a, b) for a in anchors for b in (a + 1, self._further(a)) if b < count}
        self._pairs = sorted(pairs)
        self.units_per_metre = scan.frames[0].read_depth().units_per_metre
        self.typical_depth_m = float(np.median(np.hstack([p[2] for p in self._pixels.values()])))

    def fits(self, readings: Sequence[Reading]) -> list[Fit]:
        if not self._pairs:
            return [Fit(0, 0, AGREEING, 0, None)] * len(readings)
        differences = np.stack([self._differences(a, b, readings) for a, b in self._pairs], axis=1)
        next_door = np.array([b == a + 1 for a, b in self._pairs])
        return [_fit(pairs, next_door) for pairs in differences]

    def near_points(self) -> Points:
        """The sampled pixels in the world, without each frame's farthest and noisiest quarter."""
        clouds = []
        for index, (columns, rows, depth_m) in self._pixels.items():
            frame = self._scan.frames[index]
            k, pose = frame.depth_intrinsics, frame.camera_to_world
            rays = np.c_[(columns - k.cx) / k.fx, (rows - k.cy) / k.fy, np.ones(len(rows))]
            world = rays * depth_m[:, None] @ pose[:3, :3].T + pose[:3, 3]
            clouds.append(world[depth_m <= np.quantile(depth_m, 0.75)])
        return np.concatenate(clouds)

    def _valid_pixels(self, index: int) -> tuple[Array, Array, Array]:
        depth = self._scan.frames[index].read_depth()
        valid = np.flatnonzero(depth.values > 0)
        chosen = np.random.default_rng(0).choice(valid if len(valid) else [0], _PIXELS)
        rows, columns = np.divmod(chosen, depth.values.shape[1])
        return columns, rows, depth.values[rows, columns].astype(float) / depth.units_per_metre

    def _further(self, anchor: int) -> int:
        """The last frame before the camera has turned far; the angle is the same however read."""
        later = self._scan.frames[anchor : anchor + _FURTHEST_GAP + 1]
        rotations = np.array([frame.camera_to_world[:3, :3] for frame in later])
        cosines = ((rotations * rotations[0]).sum(axis=(1, 2)) - 1) / 2
        turned = np.flatnonzero(cosines < np.cos(np.radians(_TELLING_TURN_DEGREES)))
        return anchor + max(1, int(turned[0]) - 1 if len(turned) else len(later) - 1)

    def _differences(self, a: int, b: int, readings: Sequence[Reading]) -> Array:
        """Readings × pixels: a's depth against b's, as a share; NaN where b has none."""
        source, target = self._scan.frames[a], self._scan.frames[b]
        stored = [
            from_camera_to_world(f.camera_to_world, self._scan.pose_convention)
            for f in (source, target)
        ]
        moves = {}
        for convention in {reading.convention for reading in readings}:
            poses = [to_camera_to_world(pose, convention) for pose in stored]
            moves[convention] = np.linalg.solve(poses[1], poses[0])
        move = np.array([moves[reading.convention] for reading in readings])
        # In units of the present depth, only the ratio of the two factors is left.
        move[:, :3, 3] *= [[r.position_factor / r.depth_factor] for r in readings]

        def cameras(present: Intrinsics) -> Array:
            chosen = [reading.intrinsics or present for reading in readings]
            return np.array([(k.fx, k.fy, k.cx, k.cy) for k in chosen]).T[..., None]

        columns, rows, depth_m = self._pixels[a]
        fx, fy, cx, cy = cameras(source.depth_intrinsics)
        rays = np.broadcast_arrays((columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows)))
        moved = move[:, :3, :3] @ (np.stack(rays, axis=1) * depth_m) + move[:, :3, 3:]
        x, y, z = moved.transpose(1, 0, 2)
        z = np.where(z > 0, z, np.nan)
        fx, fy, cx, cy = cameras(target.depth_intrinsics)
        u, v = np.rint(x / z * fx + cx), np.rint(y / z * fy + cy)
        depth = target.read_depth()
        inside = (u >= 0) & (u < depth.values.shape[1]) & (v >= 0) & (v < depth.values.shape[0])
        seen = np.zeros(z.shape)
        seen[inside] = depth.values[v[inside].astype(int), u[inside].astype(int)]
        seen = np.where(seen > 0, seen / depth.units_per_metre, np.nan)
        differences: Array = np.abs(z - seen) / seen
        return differences


def _fit(differences: Array, next_door: Array) -> Fit:
    landed, agreed = ~np.isnan(differences), differences < AGREEING
    total, neighbours = int(landed.sum()), int(landed[next_door].sum())
    return Fit(
        overlap=float(landed.mean()),
        agreement=int(agreed.sum()) / max(total, 1),
        error=float(np.minimum(differences[landed], AGREEING).mean()) if total else AGREEING,
        neighbour_overlap=float(np.median(landed[next_door].mean(axis=1))),
        neighbour_agreement=int(agreed[next_door].sum()) / neighbours if neighbours else None,
    )
