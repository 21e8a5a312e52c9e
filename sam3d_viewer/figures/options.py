"""Reading what a user types for a figure into a recipe's values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sam3d.cli.options import Given
from sam3d.common.parsing import numbers, words
from sam3d.errors import Sam3dError
from sam3d_viewer.state.project.recipe import PANELS, Recipe
from sam3d_viewer.state.project.recipe_parts import VIEWS, CropBox, FigureRow, ObjectLabel
from sam3d_viewer.state.project.saved import SavedProject, SavedView
from sam3d_viewer.state.selection import Handle
from sam3d_viewer.viewport.camera import as_vector

if TYPE_CHECKING:
    from sam3d_viewer.state.snapshot import Snapshot


def named(option: str, name: str, choices: Mapping[str, Any]) -> Any:
    if name not in choices:
        remedy = f"Choose from {', '.join(choices)}." if choices else "The project has none."
        raise Sam3dError(f"{option} cannot be {name!r}. {remedy}")
    return choices[name]


def designed_recipe(view: SavedView, name: str | None, design: Given) -> Recipe:
    """A project's figure, or a new one, with the typed values laid over it."""
    if name or view.figures:
        recipe: Recipe = named("--recipe", name or list(view.figures)[-1], view.figures)
    else:
        recipe = Recipe.for_view(view.display, view.viewpoint)
    if "template" in design:
        recipe = recipe.as_template(design["template"])
    return recipe.changed(**({"width": None} if "dpi" in design else {}) | design)


def parse_panels(text: str) -> tuple[str, ...]:
    for name in words(text) or [text]:
        if name not in PANELS and not Path(name).is_file():
            raise Sam3dError(
                f"--panels cannot hold {name!r}. Choose from {', '.join(PANELS)}, or name a file "
                "with one label per vertex."
            )
    return words(text)


def parse_views(option: str, names: Sequence[str], view: SavedView) -> tuple[FigureRow, ...]:
    known = dict.fromkeys(VIEWS) | view.cameras
    return tuple(FigureRow(view=name, viewpoint=named(option, name, known)) for name in names)


def parse_rows(
    recipe: Recipe, view: SavedView, cameras: list[str], scenes: list[Path], inset: str | None
) -> tuple[FigureRow, ...]:
    rows = [
        *(parse_views("--camera", cameras, view) or recipe.rows),
        *(FigureRow.of_scene(p, SavedProject.read(p).view.viewpoint) for p in scenes),
    ]
    if len(rows) > 1 and (scenes or cameras) and recipe.template != "comparison":
        raise Sam3dError(
            "Only a comparison has several rows. Give one --camera and no --scene. "
            "A video's cameras go in --path."
        )
    if inset is None:
        return tuple(rows)
    place = numbers(inset, "--inset")
    if len(place) != 2 or not all(0 <= share <= 1 for share in place):
        raise Sam3dError(f"--inset cannot be {inset!r}. Write two shares from 0 to 1, as 0.4,0.3.")
    return tuple(row.changed(inset=place) for row in rows)


def parse_crop(text: str) -> CropBox:
    try:
        spans = [part.split(":") for part in text.split(",")]
        length, width, height = ((float(low or 0), float(high or 1)) for low, high in spans)
        return CropBox(length=length, width=width, height=height)
    except (ValueError, Sam3dError):
        raise Sam3dError(
            f"--crop cannot be {text!r}. Write three rising ranges of shares from 0 to 1, for the "
            "length, width and height, as 0.1:0.9,0:1,0:0.8."
        ) from None


def parse_caption(text: str) -> tuple[str, str]:
    key, equals, caption = text.partition("=")
    if not equals:
        raise Sam3dError(f"--caption cannot be {text!r}. Write KEY=TEXT, such as sam3d=Ours.")
    return key, caption


def parse_label(text: str, snapshot: "Snapshot") -> ObjectLabel:
    instance, _, label = text.partition("=")
    return ObjectLabel(instance=parse_instance("--label", instance, snapshot), text=label)


def parse_instance(option: str, text: str, snapshot: "Snapshot") -> Handle:
    """By its id, one of its 2D masks, or its name. Of several with that name, the largest."""
    result, text = snapshot.result, text.strip()
    if result.masks.find(text) >= 0:
        return Handle(mask=text)
    found = [n for n, name in snapshot.names.items() if name.text.casefold() == text.casefold()]
    if (
        text.isdecimal()
        and len(text) < 10
        and int(text) < len(result.sizes)
        and result.sizes[int(text)]
    ):
        found = [int(text)]
    if not found:
        raise Sam3dError(
            f"{option} cannot be {text!r}: the scene has no instance of that id, name or 2D mask. "
            "Write one like 412, sofa or 168#10."
        )
    vertex = (result.labels == max(found, key=lambda label: result.sizes[label])).argmax()
    return Handle(position=as_vector(result.points[vertex]))
