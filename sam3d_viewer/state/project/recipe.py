"""All that is chosen for a figure, as plain values that a project keeps."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from sam3d.common.settings import WITHOUT_TRUTH, NoEffect, Settings, Shown
from sam3d.errors import Sam3dError
from sam3d.params import Params
from sam3d_viewer.state.project.recipe_parts import (
    LONGEST_CAPTION,
    OWN_VIEW,
    CropBox,
    FigureRow,
    ObjectLabel,
    Viewpoint,
)
from sam3d_viewer.state.selection import Display, Handle

if TYPE_CHECKING:
    from sam3d.result import Result

Template = Literal["comparison", "levels", "merge", "grid", "instance", "teaser", "method"]
TEMPLATES: dict[Template, str] = {
    "teaser": "Teaser",
    "method": "Method overview",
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
    "errors": "Errors",
}
Motion = Literal["turntable", "path", "wipe", "frames", "growth"]
PRINT_WIDTHS_MM = {"single": 83.0, "page": 122.0, "double": 175.0, "slide": 254.0}
"""One column of a two-column paper, a one-column page, both columns, and a slide."""
FORMATS = {".png": "PNG", ".pdf": "PDF", ".svg": "SVG", ".jpg": "JPEG", ".mp4": "MP4 video"}
WIDEST_PX = 8192
MM_PER_INCH = 25.4
MOST_PANELS = 12
MOST_ROWS = 12
MOST_GRID_VALUES = 8
MOST_PHOTOS = 6
MOST_LABELS = 24
MOST_PATH_CAMERAS = 32
_VIDEO_PX = 1920
_DEFAULT_MOTIONS: dict[Template, Motion] = {
    "levels": "growth",
    "teaser": "wipe",
    "method": "frames",
}


def _only_in(*templates: Template) -> NoEffect:
    return NoEffect(
        lambda recipe, _: recipe.template not in templates,
        f"it needs the template {' or '.join(templates)}",
    )


_VIDEO_ONLY = NoEffect(lambda _, c: not c.may_be_video, "the figure is not a video")
_PICTURE_ONLY = NoEffect(lambda _, c: not c.may_be_picture, "the figure is a video")
_WIDTH_DECIDES = NoEffect(lambda recipe, _: bool(recipe.width), "the width is given in pixels")
_INSET_ONLY = NoEffect(lambda r, _: not any(row.inset for row in r.rows), "there is no inset")

_TURNS = NoEffect(lambda r, _: r.video_motion == "turntable", "a turntable has no path")
_NEEDS_PANELS = NoEffect(
    lambda r, c: not c.may_be_picture and (r.is_overview or r.video_motion != "turntable"),
    "this video shows one panel",
)
_PHOTOS_CHOSEN = NoEffect(lambda r, _: bool(r.photo_frames), "the photos' frames are given")
_LABELS_CHOSEN = NoEffect(lambda r, _: bool(r.labels), "the labelled objects are given")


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
    node: Annotated[tuple[int, int] | None, _only_in("levels", "merge", "method")] = None
    """The merge's level and position; the levels follow this node's first frame."""
    instance: Annotated[Handle | None, _only_in("instance")] = None
    deltas: Annotated[tuple[float, ...], _only_in("grid")] = Field(
        default=(0.3, 0.5, 0.7, 0.9), min_length=1, max_length=MOST_GRID_VALUES
    )
    voxel_sizes: Annotated[tuple[float, ...], _only_in("grid")] = Field(
        default=(0.03, 0.05, 0.1), min_length=1, max_length=MOST_GRID_VALUES
    )
    photos: Annotated[int, Shown("Photos"), _only_in("teaser"), _PHOTOS_CHOSEN] = Field(
        default=3, ge=0, le=MOST_PHOTOS, description="How many photos a teaser shows."
    )
    photo_frames: Annotated[tuple[str, ...], _only_in("teaser")] = Field(
        default=(), max_length=MOST_PHOTOS
    )
    """The names of the photos' frames. With none, sharp frames of different objects."""
    labels: Annotated[tuple[ObjectLabel, ...], _only_in("teaser")] = Field(
        default=(), max_length=MOST_LABELS
    )
    """With none, named objects are labelled."""
    max_labels: Annotated[int, Shown("Labels, at most"), _only_in("teaser"), _LABELS_CHOSEN] = (
        Field(default=8, ge=0, le=MOST_LABELS, description="How many named objects get a label.")
    )
    errors: Annotated[bool, Shown("Error map"), _NEEDS_PANELS] = Field(
        default=False, description="Add a panel of matched, split, merged and missed objects."
    )
    scores: Annotated[bool, Shown("Scores"), WITHOUT_TRUTH] = Field(
        default=False, description="Write scores against the ground truth under the captions."
    )
    mute: Annotated[bool, Shown("Mute walls and floor")] = Field(
        default=True,
        description="Draw walls, floor and ceiling in grey, so that objects stand out.",
    )
    floaters: Annotated[Literal["hide", "show"] | None, Shown("Floaters")] = Field(
        default=None,
        description="Small loose pieces of the scene. Unset, the teaser and the method hide them.",
    )
    base: Annotated[Literal["hide", "show"] | None, Shown("Base")] = Field(
        default=None,
        description="A slab under the floor, which closes its holes. Unset, the teaser and the "
        "method have one.",
    )
    crop: CropBox | None = None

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
        default="sans", description="The captions' typeface."
    )
    font_size: Annotated[float, Shown("Font size", "pt", 0.5)] = Field(
        default=9, ge=4, le=48, description="The captions' size at the print width."
    )
    notes: Annotated[
        bool, Shown("Counts"), _only_in("teaser", "method", "levels", "merge", "grid", "instance")
    ] = Field(default=True, description="Counts of frames, masks and instances under the panels.")
    motion: Annotated[Motion | None, Shown("Motion"), _VIDEO_ONLY] = Field(
        default=None,
        description="What a video shows. turntable: the figure turns. path: a flight through "
        "cameras. wipe: from RGB to instances. frames: each frame beside the growing scene. "
        "growth: the merge, level by level. Unset, the template decides.",
    )
    path: Annotated[tuple[FigureRow, ...], _VIDEO_ONLY, _TURNS] = Field(
        default=(), max_length=MOST_PATH_CAMERAS
    )
    """The views that a video's camera passes through."""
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
        """One merge starts from a view of its own, as an overview does unless a view was named."""
        recipe = self.changed(template=template)
        is_reset = template == "merge" or (recipe.is_overview and self.rows[0].view == OWN_VIEW)
        is_new = template != self.template and not (recipe.is_overview and self.is_overview)
        return recipe.changed(rows=(FigureRow(),)) if is_reset and is_new else recipe

    @property
    def width_px(self) -> int:
        return self.width or round(self.print_width / MM_PER_INCH * self.dpi)

    @property
    def video_width_px(self) -> int:
        return self.width or _VIDEO_PX

    @property
    def video_motion(self) -> Motion:
        return self.motion or _DEFAULT_MOTIONS.get(
            self.template, "path" if self.path else "turntable"
        )

    @property
    def is_overview(self) -> bool:
        """Whether the figure presents a result, where the others are for judging one."""
        return self.template in ("teaser", "method")

    @property
    def hides_floaters(self) -> bool:
        return self.floaters == "hide" if self.floaters else self.is_overview

    @property
    def has_base(self) -> bool:
        return self.base == "show" if self.base else self.is_overview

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
