"""Applying the options that correct a scan's files: offsets, turns, quaternions and depth kind."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sam3d.common.arrays import Array
from sam3d.scans.calibration.poses import StoredPose, shift_quaternion
from sam3d.scans.calibration.trajectory import checked_pose
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import Size, StoredImage
from sam3d.scans.listing import Entry
from sam3d.scans.model import Depth, Frame, Intrinsics
from sam3d.scans.options import ScanOptions, Turn

_TURNS: dict[Turn | None, Callable[[Array], Array]] = {
    None: lambda image: image,
    "clockwise": lambda image: np.rot90(image, -1),
    "anticlockwise": np.rot90,
    "half": lambda image: np.rot90(image, 2),
    "mirror": np.fliplr,
    "flip": np.flipud,
}
_FAR_PLANE_FRAMES = 8
_FAR_PLANE_SHARE = 0.005
_FAR_PLANE_MOVE_M = 0.1
_FAR_PLANE_COSINE = np.cos(np.radians(5))


def turned(image: Array, turn: Turn | None) -> Array:
    """An HW or HWC image, turned or mirrored."""
    return np.ascontiguousarray(_TURNS[turn](image))


def correct_entries(entries: Sequence[Entry], options: ScanOptions) -> list[Entry]:
    """Every listed frame, with the options' corrections. A frame keeps its colour image's name."""

    def correct(index: int, entry: Entry) -> Entry:
        index += options.color_offset or 0
        posed = index + (options.pose_offset or 0)
        if not 0 <= index < len(entries):
            return replace(entry, depth=None)
        pose = entries[posed].pose if 0 <= posed < len(entries) else Unusable("It has no pose.")
        color = entry.color
        if color and options.color_turn:
            color = _TurnedImage(color, options.color_turn)
        if options.quaternion_order == "wxyz":
            pose = _with_w_first(pose)
        return replace(entries[index], name=entry.name, color=color, pose=pose)

    if (
        options.color_offset
        or options.pose_offset
        or options.color_turn
        or options.quaternion_order
    ):
        return [correct(index, entry) for index, entry in enumerate(entries)]
    return list(entries)


def correct_depth(
    frames: tuple[Frame, ...], options: ScanOptions
) -> tuple[tuple[Frame, ...], list[str]]:
    """The frames with depth along the camera's axis and no far plane, and notes for the user."""
    far, along_ray = _far_plane(frames), options.depth_kind == "ray"
    if far is None and not along_ray:
        return frames, []

    def correct(frame: Frame) -> Frame:
        read = _CorrectedDepth(frame.read_depth, far, frame.depth_intrinsics if along_ray else None)
        return replace(frame, read_depth=read, fingerprint=f"{frame.fingerprint}|{far}|{along_ray}")

    notes = []
    if far is not None:
        notes.append(
            f"Depth of exactly {far / frames[0].read_depth().units_per_metre:g} m follows the "
            "camera, as a renderer's background or a sensor's limit does, so it is left out."
        )
    return tuple(map(correct, frames)), notes


@dataclass(frozen=True)
class _TurnedImage:
    stored: StoredImage
    turn: Turn

    def __str__(self) -> str:
        return str(self.stored)

    def identity(self) -> str:
        return f"{self.stored.identity()}|{self.turn}"

    def size(self) -> Size:
        width, height = self.stored.size()
        return (height, width) if "clockwise" in self.turn else (width, height)

    def values(self) -> Array:
        return turned(self.stored.values(), self.turn)

    def colors(self) -> Array:
        return turned(self.stored.colors(), self.turn)


@dataclass(frozen=True)
class _CorrectedDepth:
    """A depth reader that drops the far plane, and converts distance along rays to depth.

    `far` is in stored units. With `ray_camera`, stored values are distances from its centre.
    """

    read: Callable[[], Depth]
    far: float | None
    ray_camera: Intrinsics | None

    def __call__(self) -> Depth:
        depth = self.read()
        values = depth.values if self.far is None else depth.values * (depth.values != self.far)
        if k := self.ray_camera:
            x, y = k.unproject(np.arange(k.width), np.arange(k.height)[:, None])
            values = (values / np.sqrt(1 + x * x + y * y)).astype(np.float32)
        return Depth(values, depth.units_per_metre)


def _with_w_first(stored: StoredPose) -> StoredPose:
    try:
        numbers: list[float] = shift_quaternion(checked_pose(stored), -1).ravel().tolist()
    except Unusable as fault:
        return fault
    return numbers


def _far_plane(frames: Sequence[Frame]) -> float | None:
    """The greatest stored depth, if it fills part of several views.

    No real surface keeps one depth while the camera turns or moves towards it.
    """
    sample = frames[:: -(-len(frames) // _FAR_PLANE_FRAMES)]
    tops = {}
    for frame in sample:
        values = frame.read_depth().values[::4, ::4]
        if _FAR_PLANE_SHARE < np.mean(values == values.max()) < 1:
            tops[frame] = float(values.max())
    if not any(tops.values()):
        return None
    far = Counter(tops.values()).most_common(1)[0][0]
    poses = np.array([frame.camera_to_world for frame in tops if tops[frame] == far])
    ahead, positions = poses[:, :3, 2], poses[:, :3, 3]
    has_turned = (ahead @ ahead.T).min() < _FAR_PLANE_COSINE
    return far if far and (has_turned or np.ptp(positions @ ahead[0]) > _FAR_PLANE_MOVE_M) else None
