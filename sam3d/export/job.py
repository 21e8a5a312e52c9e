"""What an export is made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import Colors, Labels
from sam3d.common.memo import lazy
from sam3d.common.swatches import paint
from sam3d.export.files import OutputFolder
from sam3d.export.inputs import protect_from_rewriting
from sam3d.merging.tree import Site
from sam3d.naming.names import Name, instance_names
from sam3d.naming.vocabulary import DEFAULT, distinct, expanded
from sam3d.palette import Palette
from sam3d.pipeline import Pipeline
from sam3d.progress import Progress
from sam3d.result import Result
from sam3d.scans.model import Scan
from sam3d.scans.names import safe_names
from sam3d.scans.truth.classes import normal_name

NAME_COLUMNS = ("name", "class", "name_source")


def _call_here(function: Callable[..., None], *arguments: Any, progress: Progress) -> None:
    function(*arguments, progress)


@dataclass(frozen=True, eq=False)
class ExportJob:
    """The input of every export: a scan, its result, and the colours and names to write."""

    scan: Scan
    result: Result
    colors: Colors
    """N×3: one colour per vertex of the scene."""
    site: Site | None = None
    """The node whose cloud is wanted; the root if unset."""
    palette: Palette | None = None
    """Gives a node's cloud the viewer's colours."""
    other_inputs: tuple[Path, ...] = ()
    """Files other than the scan's that a folder export must not replace."""
    suggested: Mapping[int, str] = field(default_factory=dict)
    """The model's names, by instance id."""
    name_list: Sequence[str] = (DEFAULT,)
    """The names that it chose from. Their order numbers the classes."""
    call: Callable[..., None] = _call_here
    """Runs the steps that load torch or Open3D. The viewer sends those to another process."""

    @classmethod
    def of(
        cls,
        pipeline: Pipeline,
        result: Result,
        site: Site | None = None,
        *,
        suggested: Mapping[int, str] | None = None,
        name_list: Sequence[str] = (DEFAULT,),
    ) -> "ExportJob":
        """A job in the viewer's default colours."""
        palette = Palette.for_scan(pipeline, result.params).adapted(result.tree)
        colors = paint(palette.scene_table(result), result.labels)
        return cls(pipeline.scan, result, colors, site, palette, (), suggested or {}, name_list)

    @property
    def labels(self) -> Labels:
        return self.result.labels

    @lazy
    def instances(self) -> list[int]:
        """The instance ids in use, in ascending order."""
        return [int(label) for label in np.unique(self.labels) if label >= 0]

    @lazy
    def names(self) -> dict[int, Name]:
        return instance_names(self.result, self.suggested)

    @lazy
    def class_names(self) -> tuple[str, ...]:
        """By class id: the list, so that all scenes agree on it, and then any other names."""
        others = sorted((name.text for name in self.names.values()), key=normal_name)
        return distinct([*expanded(self.name_list), *others])

    @lazy
    def classes(self) -> dict[int, int]:
        """The class id of each named instance."""
        ids = {normal_name(name): number for number, name in enumerate(self.class_names)}
        return {instance: ids[normal_name(name.text)] for instance, name in self.names.items()}

    def name_cells(self, instance: int) -> tuple[object, ...]:
        """An instance's values for `NAME_COLUMNS`."""
        name = self.names.get(instance)
        return (name.text, self.classes[instance], name.source) if name else (None,) * 3

    def per_vertex(self, values: Mapping[int, int], missing: int) -> Labels:
        """(V,) the value of each vertex's instance."""
        table = np.full(max(self.instances, default=0) + 2, missing, np.int32)
        table[self.instances] = [values.get(instance, missing) for instance in self.instances]
        return table[self.labels]

    @property
    def scene_name(self) -> str:
        path = self.scan.path
        return safe_names([path.name if path.is_dir() else path.stem])[0].replace(" ", "_")

    def folder(self, path: Path, kind: str) -> OutputFolder:
        """Where to write an export of several files, unless that would replace an input."""
        folder = OutputFolder(path, kind)
        protect_from_rewriting(folder, self.scan, self.other_inputs)
        return folder

    def confidence(self, instance: int) -> float | None:
        known = self.result.confidence
        return None if known is None else round(float(known[instance]), 6)
