"""All that is chosen for a figure, as plain values that a project keeps."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field

from sam3d.common.settings import NoEffect, Settings, Shown
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d_viewer.state.selection import Display, Handle
from sam3d_viewer.viewport.camera import Camera

if TYPE_CHECKING:
    from sam3d.result import Result

Template = Literal["comparison", "levels", "merge", "grid", "instance"]
TEMPLATES: dict[Template, str] = {
    "comparison": "Comparison",
    "levels": "The merge tree, level by level",
    "merge": "One bidirectional merge",
    "grid": "δ × voxel size",
    "instance": "One instance with its 2D masks",
}
PANELS = {
    "rgb": "Scene",
    "sam3d": "SAM3D",
    "segments": "Over-segmentation",
    **{stage.name: stage.name.capitalize() for stage in Params.stages().values()},
    "truth": "Ground truth",
}
VIEWS = {
    "auto": "Automatic",
    "left": "From the left",
    "behind": "From behind",
    "right": "From the right",
    "top": "From above",
}
PRINT_WIDTHS_MM = {"single": 83.0, "page": 122.0, "double": 175.0, "slide": 254.0}
"""One column of a two-column paper, a one-column page, both columns, and a slide."""
FORMATS = {".png": "PNG", ".pdf": "PDF", ".svg": "SVG", ".jpg": "JPEG", ".mp4": "MP4 video"}
WIDEST_PX = 8192
MM_PER_INCH = 25.4
LONGEST_CAPTION = 500
MOST_PANELS = 12
MOST_ROWS = 12
MOST_GRID_VALUES = 8
_VIDEO_PX = 1920


def _usable(camera: Camera) -> Camera:
    if not 0 < camera.fov_deg < 180:
        raise ValueError("a field of view lies between 0° and 180°")
    return camera


def _only_in(*templates: Template) -> NoEffect:
    return NoEffect(
        lambda recipe, _: recipe.template not in templates,
        f"it needs the template {' or '.join(templates)}",
    )


_VIDEO_ONLY = NoEffect(lambda _, c: not c.may_be_video, "the figure is not a video")
_PICTURE_ONLY = NoEffect(lambda _, c: not c.may_be_picture, "the figure is a video")
_WIDTH_DECIDES = NoEffect(lambda recipe, _: bool(recipe.width), "the width is given in pixels")
_INSET_ONLY = NoEffect(lambda r, _: not any(row.inset for row in r.rows), "there is no inset")

Share = Annotated[float, Field(ge=0, le=1)]


class Viewpoint(Settings):
    """A camera, and the shape of the picture that it was set up in."""

    camera: Annotated[Camera, AfterValidator(_usable)]
    aspect: float = Field(default=4 / 3, ge=0.05, le=20)


class FigureRow(Settings):
    """One row of a comparison. The other templates use the first row's view."""

    view: str = "auto"
    """A key of `VIEWS`, or what `viewpoint` is called."""
    viewpoint: Viewpoint | None = None
    scene: Path | None = None
    """Another project or scan than the figure's own."""
    inset: tuple[Share, Share] | None = None
    """The middle of what is enlarged, in shares of a panel's width and height."""

    @classmethod
    def of_view(cls, viewpoint: Viewpoint | None) -> Self:
        return cls(view="The 3D view", viewpoint=viewpoint) if viewpoint else cls()

    @classmethod
    def of_scene(cls, path: Path, viewpoint: Viewpoint | None) -> Self:
        return cls.of_view(viewpoint).changed(scene=path.absolute())


