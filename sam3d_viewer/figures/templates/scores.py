"""What the ground truth adds to a figure: scores under captions, and the error map."""

import numpy as np

from sam3d.common.arrays import Labels
from sam3d.errors import Sam3dError
from sam3d.scoring.ap import Matching, Verdict, average_precision, match_instances
from sam3d_viewer.figures.panel_camera import PanelCamera
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.table import Caption, Cell
from sam3d_viewer.state.panes.coloring import VERDICT_COLORS

_SEPARATOR = "   "
_NO_BREAK = "\N{NO-BREAK SPACE}"


def ap_text(look: SceneLook, labels: Labels) -> str:
    """The scores of (V,) `labels`, of the whole scene whatever is cropped, if the recipe asks."""
    if not (matching := _matching(look, labels)):
        return ""
    scores = average_precision([matching])
    values = {"AP": scores.ap, "AP50": scores.ap50, "AP25": scores.ap25}
    return _SEPARATOR.join(f"{name}{_NO_BREAK}{value:.1f}" for name, value in values.items())


def instance_score(look: SceneLook, label: int) -> str:
    """An instance's IoU with the true instance that it overlaps best, if the recipe asks."""
    inside = look.snapshot.result.labels == label
    if not (matching := _matching(look, inside.astype(np.int32) - 1)):
        return ""
    return f"IoU {max(one.best_iou for one in matching.instances):.2f}"


def error_map(look: SceneLook, labels: Labels, view: PanelCamera) -> Cell:
    """Each true instance in the colour of its verdict on (V,) `labels`."""
    if (truth := _truth(look)) is None:
        raise Sam3dError(
            f"{look.snapshot.workspace.scan.path} has no ground truth. "
            "Give --truth, or leave the error map out."
        )
    matching = match_instances(labels, truth)
    table = np.array([VERDICT_COLORS[Verdict(value)] for value in range(4)], np.uint8)
    colors = look.paint(table, matching.vertex_verdicts(truth), np.zeros(len(table), bool))
    verdicts = [one.verdict for one in matching.instances]
    legend = tuple((f"{verdicts.count(v)} {v.name.lower()}", c) for v, c in VERDICT_COLORS.items())
    return Cell((look.pane(colors, truth), view), Caption("errors", "Errors"), legend=legend)


def _truth(look: SceneLook) -> Labels | None:
    truth = look.snapshot.result.scene.truth(look.snapshot.display.classes)
    return truth.labels if truth else None


def _matching(look: SceneLook, labels: Labels) -> Matching | None:
    if not look.recipe.scores or (truth := _truth(look)) is None:
        return None
    matching = match_instances(labels, truth)
    return matching if matching.instances else None
