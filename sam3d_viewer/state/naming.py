"""What the model has said about a scan's instances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sam3d.naming.namer import Namer, instance_keys
from sam3d.naming.names import Name, instance_names
from sam3d.progress import Progress, silent
from sam3d.result import Result


@dataclass(frozen=True, eq=False)
class Naming:
    """Suggested names and a search's best matches.

    Both go by `instance_keys`, so they hold for every instance that a new result leaves unchanged.
    """

    namer: Namer | None = None
    suggested: Mapping[bytes, str] = field(default_factory=dict)
    query: str = ""
    matches: tuple[bytes, ...] = ()

    @classmethod
    def of(
        cls,
        namer: Namer,
        result: Result,
        name_list: Sequence[str] | None,
        query: str = "",
        progress: Progress = silent,
    ) -> "Naming":
        """Compute the suggestions from `name_list` and the matches of `query`, where given."""
        keys = instance_keys(result)
        suggested = namer.suggest(result, name_list, progress) if name_list else {}
        found = namer.search(result, query, progress) if query else []
        matches = tuple(keys[match.instance] for match in found if match.is_best)
        return cls(namer, {keys[i]: name for i, name in suggested.items()}, query, matches)

    def names_in(self, result: Result) -> dict[int, Name]:
        """Each instance's typed or suggested name."""
        keys = instance_keys(result) if self.suggested else {}
        known = {i: self.suggested[key] for i, key in keys.items() if key in self.suggested}
        return instance_names(result, known)

    def matches_in(self, result: Result) -> tuple[int, ...]:
        """The instances that the search lights, best first."""
        ids = {key: i for i, key in instance_keys(result).items()} if self.matches else {}
        return tuple(ids[key] for key in self.matches if key in ids)
