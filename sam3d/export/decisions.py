"""Every merge's decisions as one table."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sam3d.common.storage import write_table
from sam3d.explain.history import History
from sam3d.explain.report import Junction, MergeReport
from sam3d.export.inputs import protect_file
from sam3d.export.job import ExportJob
from sam3d.merging.decisions import Outcome
from sam3d.merging.tree import Site
from sam3d.progress import Progress, counted, silent

_MERGE = ("direction", "source", "target", "overlap", "source_size", "target_size", "ratio")
_HEADER = ("level", "node", *_MERGE, "merged", "outcome", "source_name", "target_name")

_Columns = dict[str, list[Any]]


def write_decisions(path: Path, job: ExportJob, progress: Progress = silent) -> None:
    """From the bottom up. The last stage is one level above the root."""
    protect_file(path, job.scan)
    result = job.result
    history, record = History(result), result.stage_record
    last = record.exported() if record else {}
    header = (*_HEADER, *(column for column in last if column not in _HEADER))
    step = counted(progress, "Writing decisions", len(history.junctions))
    name = functools.cache(result.masks.name)

    def rows_of(site: Site, table: _Columns) -> Iterator[list[object]]:
        blank = [None] * len(table.get("merged", ()))
        for row in zip(*(table.get(column, blank) for column in header[2:]), strict=True):
            yield [*site, *row]

    def rows() -> Iterator[list[object]]:
        for junction in history.junctions:
            yield from rows_of(junction.site, _of_masks(junction, name))
            step()
        yield from rows_of(history.last_site, last)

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
