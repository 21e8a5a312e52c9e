"""One change by hand."""

from dataclasses import dataclass
from typing import Literal

from sam3d.common.arrays import UNLABELLED
from sam3d.edits.region import Region

EditKind = Literal["make", "add", "merge", "unlabel", "dissolve", "name", "check"]

_DEEDS: dict[EditKind, str] = {
    "make": "made it part of the new instance {}",
    "add": "added it to instance {}",
    "merge": "merged its instance into instance {}",
    "unlabel": "unlabelled it",
    "dissolve": "gave it the label of its nearest neighbour",
    "name": "named instance {}, which has kept its vertices since",
    "check": "marked instance {} as checked, which has kept its vertices since",
}


@dataclass(frozen=True)
class Edit:
    """One change by hand. It needs no label of the method, so it holds under any parameters.

    `region` becomes part of `instance`, or is unlabelled if that is -1. A `dissolve` instead makes
    each of its vertices follow the nearest vertex outside it.
    """

    kind: EditKind
    instance: int = UNLABELLED
    region: Region | None = None
    name: str | None = None
    """The instance's new name. "" removes it, and None leaves it."""
    checked: bool | None = None

    @property
    def deed(self) -> str:
        """What it did to a vertex of its region, as the predicate of a sentence."""
        return _DEEDS[self.kind].format(self.instance)
