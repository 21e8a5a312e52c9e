"""What a user can say about a scan beyond its path."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from sam3d.common.settings import (
    WITHOUT_SCENE,
    WITHOUT_TRUTH,
    NoEffect,
    Settings,
    Shown,
)
from sam3d.mask_sources import SourceOptions
from sam3d.scans.limits import MAX_USED_FRAMES, ROOM_AREA_M2, THIN_ABOVE_FRAMES

PoseConvention = Literal[
    "camera-to-world",
    "world-to-camera",
    "opengl",
    "opengl-world-to-camera",
    "ros",
    "ros-world-to-camera",
]
"""OpenCV's camera axes are x right and z ahead, OpenGL's y up and z behind, ROS's x ahead, z up."""
Turn = Literal["clockwise", "anticlockwise", "half", "mirror", "flip"]
"""A quarter or half turn of an image, or a swap of left and right (mirror) or top and bottom."""
Axis = Literal["x", "y", "z", "-x", "-y", "-z"]

_WITH_PHOTOS = NoEffect(lambda _, c: not c.may_be_rendered, "the scan has frames of its own")
_RENDERED = NoEffect(
    lambda _, c: not c.may_have_photos, "the frames are rendered from the mesh or cloud"
)
_FRAMES_GIVEN = NoEffect(
    lambda options, _: bool(options.frames or options.frame_budget),
    "--frames or --frame-budget chooses the frames",
)
_VIEWS_GIVEN = NoEffect(lambda options, _: bool(options.views), "--views is given")
_MESH_UNREAD = NoEffect(
    lambda _, c: not c.may_have_mesh, "the scan has no mesh or cloud of its own"
)
_WITHOUT_MASKS = NoEffect(lambda options, _: not options.masks, "no folder of masks is given")
_TYPED_CAMERA = NoEffect(lambda options, _: bool(options.intrinsics), "--intrinsics is given")
_WITHOUT_CLASSES = NoEffect(lambda _, context: not context.has_classes, "no classes are chosen")
_SEGMENTS_UNREAD = NoEffect(
    lambda _, context: not context.reads_segments,
    "neither the ground truth nor a stage that runs uses that file",
)


