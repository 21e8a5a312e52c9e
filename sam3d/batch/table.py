"""A batch's one table, and its summary."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sam3d.batch.run import SUMMARY
from sam3d.batch.tasks import TaskOutcome
from sam3d.common.storage import write_json, write_table
from sam3d.scoring.ap import Counts, average_precision
from sam3d.scoring.metrics import METRICS

TABLE = "results.csv"
POOLED = "(pooled)"


def write_results(folder: Path, outcomes: Sequence[TaskOutcome]) -> dict[str, Any]:
    """A row per scan, then the pooled AP of those with ground truth. Returns the summary."""
    scored = [outcome.summary for outcome in outcomes if "ap_counts" in outcome.summary]
    counts = sum((Counts(**summary["ap_counts"]) for summary in scored), Counts())
    pooled = asdict(average_precision([counts])) if counts.truths else None
    rows = [_row(outcome) for outcome in outcomes]
    summary = {
        "scans": rows,
        "failed": [outcome.name for outcome in outcomes if outcome.status == "failed"],
        "pooled": pooled,
        "pooled_scans": len(scored),
        "protocols": sorted({summary["protocol"] for summary in scored}),
    }
    header = ["scan", "status", "frames", "skipped", "vertices", *METRICS, "findings", "error"]
    table = [*rows, {"scan": POOLED, **pooled}] if pooled else rows
    write_table(folder / TABLE, header, ([row.get(name) for name in header] for row in table))
    write_json(folder / SUMMARY, summary)
    return summary


def _row(outcome: TaskOutcome) -> dict[str, Any]:
    if outcome.status == "failed":
        return {"scan": outcome.name, "status": "failed", "error": outcome.error}
    summary = outcome.summary
    return {
        "scan": outcome.name,
        "status": "ok",
        "frames": summary["frames"],
        "skipped": len(summary["skipped"]),
        "vertices": summary["vertices"],
        **summary["scores"],
        "findings": " ".join(summary["findings"]),
    }
