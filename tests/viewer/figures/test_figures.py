import re
import zlib
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import sam3d
from sam3d.common.swatches import SWATCHES
from sam3d.errors import Cancelled, Sam3dError
from sam3d.project import Project
from sam3d_viewer.figures.fonts import Fonts
from sam3d_viewer.figures.page_layout import lay_out
from sam3d_viewer.figures.page_output import pixels
from sam3d_viewer.figures.panel_camera import Crop, PanelCamera, render_panel
from sam3d_viewer.figures.saving import save_figure
from sam3d_viewer.state.project.recipe import Recipe
from sam3d_viewer.state.project.recipe_parts import FigureRow, Viewpoint
from sam3d_viewer.state.project.saved import SavedProject
from sam3d_viewer.state.selection import Selection
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Geometry, Layer, Pane
from sam3d_viewer.viewport.style import Style
from tests.support import unavailable

AWKWARD = r"$x_1$ <b>&amp; δ \alpha"
ONE = Recipe(panels=("sam3d",), width=300)


def layers(table):
    return [c.content[0].layers[0] for c in table.cells if isinstance(c.content, tuple)]


def draw(renderer, snapshot, recipe):
    return renderer.page(renderer.table(snapshot, recipe), recipe, recipe.width_px)


def engine(room, **values):
    pipeline = sam3d.Pipeline(sam3d.open_scan(room), masks=room / "true_masks")
    return pipeline.run(sam3d.Params(**values))


def largest(snapshot):
    labels = snapshot.result.labels
    label = np.bincount(labels[labels >= 0]).argmax()
    return snapshot.handle_on(label), labels == label


def test_a_comparison_shows_each_stage_through_one_camera(renderer, snapshot, room):
    recipe = Recipe(panels=("rgb", "sam3d", "ensemble", "refined"), width=480)
    shown = layers(renderer.table(snapshot, recipe))
    for layer, values in zip(shown[1:], ({}, {"ensemble": True}, {"refine": True}), strict=True):
        assert np.array_equal(layer.labels, engine(room, **values).labels)
    first, *others = (picture for _, picture in draw(renderer, snapshot, recipe).pictures)
    assert (first[..., 3] > 0).mean() > 0.3
    assert all(np.array_equal(first[..., 3], other[..., 3]) for other in others)


def test_loaded_labels_borrow_the_colours_of_the_same_instances(renderer, snapshot, tmp_path):
    labels = snapshot.result.labels
    np.save(tmp_path / "theirs.npy", np.where(labels < 0, -1, 2_000_000 - 7 * labels))
    table = renderer.table(snapshot, Recipe(panels=("sam3d", str(tmp_path / "theirs.npy"))))
    ours, theirs = layers(table)
    assert np.array_equal(ours.colors, theirs.colors)
    assert "theirs" in table.captions.values()


def test_hidden_and_recoloured_instances_reach_the_panels_but_the_selection_does_not(
    renderer, snapshot
):
    handle, inside = largest(snapshot)
    recipe, display = Recipe(panels=("rgb", "sam3d", "truth")), snapshot.display
    hidden = replace(snapshot, display=display.changed(hidden=(handle,)))
    assert all(
        np.array_equal(one.visible, ~inside) for one in layers(renderer.table(hidden, recipe))
    )
    plain = layers(renderer.table(snapshot, recipe))[1].colors
    display = display.changed(recolored=((handle, (1, 2, 3)),), isolate=True)
    changed = replace(snapshot, display=display, selection=Selection(0, instance=handle))
    layer = layers(renderer.table(changed, recipe))[1]
    assert (layer.colors[inside] == (1, 2, 3)).all() and layer.visible is None
    assert np.array_equal(layer.colors[~inside], plain[~inside])


def test_the_colour_blind_palette_is_the_only_one_used(renderer, snapshot):
    for layer in layers(
        renderer.table(snapshot, Recipe(panels=("sam3d", "truth"), colorblind=True, mute=False))
    ):
        used = set(map(tuple, layer.colors[layer.labels >= 0]))
        assert len(used) > 3 and used <= set(map(tuple, SWATCHES["colorblind"]))


def test_another_scene_is_a_row_with_its_own_parameters(renderer, snapshot, room, tmp_path):
    other = tmp_path / "loose.sam3d.json"
    SavedProject(Project(room, snapshot.workspace.scan.options, sam3d.Params(delta=1.2))).write(
        other
    )
    table = renderer.table(
        snapshot, ONE.changed(rows=(FigureRow(), FigureRow(view="top", scene=other)))
    )
    assert [table_row.label.text for table_row in table.table_rows] == ["room", "loose"]
    assert np.array_equal(layers(table)[1].labels, engine(room, delta=1.2).labels)


