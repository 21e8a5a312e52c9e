"""Rendering the rooms, frame by frame, into ScanNet's export layout."""

from pathlib import Path

import cv2
import numpy as np

from sam3d.common.arrays import Array, Flags
from sam3d.common.parallel import THREADS, parallel_map
from sam3d.demo.annotation import scan_room, write_scene
from sam3d.demo.builder import Room
from sam3d.demo.camera import SyntheticCamera, SyntheticFrame, camera_path, demo_intrinsics
from sam3d.demo.config import INTRINSICS, DemoConfig, frame_files, true_mask_file
from sam3d.demo.floor_plan import furnish
from sam3d.progress import Progress
from sam3d.scans import open_scan

_ROOMS_PER_ROW = 5
_ROOM_PITCH_M = (5.6, 4.8)


def record(folder: Path, config: DemoConfig, mesh: bool, progress: Progress) -> None:
    """Write the frames and, with `mesh`, the scene. One room is in memory at a time."""
    k = demo_intrinsics(*config.size)
    matrix = np.eye(4)
    matrix[:2, :3] = (k.fx, 0, k.cx), (0, k.fy, k.cy)
    for name in INTRINSICS:
        np.savetxt(folder / name, matrix, fmt="%.6f")
    scanned = []
    for index in range(config.rooms):
        room = furnish(config.seed + index)
        row, column = divmod(index, _ROOMS_PER_ROW)
        room_to_world = np.eye(4)
        room_to_world[:2, 3] = np.multiply((column, row), _ROOM_PITCH_M)
        seen = _record_room(folder, config, index, room, room_to_world, progress)
        if mesh:
            own = config.frames_in(index)
            frames = open_scan(folder, frames=f"{own.start}:{own.stop}").frames
            scanned.append(scan_room(frames, room, seen, room_to_world[:3, 3], progress))
    if mesh:
        progress("Writing the ground truth", 0, 0)
        write_scene(folder, scanned)


def _record_room(
    folder: Path,
    config: DemoConfig,
    index: int,
    room: Room,
    room_to_world: Array,
    progress: Progress,
) -> Flags:
    """Write one room's frames, and return which of its faces they show."""
    seed, frames = config.seed + index, config.frames_in(index)
    camera = SyntheticCamera(room, demo_intrinsics(*config.size))
    poses = camera_path(room, len(frames), np.random.default_rng([seed, 1]))
    seen = np.zeros(len(room.faces), bool)

    def record_frame(step: int) -> None:
        captured = camera.capture(poses[step], np.random.default_rng([seed, 2, step]))
        seen[captured.faces] = True
        _save(folder, frames[step], captured, room_to_world)
        if config.true_masks:
            ids = (room.objects[room.faces[:, 0]] + 1).astype(np.uint16)[captured.faces]
            _write_image(folder / true_mask_file(frames[step]), ids)

    # In batches, so that no thread is still writing when a cancelled run cleans up.
    for start in range(0, len(frames), 2 * THREADS):
        progress("Generating the room", frames[start], config.frames)
        parallel_map(record_frame, range(len(frames))[start : start + 2 * THREADS])
    return seen


def _save(folder: Path, frame: int, captured: SyntheticFrame, room_to_world: Array) -> None:
    color, depth, pose = (folder / name for name in frame_files(frame))
    bgr = cv2.cvtColor(captured.color, cv2.COLOR_RGB2BGR)
    _write_image(color, bgr, cv2.IMWRITE_JPEG_QUALITY, 92)
    _write_image(depth, captured.depth_mm)
    np.savetxt(pose, room_to_world @ captured.camera_to_room, fmt="%.6f")


def _write_image(path: Path, image: Array, *options: int) -> None:
    path.write_bytes(cv2.imencode(path.suffix, image, options)[1].tobytes())
