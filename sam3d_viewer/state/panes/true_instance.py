"""One true instance's outline, beside the predictions that hold it."""

import numpy as np

from sam3d.common.arrays import UNLABELLED, Colors, Flags, Labels
from sam3d.common.swatches import paint
from sam3d.scoring.ap import Verdict
from sam3d_viewer.state.comparison import Labelling
from sam3d_viewer.state.panes import coloring
from sam3d_viewer.state.panes.merge_views import SIDES, LegendEntries
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Layer, Pane

_TRUE = coloring.VERDICT_COLORS[Verdict.MATCHED]
_ROLES: LegendEntries = (
    *zip(("Holds the most", "Second", "Third"), SIDES, strict=True),
    ("Other instances", (240, 205, 70)),
    ("Unlabelled", (96, 102, 112)),
)
_LEAST_SHARE = 0.05


def true_instance_panes(
    snapshot: Snapshot, inside: Flags
) -> tuple[tuple[Pane, ...], LegendEntries]:
    """The true instance with the vertices `inside`, then the result or a comparison's sides."""
    scene, classes = snapshot.result.scene, snapshot.display.classes
    wanted, truth = snapshot.selection.true_instance, scene.truth(classes)
    assert truth and wanted is not None
    geometry = snapshot.workspace.geometries.of_scene(scene)
    context = Layer(geometry, coloring.scene_colors(snapshot, "rgb").colors, faint=True)

    def pane(title: str, colors: Colors, borders: Labels, visible: Flags) -> Pane:
        return Pane((Layer(geometry, colors, borders, visible), context), title)

    title = f"True instance {wanted} {truth.names.get(wanted, '')}".strip()
    own = inside.astype(np.int32) - 1
    panes = [pane(title, paint(np.array([_TRUE], np.uint8), own), own, inside)]
    table, used = np.array([color for _, color in _ROLES], np.uint8), set[int]()
    for title, side in shown_sides(snapshot).items():
        labels = side.on(scene)
        roles = _roles(labels, inside)
        used.update(np.flatnonzero(np.bincount(roles + 1)[1:]).tolist())
        borders = (2 * (labels + 1) + inside).astype(np.int32)
        panes.append(pane(title, paint(table, roles), borders, roles >= 0))
    return tuple(panes), tuple(_ROLES[role] for role in sorted(used))


def shown_sides(snapshot: Snapshot) -> dict[str, Labelling]:
    """By its pane's title, each labelling that stands beside the true instance."""
    if not (comparison := snapshot.comparison):
        return {"Prediction": Labelling.of(snapshot.explained, "")}
    labellings = comparison.labellings(snapshot.explained, snapshot.display.classes)
    sides = zip("AB", comparison.sides, labellings, strict=True)
    return {letter: labelling for letter, side, labelling in sides if side != "truth"}


def _roles(labels: Labels, inside: Flags) -> Labels:
    """0 to 2 on the instances that hold the most of it; on the rest of it 3, or 4 if unlabelled."""
    roles = np.where(inside, np.where(labels >= 0, 3, 4), UNLABELLED).astype(np.int32)
    ids, counts = np.unique(labels[inside & (labels >= 0)], return_counts=True)
    for role, row in enumerate(np.argsort(-counts, kind="stable")[:3]):
        if counts[row] >= _LEAST_SHARE * inside.sum():
            roles[labels == ids[row]] = role
    return roles
