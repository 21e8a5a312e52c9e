"""Every merge's decisions as one table."""

import functools
from collections.abc import Iterator
from pathlib import Path

from sam3d.explain.report import Junction, MergeReport
from sam3d.export.files import write_table
from sam3d.export.job import ExportJob
from sam3d.merging.decisions import Outcome
from sam3d.progress import Progress, counted, silent

_COLUMNS = ("direction", "source", "target", "overlap", "source_size", "target_size", "ratio")
_HEADER = ("level", "node", *_COLUMNS, "merged", "outcome", "source_name", "target_name")


def write_decisions(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """From the bottom up; the ensemble is one level above the root."""
    result = job.result
    junctions: list[Junction] = [*result.tree.merges, *filter(None, [result.ensemble])]
    step = counted(progress, "Writing decisions", len(junctions))
    name = functools.cache(result.masks.name)

    def rows() -> Iterator[list[object]]:
        for junction in junctions:
            found = MergeReport(junction).decisions
            columns = [getattr(found, column).tolist() for column in (*_COLUMNS, "merged")]
            for *values, merged, outcome in zip(*columns, found.outcome.tolist(), strict=True):
                words = Outcome(outcome).name.lower(), name(values[1]), name(values[2])
                yield [junction.level, junction.index, *values, int(merged), *words]
            step()

    write_table(path, _HEADER, rows())
