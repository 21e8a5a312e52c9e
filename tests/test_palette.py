import numpy as np

import sam3d
from sam3d.common.swatches import GREY, distinct_table, paint, swatch_gaps
from sam3d.palette import Palette
from tests.scenes import BY_HAND, strips


def test_a_group_keeps_the_colour_of_its_largest_mask_at_every_level():
    pipeline = strips("a" * 8 + "b" * 9, "a" * 8 + " " * 9 + "b" * 4, "a" * 12)
    palette, tree = Palette.for_scan(pipeline, BY_HAND), pipeline.merge(BY_HAND)
    assert tree.root.mask_to_label[4] == 0
    np.testing.assert_array_equal(palette.table(tree.root.mask_to_label)[0], palette.colors[4])
    for node in (tree.levels[0][1], tree.levels[1][0], tree.root):
        table = palette.table(node.mask_to_label, node.geometry.masks.start)
        np.testing.assert_array_equal(table[3], palette.colors[3])
    assert tuple(paint(table, np.array([-1]))[0]) == GREY


def test_touching_instances_of_a_real_scan_never_look_alike(data):
    scan = sam3d.open_scan(data / "office", mesh=data / "office_mesh/office.ply")
    pipeline = sam3d.Pipeline(scan, masks=data / "office_masks_vit_h")
    palette = Palette.for_scan(pipeline, sam3d.Params())
    finer = sam3d.Params(delta=0.6, voxel_size=0.04)
    for params in (sam3d.Params(), finer, sam3d.Params(ensemble=True)):
        result = pipeline.run(params)
        a, b = result.labels[result.scene.graph.edges].T
        border = (a != b) & (a >= 0) & (b >= 0)
        colors, shades = np.unique(palette.scene_table(result), axis=0, return_inverse=True)
        gaps = swatch_gaps(colors)[shades[a[border]], shades[b[border]]]
        vivid = gaps[np.maximum(a, b)[border] < len(result.masks)]
        assert np.mean(vivid >= 30) > 0.999
        assert vivid.min() > 24  # a speck among many larger neighbours takes the least alike
        assert gaps.min() >= 12


def test_a_second_labelling_borrows_the_colours_of_the_first():
    edges = np.array([[0, 1], [1, 2], [2, 3], [3, 4]], np.int32)
    first, second = np.array([[0, 0, 0, 1, 1], [2, 2, 1, 0, 0]], np.int32)
    table = distinct_table(first, edges)
    borrowed = distinct_table(second, edges, like=(first, table))
    np.testing.assert_array_equal(borrowed[[2, 0]], table)
    assert len(np.unique(borrowed, axis=0)) == 3
