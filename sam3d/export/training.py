"""The scene in its true colours, with an instance and a class per vertex, for training."""

import json
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array, Colors, Points
from sam3d.common.storage import write_table
from sam3d.common.swatches import GREY
from sam3d.export.clouds import coordinate_type, write_ply
from sam3d.export.inputs import protect_file
from sam3d.export.job import NAME_COLUMNS, ExportJob
from sam3d.progress import Progress, silent


def write_training_ply(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """The header's comments name the classes that occur, as JSON strings: PLY is ASCII."""
    protect_file(path, job.scan, job.other_inputs)
    surface = job.result.scene.surface
    by_model = {instance: int(name.is_model_labelled) for instance, name in job.names.items()}
    more: dict[str, Array] = {
        "class": job.per_vertex(job.classes, -1),
        "model_labelled": job.per_vertex(by_model, 0).astype(np.uint8),
    }
    used = sorted(set(job.classes.values()))
    comments = [f"class {number} {json.dumps(job.class_names[number])}" for number in used]
    write_ply(path, surface.points, _true_colors(job), job.labels, surface.faces, more, comments)


def write_pointcept(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """One scene of Pointcept's `DefaultDataset`, whose `segment` is the class."""
    scene = job.result.scene
    points: Points = scene.surface.points
    lengths = np.linalg.norm(scene.graph.normals, axis=1, keepdims=True)
    arrays: dict[str, Array] = {
        "coord": points.astype(coordinate_type(points)),
        "color": _true_colors(job),
        "normal": (scene.graph.normals / np.where(lengths, lengths, 1)).astype(np.float32),
        "segment": job.per_vertex(job.classes, -1),
        "instance": job.labels.astype(np.int32),
    }
    with job.folder(path, "pointcept").rewritten() as folder:
        for name, values in arrays.items():
            np.save(folder / f"{name}.npy", values)
        write_names(folder / "names.csv", job, job.instances)
        write_table(folder / "classes.csv", ("class", "name"), enumerate(job.class_names))


def write_names(path: Path, job: ExportJob, instances: list[int]) -> None:
    """A row for each of `instances`, which says whether its name is model-labelled."""
    rows = ([instance, *job.name_cells(instance)] for instance in instances)
    write_table(path, ("instance", *NAME_COLUMNS), rows)


def _true_colors(job: ExportJob) -> Colors:
    """Grey if the scene has none: the instances' colours would give the answer away."""
    colors = job.result.scene.surface.colors
    return np.full((len(job.labels), 3), GREY, np.uint8) if colors is None else colors
