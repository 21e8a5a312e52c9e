"""What the commands print: remarks and progress on stderr, results on stdout."""

import json
import re
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self

from rich import progress as bars
from rich.console import Console
from rich.text import Text

_LOG_EVERY_SECONDS = 10
_STYLES = {"Warning:": "yellow", "Skipped": "yellow", "Failed:": "red"}


class Terminal:
    """A `Progress` for a `with` block: a bar on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, soft_wrap=True)
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=600,
            disable=not self._console.is_terminal,
        )
        self._overall = self._bars.add_task("", visible=False)
        self._step = self._bars.add_task("", visible=False)
        self._task = ""
        self._logged = time.monotonic()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def __call__(self, task: str, done: int, total: int) -> None:
        with self._lock:
            if task != self._task:
                self._task = task
                self._bars.remove_task(self._step)
                self._step = self._bars.add_task(_printable(task), total=total or None)
            self._bars.update(self._step, completed=done, total=total or None)
            if self._bars.disable and time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
                self._logged = time.monotonic()
                self.tell(f"{task}: {done:,} of {total:,}" if total else task)

    def overall(self, task: str, done: int, total: int) -> None:
        """A second bar, above the one for the present step."""
        self._bars.update(
            self._overall, description=task, completed=done, total=total, visible=True
        )

    def tell(self, sentence: str) -> None:
        text = Text(_printable(sentence))
        for word, style in _STYLES.items():
            text.highlight_words([word], style)
        self._console.print(text)


def print_json(content: Mapping[str, Any]) -> None:
    json.dump(content, sys.stdout, indent=2, default=str)
    print()


def print_facts(facts: Mapping[str, object]) -> None:
    """Two columns, without the facts that are None."""
    known = {name: value for name, value in facts.items() if value is not None}
    width = max(map(len, known), default=0)
    for name, value in known.items():
        print(_printable(f"{name:<{width}}  {value}"))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    rows = [[*map(_printable, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))


def score_facts(scores: Mapping[str, Any]) -> dict[str, object]:
    """Those of `scores` that are metrics and are defined, by label."""
    from sam3d.scoring.metrics import METRICS

    return {
        metric.label: format(scores[name], metric.format)
        for name, metric in METRICS.items()
        if scores.get(name) is not None
    }


def _printable(text: str) -> str:
    """A file's name must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)
