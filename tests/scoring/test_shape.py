import numpy as np
import pytest

from sam3d.scans.model import Surface
from sam3d.scoring.fragmentation import Fragmentation, fragmentation
from sam3d.scoring.sizes import labelled_share, size_histogram
from sam3d.surface.overseg import neighbour_pairs, surface_graph

NO_FACES = np.empty((0, 3), np.int32)


def pairs_of(points, faces=NO_FACES):
    return neighbour_pairs(surface_graph(Surface(points, faces)).edges)


def ids(*values):
    return np.array(values, np.int32)


def test_a_meshs_neighbours_are_its_edges_once_each():
    faces = np.array([[0, 1, 2], [2, 1, 3], [3, 3, 2]], np.int32)
    pairs = pairs_of(np.eye(4, 3), faces)
    assert pairs.tolist() == [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]]


def test_a_clouds_neighbours_do_not_bridge_distant_clusters():
    cluster = np.random.default_rng(0).random((7, 3))  # Each point's six neighbours are the rest.
    pairs = pairs_of(np.concatenate([cluster, cluster + 10]))
    assert len(pairs) == 2 * 21
    assert fragmentation(pairs, np.zeros(14, np.int32)) == Fragmentation(0, 2)


def test_fragmentation_ignores_pairs_with_an_unlabelled_end():
    chain = np.c_[0:6, 1:7].astype(np.int32)
    # Four labelled pairs, of which two differ; pieces {0, 1}, {2}, {3}, {5, 6} of two instances.
    assert fragmentation(chain, ids(4, 4, 9, 4, -1, 4, 4)) == Fragmentation(0.5, 2)


def test_a_loop_is_one_component():
    ring = np.array([[2, 3], [0, 1], [1, 2], [0, 3]], np.int32)
    assert fragmentation(ring, ids(1, 1, 1, 1)) == Fragmentation(0, 1)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_nothing_labelled_scores_zero_throughout(count):
    labels = np.full(count, -1, np.int32)
    assert fragmentation(pairs_of(np.eye(3)[:count]), labels) == Fragmentation(0, 0)
    assert labelled_share(labels) == 0
    assert size_histogram(labels).instances == 0


def test_sizes_are_binned_by_powers_of_two():
    labels = ids(0, 5, 7, 2**31 - 1, -1).repeat([1, 4, 7, 8, 5])
    histogram = size_histogram(labels)
    assert histogram.counts == (1, 0, 2, 1)
    assert histogram.edges == (1, 2, 4, 8, 16)
    assert histogram.instances == 4
    assert labelled_share(labels) == 0.8
