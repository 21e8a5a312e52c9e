"""Saving any source's masks as label images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from sam3d.common.storage import atomic_path
from sam3d.errors import Sam3dError
from sam3d.masks.source import MaskSource
from sam3d.progress import Progress, silent
from sam3d.scans.model import Frame


def write_masks(
    source: MaskSource,
    frames: Sequence[Frame],
    folder: Path,
    progress: Progress = silent,
) -> None:
    """Compute what is missing, then write `<frame name>.png`: 16-bit, with 0 for unlabelled."""
    source.compute(frames, progress)
    for done, frame in enumerate(frames):
        progress("Writing masks", done, len(frames))
        labels = source.read(frame)
        if labels.max() >= np.iinfo(np.uint16).max:
            raise Sam3dError(
                f"Frame {frame.name} has mask ids beyond 16 bits. Number its masks from 1."
            )
        with atomic_path(folder / f"{frame.name}.png") as scratch:
            Image.fromarray((labels + 1).astype(np.uint16)).save(scratch)
    progress("Writing masks", len(frames), len(frames))
