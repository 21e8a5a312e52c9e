"""What is known of each instance's look and size, and its file."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array
from sam3d.common.storage import atomic_path

SMALL_VERTICES = 100
"""A smaller instance gets one view, and counts less in a search. A result can have thousands."""
_VERSION = 1
"""Raise it with any change to how features are made."""


@dataclass(frozen=True, eq=False)
class InstanceFeatures:
    """A row for each instance that some frame sees."""

    instances: Array
    """(N,) their ids, ascending."""
    vectors: Array
    """(N, 768) the mean feature of each one's crops, less a part of the scan's own mean."""
    sizes_m: Array
    """(N, 2) each one's horizontal length and its height."""
    vertices: Array
    """(N,) each one's number of vertices."""

    def save(self, path: Path, labels_digest: str) -> None:
        with atomic_path(path) as scratch:
            np.savez(scratch, **vars(self), labels_digest=labels_digest, version=_VERSION)

    @classmethod
    def load(cls, path: Path, labels_digest: str) -> "InstanceFeatures | None":
        """None if the file is missing, damaged, or from other labels or another version."""
        damage = OSError, EOFError, KeyError, ValueError, TypeError, zipfile.BadZipFile
        with suppress(*damage), path.open("rb") as file, np.load(file) as stored:
            if (stored["labels_digest"], stored["version"]) == (labels_digest, _VERSION):
                return cls(*(stored[field.name] for field in fields(cls)))
        return None
