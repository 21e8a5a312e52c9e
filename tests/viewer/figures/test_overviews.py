"""The teaser, the method overview, and what every template can do."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.path import Path as Polyline

import sam3d
from sam3d.scoring.ap import average_precision, match_instances
from sam3d_viewer.figures.layouts.geometry import Rect
from sam3d_viewer.figures.layouts.leaders import place_labels
from sam3d_viewer.figures.page_layout import lay_out
from sam3d_viewer.figures.scene.cropping import inside_box
from sam3d_viewer.figures.scene.structure import find_structure
from sam3d_viewer.state.panes.merge_views import SOURCE, TARGET
from sam3d_viewer.state.project.recipe import TEMPLATES, Recipe
from sam3d_viewer.state.project.recipe_parts import CropBox

UP = (0.0, 0.0, 1.0)


def patch(corner, across, along):
    """Points 4 cm apart on a rectangle, and its normal at each."""
    steps = (np.linspace(0, 1, round(np.linalg.norm(side) / 0.04)) for side in (across, along))
    points = corner + np.stack(np.meshgrid(*steps), -1).reshape(-1, 2) @ np.array([across, along])
    normal = np.cross(across, along)
    return points, np.tile(normal / np.linalg.norm(normal), (len(points), 1))


def turned(points, degrees=25):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)])


PARTS = {
    "floor": (patch((0, 0, 0), (5, 0, 0), (0, 4, 0)), (150, 110, 70)),
    "wall": (patch((0, 4, 0), (4.5, 0, 0), (0, 0, 2.5)), (230, 230, 220)),
    "wall's end": (patch((4.5, 4, 0), (0.5, 0, 0), (0, 0, 2.5)), (215, 215, 205)),
    "side wall": (patch((0, 0, 0), (0, 4, 0), (0, 0, 2.5)), (200, 220, 230)),
    "ceiling": (patch((0, 0, 2.5), (0, 4, 0), (2, 0, 0)), (250, 250, 250)),
    "picture": (patch((1, 3.98, 1), (0.8, 0, 0), (0, 0, 0.6)), (40, 90, 200)),
    "rug": (patch((1, 1, 0.01), (1.5, 0, 0), (0, 1, 0)), (170, 20, 40)),
    "table": (patch((3, 1, 0.7), (1.5, 0, 0), (0, 1, 0)), (150, 110, 70)),
    "wardrobe": (patch((2.5, 3.4, 0), (1.2, 0, 0), (0, 0, 2)), (230, 230, 220)),
}
POINTS, NORMALS = (np.concatenate([part[n] for part, _ in PARTS.values()]) for n in (0, 1))
LABELS = np.repeat(np.arange(9, dtype=np.int32), [len(part[0]) for part, _ in PARTS.values()])


def test_walls_floor_and_ceiling_are_structure_but_what_is_on_them_is_not():
    colors = np.array([color for _, color in PARTS.values()], np.uint8)[LABELS]
    structure = find_structure(turned(POINTS), turned(NORMALS), colors, 0.04, (0.03, 0, 1))
    flags = structure.flags(LABELS, np.arange(len(LABELS)), 0.04, 9)
    assert [*np.array([*PARTS])[flags]] == ["floor", "wall", "wall's end", "side wall", "ceiling"]


def test_the_crop_box_follows_the_walls():
    assert inside_box(turned(POINTS), CropBox(), UP).all()
    kept = POINTS[inside_box(turned(POINTS), CropBox(length=(0.2, 0.8), height=(0, 0.4)), UP)]
    assert [*kept.min(axis=0), *kept.max(axis=0)] == pytest.approx([1, 0, 0, 4, 4, 1], abs=0.08)


def test_muting_greys_most_of_a_room_and_leaves_its_objects(renderer, snapshot):
    muted, plain = (
        next(renderer.table(snapshot, Recipe(panels=("sam3d",), mute=mute)).cells).pane.layers[0]
        for mute in (True, False)
    )
    is_grey = np.ptp(muted.colors, axis=1) < 30
    is_object = snapshot.result.scene.truth().labels >= 0
    assert is_grey[~is_object].mean() > 0.9 and is_grey[is_object].mean() < 0.2
    assert np.array_equal(muted.colors[~is_grey], plain.colors[~is_grey])


def test_labels_and_leaders_never_meet():
    area, camera = Rect(0, 0, 300, 200), Rect(130, 40, 30, 20)
    anchors = np.random.default_rng(1).uniform((100, 70), (200, 130), (14, 2))
    clutter = np.pad(np.ones((20, 30)), 10)
    placed = place_labels(anchors, np.tile((40.0, 11.0), (14, 1)), area, area, clutter, [camera])
    assert all(placed) and all(area.holds(rect.outline()) for rect, _ in placed)
    drawn = [
        (Polyline([*rect.outline(), rect.outline()[0]]), Polyline([anchor, end]))
        for anchor, (rect, end) in zip(anchors, placed, strict=True)
    ]
    for one, other in combinations([*drawn, (Polyline(camera.outline()),)], 2):
        assert not any(a.intersects_path(b, filled=False) for a in one for b in other)


def test_a_teaser_points_at_named_objects_and_colours_its_photos_like_the_room(renderer, snapshot):
    result, truth = snapshot.result, snapshot.result.scene.truth().labels
    objects = np.argsort(-np.bincount(result.labels[(truth >= 0) & (result.labels >= 0)]))[:2]
    editor = sam3d.Editor(result)
    editor.name(dict(zip(objects.tolist(), ("first", "second"), strict=True)))
    named = replace(snapshot, explained=replace(snapshot.explained, result=editor.result))
    teaser = renderer.table(named, Recipe(template="teaser", photos=2))
    room = teaser.room
    assert {one.caption.text for one in room.callouts} == {"first", "second"}
    for one in room.callouts:
        label = objects[("first", "second").index(one.caption.text)]
        places = room.cell.view.project(result.points[result.labels == label])
        assert np.linalg.norm(places - one.anchor, axis=1).min() < 0.01
        assert one.color == tuple(named.table[label])
    centres = [frame.camera_to_world[:3, 3] for frame in result.masks.frames]
    frames = [np.linalg.norm(centres - corners[0], axis=1).argmin() for corners in room.frusta]
    assert len(set(frames)) == 2
    for frame, cell in zip(frames, teaser.photos, strict=True):
        photo, ids = cell.content, result.masks.color_image(frame)
        assert np.array_equal(photo.pixels, result.masks.frames[frame].read_color())
        tinted = photo.masks >= 0
        final = named.table[named.mask_to_label[ids[tinted]]]
        assert (photo.table[photo.masks[tinted]] == final).all(axis=1).mean() > 0.8


def test_the_method_shows_a_real_decision_of_each_pass_and_the_whole_tree(renderer, snapshot):
    recipe, tree = Recipe(template="method", node=(1, 2)), snapshot.result.tree
    method, rows = renderer.table(snapshot, recipe), tree.levels[1][2].decisions
    left, right = (cell.pane.layers[0] for cell in method.merge.passes[0])
    link = method.merge.passes[0][1].link
    target, source = (
        int(np.unique(cloud.pane.layers[0].labels[side.labels == 1]).item())
        for cloud, side in zip(method.merge.clouds, (left, right), strict=True)
    )
    (row,) = np.flatnonzero(
        (rows.direction == 1) & (rows.source == source) & (rows.target == target)
    )
    assert rows.merged[row] and link.points_up and link.text == f"{rows.ratio[row]:.2f} > δ, joined"
    for side, color in ((left, TARGET), (right, SOURCE)):
        assert side.colors[side.labels == 1].mean(axis=0) == pytest.approx(color, rel=0.2)
        assert np.ptp(side.colors[side.labels == 0], axis=1).max() < 30
    assert method.level_sizes == [11, 6, 3, 2, 1] and len(method.nodes) == 6
    assert np.array_equal(method.nodes[4, 0].pane.layers[0].labels, tree.root.labels)
    page, places = lay_out(method, recipe, 1000)
    assert len(places) == len([*method.cells])
    assert sum(not shape.is_closed for shape in page.shapes) >= 11 + 6 + 3 + 2  # the tree's edges


@pytest.mark.parametrize("template", TEMPLATES)
def test_every_template_takes_a_crop_an_error_map_and_scores(renderer, snapshot, template):
    crop = CropBox(height=(0, 0.6))
    recipe = Recipe(template=template, crop=crop, errors=True, scores=True, panels=("sam3d",))
    recipe = recipe.changed(deltas=(0.5,), voxel_sizes=(0.05,), photos=0, columns=2)
    figure, result = renderer.table(snapshot, recipe), snapshot.result
    matching = match_instances(result.labels, result.scene.truth().labels)
    (errors,) = (cell for cell in figure.cells if cell.legend)
    assert sum(int(text.split()[0]) for text, _ in errors.legend) == len(matching.instances)
    heights = result.points @ snapshot.display.style.up
    assert np.ptp(heights[errors.pane.layers[0].visible]) < 0.65 * np.ptp(heights)
    texts = " ".join(line.text for line in lay_out(figure, recipe, 500)[0].text_lines)
    expected = f"AP\N{NO-BREAK SPACE}{average_precision([matching]).ap:.1f}"
    assert ("IoU 0." if template == "instance" else expected) in texts