class ReadingOptions(Settings):
    """How a scan's files are read. Each is unset by default, and then found from those files."""

    frames: Annotated[str | None, Shown("Frames", "START:STOP:STEP")] = Field(
        default=None, description="The frames to use, by position in frame order."
    )
    frame_budget: Annotated[int | None, Shown("Frame budget", "N")] = Field(
        default=None,
        ge=1,
        le=MAX_USED_FRAMES,
        description="Use the masks of only this many frames: sharp ones that cover the scan.",
    )
    room_frames: Annotated[int | None, Shown("Frames per room", "N"), _RENDERED, _FRAMES_GIVEN] = (
        Field(
            default=None,
            ge=1,
            le=MAX_USED_FRAMES,
            description=f"A frame budget that grows with the surface: N for {ROOM_AREA_M2} m².",
        )
    )
    masks: Annotated[Path | None, Shown("Masks", "DIR")] = Field(
        default=None, description="A folder of label images, one per frame, in place of SAM."
    )
    mesh: Annotated[Path | None, Shown("Mesh", "FILE"), WITHOUT_SCENE] = Field(
        default=None, description="The mesh or point cloud that takes the final labels."
    )
    mesh_scale: Annotated[float | None, Shown("Mesh scale", "N"), _MESH_UNREAD] = Field(
        default=None,
        ge=1e-3,
        le=1e6,
        description="The mesh's or cloud's units per metre: 1000 for millimetres.",
    )
    views: Annotated[int | None, Shown("Views", "N"), _WITH_PHOTOS] = Field(
        default=None,
        ge=1,
        le=THIN_ABOVE_FRAMES,
        description="How many views of a bare mesh or cloud to render. Unset, its area decides.",
    )
    room_views: Annotated[int | None, Shown("Views per room", "N"), _WITH_PHOTOS, _VIEWS_GIVEN] = (
        Field(
            default=None,
            ge=1,
            le=THIN_ABOVE_FRAMES,
            description=f"A number of views that grows with the surface: N for {ROOM_AREA_M2} m².",
        )
    )
    up: Annotated[Axis | None, Shown("Up", "AXIS"), _WITH_PHOTOS] = Field(
        default=None, description="The axis that points up in a bare mesh or cloud."
    )
    segments: Annotated[Path | None, Shown("Segments", "FILE"), WITHOUT_SCENE, _SEGMENTS_UNREAD] = (
        Field(default=None, description="The mesh's over-segmentation, as ScanNet's segs.json.")
    )
    truth: Annotated[Path | None, Shown("Ground truth", "FILE"), WITHOUT_SCENE] = Field(
        default=None,
        description="True instances: ScanNet's aggregation.json, or any file of labels.",
    )
    label_map: Annotated[
        Path | None, Shown("Label map", "FILE"), WITHOUT_SCENE, WITHOUT_TRUTH, _WITHOUT_CLASSES
    ] = Field(
        default=None,
        description="ScanNet's scannetv2-labels.combined.tsv, which a list of classes goes by.",
    )
    intrinsics: Annotated[str | None, Shown("Intrinsics", "FX,FY,CX,CY"), _RENDERED] = Field(
        default=None,
        description="The depth camera's, in pixels. Add ,W,H if they are for another image size.",
    )
    color_intrinsics: Annotated[
        str | None, Shown("Colour intrinsics", "FX,FY,CX,CY"), _RENDERED
    ] = Field(
        default=None, description="The colour camera's, if its view is not the depth camera's."
    )
    depth_scale: Annotated[float | None, Shown("Depth scale", "N"), _RENDERED] = Field(
        default=None,
        ge=1e-3,
        le=1e6,
        description="Depth units per metre: 1000 for millimetres, 5000 for TUM, 1 for metres.",
    )
    depth_kind: Annotated[Literal["z", "ray"] | None, Shown("Depth kind", "NAME"), _RENDERED] = (
        Field(
            default=None,
            description="z: distance along the camera's axis. ray: distance from its centre.",
        )
    )
    pose_convention: Annotated[
        PoseConvention | None, Shown("Pose convention", "NAME"), _RENDERED
    ] = Field(
        default=None,
        description="Which way poses map, and the camera's axes: OpenCV's, OpenGL's or ROS's.",
    )
    quaternion_order: Annotated[
        Literal["xyzw", "wxyz"] | None, Shown("Quaternion order", "NAME"), _RENDERED
    ] = Field(default=None, description="For poses with no heading that names their columns.")
    pose_scale: Annotated[float | None, Shown("Pose scale", "N"), _RENDERED] = Field(
        default=None, ge=1e-3, le=1e6, description="Pose units per metre: 1000 for millimetres."
    )
    pose_offset: Annotated[int | None, Shown("Pose offset", "N"), _RENDERED] = Field(
        default=None, ge=-1000, le=1000, description="Give each frame the pose of N frames later."
    )
    color_offset: Annotated[int | None, Shown("Colour offset", "N"), _RENDERED] = Field(
        default=None,
        ge=-1000,
        le=1000,
        description="Pair each colour image with the depth and pose of N frames later.",
    )
    color_turn: Annotated[Turn | None, Shown("Colour turn", "NAME"), _RENDERED] = Field(
        default=None, description="Turn or mirror the colour images so that they match the depth."
    )
    mask_offset: Annotated[int | None, Shown("Mask offset", "N"), _WITHOUT_MASKS] = Field(
        default=None,
        ge=-1000,
        le=1000,
        description="Add this to a frame's number to find its file in the masks folder.",
    )
    mask_turn: Annotated[Turn | None, Shown("Mask turn", "NAME"), _WITHOUT_MASKS] = Field(
        default=None, description="Turn or mirror the label images so that they match the depth."
    )
    mask_unlabelled: Annotated[int | None, Shown("Unlabelled value", "N"), _WITHOUT_MASKS] = Field(
        default=None,
        ge=-1,
        le=65535,
        description="The label images' value for unlabelled. Unset, it is judged from the images.",
    )
    color_folder: Annotated[Path | None, Shown("Colour folder", "DIR"), _RENDERED] = Field(
        default=None, description="The colour images of a scan in no known layout."
    )
    depth_folder: Annotated[Path | None, Shown("Depth folder", "DIR"), _RENDERED] = Field(
        default=None, description="The depth images of a scan in no known layout."
    )
    poses: Annotated[Path | None, Shown("Poses", "FILE|DIR"), _RENDERED] = Field(
        default=None, description="A file with one pose per line, or a folder of 4×4 matrices."
    )
    intrinsics_file: Annotated[
        Path | None, Shown("Intrinsics file", "FILE"), _RENDERED, _TYPED_CAMERA
    ] = Field(default=None, description="A 3×3 or 4×4 camera matrix, as text or Open3D's JSON.")
    skip_check: Annotated[bool | None, Shown("Skip the scan check")] = Field(
        default=None, description="Use the scan even if the scan check finds it misread."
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
        form = "write FX,FY,CX,CY in pixels, such as 525,525,319.5,239.5"
        try:
            numbers = [abs(float(f)) if i < 2 else float(f) for i, f in enumerate(fields)]
        except ValueError:
            raise ValueError(form) from None
        if len(numbers) not in (4, 6) or not all(0 < number < 1e6 for number in numbers):
            raise ValueError(form)
        if min(numbers[:2]) <= 2 or not all(side.is_integer() for side in numbers[4:]):
            raise ValueError(form)
        return ",".join(fields)


class ScanOptions(SourceOptions, ReadingOptions):
    """What a user can say about a scan: how to read it, and the options of its mask source."""
