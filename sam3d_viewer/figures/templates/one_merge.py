"""The panels of one bidirectional merge, in which each pass shows the pair that it decides on."""

from dataclasses import replace

import numpy as np

from sam3d.common.arrays import UNLABELLED, Array, Flags, Labels
from sam3d.errors import Sam3dError
from sam3d.explain.report import MergeReport
from sam3d.merging.decisions import Decisions
from sam3d.merging.tree import Node
from sam3d.scoring.sizes import count_instances
from sam3d_viewer.figures.diagrams import MergeCells
from sam3d_viewer.figures.panel_camera import PanelCamera, PanelFramer
from sam3d_viewer.figures.scene.clouds import CLOUD_TINT, Cloud, fine_cloud, pooled_cloud
from sam3d_viewer.figures.scene.frames import camera_like, photo_of, sharpness
from sam3d_viewer.figures.scene.look import SceneLook
from sam3d_viewer.figures.table import Caption, Cell, Link, count_text
from sam3d_viewer.state.panes.merge_views import SOURCE, TARGET
from sam3d_viewer.state.project.recipe_parts import FigureRow
from sam3d_viewer.state.snapshot import nearest
from sam3d_viewer.viewport.camera import as_vector
from sam3d_viewer.viewport.content import Pane
from sam3d_viewer.viewport.framing import shown_points

_FEW_FRAMES = 4
_TURN_DEG = 14, 8
"""A frame's cloud is seen from this far beside and above its camera, to show that it has depth."""
_FRAMED_QUANTILES = (0.01, 0.99)
_CLEAR_SHARE = 0.1
_CLEAR_MOVEMENT = 0.4
"""Two poses whose matrices differ by this much give pictures that clearly differ."""
_SHORTLIST = 16


def chosen_merge(look: SceneLook) -> Node:
    """The recipe's node, or else a pair of sharp frames whose objects join in both passes."""
    tree, snapshot = look.snapshot.result.tree, look.snapshot
    if look.recipe.node:
        node = tree.node(*look.recipe.node)
        if not node.merge:
            raise Sam3dError(
                f"Node {node.level},{node.index} is not a merge. Choose one with two children."
            )
        return node
    pairs = [node for node in tree.merges if node.level == 1]
    if not pairs:
        raise Sam3dError("A scan of one frame has no merge to show. Use more frames.")
    muted = look.muted(snapshot.result.transferred, len(tree.masks))[tree.root.mask_to_label]

    areas = snapshot.explained.palette.areas
    shares = areas * len(tree.masks.frames) / max(areas.sum(), 1)

    def prominence(rows: Decisions, direction: int) -> float:
        """How much of its photo the smaller mask of the pass's deciding pair takes."""
        row = _deciding_row(rows, direction, muted)
        if row is None or not rows.merged[row] or muted[rows.source[row]]:
            return 1e-4
        return float(min(shares[rows.source[row]], shares[rows.target[row]], _CLEAR_SHARE))

    def interest(node: Node) -> float:
        first, second = (tree.masks.frames[index].camera_to_world for index in node.frames)
        movement = float(np.clip(np.linalg.norm(first - second), 0.01, _CLEAR_MOVEMENT))
        return float(
            prominence(node.decisions, 1) * prominence(node.decisions, 2) ** 0.5 * movement
        )

    def clarity(node: Node) -> float:
        frames = [tree.masks.frames[index] for index in node.frames]
        with_depth = min(np.mean(frame.read_depth().values > 0) for frame in frames)
        return float(interest(node) * with_depth**4 * min(map(sharpness, frames)) ** 0.5)

    return max(sorted(pairs, key=interest)[-_SHORTLIST:], key=clarity)


