from sam3d.merging.shape import Site, TreeShape


def test_five_frames_pair_up_and_the_last_moves_up_alone():
    shape = TreeShape(5)
    assert shape.root == (3, 0)
    assert [len(shape.sites(level)) for level in range(4)] == [5, 3, 2, 1]
    assert [list(shape.frames(site)) for site in shape.sites(1)] == [[0, 1], [2, 3], [4]]
    assert shape.children(shape.root) == [(2, 0), (2, 1)]
    assert shape.children(Site(2, 1)) == [(1, 2)]
    assert shape.children(Site(0, 4)) == []
    assert Site(0, 3).parent == Site.over(2, level=1) == (1, 1)
    assert TreeShape(1).root == (0, 0)


def test_the_lowest_common_node_is_the_first_that_covers_both():
    shape = TreeShape(11)
    sites = [site for level in range(5) for site in shape.sites(level)]
    for a in sites:
        for b in sites:
            both = {*shape.frames(a), *shape.frames(b)}
            high_enough = (site for site in sites if site.level >= max(a.level, b.level))
            assert a.lowest_common(b) == next(s for s in high_enough if both <= {*shape.frames(s)})