def test_the_grid_has_a_run_for_each_pair(renderer, snapshot, room):
    recipe = Recipe(template="grid", deltas=(0.2, 1.2), voxel_sizes=(0.05, 0.1))
    table, expected = renderer.table(snapshot, recipe), engine(room, delta=1.2, voxel_size=0.1)
    assert np.array_equal(layers(table)[3].labels, expected.labels)
    assert table.table_rows[1].cells[1].note == f"{len(set(expected.labels) - {-1})} instances"
    assert [*table.captions.values()] == ["δ = 0.2", "δ = 1.2", "5 cm voxels", "10 cm voxels"]


def test_the_levels_follow_one_frame_to_the_root(renderer, snapshot):
    table = renderer.table(snapshot, Recipe(template="levels", node=(0, 9)))
    frames = [int(cell.note.split()[0]) for cell in table.cells]
    assert frames == [1, 2, 3, 3, 11]  # frame 9 of 11: {9}, {8, 9}, {8, 9, 10} twice, and all
    assert np.array_equal(layers(table)[-1].labels, snapshot.result.tree.root.labels)


def test_a_merge_shows_both_frames_in_the_colours_of_their_clouds(renderer, snapshot):
    recipe = Recipe(template="merge", node=(1, 2), width=600)
    table, node = renderer.table(snapshot, recipe), snapshot.result.tree.levels[1][2]
    assert [table_row.label.text for table_row in table.table_rows] == ["Frame 4", "Frame 5"]
    for table_row, child in zip(table.table_rows, node.children, strict=True):
        photo, before = table_row.cells[0].content, table_row.cells[1].pane.layers[0]
        known = before.labels >= 0
        assert len(before.labels) > 2 * len(child.labels)  # finer than the voxels
        assert set(before.labels[known]) <= set(child.labels) & set(photo.masks.ravel())
        shading = before.colors[known] / photo.table[before.labels[known]]
        assert np.median(np.ptp(shading, axis=1)) < 0.03  # the same hue
    merged = np.concatenate([layer.labels for layer in table.beside[0].pane.layers])
    assert set(merged) - {-1} <= set(node.mask_to_label)
    assert len(draw(renderer, snapshot, recipe).pictures) == 9


def test_an_instance_comes_with_its_own_masks_only(renderer, snapshot):
    handle, inside = largest(snapshot)
    recipe = Recipe(template="instance", instance=handle, width=600)
    table = renderer.table(snapshot, recipe)
    assert np.array_equal(layers(table)[0].labels, inside)
    for cell in table.table_rows[1].cells:
        shown = np.unique(cell.content.masks[cell.content.masks >= 0])
        assert set(snapshot.result.tree.root.mask_to_label[shown]) == {
            snapshot.result.labels[inside][0]
        }
    assert len(draw(renderer, snapshot, recipe.changed(instance=None)).pictures) > 3


@pytest.mark.parametrize("orthographic", [False, True])
def test_a_crop_is_an_exact_part_of_the_cameras_picture(renderer, orthographic):
    corners = np.array([(0.5, 0.5, 0), (1, 0.5, 0), (1, 1, 0), (0.5, 1, 0)])
    square = Geometry(corners, 0.5, faces=np.array([(0, 1, 2), (0, 2, 3)], np.int32))
    pane = Pane((Layer(square, np.full((4, 3), 200, np.uint8)),))
    camera = Camera((0, 0, 2), (0, 0, 0), (0, 1, 0), 90, orthographic)  # sees 4 m of height
    view = PanelCamera(
        camera, Crop(0.125, -0.125, 0.5, 0.5), Style(background=None)
    )  # x, y: −0.5 to 1.5
    covered = np.argwhere(render_panel(renderer.client, pane, view, 80, 80)[..., 3] > 128)
    assert [*covered.min(axis=0), *covered.max(axis=0)] == [20, 40, 39, 59]


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"panels": ("rgb", "sam3d")},
        {"template": "teaser", "photos": 0, "mute": False, "base": "hide"},
    ],
    ids=["right", "under", "teaser"],
)
def test_an_inset_enlarges_what_its_frame_holds_and_covers_no_panel(renderer, snapshot, values):
    recipe = ONE.changed(width=600, inset_zoom=2, rows=(FigureRow(inset=(0.45, 0.4)),))
    page = draw(renderer, snapshot, recipe.changed(**values))
    source, inset = [shape.points for shape in page.shapes if shape.is_closed][:2]
    picture = Image.fromarray(pixels(replace(page, shapes=[]))[..., :3])

    def part(corners):
        box = *corners.min(axis=0), *corners.max(axis=0)
        return np.asarray(picture.resize((20, 20), Image.Resampling.BOX, box), float)[1:-1, 1:-1]

    assert np.ptp(inset, axis=0) == pytest.approx(2 * np.ptp(source, axis=0))
    assert np.abs(part(inset) - part(source)).mean() < 10 < part(source).std()
    covers = np.zeros((page.height + 1, page.width + 1), int)
    for box, _ in page.pictures:
        covers[box.top :, box.left :][: box.height, : box.width] += 1
    assert covers.max() == 1