def merge_cells(look: SceneLook, node: Node, framer: PanelFramer, row: FigureRow) -> MergeCells:
    report, palette = MergeReport(node), look.snapshot.explained.palette
    first, up = report.merge.first_id, look.snapshot.display.style.up
    masks = look.snapshot.result.masks
    if node.level == 1:  # The scene's mesh has holes where one frame's cloud has none.
        look = replace(look, recipe=look.recipe.changed(floaters="show"))
    clouds = [(fine_cloud if node.level == 1 else pooled_cloud)(look, c) for c in node.children]
    table = palette.table(report.merge.mask_to_label, first)
    muted = clouds[0].muted(clouds[0].labels) & _holds(clouds[0], len(table))
    muted |= clouds[1].muted(clouds[1].labels) & _holds(clouds[1], len(table))
    before = [
        Pane((c.layer(look.paint(table, c.labels, muted, CLOUD_TINT), c.labels),)) for c in clouds
    ]

    final = [_renamed(cloud.labels, report.passes.mask_to_label, first) for cloud in clouds]
    sizes = np.bincount(np.concatenate(final) + 1, minlength=len(table) + 1)[1:]
    on_structure = np.concatenate([muted[cloud.labels] for cloud in clouds])
    still_muted = (
        2 * np.bincount(np.concatenate(final) + 1, on_structure, len(table) + 1)[1:] > sizes
    )
    colors = palette.table(report.passes.mask_to_label, first)
    merged = Pane(
        tuple(
            c.layer(look.paint(colors, labels, still_muted, CLOUD_TINT), labels)
            for c, labels in zip(clouds, final, strict=True)
        )
    )
    view = _view(look, node, merged, framer, row)

    frames, tinted = [], []
    for child in node.children:
        index = child.frames[len(child.frames) // 2]
        image = _renamed(masks.color_image(index), report.merge.mask_to_label, first)
        frames.append(Cell(photo_of(masks.frames[index], up)))
        photo = photo_of(
            masks.frames[index],
            up,
            image,
            look.paint(table, np.arange(len(table), dtype=np.int32), muted, CLOUD_TINT),
        )
        tinted.append(Cell(replace(photo, opacity=0.72)))
    counts = " + ".join(f"{count_instances(child.labels):,}" for child in node.children)
    return MergeCells(
        (frames[0], frames[1]),
        (tinted[0], replace(tinted[1], caption=Caption("masks", "2D masks"))),
        (
            Cell((before[0], view)),
            Cell((before[1], view), Caption("apart", "3D masks"), f"{counts} masks"),
        ),
        [
            _pass_cells(report, clouds, muted, n + 1, view)
            for n in range(report.merge.criterion.passes)
        ],
        Cell(
            (merged, view),
            Caption("pooled", "Merged"),
            count_text(count_instances(node.labels), "mask"),
        ),
    )


def _holds(cloud: Cloud, count: int) -> Flags:
    return np.bincount(cloud.labels + 1, minlength=count + 1)[1:] > 0


def _renamed(labels: Labels, mask_to_label: Labels, first: int) -> Labels:
    """Mask ids of any shape, by a table that starts at the id `first`."""
    renamed = mask_to_label[np.maximum(labels - first, 0)] if len(mask_to_label) else labels
    return np.where(labels >= 0, renamed, UNLABELLED).astype(np.int32)


def _view(
    look: SceneLook, node: Node, pane: Pane, framer: PanelFramer, row: FigureRow
) -> PanelCamera:
    display, frames = look.snapshot.display, look.snapshot.result.masks.frames
    if len(node.frames) > _FEW_FRAMES:
        return framer.view(row, display, node.points, [pane])
    # A few frames' clouds have no wall in the way.
    display = display.changed(style=replace(display.style, hide_backfaces=False))
    camera = camera_like(frames[node.frames[len(node.frames) // 2]])
    camera = replace(camera, up=display.style.up).orbit(*_TURN_DEG, display.style.up)
    view = framer.view(row, display, node.points, [pane], camera)
    places = view.project(shown_points([pane]))
    if row.viewpoint or not look.recipe.trim or not len(places):
        return view
    low, high = np.nanquantile(places, _FRAMED_QUANTILES, axis=0)  # without the far strays
    crop = view.crop.part(low - 0.03, high + 0.03)
    return replace(view, crop=crop.widened(float(np.clip(crop.aspect, 1, 2))))


def _pass_cells(
    report: MergeReport, clouds: list[Cloud], muted: Flags, direction: int, view: PanelCamera
) -> tuple[Cell, Cell]:
    """Both sides in grey, but for the source and the target of one decision."""
    rows, merge = report.passes.decisions, report.merge
    row = _deciding_row(rows, direction, muted)
    panes, ends = [], []
    for side, cloud in enumerate(clouds):
        labels = cloud.labels
        if direction == 2:
            labels = _renamed(labels, report.passes.first_mask_to_label, merge.first_id)
        is_source = side == 2 - direction
        inside = np.zeros(len(labels), bool)
        if row is not None:
            inside = labels == (rows.source if is_source else rows.target)[row]
        colors = np.where(inside[:, None], SOURCE if is_source else TARGET, cloud.look.grey)
        panes.append(Pane((cloud.layer(colors.astype(np.uint8), inside.astype(np.int32)),)))
        ends += [_middle(cloud.geometry.points[inside])] if inside.any() else []
    link = None
    if row is not None and len(ends) == 2:
        link = Link(ends[0], ends[1], direction == 1, _test_text(report, row))
    note = count_text(int(np.count_nonzero(rows.merged & (rows.direction == direction))), "join")
    caption = Caption(f"pass-{direction}", f"Pass {direction}")
    return Cell((panes[0], view)), Cell((panes[1], view), caption, note, link=link)


def _deciding_row(rows: Decisions, direction: int, muted: Flags) -> int | None:
    """The pass's largest join of objects; failing that any join, or else its largest refusal."""
    own = np.flatnonzero((rows.direction == direction) & (rows.source != rows.target))
    is_object = ~muted[rows.source] & ~muted[rows.target]
    order = np.lexsort((rows.overlap[own], rows.ratio[own] <= 1, is_object[own], rows.merged[own]))
    return int(own[order[-1]]) if len(own) else None


def _test_text(report: MergeReport, row: int) -> str:
    decision = report.decision(row)
    verdict = "joined" if report.decisions.merged[row] else "not joined"
    ratio, delta = decision.ratio, report.merge.criterion.delta
    sign = ">" if ratio > delta else "<" if ratio < delta else "="
    return f"{ratio:.2f} {sign} δ, {verdict}"


def _middle(points: Array) -> Array:
    """The one of N×3 points that is nearest to their median."""
    return np.asarray(points[nearest(points, as_vector(np.median(points, axis=0)))])
