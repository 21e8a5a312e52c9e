"""The template of a paper's first figure: photos, their cameras, and the labelled room."""

from dataclasses import replace

import cv2
import numpy as np

from sam3d.common.arrays import UNLABELLED, Array
from sam3d.errors import Sam3dError
from sam3d.progress import Progress
from sam3d.scans import Frame
from sam3d.scoring.sizes import count_instances
from sam3d_viewer.figures.diagrams import Callout, LabelledRoom, Teaser
from sam3d_viewer.figures.panel_camera import PanelCamera, PanelFramer
from sam3d_viewer.figures.scene.frames import FRUSTUM_SHARE, best_frames, frustum, instance_photo
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.scene.viewing import instances_seen, still_view
from sam3d_viewer.figures.table import Caption, Cell, count_text
from sam3d_viewer.figures.templates.scores import ap_text, error_map
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.snapshot import Snapshot

_LEAST_NAMED_PIXELS = 40
_OUTSIDE_CLEARNESS = 0.5
_COVERING_COST = 0.7
_STRUCTURE_CLUTTER = 0.1


def teaser(look: SceneLook, framer: PanelFramer, progress: Progress) -> Teaser:
    """A few photos with their masks, their cameras in the room, and labels on its objects."""
    recipe, result = look.recipe, look.snapshot.result
    look = replace(look, objects=tuple(chosen_labels(look.snapshot, recipe)))
    look, view = still_view(look, framer, recipe.rows[0])
    progress("Choosing the photos", 0, 0)
    frames = _photo_frames(look, framer, view)
    frusta = [frustum(result.masks.frames[index], FRUSTUM_SHARE * look.size_m) for index in frames]
    if frames and not recipe.rows[0].viewpoint:
        behind = [corners[0] + 0.6 * (corners[0] - corners[1:]) for corners in frusta]
        view = view.including(np.concatenate([*frusta, *behind]))
    order = np.argsort([view.project(corners[0])[1] for corners in frusta])
    order = np.arange(len(frames)) if recipe.photo_frames else order
    photos = [instance_photo(look, frames[number]) for number in order]
    room, warnings = labelled_room(look, framer, view)
    kind = "Views" if look.snapshot.workspace.scan.is_rendered else "Photos"
    return Teaser(
        [Cell(photo.part(photos[0].aspect)) for photo in photos],
        Caption("photos", f"{kind} with masks"),
        f"{len(frames)} of {count_text(len(result.masks.frames), 'frame')}",
        replace(room, frusta=[frusta[number] for number in order]),
        error_map(look, result.labels, view) if recipe.errors else None,
        warnings=warnings,
    )


def chosen_labels(snapshot: Snapshot, recipe: Recipe) -> dict[int, str]:
    """The text of each instance that the recipe labels."""
    texts = {}
    for one in recipe.labels:
        label = snapshot.label_of(one.instance)
        if label == UNLABELLED:
            raise Sam3dError(
                f"The scene has no instance for the label {one.text or one.instance.mask!r}. "
                "Remove the label, or choose its object again."
            )
        name = snapshot.names.get(label)
        texts[label] = one.text or (name.text if name else f"Instance {label}")
    return texts


def room_cell(look: SceneLook, view: PanelCamera) -> Cell:
    """The result's instances on the scene."""
    labels, caption = look.snapshot.result.labels, Caption("room", "Segmented scene")
    note = count_text(count_instances(labels), "instance")
    return Cell((look.instances, view), caption, note, 0, ap_text(look, labels))


def labelled_room(
    look: SceneLook, framer: PanelFramer, view: PanelCamera
) -> tuple[LabelledRoom, tuple[str, ...]]:
    """The room with labels on its chosen or named objects, and warnings of those out of sight."""
    snapshot = look.snapshot
    seen, covered, areas = instances_seen(look, framer, view)
    texts = chosen_labels(snapshot, look.recipe) or _named_objects(look, areas)
    callouts = [
        Callout(
            Caption(f"label-{label}", text),
            tuple(snapshot.table[label].tolist()),
            _anchor(seen == label),
        )
        for label, text in texts.items()
        if areas[label]
    ]
    is_object = (seen >= 0) & ~look.muted_instances[seen]
    clutter = np.where(is_object, 1, _STRUCTURE_CLUTTER * covered)
    hidden = (text for label, text in texts.items() if not areas[label])
    warnings = tuple(f"{text!r} is out of sight, so it has no label." for text in hidden)
    return LabelledRoom(room_cell(look, view), callouts, clutter), warnings


def _named_objects(look: SceneLook, areas: Array) -> dict[int, str]:
    """The largest objects in view: all with typed names, then one for each of the model's names."""
    names, texts = look.snapshot.names, dict[int, str]()
    for label in sorted(names, key=lambda label: (names[label].is_model_labelled, -areas[label])):
        name = names[label]
        is_poor = areas[label] < _LEAST_NAMED_PIXELS or name.text in texts.values()
        if (
            areas[label]
            and not look.muted_instances[label]
            and not (name.is_model_labelled and is_poor)
        ):
            texts[label] = name.text
    return dict(list(texts.items())[: look.recipe.max_labels])


def _anchor(inside: Array) -> tuple[float, float]:
    """The place deepest within H×W flags, in shares of the width and height."""
    depths = cv2.distanceTransform(np.pad(inside, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = divmod(int(depths.argmax()), inside.shape[1])
    return (column + 0.5) / inside.shape[1], (row + 0.5) / inside.shape[0]


def _photo_frames(look: SceneLook, framer: PanelFramer, view: PanelCamera) -> list[int]:
    recipe, result = look.recipe, look.snapshot.result
    indices = {frame.name: index for index, frame in enumerate(result.masks.frames)}
    for name in recipe.photo_frames:
        if name not in indices:
            raise Sam3dError(
                f"The scan has no frame called {name!r}. Its frames are named like "
                f"{result.masks.frames[0].name!r} and {result.masks.frames[-1].name!r}."
            )
    if recipe.photo_frames or not recipe.photos:
        return [indices[name] for name in recipe.photo_frames]
    seen, _, areas = instances_seen(look, framer, view)
    is_object = (seen >= 0) & ~look.muted_instances[seen]

    def clearness(frame: Frame) -> float:
        """Low for a camera that would be drawn over objects, or outside the picture."""
        places = view.project(frustum(frame, FRUSTUM_SHARE * look.size_m))
        if not ((places > 0) & (places < 1)).all():
            return _OUTSIDE_CLEARNESS
        (left, top), (right, bottom) = np.quantile(places * seen.shape[::-1], (0, 1), 0).astype(int)
        return 1 - _COVERING_COST * float(is_object[top : bottom + 1, left : right + 1].mean())

    labelled = look.objects or list(look.snapshot.result.names)
    return best_frames(look, recipe.photos, areas, labelled, clearness)
