from dataclasses import replace

import numpy as np
import pytest

from sam3d.errors import Sam3dError
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.content import Geometry, Layer, Lines, Marker, Pane
from sam3d_viewer.viewport.rendering import renderer
from sam3d_viewer.viewport.rendering.gpu_probe import hill_scene
from sam3d_viewer.viewport.rendering.pixel_camera import whole_view
from sam3d_viewer.viewport.rendering.renderer import Renderer, open_backend, render_image
from sam3d_viewer.viewport.style import Style
from tests.viewer.viewport.shapes import ABOVE, BLUE, GREEN, RED, is_tinted, sheet

BOTH = pytest.mark.parametrize("mesh", [False, True], ids=["points", "mesh"])
WHITE = [255, 255, 255, 255]


def draw(*layers, camera=ABOVE, supersample=1, **style):
    """160×120, at 30 pixels a metre, with the origin at column 80 and row 60."""
    return render_image(Pane(layers), camera, Style(**style), 160, 120, supersample, "cpu")


@pytest.mark.parametrize(("orthographic", "half_px"), [(False, 50), (True, 30)])
def test_a_mesh_covers_exactly_its_projection(orthographic, half_px):
    picture = draw(sheet(z=2), camera=replace(ABOVE, orthographic=orthographic))
    expected = np.zeros((120, 160), bool)
    expected[60 - half_px : 60 + half_px, 80 - half_px : 80 + half_px] = True
    assert np.array_equal(is_tinted(picture, RED), expected)
    assert (picture[~expected] == WHITE).all()


@pytest.mark.parametrize("eye", [(0, 0, 5), (0, -3, 1), (0.03, 0.02, 0.6), (0, -0.9, 0.5)])
def test_points_leave_no_holes_from_far_near_or_aslant(eye):
    camera = replace(ABOVE, eye=eye)
    surface = is_tinted(draw(sheet(), camera=camera), RED)
    assert surface.sum() > 1000
    assert is_tinted(draw(sheet(), camera=camera, mesh=False), RED)[surface].all()


def test_smaller_points_open_gaps():
    assert (
        0.1
        < is_tinted(draw(sheet(side=6), mesh=False, point_size=0.3), RED)[30:90, 50:110].mean()
        < 0.4
    )


@BOTH
def test_a_ceiling_is_hidden_by_facing_away_or_by_the_cut(mesh):
    room = sheet(RED), sheet(BLUE, z=2, facing=-1)

    def centre(**style):
        return draw(*room, mesh=mesh, **style)[60, 80]

    assert is_tinted(centre(), RED)
    assert is_tinted(centre(hide_backfaces=False), BLUE)
    assert is_tinted(centre(hide_backfaces=False, cut=1.9), RED)
    assert centre(cut=-0.1).tolist() == WHITE


def test_the_cut_runs_straight_through_faces():
    covered = is_tinted(draw(sheet(side=3), up=(0, 1, 0), cut=0.5), RED)
    assert np.flatnonzero(covered.any(axis=1))[[0, -1]].tolist() == [45, 89]


@BOTH
def test_hidden_points_show_what_is_behind(mesh):
    top = sheet(BLUE, z=0.5)
    picture = draw(sheet(RED), replace(top, visible=top.geometry.points[:, 0] > 0), mesh=mesh)
    assert is_tinted(picture[60, 65], RED) and is_tinted(picture[60, 95], BLUE)


def test_labels_never_blend_and_get_a_thin_border():
    plain = sheet(side=4)
    right = plain.geometry.points[:, 0] > 0
    blended = replace(plain, colors=np.where(right[:, None], BLUE, RED).astype(np.uint8))
    labelled = replace(blended, labels=right.astype(np.int32))
    assert draw(blended)[60, 80, [0, 2]].min() > 80
    crisp = draw(labelled, borders=False)
    assert is_tinted(crisp[60, 50:80], RED).all() and is_tinted(crisp[60, 80:110], BLUE).all()
    assert np.flatnonzero((draw(labelled)[60] != crisp[60]).any(axis=1)).tolist() == [79]


@BOTH
def test_a_faint_layer_is_pale_and_behind_even_when_nearer(mesh):
    picture = draw(sheet(BLUE, z=1, faint=True), sheet(RED, half=0.5), mesh=mesh)
    assert is_tinted(picture[60, 80], RED)
    red, green, blue, _ = picture[60, 105]
    assert 160 < red == green < blue


def test_a_crease_is_darker_than_open_floor():
    picture = draw(sheet(half=2), sheet(z=0.3, half=0.5))
    assert picture[60, 97, 0] < 0.9 * picture[60, 125, 0]
    assert np.ptp(picture[20:100, 110:130, 0]) <= 1


