"""Labels as other people's evaluation code reads them."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array
from sam3d.common.capacity import require_space
from sam3d.common.storage import atomic_path
from sam3d.export.inputs import protect_file
from sam3d.export.job import ExportJob
from sam3d.export.scannet_classes import NO_CLASS, benchmark_ids
from sam3d.export.training import write_names
from sam3d.progress import Progress, counted, silent
from sam3d.scans.truth.classes import normal_name
from sam3d.scoring.ap import MIN_VERTICES


def write_scannet(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """`<scene>.txt` and a 0/1 file per instance. Several scenes can share the folder.

    Instances under the benchmark's minimum size are left out, since it would ignore them.
    """
    scene, lines = job.scene_name, []
    ids, sizes = np.unique(job.labels[job.labels >= 0], return_counts=True)
    instances = ids[sizes >= MIN_VERTICES].tolist()
    step = counted(progress, "Writing ScanNet masks", len(instances))
    text = np.full((len(job.labels), 2), ord("\n"), np.uint8)
    require_space(
        text.nbytes * len(instances),
        path,
        f"ScanNet's format for {len(instances):,} instances of {len(text):,} vertices",
        "Choose another folder, or export fewer instances or a coarser mesh.",
    )
    known = benchmark_ids(job.scan) if job.names else {}
    classes = {i: known.get(normal_name(name.text), NO_CLASS) for i, name in job.names.items()}
    with job.folder(path, f"scannet-{scene}").rewritten() as folder:
        (folder / "predicted_masks").mkdir()
        for instance in instances:
            name, confidence = (
                f"predicted_masks/{scene}_{instance:05d}.txt",
                job.confidence(instance),
            )
            text[:, 0] = (job.labels == instance) + ord("0")
            (folder / name).write_bytes(text.tobytes())
            kind = classes.get(instance, NO_CLASS)
            lines.append(f"{name} {kind} {1 if confidence is None else confidence:.4f}\n")
            step()
        (folder / f"{scene}.txt").write_bytes("".join(lines).encode())
        if job.names:
            write_names(folder / f"{scene}.csv", job, instances)


def write_pth(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """Labels as the SAM3D authors `torch.save` them: int16, numbered from 0 with no gaps.

    The archive is written directly, since importing torch takes longer than a whole run.
    """
    protect_file(path, job.scan)
    ranks = np.where(job.labels >= 0, np.searchsorted(job.instances, job.labels), UNLABELLED)
    ranks = ranks.astype(np.int16 if len(job.instances) <= 2**15 else np.int32)
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("labels/data.pkl"), pickle.dumps(_PortableArray(ranks), 2))
        archive.writestr(zipfile.ZipInfo("labels/version"), "3\n")


class _PortableArray:
    """Pickles an array so that NumPy 1 can load it too. NumPy 2's own pickles it cannot."""

    def __init__(self, values: Array) -> None:
        self._values = values

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (self._values.tolist(), self._values.dtype.name)
