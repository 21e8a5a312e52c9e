"""One PLY per instance, and a table of their sizes, boxes and names."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Points
from sam3d.common.label_ops import members
from sam3d.common.storage import write_table
from sam3d.export.clouds import write_ply
from sam3d.export.job import NAME_COLUMNS, ExportJob
from sam3d.progress import Progress, counted, silent
from sam3d.scans.up import estimate_up

_HEADER = (
    *("instance", "file", "vertices", "area_m2", "color", "confidence"),
    *("center_x", "center_y", "center_z", "length_m", "width_m", "height_m"),
    *(f"{side}_axis_{axis}" for side in ("length", "width", "height") for axis in "xyz"),
    *(*NAME_COLUMNS, "checked", "pth_id"),
)


class OrientedBox(NamedTuple):
    """An oriented bounding box, in metres."""

    center: Array
    """(3,)."""
    size: Array
    """(3,): length, width and height. The length is at least the width."""
    axes: Array
    """3×3: the rows are the directions of the length, width and height."""


def upright_box(points: Points, up: Array) -> OrientedBox:
    """The smallest box round N×3 `points` whose height is along the unit vector `up`."""
    across = np.cross(up, np.eye(3)[np.abs(up).argmin()])
    across /= np.linalg.norm(across)
    floor = np.array([across, np.cross(up, across)])
    local = points - points[0]
    _, (first, second), degrees = cv2.minAreaRect((local @ floor.T).astype(np.float32))
    angle = np.radians(degrees + 90 * (first < second))
    along = np.array([np.cos(angle), np.sin(angle)]) @ floor
    axes = np.array([along, np.cross(up, along), up])
    turned = local @ axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    return OrientedBox(points[0] + (low + high) / 2 @ axes, high - low, axes)


def write_instances(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """Each instance keeps the scan's own colours, and the faces that lie wholly on it."""
    surface, labels, up = job.result.scene.surface, job.labels, estimate_up(job.scan)
    colors = job.colors if surface.colors is None else surface.colors
    corners = labels[surface.faces]
    on_one = np.where((corners == corners[:, :1]).all(axis=1), corners[:, 0], UNLABELLED)
    groups = members(labels, job.instances), members(on_one, job.instances)
    step = counted(progress, "Writing instances", len(job.instances))
    rows: list[list[object]] = []
    with job.folder(path, "instances").rewritten() as folder:
        for instance, vertices, triangles in zip(job.instances, *groups, strict=True):
            points, name = surface.points[vertices], f"instance_{instance:05d}.ply"
            faces = np.searchsorted(vertices, surface.faces[triangles]).astype(np.int32)
            write_ply(folder / name, points, colors[vertices], labels[vertices], faces)
            a, b, c = points[faces.T]
            area = round(float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum()) / 2, 6)
            box = upright_box(points, up)
            numbers = np.concatenate([box.center, box.size, box.axes.ravel()]).round(6) + 0.0
            color = f"#{job.colors[vertices[0]].tobytes().hex()}"
            facts = (len(points), area if len(surface.faces) else None, color)
            row = [instance, name, *facts, job.confidence(instance), *numbers.tolist()]
            is_checked = int(instance in job.result.checked)
            rows.append([*row, *job.name_cells(instance), is_checked, len(rows)])
            step()
        write_table(folder / "instances.csv", _HEADER, rows)