@BOTH
def test_transparent_edges_keep_the_surfaces_colour(mesh):
    picture = draw(
        sheet(), camera=replace(ABOVE, up=(1, 3, 0)), supersample=2, mesh=mesh, background=None
    )
    edge = (picture[..., 3] > 0) & (picture[..., 3] < 255)
    assert edge.sum() > 50 and picture[0, 0, 3] == 0
    assert np.abs(picture[edge, :3].astype(int) - picture[60, 80, :3]).max() <= 2


@BOTH
def test_a_million_metres_away_looks_the_same(mesh):
    offset = np.array([1e6, -1e6, 1e6])
    camera = replace(ABOVE, eye=offset + ABOVE.eye, pivot=offset)
    assert np.array_equal(
        draw(sheet(offset=offset), camera=camera, mesh=mesh), draw(sheet(), mesh=mesh)
    )


@BOTH
def test_empty_layers_and_lost_points_hide_nothing_else(mesh):
    damaged, lost = sheet(), sheet(BLUE, z=np.nan)
    damaged.geometry.points[:2] = [[np.nan, 0, 0], [0, np.inf, 0]]
    damaged.geometry.normals[220] = np.nan
    empty = Layer(Geometry(np.empty((0, 3)), 0.0), np.empty((0, 3), np.uint8))
    assert is_tinted(draw(empty, lost, damaged, mesh=mesh)[35:80, 55:105], RED).all()
    assert (draw(empty, lost, mesh=mesh) == WHITE).all() and (draw() == WHITE).all()


def test_lines_and_markers_land_where_they_project():
    segments = np.array(
        [[[-1, 1.05, 0], [1, 1.05, 0]], [[0, -1, 0], [0, -1, 50]], [[np.nan] * 3] * 2]
    )
    pane = Pane((), lines=(Lines(segments, BLUE),), markers=(Marker(np.zeros(3), "", GREEN),))
    picture = render_image(pane, ABOVE, Style(), 160, 120)
    assert is_tinted(picture[28, 51:109], BLUE).all() and (picture[28, :48] == WHITE).all()
    assert (picture[91:, 80, 0] < 200).all() and (picture[65:88, 80] == WHITE).all()
    assert is_tinted(picture[60, 80], GREEN)


def test_lines_can_pass_behind_a_layer_or_stay_faint_however_many_cross_it():
    segments = np.tile([[[-2, 0.05, 1], [2, 0.05, 1]]], (20, 1, 1))
    plain = draw(sheet()).astype(int)
    for opacity, (least, most) in ((0, (0, 0)), (0.25, (20, 64))):
        pane = Pane((sheet(),), lines=(Lines(segments, BLUE, opacity),))
        picture = render_image(pane, ABOVE, Style(), 160, 120, 1, "cpu")
        assert least <= np.abs(picture - plain)[:, 55:105].max() <= most
        assert is_tinted(picture[58, 20:40], BLUE).all()


@BOTH
def test_tiles_leave_no_seams(monkeypatch, mesh):
    layers, camera = hill_scene(40)
    whole = render_image(Pane(layers), camera, Style(mesh=mesh), 400, 300)
    monkeypatch.setattr(renderer, "_TILE_PX", 128)
    tiled = render_image(Pane(layers), camera, Style(mesh=mesh), 400, 300)
    assert np.mean(np.abs(whole.astype(int) - tiled).max(axis=2) > 2) < 1e-4


@BOTH
def test_picking_finds_the_point_and_skips_faint_layers(mesh):
    pane = Pane((sheet(z=1, faint=True), sheet(z=-1, half=2), sheet()))
    common = pane, ABOVE, Style(mesh=mesh), whole_view(ABOVE, 160, 120)
    pick = Renderer(open_backend("cpu")).pick
    assert pick(*common, 95, 54) == (2, 12 * 21 + 15)
    assert pick(*common, 120, 60) == (1, 10 * 21 + 18)
    assert pick(*common, 2, 2) == (-1, -1)


def test_new_colours_reuse_the_raster():
    drawer, layer = Renderer(open_backend("cpu")), sheet()
    common = ABOVE, Style(), whole_view(ABOVE, 160, 120)
    drawer.render(Pane((layer,)), *common, 2)
    picture = drawer.render(Pane((replace(layer, colors=sheet(BLUE).colors),)), *common, 2)
    assert drawer.passes_made == 4
    assert np.array_equal(picture, draw(sheet(BLUE), supersample=2))


def test_a_thinned_draft_still_has_no_holes():
    pane, view = Pane((sheet(side=200, mesh=False),)), whole_view(ABOVE, 160, 120)
    drawer = Renderer(open_backend("cpu"))
    index = drawer.solid_raster(pane, ABOVE, Style(), view, most_points=300).ids
    assert (index[32:88, 52:108] >= 0).all() and len(np.unique(index)) <= 301


def test_impossible_sizes_and_mismatched_arrays_are_refused():
    with pytest.raises(Sam3dError, match="0×10"):
        render_image(Pane(()), Camera(), Style(), 0, 10)
    with pytest.raises(ValueError, match="one colour"):
        draw(replace(sheet(), colors=np.zeros((3, 3), np.uint8)))
