"""What a user can say about a scan beyond its path."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from sam3d.settings import Settings, Shown


class ScanOptions(Settings):
    """Each is unset by default, and then found from the scan's own files."""

    frames: Annotated[str | None, Shown("Frames", "START:STOP:STEP")] = Field(
        default=None, description="The frames to use, by position in frame order."
    )
    masks: Annotated[Path | None, Shown("Masks", "DIR")] = Field(
        default=None, description="A folder of label images, one a frame, in place of SAM."
    )
    mesh: Annotated[Path | None, Shown("Mesh", "FILE")] = Field(
        default=None, description="The mesh or point cloud that takes the final labels."
    )
    segments: Annotated[Path | None, Shown("Segments", "FILE")] = Field(
        default=None, description="The mesh's over-segmentation, as ScanNet's segs.json."
    )
    truth: Annotated[Path | None, Shown("Ground truth", "FILE")] = Field(
        default=None, description="True instances: ScanNet's aggregation.json, or one id a vertex."
    )
    model: Annotated[str | None, Shown("Model", "vit_b|vit_l|vit_h|FILE")] = Field(
        default=None, description="SAM's size, or a file of its weights."
    )
    device: Annotated[str | None, Shown("Device", "NAME")] = Field(
        default=None, description="Where SAM runs: cpu, cuda, cuda:1 or mps."
    )
