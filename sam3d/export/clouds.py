"""PLY files with a colour and an `instance` id per vertex."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array, Colors, Indices, Labels, Points
from sam3d.common.storage import atomic_path
from sam3d.common.swatches import SWATCHES, paint
from sam3d.export.inputs import protect_file
from sam3d.export.job import ExportJob
from sam3d.progress import Progress, silent

_FLOATS_WITHIN_M = 500.0
"""Within this distance of the origin, float32 is accurate to 0.02 mm."""
_PLY_TYPES = {"<f4": "float", "<f8": "double", "u1": "uchar", "<i4": "int"}


def write_scene(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """The scene in its own vertex order, with its faces."""
    protect_file(path, job.scan)
    surface = job.result.scene.surface
    write_ply(path, surface.points, job.colors, job.labels, surface.faces)


def write_node(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """The pooled cloud of the job's node. The stage above the root is the scene."""
    tree = job.result.tree
    if job.site == tree.shape.root.parent:
        write_scene(path, job)
        return
    protect_file(path, job.scan)
    node = tree.node(*job.site) if job.site else tree.root
    if job.palette:
        table = job.palette.table(node.mask_to_label, node.geometry.masks.start)
    else:
        table = np.resize(SWATCHES["default"], (len(tree.masks), 3))
    write_ply(path, node.points, paint(table, node.labels), node.labels)


def coordinate_type(points: Points) -> str:
    return "<f4" if np.abs(points).max(initial=0) <= _FLOATS_WITHIN_M else "<f8"


def write_ply(
    path: Path,
    points: Points,
    colors: Colors,
    labels: Labels,
    faces: Indices | None = None,
    more: Mapping[str, Array] | None = None,
    comments: Sequence[str] = (),
) -> None:
    """Binary PLY, from N×3 `points` and `colors`, (N,) `labels` and F×3 `faces`.

    `more` holds further (N,) properties, as int32 or uint8.
    """
    real, more = coordinate_type(points), more or {}
    fields = [(axis, real) for axis in "xyz"] + [(c, "u1") for c in ("red", "green", "blue")]
    fields.append(("instance", "<i4"))
    fields += [(name, "u1" if column.itemsize == 1 else "<i4") for name, column in more.items()]
    vertices = np.empty(len(points), fields)
    for (name, _), column in zip(
        fields, [*points.T, *colors.T, labels, *more.values()], strict=True
    ):
        vertices[name] = column
    header = ["ply", "format binary_little_endian 1.0", *(f"comment {line}" for line in comments)]
    header.append(f"element vertex {len(points)}")
    header += [f"property {_PLY_TYPES[kind]} {name}" for name, kind in fields]
    triangles = np.empty(0 if faces is None else len(faces), [("n", "u1"), ("corners", "<i4", 3)])
    if len(triangles):
        triangles["n"], triangles["corners"] = 3, faces
        header += [f"element face {len(triangles)}", "property list uchar int vertex_indices"]
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        file.write(vertices.tobytes())
        file.write(triangles.tobytes())