class Recipe(Settings):
    """A figure's settings: its template, content, look and size."""

    template: Annotated[Template, Shown("Template")] = Field(
        default="comparison", description="The kind of figure."
    )
    panels: Annotated[tuple[str, ...], _only_in("comparison")] = Field(
        default=(), max_length=MOST_PANELS
    )
    """Keys of `PANELS`, and label files. With none: the paper's stages, and any ground truth."""
    rows: tuple[FigureRow, ...] = Field(default=(FigureRow(),), min_length=1, max_length=MOST_ROWS)
    captions: tuple[tuple[str, Annotated[str, Field(max_length=LONGEST_CAPTION)]], ...] = ()
    """Pairs of a caption's key and the text that replaces its own."""
    node: Annotated[tuple[int, int] | None, _only_in("levels", "merge")] = None
    """The merge's level and position; the levels follow this node's first frame."""
    instance: Annotated[Handle | None, _only_in("instance")] = None
    deltas: Annotated[tuple[float, ...], _only_in("grid")] = Field(
        default=(0.3, 0.5, 0.7, 0.9), min_length=1, max_length=MOST_GRID_VALUES
    )
    voxel_sizes: Annotated[tuple[float, ...], _only_in("grid")] = Field(
        default=(0.03, 0.05, 0.1), min_length=1, max_length=MOST_GRID_VALUES
    )

    print_width: Annotated[float, Shown("Print width", "mm")] = Field(
        default=PRINT_WIDTHS_MM["double"],
        ge=30,
        le=1200,
        description="The figure's width on paper, against which the captions' size holds.",
    )
    dpi: Annotated[int, Shown("DPI", step=50), _WIDTH_DECIDES, _PICTURE_ONLY] = Field(
        default=600, ge=50, le=2400, description="Pixels per inch of the print width."
    )
    width: Annotated[int | None, Shown("Pixels across", "PX", 100)] = Field(
        default=None,
        ge=64,
        le=WIDEST_PX,
        description=f"The width in pixels. Unset, the DPI decides, and a video has {_VIDEO_PX}.",
    )
    columns: Annotated[
        int | None, Shown("Columns"), _only_in("comparison", "levels", "instance")
    ] = Field(default=None, ge=1, le=MOST_PANELS, description="Panels per line, before it wraps.")
    background: Annotated[Literal["white", "dark", "transparent"], Shown("Background")] = Field(
        default="white", description="What lies behind the panels."
    )
    orthographic: Annotated[bool, Shown("Orthographic")] = Field(
        default=False, description="A view with no perspective."
    )
    points: Annotated[bool, Shown("Points, not mesh")] = Field(
        default=False, description="Draw the scene's vertices in place of its faces."
    )
    colorblind: Annotated[bool, Shown("Colour-blind-safe")] = Field(
        default=False, description="Colours that stay distinct with any colour vision."
    )
    trim: Annotated[bool, Shown("Trim margins")] = Field(
        default=True, description="Crop the panels, all alike, to what they show."
    )
    inset_zoom: Annotated[float, Shown("Inset zoom", step=0.5), _INSET_ONLY] = Field(
        default=2.5, ge=1.5, le=12, description="How many times an inset enlarges."
    )
    font: Annotated[Literal["serif", "sans"], Shown("Font")] = Field(
        default="serif", description="The captions' typeface."
    )
    font_size: Annotated[float, Shown("Font size", "pt", 0.5)] = Field(
        default=9, ge=4, le=48, description="The captions' size at the print width."
    )
    notes: Annotated[bool, Shown("Counts"), _only_in("levels", "merge", "grid", "instance")] = (
        Field(default=True, description="Counts of frames, masks and instances under the panels.")
    )
    motion: Annotated[Literal["turntable", "growth"] | None, Shown("Motion"), _VIDEO_ONLY] = Field(
        default=None,
        description="What a video shows: the figure turning, or the merge growing level by level. "
        "Unset, the levels grow and the other templates turn.",
    )
    seconds: Annotated[float, Shown("Length", "s"), _VIDEO_ONLY] = Field(
        default=8, ge=0.1, le=120, description="A video's length."
    )

    @classmethod
    def for_view(cls, display: Display | None, viewpoint: Viewpoint | None) -> Self:
        """A comparison that looks as the 3D view does."""
        display = display or Display()
        return cls(
            rows=(FigureRow.of_view(viewpoint),),
            points=not display.style.mesh,
            colorblind=display.swatches == "colorblind",
        )

    def as_template(self, template: Template) -> Self:
        """One merge is a small part of the scene, so it starts from a view of its own."""
        rows = (FigureRow(),) if template == "merge" != self.template else self.rows
        return self.changed(template=template, rows=rows)

    @property
    def width_px(self) -> int:
        return self.width or round(self.print_width / MM_PER_INCH * self.dpi)

    @property
    def video_width_px(self) -> int:
        return self.width or _VIDEO_PX

    def captioned(self, key: str, text: str | None) -> Self:
        """With one caption replaced, or with None restored."""
        others = tuple(pair for pair in self.captions if pair[0] != key)
        return self.changed(captions=others if text is None else (*others, (key, text)))

    def with_paths(self, change: Callable[[Path], Path]) -> Self:
        """With `change` applied to every label file and other scene."""

        def panel(name: str) -> str:
            return name if name in PANELS else change(Path(name)).as_posix()

        return self.changed(
            panels=tuple(map(panel, self.panels)),
            rows=tuple(r.changed(scene=r.scene and change(r.scene)) for r in self.rows),
        )


def default_panels(result: "Result") -> tuple[str, ...]:
    """The paper's stages, then the result's own last stage and any ground truth."""
    extra = [result.stage.kind.name] if result.stage else []
    extra += ["truth"] * bool(result.scene.truth())
    return tuple(dict.fromkeys(["rgb", "sam3d", "segments", "ensemble", *extra]))


def check_format(suffix: str, recipe: Recipe) -> None:
    """Refuse a figure that no file of this kind can hold."""
    suffix = suffix.lower()
    if suffix not in (*FORMATS, ".jpeg"):
        raise Sam3dError(
            f"A figure cannot be saved as {suffix or 'a file with no suffix'}. "
            f"End its name with one of {', '.join(FORMATS)}."
        )
    if recipe.background == "transparent" and suffix in (".jpg", ".jpeg", ".mp4"):
        raise Sam3dError(f"A {suffix} file cannot be transparent. Choose another background.")
    if suffix == ".mp4" and recipe.video_width_px % 2:
        raise Sam3dError(f"A video cannot be {recipe.width} pixels wide. Choose an even width.")
    if suffix != ".mp4" and recipe.width_px > WIDEST_PX:
        raise Sam3dError(
            f"{recipe.print_width:g} mm at {recipe.dpi} DPI is {recipe.width_px:,} pixels, and "
            f"the limit is {WIDEST_PX:,}. Lower the DPI."
        )
