"""Refinement of a real scan: its record is true, and the scan's known faults are gone."""

import numpy as np
import pytest

from sam3d import Params, Pipeline, open_scan
from sam3d.explain import Explainer
from sam3d.refinement.decisions import Reason

# Places on office_mesh, read off the scan's colours.
PLACES = {
    "carpet": [(1.88, -1.52, -2.8), (0.8, -1.54, -0.48), (-0.4, -1.53, 2.32), (3.48, -1.53, -2.28)],
    "wooden floor": [(0.68, -1.52, -2.97), (-0.36, -1.54, -1.0), (-3.56, -1.53, 0.32)],
    "long table": [(-1.36, -0.78, -0.32), (-1.84, -0.78, -0.92), (-3.48, -0.77, -1.04)],
    "wall": [(1.9, -0.28, -0.2)],
    "door": [(0.65, -0.1, 2.35)],
}


@pytest.fixture(scope="module", params=["office_masks", "office_masks_vit_h"])
def result(request, data):
    mesh, segments = (next((data / "office_mesh").glob(name)) for name in ("*.ply", "*.json"))
    scan = open_scan(data / "office", mesh=mesh, segments=segments)
    return Pipeline(scan, data / request.param).run(Params(refine=True))


def test_carpet_floor_table_wall_and_door_are_one_piece_each_and_apart(result):
    def label(place):
        return result.labels[np.linalg.norm(result.points - place, axis=1).argmin()]

    labels = {name: set(map(label, places)) for name, places in PLACES.items()}
    assert all(len(found) == 1 for found in labels.values()), labels
    assert len(set.union(*labels.values())) == len(PLACES), labels


def test_each_decision_follows_from_its_sides_and_votes(result):
    refinement, rows = result.refinement, result.refinement.decisions
    decided = np.isin(rows.reason, [Reason.AGREED, Reason.ONE_PLANE, Reason.UNDER_THRESHOLD])
    assert np.array_equal(rows.merged[decided], rows.score[decided] > 0.5)
    for row in range(0, len(rows), 40):
        a, b = refinement.sides(row)
        assert (a.sum(), b.sum()) == (rows.size_a[row], rows.size_b[row])
        assert (len(set(result.labels[a | b])) == 1) == rows.merged[row]
        votes = [vote.together for vote in refinement.votes(row)]
        assert (votes.count(True), votes.count(False)) == (
            rows.views_for[row],
            rows.views_against[row],
        )


def test_why_names_the_decision_that_has_one_point_on_each_side(result):
    explainer, refinement = Explainer(result), result.refinement
    edges = result.scene.graph.edges
    between = edges[refinement.superpoints[edges[:, 0]] != refinement.superpoints[edges[:, 1]]]
    between = between[(result.labels[between] >= 0).all(axis=1)]
    for a, b in between[:: len(between) // 40]:
        why = explainer.why(a, b)
        assert why.verdict == ("joined" if result.labels[a] == result.labels[b] else "missed")
        first, second = refinement.sides(why.stage_row)
        assert second[a] != second[b]
        assert (first[a] != first[b]) != ("in the same round" in why.text)
        for vote in why.votes:
            assert all(mask < 0 or result.masks.frame_of(mask) == vote.frame for mask in vote.masks)
