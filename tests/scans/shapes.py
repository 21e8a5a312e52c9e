"""Small meshes and clouds whose geometry is known exactly."""

import numpy as np
import trimesh

RED, BLUE, GREY = (200, 30, 30), (30, 30, 200), (150, 150, 150)
ROOM = np.array([[0, 0, 0], [4, 3, 2.5]])
BOXES = np.array([[[0.6, 0.6, 0], [1.4, 1.2, 0.7]], [[2.6, 1.8, 0], [3.4, 2.4, 0.9]]])


def box_points(corners, spacing, without):
    """Jittered points on a box's sides, but for the bottom (0) or the top (1)."""
    rng, sides = np.random.default_rng(0), []
    for axis, end in np.ndindex(3, 2):
        if (axis, end) != (2, without):
            ticks = [np.arange(low + spacing / 2, high, spacing) for low, high in corners.T]
            ticks[axis] = corners[[end], axis]
            side = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 3)
            sides.append(
                side + rng.uniform(-0.2, 0.2, side.shape) * spacing * (np.arange(3) != axis)
            )
    return np.concatenate(sides)


def room_cloud(spacing=0.05):
    """Points, colours and instances of a room with no ceiling, a red box (0) and a blue one (1)."""
    parts = [box_points(ROOM, spacing, 1), *(box_points(box, spacing, 0) for box in BOXES)]
    sizes = list(map(len, parts))
    order = np.random.default_rng(1).permutation(sum(sizes))
    colors = np.repeat(np.uint8([GREY, RED, BLUE]), sizes, axis=0)
    return np.concatenate(parts)[order], colors[order], np.repeat([-1, 0, 1], sizes)[order]


def distance_to_room(points):
    """From each point to the nearest side of the room or of a box."""
    distances = []
    for low, high in (ROOM, *BOXES):
        beyond = np.maximum(low - points, points - high)
        distances.append(np.linalg.norm(beyond.clip(0), axis=1) - beyond.max(axis=1).clip(None, 0))
    return np.min(distances, axis=0)


def write_cloud(path, points, colors=None):
    trimesh.PointCloud(points, colors).export(path)
    return path
