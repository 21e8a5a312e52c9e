"""The record of a last stage that is no bidirectional merge: a table, and words for each row."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from sam3d.common.arrays import Array, Flags, Labels
from sam3d.common.label_ops import label_pairs
from sam3d.common.memo import lazy
from sam3d.masks.mask_set import MaskSet
from sam3d.merging.decisions import Vote

WhyVerdict = Literal["unlabelled", "one-mask", "joined", "missed", "never-overlapped", "edited"]


class DecisionColumn(NamedTuple):
    """A column of the table of decisions. `format` is a format spec, or a function of a value."""

    title: str
    values: Array
    format: str | Callable[[Any], str]
    tip: str = ""


class StageAnswer(NamedTuple):
    """Why two vertices share an instance or do not, and the row that settled it, if any."""

    verdict: WhyVerdict
    text: str
    row: int | None = None


class StageDecisions(ABC):
    """A stage's decisions, one row each. A row is about two groups of vertices."""

    outcome_names: Sequence[str]
    """For each value of `outcomes`, its words. Those that a pin causes have the word "pin"."""

    @property
    @abstractmethod
    def outcomes(self) -> Array:
        """(N,) each row's place in `outcome_names`."""

    @property
    @abstractmethod
    def merged(self) -> Flags:
        """(N,) whether a row joined its groups."""

    @abstractmethod
    def columns(self) -> list[DecisionColumn]:
        """For the window."""

    @abstractmethod
    def exported(self) -> dict[str, list[Any]]:
        """Columns for the export. Those that a merge's rows lack are added to its header."""

    @abstractmethod
    def describe(self, row: int) -> str:
        """One decision, as a sentence or two."""

    @abstractmethod
    def sides(self, row: int) -> tuple[Flags, Flags]:
        """(V,) flags of a decision's two groups, as they were then."""

    @abstractmethod
    def why(self, a: int, b: int) -> StageAnswer:
        """For two labelled vertices."""

    def votes(self, row: int) -> tuple[Vote, ...]:
        """How the frames voted on a decision, weightiest first, if they did."""
        return ()

    def close_calls(self, count: int) -> list[int]:
        """At most `count` rows that could well have gone the other way, the closest first."""
        return []


@dataclass(frozen=True, eq=False)
class OverlapDecisions(StageDecisions):
    """The record of a stage that keeps none: which of the tree's instances went into which."""

    subject: str
    masks: MaskSet
    before: Labels
    after: Labels

    outcome_names = ("kept", "moved")

    @lazy
    def _rows(self) -> Array:
        return label_pairs(self.before, self.after)

    @property
    def outcomes(self) -> Array:
        return self.merged.astype(np.int32)

    @property
    def merged(self) -> Flags:
        return np.not_equal(self._rows[:, 0], self._rows[:, 1])

    def columns(self) -> list[DecisionColumn]:
        return [
            DecisionColumn("From", self._rows[:, 0], "d", "The merge tree's instance"),
            DecisionColumn("To", self._rows[:, 1], "d", "The final instance"),
            DecisionColumn("Vertices", self._rows[:, 2], "d"),
            DecisionColumn("Outcome", self.outcomes, self.outcome_names.__getitem__),
        ]

    def exported(self) -> dict[str, list[Any]]:
        source, target, overlap = self._rows.T.tolist()
        return {
            "source": source,
            "target": target,
            "overlap": overlap,
            "merged": self.outcomes.tolist(),
            "outcome": [self.outcome_names[outcome] for outcome in self.outcomes],
            "source_name": [*map(self.masks.name, source)],
            "target_name": [*map(self.masks.name, target)],
        }

    def describe(self, row: int) -> str:
        source, target, count = self._rows[row].tolist()
        if source == target:
            return f"{self.subject} kept {count} vertices in instance {source}."
        return f"{self.subject} moved {count} vertices from instance {source} to {target}."

    def sides(self, row: int) -> tuple[Flags, Flags]:
        came, went = self.before == self._rows[row, 0], self.after == self._rows[row, 1]
        return came & went, went & ~came

    def why(self, a: int, b: int) -> StageAnswer:
        together, were_together = self.after[a] == self.after[b], self.before[a] == self.before[b]
        text = (
            f"{self.subject} put them in {'one instance' if together else 'two instances'}. The "
            f"merge tree had them {'together' if were_together else 'apart'}."
        )
        moved = a if self.before[a] != self.after[a] else b
        rows = np.flatnonzero((self._rows[:, :2] == (self.before[moved], self.after[moved])).all(1))
        return StageAnswer(
            "joined" if together else "missed", text, next(iter(rows.tolist()), None)
        )
