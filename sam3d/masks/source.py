"""The interface of mask sources, and opening the one that a scan's options choose."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from sam3d.common.arrays import UNLABELLED, Labels
from sam3d.mask_sources import FULL_GRID, FULL_INPUT_SIZE, SOURCES, SourceKind, source_kind
from sam3d.masks.candidates import Candidates
from sam3d.params import Params
from sam3d.progress import Progress
from sam3d.scans.model import Frame
from sam3d.scans.options import ScanOptions

COMPUTING = "Computing masks"


@dataclass(frozen=True)
class MaskModel:
    """A choice of weights, device and precision. Models that give the same masks are equal."""

    name: str
    """As `--model` takes it: a published model's name, or the full path of a file of weights."""
    device: str
    precision: str
    key: str
    """Stands for the weights in the cache: the name, or a digest of the file.

    An input size or a number of prompts that is not SAM's own is added to it.
    """
    title: str = field(default="", compare=False)
    """As a sentence calls it, such as "SAM ViT-H"."""
    download_bytes: int = field(default=0, compare=False)
    """Still to be downloaded when the model was chosen."""
    seconds_per_frame: float = field(default=0, compare=False)
    """An estimate: the rate last measured on this machine, or else a guess."""
    device_note: str = field(default="", compare=False)
    """Why a GPU that is present is not used, if the device was left unset."""
    input_size: int = FULL_INPUT_SIZE
    prompts: int = FULL_GRID


class MaskSource(ABC):
    """Supplies each frame's 2D masks, from a model or from files.

    A source can be pickled, and `read` may be called from several threads at once.
    """

    published_models: ClassVar[Mapping[str, str]] = {}
    """The title of each model that `--model` can name."""
    has_nested_masks: ClassVar[bool] = False

    @classmethod
    def open(cls, options: ScanOptions, precision: str | None = None) -> Self:
        """The source that the options describe. A registered source must implement this."""
        raise NotImplementedError

    @classmethod
    def input_files(cls, options: ScanOptions) -> dict[str, Path]:
        """The files that its text options name, such as a model's weights, by option."""
        return {}

    def tuned(self, params: Params) -> "MaskSource":
        """This source with those of the parameters that it uses, such as SAM's thresholds."""
        return self

    @property
    @abstractmethod
    def key(self) -> Hashable:
        """Equal for sources that give the same masks. Results are cached under it."""

    @abstractmethod
    def read(self, frame: Frame) -> Labels:
        """Labels of the frame's colour view, shape (H, W) at any size; -1 is unlabelled."""

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """Where the masks come from, for a summary. A model adds "model" and "precision"."""

    def missing(self, frames: Sequence[Frame]) -> list[Frame]:
        """The frames that cannot be read until `compute` has run."""
        return []

    def compute(self, frames: Sequence[Frame], progress: Progress) -> None:  # noqa: B027
        """Compute the missing frames' masks, in order.

        `progress(COMPUTING, done, total)` counts those frames; the first `done` can be read.
        """

    def nested_masks(self, frame: Frame) -> Candidates:
        """If `has_nested_masks`: the overlapping masks among which to look for whole objects."""
        raise NotImplementedError

    def fingerprint(self, frames: Sequence[Frame]) -> str:
        """Changes when these frames would get other masks, in any process on any machine."""
        return repr(self.key)

    @property
    def running_model(self) -> MaskModel | None:
        """The model that `compute` runs, if there is one."""
        return None

    @property
    def note(self) -> str:
        """What was assumed about the masks, if the user should know."""
        return ""

    @property
    def origin(self) -> str:
        """Where masks come from that no model computes, in a few words."""
        return ", ".join(self.describe().values())


@dataclass(frozen=True)
class MasksSoFar(MaskSource):
    """A source's masks while they are being computed: the `absent` frames have none."""

    source: MaskSource | None = None
    """With none, no frame has masks."""
    absent: frozenset[Frame] = frozenset()

    @property
    def key(self) -> Hashable:
        return self.source and self.source.key, self.absent

    def read(self, frame: Frame) -> Labels:
        if self.source is None or frame in self.absent:
            return np.full((1, 1), UNLABELLED, np.int32)
        return self.source.read(frame)

    def describe(self) -> dict[str, str]:
        return self.source.describe() if self.source else {}


def open_source(options: ScanOptions, precision: str | None = None) -> MaskSource:
    """The source that the options choose. `precision` is a model's; unset, it suits the device."""
    return _source_class(source_kind(options)).open(options, precision)


def source_files(options: ScanOptions) -> dict[str, Path]:
    """The chosen source's `input_files`."""
    return _source_class(source_kind(options)).input_files(options)


def published_models() -> dict[str, str]:
    """The title of each model that `--model` can name, of all sources."""
    return {
        name: title
        for kind in SOURCES
        for name, title in _source_class(kind).published_models.items()
    }


def _source_class(kind: SourceKind) -> type[MaskSource]:
    found: type[MaskSource] = pkgutil.resolve_name(kind.location)
    return found