def test_a_close_view_is_not_trimmed(renderer, snapshot):
    camera = Camera().top_view(snapshot.result.points, snapshot.display.style.up).zoom(4)
    row = FigureRow(viewpoint=Viewpoint(camera=camera, aspect=1.5))
    _, view = next(renderer.table(snapshot, ONE.changed(rows=(row,))).cells).content
    assert view.camera == camera and view.crop == pytest.approx((0, 0, 1.5, 1), abs=0.01)


def test_every_size_has_the_same_layout(renderer, snapshot):
    recipe = Recipe().captioned("rgb", "A caption that is much too long for a single line")
    table = renderer.table(snapshot, recipe)
    (small, near), (large, far) = lay_out(table, recipe, 800), lay_out(table, recipe, 8000)
    assert [w.text for w in small.text_lines] == [w.text for w in large.text_lines]
    assert len(small.text_lines) > 5
    assert np.allclose([box for _, box in near], np.divide([box for _, box in far], 10), atol=1)


@pytest.mark.parametrize("width", [64, 333, 1001])
def test_a_png_has_the_width_and_the_dpi_asked_for(renderer, snapshot, tmp_path, width):
    save_figure(tmp_path / "a.png", renderer, snapshot, Recipe(width=width, print_width=254))
    with Image.open(tmp_path / "a.png") as image:
        assert image.width == width and image.info["dpi"][0] == pytest.approx(width / 10, abs=0.03)


def test_a_transparent_figure_on_white_is_the_white_figure(renderer, snapshot):
    white = pixels(draw(renderer, snapshot, ONE))
    clear = pixels(draw(renderer, snapshot, ONE.changed(background="transparent"))).astype(float)
    alpha = clear[..., 3:] / 255
    assert alpha[0, 0] == 0 and ((alpha > 0) & (alpha < 1)).sum() > 100
    assert (clear[alpha[..., 0] == 0, :3] == 255).all()
    assert np.abs(clear[..., :3] * alpha + 255 * (1 - alpha) - white[..., :3]).max() < 2.5


def test_captions_are_text_in_svg_and_pdf(renderer, snapshot, tmp_path):
    recipe = ONE.changed(print_width=127).captioned("sam3d", f"{AWKWARD}\x07 三维")
    for name in ("a.svg", "a.pdf"):
        save_figure(tmp_path / name, renderer, snapshot, recipe)
    svg = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert [text.text for text in svg.iterfind(".//{*}text")] == [f"{AWKWARD}  三维"]
    assert svg.get("width") == "300"
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert re.search(rb"/MediaBox \[ 0 0 360 ", pdf)  # five inches
    streams = re.findall(rb"stream\n(x.*?)\nendstream", pdf, re.DOTALL)
    maps = b"".join(s for s in map(zlib.decompress, streams) if b"begincmap" in s).lower()
    assert all(f"<{ord(character):04x}>".encode() in maps for character in "$<δ")


def test_characters_that_the_face_lacks_come_from_another_font(renderer, snapshot):
    if Fonts("serif", ["三维"]).missing:
        unavailable("no CJK font is installed")
    a, b = (draw(renderer, snapshot, ONE.changed(width=600).captioned("sam3d", t)) for t in "三维")
    assert not a.warning and not np.array_equal(pixels(a), pixels(b))  # not two equal boxes
    assert "\U0010fffd" in draw(renderer, snapshot, ONE.captioned("sam3d", "\U0010fffd")).warning


def test_a_cancelled_save_leaves_the_old_file(renderer, snapshot, tmp_path):
    def stop(task, done, total):
        if done:
            raise Cancelled

    (tmp_path / "a.mp4").write_text("old")
    with pytest.raises(Cancelled):
        save_figure(tmp_path / "a.mp4", renderer, snapshot, ONE.changed(motion="growth"), stop)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"template": "merge", "node": (0, 0)}, "not a merge"),
        ({"template": "levels", "node": (9, 0)}, "no node 9,0"),
        ({"template": "instance", "instance": {"mask": "nil#1"}}, "no instance"),
        ({"template": "grid", "voxel_sizes": (50,)}, "voxel_size cannot be 50"),
        ({"panels": ("nowhere.npy",)}, "nowhere.npy"),
        ({"width": 8192, "columns": 1}, "too large"),
        ({"template": "teaser", "photo_frames": ("nil",)}, "no frame called 'nil'"),
        ({"template": "teaser", "labels": [{"instance": {"mask": "nil#1"}}]}, "no instance"),
        (
            {"crop": {"height": (0.5, 0.51), "length": (0.5, 0.501), "width": (0.5, 0.51)}},
            "crop box",
        ),
        ({"dpi": 2400}, "Lower the DPI"),
    ],
)
def test_an_impossible_figure_is_explained(renderer, snapshot, tmp_path, values, message):
    with pytest.raises(Sam3dError, match=message):
        save_figure(tmp_path / "a.png", renderer, snapshot, Recipe(**values))
    assert not list(tmp_path.iterdir())
