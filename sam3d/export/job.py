"""What an export is made from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Colors, Labels
from sam3d.common.memo import lazy
from sam3d.common.swatches import paint
from sam3d.export.files import OutputFolder
from sam3d.export.inputs import protect_from_rewriting
from sam3d.merging.tree import Site
from sam3d.palette import Palette
from sam3d.pipeline import Pipeline
from sam3d.result import Result
from sam3d.scans.model import Scan
from sam3d.scans.names import safe_names


@dataclass(frozen=True, eq=False)
class ExportJob:
    """The input of every export: a scan, its result, and the colours to write."""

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

    @classmethod
    def of(cls, pipeline: Pipeline, result: Result, site: Site | None = None) -> "ExportJob":
        """A job in the viewer's default colours."""
        palette = Palette.for_scan(pipeline, result.params).adapted(result.tree)
        colors = paint(palette.scene_table(result), result.labels)
        return cls(pipeline.scan, result, colors, site, palette)

    @property
    def labels(self) -> Labels:
        return self.result.labels

    @lazy
    def instances(self) -> list[int]:
        """The instance ids in use, in ascending order."""
        return [int(label) for label in np.unique(self.labels) if label >= 0]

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
