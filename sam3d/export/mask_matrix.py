"""The instances as a matrix of binary masks, which open-vocabulary methods take as proposals."""

from pathlib import Path

import numpy as np

from sam3d.common.arrays import Labels
from sam3d.common.capacity import require_memory, require_space
from sam3d.export.job import ExportJob
from sam3d.export.training import write_names
from sam3d.progress import Progress, silent


def write_openmask3d(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """`<scene>_masks.pt`, with a row per vertex. Several scenes can share the folder."""
    _write(path, "openmask3d", f"{job.scene_name}_masks.pt", job, None, progress)


def write_open3dis(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """`<scene>.pth`, whose `ins` has a row per instance. Several scenes can share the folder."""
    confidences = [1.0 if c is None else c for c in map(job.confidence, job.instances)]
    _write(path, "open3dis", f"{job.scene_name}.pth", job, confidences, progress)


def _write(
    path: Path,
    kind: str,
    file: str,
    job: ExportJob,
    confidences: list[float] | None,
    progress: Progress,
) -> None:
    size = len(job.labels) * len(job.instances)
    work = f"A matrix of {len(job.instances):,} masks of {len(job.labels):,} vertices"
    remedy = "Export fewer instances or a coarser mesh."
    require_space(size, path, work, remedy)
    require_memory(size, work, remedy)
    with job.folder(path, f"{kind}-{job.scene_name}").rewritten() as folder:
        job.call(_save, folder / file, job.labels, job.instances, confidences, progress=progress)
        write_names(folder / f"{job.scene_name}.csv", job, job.instances)


def _save(
    path: Path,
    labels: Labels,
    instances: list[int],
    confidences: list[float] | None,
    progress: Progress,
) -> None:
    """In Open3DIS's form if there are `confidences`. Tensors load in any version of torch."""
    progress("Writing the masks", 0, 0)
    import torch

    ids = np.array(instances, labels.dtype)
    matrix = np.equal.outer(labels, ids) if confidences is None else np.equal.outer(ids, labels)
    masks = torch.from_numpy(matrix.view(np.uint8))
    with path.open("wb") as file:
        torch.save(masks if confidences is None else {"ins": masks, "conf": confidences}, file)
