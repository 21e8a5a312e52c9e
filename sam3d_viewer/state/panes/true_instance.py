"""One true instance's outline, beside the predictions that hold it."""

import numpy as np

from sam3d.common.arrays import UNLABELLED, Colors, Flags, Labels
from sam3d.common.swatches import paint
from sam3d.scoring.ap import Verdict
from sam3d_viewer.state.comparison import Labelling
from sam3d_viewer.state.panes import coloring
from sam3d_viewer.state.panes.merge_views import SIDES, LegendEntries
from sam3d_viewer.state.snapshot import Snapshot
from sam3d_viewer.viewport.content import Layer, Pane, Rgb

_TRUE = coloring.VERDICT_COLORS[Verdict.MATCHED]
_OTHERS: Rgb = (240, 205, 70)
_UNLABELLED: Rgb = (96, 102, 112)
_LEAST_SHARE = 0.05


def true_instance_panes(
    snapshot: Snapshot, inside: Flags
) -> tuple[tuple[Pane, ...], LegendEntries]:
    """The true instance with the vertices `inside`, then the result or a comparison's sides."""
    scene, classes = snapshot.result.scene, snapshot.display.classes
    wanted, truth = snapshot.selection.true_instance, scene.truth(classes)
    assert truth and wanted is not None
    geometry = snapshot.workspace.geometries.of_scene(scene)
    context = coloring.dimmed(
        coloring.scene_colors(snapshot, "rgb").colors, snapshot.display.style.background
    )

    def layer(roles: Labels, colors: list[Rgb], outline: Labels) -> Layer:
        painted: Colors = paint(np.array(colors, np.uint8), roles)
        return Layer(geometry, np.where(roles[:, None] >= 0, painted, context), outline)

    own = np.where(inside, 0, UNLABELLED).astype(np.int32)
    panes = [
        Pane(
            (layer(own, [_TRUE], own),),
            f"True instance {wanted} {truth.names.get(wanted, '')}".strip(),
        )
    ]
    sides = {"Prediction": Labelling.of(snapshot.explained, "")}
    if comparison := snapshot.comparison:
        both = zip(
            "AB", comparison.sides, comparison.labellings(snapshot.explained, classes), strict=True
        )
        sides = {letter: side for letter, given, side in both if given != "truth"}
    entries = [("Holds the most", SIDES[0]), ("Second", SIDES[1]), ("Third", SIDES[2])]
    entries += [("Other instances", _OTHERS), ("Unlabelled", _UNLABELLED)]
    used: set[int] = set()
    for title, side in sides.items():
        roles = _roles(side.on(scene), inside)
        used.update(np.flatnonzero(np.bincount(roles + 1)[1:]).tolist())
        outline = np.where(roles >= 0, 2 * roles + inside, UNLABELLED).astype(np.int32)
        panes.append(Pane((layer(roles, [color for _, color in entries], outline),), title))
    return tuple(panes), tuple(entries[role] for role in sorted(used))


def _roles(labels: Labels, inside: Flags) -> Labels:
    """0 to 2 on the instances that hold the most of it; on the rest of it 3, or 4 if unlabelled."""
    roles = np.where(inside, np.where(labels >= 0, 3, 4), UNLABELLED).astype(np.int32)
    ids, counts = np.unique(labels[inside & (labels >= 0)], return_counts=True)
    for role, row in enumerate(np.argsort(-counts, kind="stable")[:3]):
        if counts[row] >= _LEAST_SHARE * inside.sum():
            roles[labels == ids[row]] = role
    return roles
