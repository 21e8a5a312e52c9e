"""What a user can say about a scan beyond its path."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from sam3d.settings import Settings, Shown

PoseConvention = Literal["camera-to-world", "world-to-camera", "opengl", "opengl-world-to-camera"]
"""The first two have OpenCV's camera axes (y down, z ahead), the others y up and z behind."""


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
    intrinsics: Annotated[str | None, Shown("Intrinsics", "FX,FY,CX,CY")] = Field(
        default=None,
        description="The depth camera's, in pixels. Add ,W,H if they are for another image size.",
    )
    color_intrinsics: Annotated[str | None, Shown("Colour intrinsics", "FX,FY,CX,CY")] = Field(
        default=None, description="The colour camera's, if its view is not the depth camera's."
    )
    depth_scale: Annotated[float | None, Shown("Depth scale", "N")] = Field(
        default=None,
        ge=1e-3,
        le=1e6,
        description="Depth units a metre: 1000 for millimetres, 5000 for TUM, 1 for metres.",
    )
    pose_convention: Annotated[PoseConvention | None, Shown("Pose convention", "NAME")] = Field(
        default=None,
        description="Which way poses map, and whether the camera's axes are OpenGL's or OpenCV's.",
    )
    pose_scale: Annotated[float | None, Shown("Pose scale", "N")] = Field(
        default=None, ge=1e-3, le=1e6, description="Pose units a metre: 1000 for millimetres."
    )
    color_folder: Annotated[Path | None, Shown("Colour folder", "DIR")] = Field(
        default=None, description="The colour images of a scan in no known layout."
    )
    depth_folder: Annotated[Path | None, Shown("Depth folder", "DIR")] = Field(
        default=None, description="The depth images of a scan in no known layout."
    )
    poses: Annotated[Path | None, Shown("Poses", "FILE|DIR")] = Field(
        default=None, description="A file with one pose a line, or a folder of 4×4 matrices."
    )
    intrinsics_file: Annotated[Path | None, Shown("Intrinsics file", "FILE")] = Field(
        default=None, description="A 3×3 or 4×4 camera matrix, as text or Open3D's JSON."
    )
    model: Annotated[str | None, Shown("Model", "vit_b|vit_l|vit_h|FILE")] = Field(
        default=None, description="SAM's size, or a file of its weights."
    )
    device: Annotated[str | None, Shown("Device", "NAME")] = Field(
        default=None, description="Where SAM runs: cpu, cuda, cuda:1 or mps."
    )

    @property
    def frame_slice(self) -> slice:
        return slice(*(int(part) if part else None for part in (self.frames or ":").split(":")))

    @field_validator("frames")
    @classmethod
    def _check_frames(cls, text: str | None) -> str | None:
        text = "".join((text or "").split())
        if text and not re.fullmatch(r"(-?\d{1,9})?:(-?\d{1,9})?(:(0*[1-9]\d{0,8})?)?", text):
            raise ValueError("write START:STOP:STEP with a positive step, such as 0:200:5 or ::10")
        return text or None

    @field_validator("intrinsics", "color_intrinsics", mode="before")
    @classmethod
    def _check_intrinsics(cls, value: object) -> str | None:
        """Takes a sequence too, and any of the usual separators."""
        if value is None or not str(value).strip():
            return None
        spelt = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        fields = re.findall(r"[^\s,;()\[\]]+", spelt)
        form = "write FX,FY,CX,CY in pixels, all positive, such as 525,525,319.5,239.5"
        try:
            numbers = [float(field) for field in fields]
        except ValueError:
            raise ValueError(form) from None
        if len(numbers) not in (4, 6) or not all(0 < number < 1e6 for number in numbers):
            raise ValueError(form)
        if min(numbers[:2]) <= 2 or not all(side.is_integer() for side in numbers[4:]):
            raise ValueError(form)
        return ",".join(fields)
