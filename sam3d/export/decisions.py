"""Every merge's decisions as one table."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sam3d.common.storage import write_table
from sam3d.explain.report import Junction, MergeReport
from sam3d.export.inputs import protect_file
from sam3d.export.job import ExportJob
from sam3d.merging.decisions import Outcome
from sam3d.progress import Progress, counted, silent
from sam3d.refinement.decisions import Reason
from sam3d.refinement.stage import Refinement

_MERGE = ("direction", "source", "target", "overlap", "source_size", "target_size", "ratio")
_GROUPS = {"source": "b", "target": "a", "source_size": "size_b", "target_size": "size_a"}
_VOTES = ("affinity", "views_for", "views_against", "round")
_HEADER = ("level", "node", *_MERGE, "merged", "outcome", "source_name", "target_name")

_Columns = dict[str, list[Any]]


def write_decisions(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """From the bottom up. The ensemble, or refinement, is one level above the root."""
    protect_file(path, job.scan)
    result = job.result
    stages: list[Junction | Refinement] = [*result.tree.merges]
    stages += filter(None, [result.ensemble, result.refinement])
    header = (*_HEADER, *_VOTES) if result.refinement else _HEADER
    step = counted(progress, "Writing decisions", len(stages))
    name = functools.cache(result.masks.name)

    def rows() -> Iterator[list[object]]:
        for stage in stages:
            table = _of_groups(stage) if isinstance(stage, Refinement) else _of_masks(stage, name)
            blank = [None] * len(table["merged"])
            for row in zip(*(table.get(column, blank) for column in header[2:]), strict=True):
                yield [stage.level, stage.index, *row]
            step()

    write_table(path, header, rows())


def _of_masks(junction: Junction, name: Callable[[int], str]) -> _Columns:
    found = MergeReport(junction).decisions
    return {
        **{column: getattr(found, column).tolist() for column in _MERGE},
        "merged": found.merged.astype(int).tolist(),
        "outcome": [Outcome(value).name.lower() for value in found.outcome.tolist()],
        "source_name": [*map(name, found.source.tolist())],
        "target_name": [*map(name, found.target.tolist())],
    }


def _of_groups(refinement: Refinement) -> _Columns:
    found = refinement.decisions
    return {
        **{column: getattr(found, field).tolist() for column, field in _GROUPS.items()},
        **{column: getattr(found, column).tolist() for column in _VOTES},
        "merged": found.merged.astype(int).tolist(),
        "outcome": [Reason(value).name.lower() for value in found.reason.tolist()],
    }
